"""The stand-in `pebble new-project`: the same files as the real one, around no real code."""

import sys
import uuid
from pathlib import Path

from tests.fakes.pebble_build import ALL_PLATFORMS
from tests.fakes.projects import MAIN_C, make_project


def main(arguments):
    *flags, name = arguments
    if Path(name).exists():
        print(f"A directory called '{name}' already exists.", file=sys.stderr)
        return 1
    alloy = "--alloy" in flags
    files = {
        "src/c/main.c": None,
        f"src/c/{'mdbl' if alloy else name}.c": MAIN_C,
        "src/embeddedjs/main.js": "" if alloy else None,
        "src/pkjs/index.js": "" if flags else None,
        "README.md": f"# {name}\n",
    }
    if list(Path.home().glob("**/SDKs/*/sdk-core/pebble/cmake/PebbleSDKConfig.cmake")):
        listing = f"find_package(PebbleSDK)\npebble_app(SOURCES src/c/{name}.c)\n"
        files |= {"wscript": None, "CMakeLists.txt": listing}
    make_project(
        Path(name),
        files,
        package={"name": name, "dependencies": {}},
        displayName=name,
        uuid=str(uuid.uuid4()),
        projectType="moddable" if alloy else None,
        targetPlatforms=["emery", "gabbro"] if alloy else ALL_PLATFORMS,
        messageKeys=["dummy"],
    )
    print(f"Created new project {name}")
    return 0

"""The app that has a switch for each fault that the audit finds."""

import json
import re
import shutil
from pathlib import Path

from tests.places import FIXTURES

C_FILE, JS_FILE = "src/c/main.c", "src/pkjs/index.js"


def make(name, *faults, face=True, platform="emery"):
    """A copy in the working directory, with these switches on. UNDECLARED and FETCHES are faults
    of its source alone."""
    root = Path(shutil.copytree(FIXTURES / "audited", Path.cwd() / name, dirs_exist_ok=True))
    manifest = json.loads((root / "package.json").read_bytes())
    manifest["pebble"] |= {"targetPlatforms": [platform], "watchapp": {"watchface": face}}
    if "UNDECLARED" in faults:
        manifest["pebble"]["capabilities"].remove("location")
    (root / "package.json").write_text(json.dumps(manifest, indent=2))
    for file in (root / C_FILE, root / JS_FILE):
        text = re.sub(rf"\b({'|'.join(faults) or '$^'})( =)? 0\b", r"\1\2 1", file.read_text())
        if "FETCHES" in faults and file.suffix == ".js":
            text += "\nfunction later() { fetch('http://127.0.0.1:9/'); }\n"
        file.write_text(text)
    return root


def line_of(marker, file=C_FILE):
    lines = (FIXTURES / "audited" / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if marker in line)

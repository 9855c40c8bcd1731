"""Files that the build needs: its script, what that lists, and what the phone's code requires."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pebble_mcp.devloop.project.model import Project
from pebble_mcp.devloop.project.problems import Problem
from pebble_mcp.devloop.project.sources import Source
from pebble_mcp.devloop.project.traits import Traits
from pebble_mcp.errors import closest

CMAKE_LISTS = "CMakeLists.txt"

# Strings come first, so that a require which is only quoted in one is passed over.
_REQUIRE = (
    r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|(?<![\w.])require\(\s*['"]([^'"!\n]+)['"]\s*\)"""
)
_IN_TRY = re.compile(r"\btry\s*\{[^}]*\Z")
_PROVIDED = ("message_keys", "app_package.json")
_ENDINGS = ("", ".js", ".json", "/index.js", "/index.json", "/package.json")


def problems(project: Project, sources: Sequence[Source], traits: Traits) -> Iterator[Problem]:
    for source in sources:
        if source.encoding not in ("utf-8", "utf-8-sig"):
            odd = re.search(r"[^\0-\x7f]", source.text) if source.encoding == "cp1252" else None
            line = source.text.count("\n", 0, odd.start() if odd else 0) + 1
            message = f"The file is saved as {source.encoding}, which the SDK cannot read."
            yield Problem(source.name, line, message, "Save it as UTF-8.")
    yield from _build_script(project, sources, traits)
    if project.get("enableMultiJS") and not project.library:
        yield from _requires(project, sources)


def builds_with_cmake(project: Project, traits: Traits) -> bool:
    if traits.cli_picks_cmake is None:
        return "PebbleSDK" in _script(project.root / CMAKE_LISTS)
    return traits.cli_picks_cmake and (project.root / CMAKE_LISTS).exists()


def _script(path: Path) -> str:
    return re.sub(r"#.*", "", path.read_text("utf-8", "replace")) if path.is_file() else ""


def _build_script(project: Project, sources: Sequence[Source], traits: Traits) -> Iterator[Problem]:
    listed, has_wscript = _script(project.root / CMAKE_LISTS), (project.root / "wscript").is_file()
    for_sdk = "PebbleSDK" in listed
    copy_one = (
        "Create another project with pebble_project(action='create') and copy its build file."
    )
    if not builds_with_cmake(project, traits):
        if for_sdk and not has_wscript:
            message = "This project builds with CMake, which the installed pebble CLI cannot do."
            yield Problem(CMAKE_LISTS, 1, message, "Run `uv tool upgrade pebble-tool`.")
        elif not has_wscript:
            message = (
                f"There is no wscript, nor a {CMAKE_LISTS} for the SDK, so this cannot be built."
            )
            yield Problem("wscript", None, message, copy_one)
    elif not for_sdk:
        # Projects that build with waf often keep one for their editor.
        message = "The CLI builds with CMake wherever this file exists, and it is not for the SDK."
        fix = "Move it to another folder, so that the wscript is used." if has_wscript else copy_one
        yield Problem(CMAKE_LISTS, 1, message, fix)
    elif not traits.cmake:
        message = "This project builds with CMake, which the installed SDK does not have."
        fix = "Run `pebble sdk install latest`"
        fix += ", or remove this file so that the wscript is used." if has_wscript else "."
        yield Problem(CMAKE_LISTS, 1, message, fix)
    elif not re.search(r"GLOB|add_subdirectory|include\(|aux_source", listed):
        included = "".join(re.findall(r"#\s*include.*", "\n".join(item.text for item in sources)))
        for name in (item.name for item in sources if item.name.endswith(".c")):
            if not re.search(rf"(?<![\w-]){re.escape(Path(name).name)}\b", listed + included):
                message = f"{CMAKE_LISTS} does not list this file, so it is not compiled."
                yield Problem(name, 1, message, "Add it to SOURCES there.", "warning")


def _requires(project: Project, sources: Sequence[Source]) -> Iterator[Problem]:
    """Only in the scripts that the first one leads to, since the bundler reads no others."""
    root, by_name = project.root, {item.name: item for item in sources}
    scripts = _script(root / "wscript") + _script(root / CMAKE_LISTS)
    named = re.search(r"""(?:js_entry_file\s*=\s*['"]|\bENTRY\s+)([\w./-]+)""", scripts)
    pending = [named[1] if named else "src/pkjs/index.js"]
    for name in pending:
        source = by_name.get(name)
        for line, match in source.find(_REQUIRE) if source and name.endswith(".js") else ():
            if not (wanted := match[1]):
                continue
            place = posixpath.normpath(posixpath.join(posixpath.dirname(name), wanted))
            files = (place + ending for ending in _ENDINGS)
            found = next((file for file in files if os.path.isfile(root / file)), None)  # noqa: PTH113
            relative = wanted.startswith(("./", "../"))
            # The bundler lets one in a try block fail at run time.
            optional = _IN_TRY.search(match.string, max(0, match.start() - 400), match.start())
            if relative and found:
                pending += [] if found in pending else [found]
            elif found and not optional and not project.dependencies and wanted not in _PROVIDED:
                message = f"{wanted} is looked for among packages, not beside this file."
                yield Problem(name, line, message, f"Write './{wanted}'.", "warning")
            elif relative and not optional and not place.startswith(("build/", "node_modules/")):
                folder = posixpath.dirname(name)
                others = (posixpath.relpath(item, folder) for item in by_name if item != name)
                guess = closest(wanted, (f"./{item}" for item in others if ".js" in item))
                fix = "Add the file, or correct the path; letter case counts."
                fix = f"Did you mean {guess}? {fix}" if guess else fix
                yield Problem(name, line, f"The module {wanted} does not exist.", fix)

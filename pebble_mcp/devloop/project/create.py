"""Making a project: the installed CLI's build files around our own starter code and flow."""

import copy
import os
import re
import tempfile
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pebble_mcp import work
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.project import edit
from pebble_mcp.devloop.project.find import find_project
from pebble_mcp.devloop.project.model import APPINFO_JSON, PACKAGE_JSON, Project
from pebble_mcp.devloop.project.traits import traits_of
from pebble_mcp.devloop.sdk import process
from pebble_mcp.errors import InputError, LockedError
from pebble_mcp.platforms import PLATFORMS, Platform

Kind = Literal["face", "app", "alloy-face", "alloy-app"]
Phone = Literal["none", "javascript", "settings"]

FLOW = "flows/smoke.flow"
STARTERS = Path(__file__).with_name("starters")

_IGNORED = b"build/\nnode_modules/\n.lock-waf*\n"
_SECTION = re.compile(r"^[ \t]*(?://|#)(\[|\])(\w*)\n", re.MULTILINE)


@dataclass(frozen=True)
class Created:
    project: Project
    files: list[str]


def create(
    root: Path, name: str, kind: Kind, phone: Phone, changes: Mapping[str, object]
) -> Created:
    """`root` may exist, but no file in it is touched. `changes` are as for `edit.update`."""
    alloy, face = kind.startswith("alloy"), kind.endswith("face")
    _refuse_what_cannot_be(root, alloy, phone)
    features = {"none": [], "javascript": ["phone"], "settings": ["phone", "settings"]}[phone]
    with tempfile.TemporaryDirectory() as scratch:
        scaffold = _scaffold(Path(scratch), alloy, bool(features))
        draft = edit.Draft(scaffold, copy.deepcopy(scaffold.manifest.value))
        settings: dict[str, object] = {
            ".name": re.sub(r"[^a-z0-9]+", "-", root.name.lower()).strip("-") or "app",
            "displayName": name.strip() or re.sub(r"[-_\s]+", " ", root.name).strip().title(),
            "watchface": face,
            "messageKeys": ["STATUS", "DARK"][: len(features)],
            "capabilities": ["configurable"] if "settings" in features else None,
        }
        for key, value in [*settings.items(), *changes.items()]:
            edit.apply(draft, key, value)
        project = draft.save()
        files = {
            path.relative_to(project.root).as_posix(): path.read_bytes()
            for path in sorted(project.root.rglob("*"))
            if path.is_file() and path.name != "README.md"
        }
    files.setdefault(".gitignore", _IGNORED)
    starters = {
        "src/embeddedjs/main.js" if alloy else "src/c/main.c": f"{kind}.{'js' if alloy else 'c'}",
        FLOW: "face.flow" if face else "app.flow",
    } | ({"src/pkjs/index.js": "phone.js"} if features else {})
    sections = ["alloy"] if alloy else features
    for place, starter in starters.items():
        text = with_sections((STARTERS / starter).read_text("utf-8"), sections)
        files[place] = text.replace("@PLATFORMS@", _screen_types(project.platforms)).encode()
    return Created(*_write(root, files))


def with_sections(text: str, features: Collection[str]) -> str:
    """A starter with only these features. A line `//[name` opens a section and `//]` ends it."""
    first, *rest = _SECTION.split(text)
    kept, wanted = [first], [True]
    for bracket, name, body in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        wanted = [*wanted, name in features] if bracket == "[" else wanted[:-1]
        kept += [body] if all(wanted) else []
    return "".join(kept)


def _refuse_what_cannot_be(root: Path, alloy: bool, phone: Phone) -> None:
    if root.is_file():
        raise InputError(f"{root} is a file.", "A project is a folder.", "Choose another path.")
    if alloy and not traits_of(installed := sdk.require_sdk()).alloy:
        raise LockedError(
            f"SDK {installed.version} cannot make Alloy apps.",
            "It has no Moddable tools.",
            "Run `pebble sdk install latest`, or use kind face or app, which are in C.",
        )
    if alloy and phone != "none":
        raise InputError(
            "The Alloy starters have no phone option.",
            "The CLI gives every Alloy project a src/pkjs/index.js of its own.",
            "Leave phone out, or use kind face or app, which are in C.",
        )


def _scaffold(folder: Path, alloy: bool, javascript: bool) -> Project:
    work.progress("Asking the pebble CLI for its build files")
    flags = ["--alloy"] if alloy else ["--javascript"] if javascript else []
    # The CLI's CMakeLists.txt lists the C file by the project's name, and Alloy's is mdbl.c.
    name = "mdbl" if alloy else "main"
    finished = process.run_pebble(["new-project", *flags, name], seconds=40, cwd=folder)
    if finished.exit_code:
        raise LockedError(
            "The pebble CLI could not make a project.",
            finished.output.strip()[-400:] or f"It ended with status {finished.exit_code}.",
            f"The CLI or the SDK may be old or damaged. {sdk.INSTALL_CLI}",
        )
    return find_project(folder / name)


def _screen_types(targets: Sequence[Platform]) -> str:
    """One target of each kind of screen, the newest watches first."""
    newest = [PLATFORMS[name] for name in ("emery", "gabbro", "flint", "basalt", "chalk")]
    kinds: dict[tuple[bool, bool], str] = {}
    for platform in (item for item in (*newest, *reversed(targets)) if item in targets):
        kinds.setdefault((platform.round, platform.color), platform.name)
    return " ".join(kinds.values())


def _write(root: Path, files: dict[str, bytes]) -> tuple[Project, list[str]]:
    taken = [name for name in (*files, APPINFO_JSON) if os.path.lexists(root / name)]
    if clashes := [name for name in taken if name != ".gitignore"]:
        raise InputError(
            f"{root} already holds {', '.join(clashes)}.",
            "create never overwrites anything, so nothing was written.",
            "Choose a new folder. To work on this project, use check, update or pebble_build.",
        )
    names = sorted(files.keys() - taken, key=lambda name: name == PACKAGE_JSON)
    with ExitStack() as undo:
        for name in names:
            edit.write_undoably(root / name, files[name], undo)
        undo.pop_all()
    return find_project(root), sorted(names)

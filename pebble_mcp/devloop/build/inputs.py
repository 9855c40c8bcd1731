"""The files that a build reads, and a cheap, exact way to tell whether they have changed."""

import hashlib
import os
import re
import stat
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from pebble_mcp import work
from pebble_mcp.devloop.project import Project
from pebble_mcp.devloop.project.model import APPINFO_JSON, PACKAGE_JSON
from pebble_mcp.errors import LimitError, PebbleError
from pebble_mcp.files import read_text

MAX_FILES = 50_000

SCRIPTS = ("wscript", "CMakeLists.txt")
CONFIGURATION = (PACKAGE_JSON, APPINFO_JSON, *SCRIPTS)

Snapshot = dict[str, list[str]]
"""For each file, relative to the root: its signature, and the digest of its content."""

_FOLDERS = ("src", "worker_src", "include", "resources")
_OUTPUTS = frozenset({"build", "dist", "dist.zip", "node_modules", "__pycache__"})
_WORDS = re.compile(r"[\w.][\w./-]*")
_CLIMBING = re.compile(r"""["'](\.\./[^"'\n]+)["']""")
_IMPORTED = re.compile(r"""(?:include|require\()\s*["']([^"'\n/][^"'\n]*)["']""")
# The coarsest clock of a file system in use: FAT's two seconds.
_TICK_NS = 2_000_000_000


def watched(project: Project) -> list[str]:
    """The usual places, and any other that the build script, the manifest or a source names."""
    root = project.root
    named = {
        word
        for script in SCRIPTS
        for word in _WORDS.findall(re.sub(r"#.*", "", text_of(root / script)))
    }
    named |= {
        f"resources/{entry[key]}"
        for entry in project.media
        for key in ("file", "characterList")
        if isinstance(entry, dict) and key in entry
    }
    named |= set(re.findall(r'"file:([^"]+)"', project.manifest.text))
    named |= {*project.named_files.values(), *_named_by_sources(root)}
    others = {
        name
        for name in map(os.path.normpath, named)
        if name.split(os.sep)[0] not in (*_FOLDERS, *_OUTPUTS, *CONFIGURATION)  # noqa: PTH206
        and os.path.exists(root / name)  # noqa: PTH110 - names that are no path at all too
        and not root.is_relative_to((root / name).resolve())
    }
    return [*CONFIGURATION, *_FOLDERS, *sorted(others)]


def _named_by_sources(root: Path) -> set[str]:
    """What the sources include or require from other folders, and what that does in its turn."""
    named: set[str] = set()
    pending = [(name, _CLIMBING) for name, _ in _files(root, _FOLDERS[:3])]
    # By identity, since links can give one file endless names.
    followed = set()
    while pending:
        name, pattern = pending.pop()
        is_source = name.endswith((".c", ".h", ".js"))
        for target in pattern.findall(text_of(root / name)) if is_source else ():
            for suffix in ("", ".js"):
                other = os.path.normpath(f"{Path(name).parent}/{target}{suffix}")
                named.add(other)
                with suppress(OSError, ValueError):
                    info = (root / other).stat()
                    if (info.st_dev, info.st_ino) not in followed:
                        followed.add((info.st_dev, info.st_ino))
                        pending.append((other, _IMPORTED))
    return named


def snapshot(root: Path, places: list[str], known: Mapping[str, list[str]]) -> Snapshot:
    """Only files whose signature differs from the known one are read."""
    found = {}
    settled = time.time_ns() - _TICK_NS
    for name, info in _files(root, places):
        mark = signature(info)
        if name in known and known[name][0] == mark:
            found[name] = known[name]
        else:
            # A file written within this tick could change again and keep its signature.
            found[name] = [mark if info.st_ctime_ns < settled else "", _digest(root / name)]
    return found


def changed(before: Snapshot, after: Snapshot) -> set[str]:
    return {
        name
        for name in before.keys() | after.keys()
        if name not in before or name not in after or before[name][1] != after[name][1]
    }


def doubting_edits(root: Path, places: list[str], before: Snapshot) -> Snapshot:
    """A build may have read a file before or after its edit, so no content of it is up to date."""
    edited = changed(before, snapshot(root, places, before))
    return before | {name: ["", "edited"] for name in edited}


def signature(info: os.stat_result) -> str:
    return f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}"


def _files(root: Path, places: list[str] | tuple[str, ...]) -> Iterator[tuple[str, os.stat_result]]:
    pending, entered, count = list(places), set(), 0
    while pending:
        name = pending.pop()
        path = f"{root}/{name}"  # Text, since a Path for each file would triple the time.
        with suppress(OSError):
            info = os.stat(path)  # noqa: PTH116
            if stat.S_ISREG(info.st_mode):
                count += 1
                yield name, info
            elif stat.S_ISDIR(info.st_mode) and (info.st_dev, info.st_ino) not in entered:
                work.checkpoint()
                entered.add((info.st_dev, info.st_ino))
                skipped = ("node_modules",) if name.startswith(_FOLDERS) else _OUTPUTS
                pending += (
                    f"{name}/{child}"
                    for child in sorted(os.listdir(path))  # noqa: PTH208
                    if not child.startswith(".") and child not in skipped
                )
        if count > MAX_FILES:
            raise LimitError(
                f"{root.name} has too many source files.",
                f"The limit is {MAX_FILES:,}; it was reached in {name}.",
                "Move what the build does not need out of that folder.",
            )


def _digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:24]
    except OSError:
        return "unreadable"


def text_of(path: Path) -> str:
    try:
        return read_text(path)
    except PebbleError:
        return ""

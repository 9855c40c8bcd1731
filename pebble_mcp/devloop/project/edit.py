"""Editing a manifest: whole or not at all, one editor at a time, and only where it must change."""

import copy
import hashlib
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pebble_mcp import platforms
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.project import check_manifest, json_edit
from pebble_mcp.devloop.project.find import find_project
from pebble_mcp.devloop.project.manifest import Keys, Manifest, ManifestError
from pebble_mcp.devloop.project.model import Project
from pebble_mcp.devloop.project.traits import traits_of
from pebble_mcp.errors import InputError, choose_from, quoted
from pebble_mcp.files import write_atomic
from pebble_mcp.locks import locked

_SETTINGS = (
    *check_manifest.SETTINGS,
    *("version", "author", "dependencies", "watchface", "media"),
)
_SPELLINGS = {name.lower(): name for name in _SETTINGS} | {
    "name": "displayName",
    "longname": "displayName",
    "companyname": "author",
    "versionlabel": "version",
    "platforms": "targetPlatforms",
    "appkeys": "messageKeys",
    "permissions": "usesPermissions",
}
_LISTS = ("targetPlatforms", "messageKeys", "capabilities", "usesPermissions", "media")


@dataclass
class Draft:
    """A manifest's values, to be changed and then saved."""

    project: Project
    value: dict[str, Any]

    def get(self, keys: Keys) -> Any:
        return self._holder(keys, make=False).get(keys[-1])

    def set(self, keys: Keys, value: object) -> None:
        """None removes the key."""
        holder = self._holder(keys, make=value is not None)
        if value is None:
            holder.pop(keys[-1], None)
        else:
            holder[keys[-1]] = value

    def _holder(self, keys: Keys, *, make: bool) -> Any:
        holder: Any = self.value
        for key in keys[:-1]:
            if make and holder.get(key) is None:
                holder[key] = {}
            holder = holder.get(key) or (holder[key] if make else {})
            if not isinstance(holder, dict):
                raise InputError(
                    f"{'.'.join(map(str, keys))} cannot be set.",
                    f"{key} is not an object.",
                    f"Give the whole of {key}.",
                )
        return holder

    def result(self) -> Project:
        """The project as it would be. A change that would break the build is refused."""
        old = self.project
        text = json_edit.rewritten(old.manifest.text, self.value)
        # Half of a surrogate pair has no UTF-8, and so becomes its JSON escape.
        data = text.encode(errors="backslashreplace")
        new = replace(old, manifest=Manifest.of(old.manifest.name, data))
        if new.manifest.syntax_problems() or not (new.legacy or "pebble" in new.manifest.value):
            raise InputError(
                "The change was not made.",
                "It would leave no manifest that the SDK can read.",
                "Change single settings, to plain JSON values.",
            )
        traits = traits_of(sdk.find_sdk())
        known = {problem.message for problem in check_manifest.problems(old, traits)}
        for problem in check_manifest.problems(new, traits):
            if problem.severity == "error" and problem.message not in known:
                raise InputError("The change was not made.", problem.message, problem.fix or "")
        return new

    def save(self) -> Project:
        new = self.result()
        if new.manifest != self.project.manifest:
            write_atomic(new.root / new.manifest.name, new.manifest.text)
        return new


@contextmanager
def editing(path: Path, cache_dir: Path) -> Iterator[Draft]:
    root = find_project(path).root
    lock = cache_dir / "edits" / f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}.lock"
    with locked(lock, f"the manifest of {root.name}", 30):
        project = find_project(root)
        if mistakes := project.manifest.syntax_problems():
            raise ManifestError(mistakes)
        if repeat := next(project.manifest.repeats(), None):
            what = "The manifest cannot be edited safely."
            raise InputError(what, str(repeat), "Merge the two, then try again.")
        yield Draft(project, copy.deepcopy(project.manifest.value))


def write_undoably(file: Path, data: bytes, undo: ExitStack) -> None:
    """Write a file, and leave on `undo` what takes that back, new folders included."""
    for folder in reversed([item for item in file.parents if not item.exists()]):
        undo.callback(_remove_if_empty, folder)
    before = file.read_bytes() if file.exists() else None
    write_atomic(file, data)
    if before is None:
        undo.callback(file.unlink)
    else:
        undo.callback(write_atomic, file, before)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def update(path: Path, changes: Mapping[str, Any], cache_dir: Path) -> tuple[Project, list[str]]:
    """Apply `changes` and save as UTF-8. Returns the project and the keys that changed it."""
    with editing(path, cache_dir) as draft:
        changed = []
        for key, value in changes.items():
            before = copy.deepcopy(draft.value)
            apply(draft, key, value)
            changed += [] if json_edit.same(before, draft.value) else [key]
        if draft.project.manifest.encoding != "utf-8":
            changed.append("encoding")
        return draft.save(), changed


def apply(draft: Draft, key: str, value: Any) -> None:
    """`name` sets, `+name` adds, `-name` takes away, and `a.b` is a path from the file's top."""
    sign, name = (key[0], key[1:]) if key.startswith(("+", "-")) else ("", key)
    setting, keys = _locate(draft.project, name)
    if setting in _LISTS and isinstance(value, str):
        value = [item.strip() for item in value.split(",") if item.strip()]
    if setting == "targetPlatforms" and isinstance(value, list):
        # What is taken away may be a mistake that is no platform's name.
        read = platforms.lookup if sign == "-" else platforms.find
        value = list(dict.fromkeys(str(read(str(item)) or item) for item in value))
    if setting == "uuid" and value == "new":
        value = str(uuid.uuid4())
    if setting == "sdkVersion" and isinstance(value, int):
        value = str(value)
    current = draft.get(keys)
    if setting == "targetPlatforms" and sign:
        current = current or list(platforms.NAMES)
    if setting == "messageKeys" and isinstance(value, list) and sign != "-":
        value = _numbered(value, current, draft.project.legacy)
    if sign:
        # One object is one item of these lists, whereas message keys may be a table.
        if setting in ("usesPermissions", "media") and isinstance(value, dict):
            value = [value]
        if sign == "-":
            value = _without(name, current, value)
        elif setting == "messageKeys" and isinstance(current, list) and isinstance(value, list):
            value = _with_keys(current, value)
        else:
            value = _added(name, current, value)
    elif isinstance(current, dict) and isinstance(value, dict) and setting != "messageKeys":
        value = _patched(current, value)
    if setting == "targetPlatforms" and sign and not value:
        raise InputError(
            "That would leave no platform.",
            "The SDK takes an empty list to mean every platform.",
            "Set platforms to those that you want.",
        )
    draft.set(keys, value)
    if setting == "displayName" and draft.project.legacy:
        draft.set(("shortName",), value)


def _locate(project: Project, name: str) -> tuple[str, Keys]:
    if setting := _SPELLINGS.get(name.lower().replace("_", "")):
        return setting, project.place(setting)
    if "." in name:
        return "", tuple(name.removeprefix(".").split("."))
    for keys in (("pebble", name), (name,)):
        if project.manifest.get(keys) is not None:
            return "", keys
    raise InputError(
        f"{quoted(name)} is not a setting.",
        f"Any other key is given by its path, as in pebble.{name[:40]} or .{name[:40]}.",
        choose_from(name, _SETTINGS),
    )


def _numbered(names: list[Any], current: Any, legacy: bool) -> Any:
    """Where keys have numbers, which a companion app may rely on, they keep them."""
    if not legacy and not (current and isinstance(current, dict)):
        return names
    numbers = dict(current) if isinstance(current, dict) else {}
    for name in map(str, names):
        taken = (
            int(text) for text in map(str, numbers.values()) if re.fullmatch(r"\d{1,10}", text)
        )
        numbers.setdefault(name, max(taken, default=-1) + 1)
    return {name: numbers[name] for name in map(str, names)}


def _patched(current: dict[str, Any], patch: dict[str, Any]) -> dict[str, Any]:
    result = dict(current)
    for key, value in patch.items():
        nested = isinstance(value, dict) and isinstance(current.get(key), dict)
        result[key] = _patched(current[key], value) if nested else value
        if value is None:
            del result[key]
    return result


def _added(name: str, current: Any, value: Any) -> Any:
    if isinstance(value, dict) and isinstance(current or {}, dict):
        return (current or {}) | value
    items = list(_as_list(name, current or []))
    for item in value if isinstance(value, list) else [value]:
        items += [] if item in items else [item]
    return items


def _with_keys(current: list[Any], added: list[Any]) -> list[Any]:
    """A name is declared once: `B[3]` resizes `B[2]`, and `B` leaves it as it is."""
    keys = {_label(key): key for key in current}
    for key in added:
        if _label(key) not in keys or "[" in str(key):
            keys[_label(key)] = key
    return list(keys.values())


def _label(item: object) -> str:
    return str(item.get("name") if isinstance(item, dict) else item).partition("[")[0]


def _without(name: str, current: Any, value: Any) -> Any:
    items = list(current) if isinstance(current, dict) else _as_list(name, current or [])
    unwanted = {_label(item) for item in (value if isinstance(value, list) else [value])}
    for absent in sorted(unwanted - set(map(_label, items))):
        raise InputError(
            f"{name} has no {quoted(absent)}.",
            "Nothing was changed.",
            choose_from(absent, map(_label, items[:40])) if items else "It is empty already.",
        )
    kept = [item for item in items if _label(item) not in unwanted]
    return {key: current[key] for key in kept} if isinstance(current, dict) else kept


def _as_list(name: str, value: object) -> list[Any]:
    if isinstance(value, list):
        return value
    raise InputError(f"{name} is not a list.", "Only lists take + and -.", f"Set {name} whole.")

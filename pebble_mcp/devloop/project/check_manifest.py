"""Faults in the manifest's settings, which the SDK meets with a traceback or not at all."""

import os
import re
from collections.abc import Iterator

from pebble_mcp import platforms
from pebble_mcp.devloop.project.manifest import Keys, Manifest
from pebble_mcp.devloop.project.model import Project
from pebble_mcp.devloop.project.problems import Problem, Severity, update_call
from pebble_mcp.devloop.project.traits import Traits
from pebble_mcp.devloop.sdk.typings import ALLOY_PLATFORMS
from pebble_mcp.errors import choose_from, closest, quoted

CAPABILITIES = ("location", "configurable", "health")
SETTINGS = (
    *("displayName", "uuid", "sdkVersion", "enableMultiJS", "targetPlatforms", "watchapp"),
    *("messageKeys", "resources", "capabilities", "projectType", "manifestVersion"),
    *("usesPermissions", "configPage", "companionApp", "plugin", "main"),
)
"""The keys under `pebble` that an SDK reads."""
PLACEHOLDER = "The uuid is a placeholder. Apps that share one replace each other on the watch."
NEW_UUID = f"Give it one of its own: {update_call(uuid='new')}."

_PROJECT_TYPES = ("native", "moddable", "package", "rocky", "plugin")
_VERSION_2_SETTINGS = ("usesPermissions", "plugin", "configPage")
_NAME_BYTES = 32


def problems(project: Project, traits: Traits) -> Iterator[Problem]:
    manifest = project.manifest
    if not project.legacy and not isinstance(manifest.value["pebble"], dict):
        yield manifest.problem(("pebble",), '"pebble" is not an object.', "Restore its settings.")
        return
    yield from _mistakes(project)
    yield from _names(project)
    yield from _kind(project, traits)
    yield from _targets(project)
    yield from _message_keys(project)
    yield from _capabilities(project)
    yield from _version_2(project, traits)
    yield from _dependencies(project)
    if not project.library:
        yield from _uuid(project)
        yield from _version(project, traits)


def is_placeholder(uuid: str) -> bool:
    digits = uuid.replace("-", "")
    return len(set(digits)) <= 3 or digits.startswith(("1234567812", "a1b2c3d4e5", "0123456789"))


def platform_list(manifest: Manifest, keys: Keys) -> Iterator[Problem]:
    """A `targetPlatforms`, of the project or of one resource."""
    named = manifest.get(keys)
    if named is not None and not isinstance(named, list):
        yield manifest.problem(keys, "targetPlatforms is not a list.", 'Write it as ["emery"].')
        return
    for index, name in enumerate(named or []):
        if name not in platforms.NAMES:
            meant = platforms.lookup(str(name))
            yield manifest.problem(
                (*keys, index),
                f"{quoted(name)} is not a platform, so the SDK leaves it out.",
                f'Write "{meant}".' if meant else choose_from(str(name), platforms.NAMES),
            )


def _mistakes(project: Project) -> Iterator[Problem]:
    manifest = project.manifest
    yield from manifest.repeats()
    if project.legacy:
        return
    settings = manifest.value["pebble"]
    for key in settings:
        meant = closest(key, SETTINGS)
        if meant and meant not in settings and abs(len(meant) - len(key)) <= 2:
            message = f"The SDK ignores the key {quoted(key)}."
            yield manifest.problem(("pebble", key), message, f'Write "{meant}".', "warning")
    for key in ("targetPlatforms", "messageKeys", "capabilities", "resources", "watchapp"):
        if key in manifest.value and key not in settings:
            message = f'The SDK ignores {key} outside "pebble".'
            yield manifest.problem((key,), message, "Move it in there.", "warning")


def _names(project: Project) -> Iterator[Problem]:
    manifest, author = project.manifest, project.place("author")
    shown = ("shortName",) if project.legacy else project.place("displayName")
    if isinstance(manifest.get(author), dict):
        author += ("name",)
    in_binary = [] if project.library else [shown, author]
    for keys in dict.fromkeys([("longName" if project.legacy else "name",), author, *in_binary]):
        value, label = manifest.get(keys), ".".join(map(str, keys))
        if not isinstance(value, str):
            yield manifest.problem(keys, f"{label} is missing or is not text.", "Add it.")
        elif keys in in_binary:
            if keys == ("author",):
                value = re.split(r"[(<]", value)[0].strip()
            # The SDK pastes these into C unescaped, and shortens them by characters, not bytes.
            kept = value if len(value) <= _NAME_BYTES else value[: _NAME_BYTES - 2] + ".."
            if re.search(r'["\\\n\r]', kept):
                message = f"{label} holds a quote, backslash or line break, which breaks the build."
                yield manifest.problem(keys, message, "Leave it out.")
            elif (size := len(kept.encode(errors="replace"))) > _NAME_BYTES:
                message = f"{label} takes {size} bytes as UTF-8, and the watch keeps {_NAME_BYTES}."
                yield manifest.problem(keys, message, "Shorten it.")


def _kind(project: Project, traits: Traits) -> Iterator[Problem]:
    problem, kind = project.manifest.problem, project.project_type
    if kind not in _PROJECT_TYPES:
        message = f"The SDK does not build projects of type {quoted(kind)}."
        yield problem(project.place("projectType"), message, choose_from(kind, _PROJECT_TYPES))
    elif kind == "moddable" and not traits.alloy:
        message = "This is an Alloy project, and the installed SDK has no Alloy tools."
        yield problem(project.place("projectType"), message, "Run `pebble sdk install latest`.")
    if (version := project.get("sdkVersion")) != "3":
        found = "is missing, which means SDK 2" if version is None else f"is {quoted(version)}"
        fix = f"Set it: {update_call(sdkVersion='3')}. SDK 2 code may need porting too."
        yield problem(project.place("sdkVersion"), f'sdkVersion {found}; it must be "3".', fix)
    if not isinstance(project.get("watchface"), bool | None):
        message = "watchface is neither true nor false; any text counts as true."
        yield problem(project.place("watchface"), message, "Write true or false, without quotes.")


def _uuid(project: Project) -> Iterator[Problem]:
    keys, given = project.place("uuid"), project.get("uuid")
    if not project.uuid:
        message = "There is no uuid." if given is None else f"{quoted(given)} is not a UUID."
        yield project.manifest.problem(keys, message, NEW_UUID)
    elif is_placeholder(project.uuid):
        yield project.manifest.problem(keys, PLACEHOLDER, NEW_UUID, "warning")


def _version(project: Project, traits: Traits) -> Iterator[Problem]:
    keys, given = project.place("version"), project.get("version")
    form = r"(\d{1,9})(?:\.(\d{1,9}))?()" if project.legacy else r"(\d{1,9})\.(\d{1,9})(\.\d{1,9})?"
    match = re.fullmatch(form, project.version, re.ASCII)
    if not match or max(int(match[1]), int(match[2] or 0)) > 255:
        example = "1.0" if project.legacy else "1.0.0"
        yield project.manifest.problem(
            keys,
            "There is no version." if given is None else f"{quoted(given)} is not a version.",
            f'Write it like "{example}": in quotes, numbers only, each at most 255.',
        )
    elif (match[3] or "").strip(".0") and not traits.patch_versions:
        yield project.manifest.problem(
            keys,
            f"The version is {given}, and the installed SDK wants its third number to be 0.",
            f'Write "{match[1]}.{int(match[2]) + 1}.0".',
        )


def _targets(project: Project) -> Iterator[Problem]:
    keys = project.place("targetPlatforms")
    yield from platform_list(project.manifest, keys)
    others = [item.name for item in project.platforms if item.name not in ALLOY_PLATFORMS]
    if project.project_type == "moddable" and others:
        yield project.manifest.problem(
            keys,
            f"Alloy does not run on {', '.join(others)}.",
            f"Choose among {', '.join(ALLOY_PLATFORMS)}.",
        )


def _message_keys(project: Project) -> Iterator[Problem]:
    manifest, keys = project.manifest, project.place("messageKeys")
    wrong = ("messageKeys",) if project.legacy else ("pebble", "appKeys")
    if manifest.get(wrong) is not None:
        message = f"{manifest.name} cannot have {wrong[-1]}."
        yield manifest.problem(wrong, message, f"Rename it to {keys[-1]}.")
    declared = manifest.get(keys) or []
    if not isinstance(declared, list | dict):
        yield manifest.problem(keys, f"{keys[-1]} is not a list.", 'Write it as ["KEY"].')
        return
    numbered = isinstance(declared, dict)
    for index, name in enumerate(declared):
        place = (*keys, name if numbered else index)
        if not re.fullmatch(r"\w+" if numbered else r"\w+(\[\d+\])?", str(name)) or not (
            isinstance(name, str)
        ):
            yield manifest.problem(
                place,
                f"The message key {quoted(name)} cannot be part of a name in C.",
                'Use letters, digits and _, in quotes. In a list, "KEY[4]" reserves four keys.',
            )
        elif numbered and not str(manifest.get(place)).isdecimal():
            message = f"The message key {name} has no whole number."
            yield manifest.problem(place, message, "Give it one, or list the names alone.")


def _capabilities(project: Project) -> Iterator[Problem]:
    manifest, keys = project.manifest, project.place("capabilities")
    declared = manifest.get(keys) or []
    if not isinstance(declared, list):
        yield manifest.problem(keys, "capabilities is not a list.", 'Write it as ["location"].')
        return
    for index, name in enumerate(declared):
        # Later SDKs may know more, so only near misses are faults.
        if name not in CAPABILITIES and (meant := closest(str(name), CAPABILITIES)):
            message = f"{quoted(name)} is not a capability."
            yield manifest.problem((*keys, index), message, f'Write "{meant}".', "warning")


def _version_2(project: Project, traits: Traits) -> Iterator[Problem]:
    """Permissions, a plugin and a settings page of the bundle's own."""
    problem, version = project.manifest.problem, project.get("manifestVersion")
    used = [key for key in _VERSION_2_SETTINGS if project.get(key) is not None]
    set_it = f"Set it: {update_call(manifestVersion=2)}."
    if version is not None and (type(version) is not int or version < 1):
        message = f"manifestVersion is {quoted(version)}; it must be the number 1 or 2."
        yield problem(project.place("manifestVersion"), message, set_it)
    elif used and version == 1:
        message = f"{used[0]} needs manifestVersion 2."
        yield problem(project.place("manifestVersion"), message, set_it)
    elif used and version is None and not traits.permissions_by_default and traits.installed:
        message = f"The phone ignores {used[0]}: the installed SDK does not default to version 2."
        yield problem(project.place(used[0]), message, set_it, "warning")
    if not isinstance(project.get("usesPermissions"), list | None):
        fix = 'Write it as ["Location"].'
        yield problem(project.place("usesPermissions"), "usesPermissions is not a list.", fix)
    if not isinstance(project.get("plugin"), dict) and (project.plugin or "plugin" in used):
        fix = 'Write it as "plugin": {"script": "src/plugin/index.js", "sources": [...]}.'
        yield problem(project.place("plugin"), "plugin is missing or is not an object.", fix)
    for keys, name in project.named_files.items():
        if not traits.bundles_named_files:
            message = f"The installed SDK does not put {quoted(name)} into the bundle."
            severity: Severity = "error" if project.plugin else "warning"
            yield problem(keys, message, "Run `pebble sdk install latest`.", severity)
        elif not os.path.isfile(project.root / name):  # noqa: PTH113 - any text at all
            fix = "Add the file, or correct the path, which starts at the project's folder."
            yield problem(keys, f"{quoted(name)} does not exist.", fix)


def _dependencies(project: Project) -> Iterator[Problem]:
    manifest = project.manifest
    if not project.legacy and not isinstance(manifest.value.get("dependencies", {}), dict):
        fix = 'Give each package a version, as in {"@rebble/clay": "^1.0.8"}.'
        yield manifest.problem(("dependencies",), "dependencies is not an object.", fix)

"""Where the sources and the manifest disagree: keys, resource ids, fonts and permissions."""

import json
import re
from collections.abc import Collection, Iterator, Sequence

from pebble_mcp.design.fonts.faces import system_keys
from pebble_mcp.devloop.project import check_permissions, resources
from pebble_mcp.devloop.project.check_manifest import CAPABILITIES
from pebble_mcp.devloop.project.manifest import Manifest
from pebble_mcp.devloop.project.model import PACKAGE_JSON, Project
from pebble_mcp.devloop.project.problems import Problem, add_call
from pebble_mcp.devloop.project.sources import Source, first_use
from pebble_mcp.devloop.project.traits import Traits
from pebble_mcp.errors import PebbleError, closest
from pebble_mcp.platforms import PLATFORMS, Platform

WIDEN_TARGETS = "Add them to the resource's targetPlatforms, or guard this use with #if."


# All that Clay's own manifest adds to an app's, for when it is not installed yet.
_CLAY = Manifest(PACKAGE_JSON, '{"pebble": {"capabilities": ["configurable"]}}')
_CHOOSING_MACRO = re.compile(r"\b(PBL_IF_\w+_ELSE|PBL_PLATFORM_SWITCH\w*|\w+_FALLBACK)\s*\(")
_RECEIVED_KEY = r"""\be(?:vent)?\.payload(?:\.([A-Za-z_]\w*)\b(?!\()|\[['"]([A-Za-z_]\w*)['"]\])"""
_CLAY_KEY = r"""\bmessageKey['"]?\s*:\s*['"]([A-Za-z_]\w*)(?:\[\d+\])?['"]"""
_LITERAL_KEY = r"""[{,]\s*['"]?([A-Za-z_]\w*)['"]?\s*:"""


def problems(project: Project, sources: Sequence[Source], traits: Traits) -> Iterator[Problem]:
    c_files = [item for item in sources if item.is_c]
    scripts = [item for item in sources if not item.is_c and "/embeddedjs/" not in item.name]
    libraries, complete = _libraries(project)
    everyone = [project, *libraries]
    own = {
        name
        for source in c_files
        for _, match in source.find(r"#\s*define\s+\w+|\benum\b[^{;()]*\{[^}]*|\b\w+\s*=(?!=)")
        for name in re.findall(r"\w+", match[0])
    }
    yield from _system_fonts(project, c_files, own | _newer_fonts(traits))
    # A library that is not installed yet may declare any key, resource or capability.
    if complete:
        keys = {key for item in everyone for key in item.message_keys}
        yield from _c_keys(project, c_files, own, keys)
        yield from _resource_ids(everyone, c_files, own)
        if not project.library:
            yield from script_keys(scripts, keys)
    if not project.library:
        asked = check_permissions.asked_for(
            project.get("manifestVersion"),
            project.get("usesPermissions"),
            by_default=traits.permissions_by_default,
        )
        capabilities = {name for item in everyone for name in item.capabilities}
        capabilities |= set(() if complete else CAPABILITIES)
        yield from check_permissions.problems(
            [*c_files, *scripts], capabilities, asked, traits.linked_permissions
        )


def script_keys(scripts: Sequence[Source], declared: Collection[str]) -> Iterator[Problem]:
    """Keys that phone-side JavaScript sends or reads, which nothing checks before it runs."""
    # With its own event handlers, a Clay page may keep some settings on the phone.
    clay_sends_all = first_use(scripts, r"new Clay\b") and not first_use(scripts, "autoHandleEv")
    seen = set(declared)
    for source in scripts:
        patterns = [_RECEIVED_KEY, *([_CLAY_KEY] if clay_sends_all else [])]
        for _, table in source.find(r"""\b(\w+)\s*=\s*require\(['"]message_keys['"]\)"""):
            patterns.append(rf"(?<![\w.]){table[1]}\.([A-Za-z_]\w*)\b(?!\()")
        uses = [(line, hit[1] or hit[2]) for item in patterns for line, hit in source.find(item)]
        for line, key in sorted([*uses, *_sent_keys(source)]):
            if key not in seen:
                seen.add(key)
                message = f"The message key {key} is not declared, so it never gets through."
                yield Problem(source.name, line, message, key_fix(key, declared), "warning")


def key_fix(key: str, declared: Collection[str]) -> str:
    guess = closest(key, declared)
    return (f"Did you mean {guess}? If not, d" if guess else "D") + (
        f"eclare it: {add_call('messageKeys', key)}."
    )


def _sent_keys(source: Source) -> Iterator[tuple[int, str]]:
    """The keys of a literal that is sent, directly or through a variable set just before."""
    code = source.code
    for _, call in source.find(r"\bPebble\.sendAppMessage\(\s*(?:(\{)|(\w+)\s*[,)])"):
        start = call.start(1)
        if call[2]:
            before = re.compile(rf"(?<![\w.]){call[2]}\s*=\s*(\{{)?|function\b[^)]*\b{call[2]}\b")
            settings = list(before.finditer(code, max(0, call.start() - 4000), call.start()))
            start = settings[-1].start(1) if settings else -1
        if start < 0:
            continue
        depth = 0
        for token in re.compile(r"""'[^'\n]*'|"[^"\n]*"|[][{}(),]""").finditer(code, start):
            depth += (token[0] in "{[(") - (token[0] in "}])")
            if depth == 0:
                break
            if depth == 1 and (key := re.compile(_LITERAL_KEY).match(code, token.start())):
                yield code.count("\n", 0, key.start(1)) + 1, key[1]


def _libraries(project: Project) -> tuple[list[Project], bool]:
    """The Pebble packages that it depends on, at any depth, and whether all are installed."""
    found, complete, names = [], True, list(project.dependencies)
    for name in names:
        folder = project.root / "node_modules" / name
        try:
            library = Project(folder, Manifest.read(folder / PACKAGE_JSON))
            if "pebble" in library.manifest.value:
                found.append(library)
                names += [item for item in library.dependencies if item not in names]
        except (PebbleError, ValueError):
            if name.endswith("clay"):
                found.append(Project(folder, _CLAY))
            else:
                complete = False
    return found, complete


def _uses(
    project: Project, sources: Sequence[Source], prefix: str, own: Collection[str]
) -> Iterator[tuple[Source, int, str, list[Platform], bool]]:
    """Each use of a constant, the targets that compile it, and whether a macro picks among them."""
    for source in sources:
        for line, match in source.find(rf"\b{prefix}\w+\b(?!\s*(?:\(|##))"):
            if match[0] not in own and (targets := source.compiled_for(line, project.platforms)):
                statement = source.code[source.code.rfind(";", 0, match.start()) + 1 : match.end()]
                yield source, line, match[0], targets, bool(_CHOOSING_MACRO.search(statement))


def _c_keys(
    project: Project, sources: Sequence[Source], own: set[str], declared: set[str]
) -> Iterator[Problem]:
    seen = set(declared)
    for source, line, name, _, _ in _uses(project, sources, "MESSAGE_KEY_", own):
        if (key := name.removeprefix("MESSAGE_KEY_")) not in seen:
            seen.add(key)
            message = f"{name} is used, but {key} is not in {project.place('messageKeys')[-1]}."
            yield Problem(source.name, line, message, key_fix(key, declared))


def _resource_ids(
    everyone: Sequence[Project], sources: Sequence[Source], own: set[str]
) -> Iterator[Problem]:
    having: dict[str, set[Platform]] = {}
    for entry in (entry for item in everyone for entry in item.media if isinstance(entry, dict)):
        for name in resources.constants(entry):
            having.setdefault(name, set()).update(resources.targets(entry, PLATFORMS.values()))
    seen = {"RESOURCE_ID_INVALID", "RESOURCE_ID_MOD"}
    for source, line, name, targets, picked in _uses(everyone[0], sources, "RESOURCE_ID_", own):
        lacking = [item.name for item in targets if item not in having.get(name, ())]
        if name in seen or not lacking or (picked and name in having):
            continue
        seen.add(name)
        if name in having:
            message = f"{name} is used on platforms that its targetPlatforms leaves out."
            yield Problem(source.name, line, message, WIDEN_TARGETS, platforms=tuple(lacking))
        else:
            message = f"{name} is used, but no resource has that name."
            yield Problem(source.name, line, message, resource_fix(name, having))


def resource_fix(constant: str, known: Collection[str]) -> str:
    name = constant.removeprefix("RESOURCE_ID_")
    guess = closest(name, (item.removeprefix("RESOURCE_ID_") for item in known))
    return (f"Did you mean RESOURCE_ID_{guess}? If not, a" if guess else "A") + (
        f"dd it: pebble_project(action='add_resource', source=FILE, name={json.dumps(name)})."
    )


def _newer_fonts(traits: Traits) -> set[str]:
    """Keys that the installed SDK has and our table does not."""
    return set(traits.font_keys).difference(*map(system_keys, PLATFORMS.values()))


def _likest_font(name: str, platform: Platform) -> str | None:
    """Of the same family, the nearest in size."""

    def size(key: str) -> int:
        return int([*re.findall(r"\d{1,9}", key), 0][0])

    family = [key for key in system_keys(platform) if key.split("_")[2] == name.split("_")[2]]
    gap = min((abs(size(key) - size(name)) for key in family), default=0)
    sized = [key for key in family if abs(size(key) - size(name)) == gap]
    return closest(name, sized or system_keys(platform))


def _system_fonts(project: Project, sources: Sequence[Source], own: set[str]) -> Iterator[Problem]:
    seen = set()
    for source, line, name, targets, picked in _uses(project, sources, "FONT_KEY_", own):
        lacking = [item for item in targets if name not in system_keys(item)]
        real = any(name in system_keys(item) for item in PLATFORMS.values())
        if name in seen or not lacking or (picked and real):
            continue
        seen.add(name)
        other = _likest_font(name, lacking[0])
        if real:
            message = f"{name} is not on {', '.join(item.name for item in lacking)}."
            fix = f"Guard it with #if PBL_DISPLAY_WIDTH >= 200, and use {other} elsewhere."
        else:
            message, fix = f"{name} is not a system font.", f"The nearest is {other}."
        yield Problem(source.name, line, message, fix)

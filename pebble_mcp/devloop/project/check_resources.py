"""Faults in the resources: entries, files, variants, images, fonts, the menu icon and size."""

import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pebble_mcp import work
from pebble_mcp.design.fonts import custom
from pebble_mcp.design.manifest import font_name
from pebble_mcp.devloop.project import images, resources
from pebble_mcp.devloop.project.check_files import builds_with_cmake
from pebble_mcp.devloop.project.check_manifest import platform_list
from pebble_mcp.devloop.project.manifest import Keys
from pebble_mcp.devloop.project.model import Project
from pebble_mcp.devloop.project.problems import Problem, Severity
from pebble_mcp.devloop.project.traits import Traits
from pebble_mcp.errors import InputError, PebbleError, choose_from, closest, quoted
from pebble_mcp.platforms import Platform

MAX_RESOURCES = 256
MENU_ICON_SIDE = 25
FACE_ICON_SIDE = 32
"""Faces are in a list of their own, which crops an icon where the launcher drops it."""

_PACK_TABLE_BYTES = 4092
SHRINK = "Shrink or drop the largest; image_prep(max_colors=16) about halves a photo."


@dataclass(frozen=True)
class _Item:
    """An entry, and where it stands."""

    project: Project
    keys: Keys
    entry: resources.Entry

    @property
    def name(self) -> str:
        return str(self.entry["name"])

    def problem(self, key: str, message: str, fix: str, severity: Severity = "error") -> Problem:
        return self.project.manifest.problem((*self.keys, key), message, fix, severity)


def problems(project: Project, traits: Traits) -> Iterator[Problem]:
    place, items = project.place("media"), []
    if not isinstance(project.get("resources"), dict | None) or not (
        isinstance(project.get("media"), list | None)
    ):
        fix = 'Write it as "resources": {"media": [...]}.'
        yield project.manifest.problem(place, "resources.media is not a list.", fix)
    for index, entry in enumerate(project.media):
        item = _Item(project, (*place, index), entry if isinstance(entry, dict) else {})
        if fault := _entry_fault(item):
            yield fault
        else:
            items.append(item)
            yield from platform_list(project.manifest, (*item.keys, "targetPlatforms"))
    for item in [item for item in items if item.entry.get("menuIcon")][1:]:
        yield item.problem("menuIcon", "More than one resource is the menuIcon.", "Keep one.")
    if len(items) > MAX_RESOURCES * len(project.platforms):
        items = items[: MAX_RESOURCES * len(project.platforms) + 1]
    files = {item.keys: resources.variants(_path(item)) for item in items}
    for platform in project.platforms:
        own = [item for item in items if resources.targets(item.entry, [platform])]
        for problem in _on_platform(own, files, platform, traits):
            yield replace(problem, platforms=(platform.name,))


def fault_of(project: Project, entry: resources.Entry, traits: Traits) -> Problem | None:
    """The first error in one entry of the project or in its files. A variant may yet be missing."""
    item = _Item(project, (*project.place("media"), project.media.index(entry)), entry)
    if fault := _entry_fault(item):
        return fault
    found = list(platform_list(project.manifest, (*item.keys, "targetPlatforms")))
    icons = [other for other in project.media if isinstance(other, dict) and other.get("menuIcon")]
    if entry in icons and len(icons) > 1:
        fix = f"Replace that one: give its name, {icons[0].get('name')}, and overwrite=true."
        found.append(item.problem("menuIcon", "The app has a menu icon already.", fix))
    files = {item.keys: resources.variants(_path(item))}
    for platform in resources.targets(entry, project.platforms):
        if resources.chosen(files[item.keys], platform):
            found += _on_platform([item], files, platform, traits)
    return next((problem for problem in found if problem.severity == "error"), None)


def giant_fonts(project: Project, traits: Traits) -> Iterator[Problem]:
    """Fonts that can never build, and on which the SDK spends many minutes before it says so."""
    for index, entry in enumerate(project.media):
        if isinstance(entry, dict) and entry.get("type") == "font" and "name" in entry:
            item = _Item(project, (*project.place("media"), index), entry)
            numbers = _sizes_named(item, traits)
            drawn = not str(entry.get("file")).lower().endswith(".pbf")
            used = resources.targets(entry, project.platforms)
            if drawn and used and numbers and numbers[0] > custom.MAX_SIZE:
                yield _misread_size(item, numbers)


def pack_fault(size: int, platform: Platform) -> tuple[str, Severity] | None:
    """Which limit a resource pack of this size is over, if any."""
    if size > platform.sideload_resources:
        return f"the watch takes {platform.sideload_resources // 1024} KB", "error"
    if size > platform.store_resources:
        return f"the appstore takes {platform.store_resources // 1024} KB", "warning"
    return None


def _path(item: _Item) -> Path:
    return item.project.resources_dir / str(item.entry["file"])


def _entry_fault(item: _Item) -> Problem | None:
    entry = item.entry
    for key in ("type", "name", "file"):
        if not isinstance(entry.get(key), str) or not entry[key].strip("./"):
            example = '{"type": "bitmap", "name": "IMAGE_LOGO", "file": "images/logo.png"}'
            return item.problem(key, f"This resource has no {key}.", f"An entry is like {example}.")
    if entry["type"] not in resources.TYPES:
        message = f"{quoted(entry['type'])} is not a resource type."
        fix = choose_from(entry["type"], ("bitmap", "font", "raw")) + " A PDC is raw."
        return item.problem("type", message, fix)
    if not re.fullmatch(r"\w+", item.name):
        message = f"The resource name {quoted(item.name)} cannot be part of a name in C."
        return item.problem("name", message, "Use letters, digits and _.")
    if "~" in entry["file"]:
        fix = "Leave the ~tags out here; the SDK picks among the files that have them."
        return item.problem("file", f"{item.name} names a variant, {entry['file']}.", fix)
    return None


def _on_platform(
    items: Sequence[_Item], files: dict[Keys, list[Path]], platform: Platform, traits: Traits
) -> Iterator[Problem]:
    sizes: dict[Path, tuple[int, _Item]] = {}
    names = set()
    for item in items:
        work.checkpoint()
        if item.name in names:
            fix = "Rename one, or give them targetPlatforms that do not overlap."
            yield item.problem("name", f"Two resources are named {item.name}.", fix)
        names.add(item.name)
        chosen = resources.chosen(files[item.keys], platform)
        if len(chosen) != 1:
            yield _file_fault(item, files[item.keys], chosen)
            continue
        try:
            # Without Pillow, images go unchecked.
            with suppress(ImportError):
                yield from _content(item, chosen[0], platform, traits)
                sizes[chosen[0]] = (_stored_bytes(item, chosen[0], platform), item)
        except PebbleError as error:
            yield item.problem("file", f"{error.what} {error.why}", error.next)
        except OSError as error:
            message = f"{chosen[0].name} cannot be read: {error.strerror}."
            yield item.problem("file", message, "Fix its permissions.")
    if len(items) > MAX_RESOURCES:
        message = f"An app can have {MAX_RESOURCES} resources, and this is one more."
        yield items[MAX_RESOURCES].problem("name", message, "Join small images into one sheet.")
    total = _PACK_TABLE_BYTES + sum(size for size, _ in sizes.values())
    if fault := pack_fault(total, platform):
        size, largest = max(sizes.values(), key=lambda pair: pair[0])
        message = f"The resources come to about {total // 1024} KB, and {fault[0]}."
        message += f" The largest is {largest.name}, {size // 1024} KB."
        yield largest.problem("file", message, SHRINK, fault[1])


def _file_fault(item: _Item, variants: list[Path], chosen: list[Path]) -> Problem:
    file, folder = item.entry["file"], item.project.resources_dir
    if chosen:
        message = f"{' and '.join(path.name for path in chosen)} fit {item.name} equally well."
        return item.problem("file", message, "Remove one, or add a file that has both tags.")
    if variants:
        message = f"No variant of {file} fits: there is only {', '.join(p.name for p in variants)}."
        fix = "Add one with add_resource(variant=…), or limit the entry's targetPlatforms."
        return item.problem("file", message, fix)
    if not folder.is_dir() and file.startswith(".."):
        message = "There is no resources folder, where the paths of all resources start."
        return item.problem("file", message, "Make it, even if it stays empty.")
    present = (resources.tagged(path, []) for path in folder.rglob("*.*"))
    guess = closest(file, (path.relative_to(folder).as_posix() for path in present))
    fix = "Add the file, or remove the entry. Paths start in resources/, and letter case counts."
    fix = f"Did you mean {guess}? {fix}" if guess else fix
    return item.problem("file", f"The file of {item.name}, resources/{file}, does not exist.", fix)


def _content(item: _Item, path: Path, platform: Platform, traits: Traits) -> Iterator[Problem]:
    kind = item.entry["type"]
    with path.open("rb") as file:
        head = file.read(24).ljust(24, b"\0")
    if head.startswith(b"version https://git-lfs"):
        raise InputError(
            f"{path.name} is a Git LFS pointer.",
            "Its content was not fetched.",
            "Run git lfs pull.",
        )
    if kind == "font":
        yield from _font(item, path, platform, traits)
    elif kind in resources.IMAGE_TYPES:
        yield from _image(item, path, platform)
    elif path.suffix.lower() == ".svg":
        message = f"{item.name} is an SVG, which the watch cannot draw."
        yield item.problem("file", message, "Convert it with pdc_convert.", "warning")
    if item.entry.get("menuIcon"):
        yield from _menu_icon(item, path, head, traits)


def _stored_bytes(item: _Item, path: Path, platform: Platform) -> int:
    """Fonts are left out, as they are rarely the cause."""
    if item.entry["type"] in resources.IMAGE_TYPES:
        return images.measure(path, platform.color).cost(item.entry, platform).stored
    return 0 if item.entry["type"] == "font" else path.stat().st_size


def _image(item: _Item, path: Path, platform: Platform) -> Iterator[Problem]:
    image = images.measure(path, platform.color)
    asked = str(item.entry.get("memoryFormat", "Smallest"))
    bits = images.FORMAT_BITS.get(asked.lower())
    if item.entry["type"] == "bitmap":
        fix = "Remove memoryFormat, so that the SDK picks the smallest that fits."
        if bits is None:
            yield item.problem("memoryFormat", f"{quoted(asked)} is not a memoryFormat.", fix)
        elif "palette" in asked.lower() and image.colors > 2 ** (bits or 4):
            message = f"{path.name} has {image.colors} colours, too many for {asked}."
            yield item.problem("memoryFormat", message, fix)
        elif bits > 2 and not platform.color:
            message = f"{item.name} is {asked}, which a black-and-white watch cannot load."
            yield item.problem("memoryFormat", message, fix)
    # An app may read a file that is too large for a bitmap piece by piece, so this only warns.
    if not (cost := image.cost(item.entry, platform)).fits(platform.app_memory):
        yield item.problem(
            "file",
            f"{path.name} ({image.width}x{image.height}) needs {cost.peak // 1024} KB to load, "
            "which leaves too little of the app's memory to run. The build does not scale images.",
            "Size it with image_prep.",
            "warning",
        )


def _menu_icon(item: _Item, path: Path, head: bytes, traits: Traits) -> Iterator[Problem]:
    fix = "Make one with image_prep(target='menu-icon')."
    if head.startswith(b"\x89PNG"):
        size = struct.unpack(">II", head[16:])
    elif head.startswith(b"PDCI"):
        size = struct.unpack("<HH", head[10:14])
    else:
        yield item.problem("menuIcon", f"The menu icon, {path.name}, is no PNG or PDC image.", fix)
        return
    message = f"The menu icon, {path.name}, is {size[0]}x{size[1]}."
    # waf compares the two sizes as a pair, so it lets a narrow, tall icon through.
    if size > (MENU_ICON_SIDE, MENU_ICON_SIDE) and not builds_with_cmake(item.project, traits):
        yield item.problem("menuIcon", f"{message} The SDK refuses one that is over 25x25.", fix)
    elif item.project.watchface and max(size) > FACE_ICON_SIDE:
        message += " The list of faces crops it to 32x32."
        yield item.problem("menuIcon", message, fix, "warning")
    elif not item.project.watchface and max(size) > MENU_ICON_SIDE:
        message += " The launcher shows none that is over 25x25."
        yield item.problem("menuIcon", message, fix, "warning")


def _sizes_named(item: _Item, traits: Traits) -> list[int]:
    """The SDK takes the first."""
    height = item.entry.get("pixelHeight")
    if traits.pixel_height and isinstance(height, int):
        return [height]
    return [int(number) for number in re.findall(r"[0-9]{1,9}", item.name)]


def _misread_size(item: _Item, numbers: list[int]) -> Problem:
    meant = numbers[-1] if 6 <= numbers[-1] <= custom.MAX_SIZE else 24
    return item.problem(
        "name",
        f"The first number in a font's name is its size, so {item.name} asks for {numbers[0]} px.",
        f"Name it {font_name(item.name, meant)}.",
    )


def _font(item: _Item, path: Path, platform: Platform, traits: Traits) -> Iterator[Problem]:
    entry, numbers = item.entry, _sizes_named(item, traits)
    if path.suffix.lower() == ".pbf":
        return
    if not numbers:
        fix = f"End the name with the size in pixels, as in {item.name}_24."
        yield item.problem("name", f"The font name {item.name} has no size.", fix)
        return
    size, regex = numbers[0], entry.get("characterRegex")
    # Of several numbers, people mean the last; the first is a fault only if it is no likely size.
    if not 6 <= size <= custom.MAX_SIZE and (len(numbers) > 1 or size not in range(1, 6)):
        yield _misread_size(item, numbers)
        return
    with custom.opened(
        path,
        None if regex is None else str(regex),
        extended=bool(entry.get("extended")),
        compatibility=entry.get("compatibility"),
    ) as font:
        measurable = "characterList" not in entry and not entry.get("compress")
        if measurable and not font.builds_at(size, platform.glyph_bytes):
            yield item.problem(
                "name",
                f"At {size} px, {item.name} has glyphs over the limit of {platform.glyph_bytes} "
                f"bytes. It builds up to {font.largest_size(platform.glyph_bytes)} px.",
                'Use that size, or fewer characters, as with "characterRegex": "[0-9:]".',
            )

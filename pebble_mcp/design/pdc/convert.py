"""SVG to PDC."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import ImageStat

from pebble_mcp import platforms, work
from pebble_mcp.design import palette
from pebble_mcp.design.pdc import format, preview
from pebble_mcp.design.pdc.commands import Translator
from pebble_mcp.design.pdc.format import Command, Drawing, Frame, Kind
from pebble_mcp.design.svg import document, limits, rasterize, scene
from pebble_mcp.design.svg.notes import Notes
from pebble_mcp.errors import InputError, LimitError, file_error
from pebble_mcp.files import read_bytes
from pebble_mcp.platforms import Platform

MAX_SIDE = 1024
MAX_FRAMES = 500
FRAME_MILLISECONDS = 33

_LARGEST_SCREEN = max(max(platform.size) for platform in platforms.PLATFORMS.values())
_LEAST_KEPT = 0.25
# The firmware refuses a frame with no commands.
_BLANK = Command(Kind.PATH, ((0, 0), (0, 0)), hidden=True)


@dataclass(frozen=True)
class Options:
    size: tuple[int, int] | None = None
    precise: bool = True
    color: palette.RGB = (0, 0, 0)
    """For currentColor, and for fills that the SVG does not set."""
    platform: Platform = platforms.DEFAULT
    seconds: float = limits.MAX_SECONDS
    """The processor time that one SVG may take."""


@dataclass(frozen=True)
class Pdc:
    data: bytes
    warnings: list[str]


def image(svg: bytes | str, options: Options = Options()) -> Pdc:
    notes = Notes()
    with limits.timed(options.seconds):
        size, commands, left_out = _convert(svg, options.size, options, notes, 0)
        drawing = Drawing(size, (Frame(commands),))
        ink = preview.ink(drawing)
    if not ink:
        raise _nothing_left(notes, "Nothing in the SVG can be drawn as a PDC.")
    if left_out:
        whole = ImageStat.Stat(rasterize(svg, size).image.getchannel("A")).sum[0] / 255
        if ink < _LEAST_KEPT * whole:
            share = f"Only {ink / whole:.0%} of the SVG can be drawn as a PDC."
            raise _nothing_left(notes, share)
    return _finished(drawing, notes, options.platform)


def sequence(
    files: Sequence[Path],
    options: Options = Options(),
    milliseconds: int = FRAME_MILLISECONDS,
    play_count: int = 1,
) -> Pdc:
    """An animation with one frame for each file. All take the first one's size."""
    if not 0 < len(files) <= MAX_FRAMES:
        raise LimitError(
            f"A sequence cannot have {len(files)} frames.",
            f"It takes from 1 to {MAX_FRAMES} .svg files, in the order of their names.",
            "Name a folder that holds one SVG for each frame.",
        )
    notes = Notes()
    size, used = options.size, 0
    frames = []
    for index, file in enumerate(files):
        work.progress(f"Converting {file.name}", index, len(files))
        notes.prefix = f"{file.name[-32:]} "
        try:
            svg = read_bytes(file, limits.MAX_BYTES)
            with limits.timed(options.seconds):
                size, commands, _ = _convert(svg, size, options, notes, used)
        except InputError as error:
            raise type(error)(f"{file.name}: {error.what}", error.why, error.next) from error
        if not commands:
            notes.add("<svg>", "nothing is drawn in this frame.")
        used += sum(command.size for command in commands)
        frames.append(Frame(commands or (_BLANK,), milliseconds))
    if not size or not used:
        raise _nothing_left(notes, "Nothing in these frames can be drawn as a PDC.")
    return _finished(Drawing(size, tuple(frames), play_count), notes, options.platform)


def frame_files(folder: Path) -> list[Path]:
    """The folder's SVGs as a person would order them: 2 comes before 10."""
    try:
        files = [path for path in folder.iterdir() if _is_svg_name(path.name)]
    except OSError as error:
        raise file_error(error, folder) from error

    def order(path: Path) -> list[str]:
        parts = re.split(r"(\d+)", path.stem.casefold())
        return [*(part.zfill(20) if part.isdigit() else part for part in parts), "", path.name]

    return sorted(files, key=order)


def _is_svg_name(name: str) -> bool:
    # macOS leaves ._ files beside those that it copies to other disks.
    return name.lower().endswith((".svg", ".svgz")) and not name.startswith(".")


def _convert(
    svg: bytes | str, size: tuple[int, int] | None, options: Options, notes: Notes, used: int
) -> tuple[tuple[int, int], tuple[Command, ...], bool]:
    """The size, the commands, and whether anything visible was left out."""
    source = document.load(svg, notes)
    name = source.name(source.root)
    if frame := source.frame():
        box, natural = frame
    else:
        box = scene.extent(source)
        natural = box.width, box.height
        notes.add(name, "it has no viewBox or size, so the drawing's extent is used.")
    size = size or _own_size(natural, options.platform, notes, name)
    if not 0 < min(size) <= max(size) <= MAX_SIDE:
        raise LimitError(
            f"A PDC cannot be {size[0]}x{size[1]}.",
            f"Each side must be from 1 to {MAX_SIDE} pixels.",
            "Give a size such as 25x25, 50x50 or 80x80.",
        )
    if not options.size and size == (round(natural[0]), round(natural[1])):
        # Fitting 30.4 into 30 would move every point; the SDK's converter keeps the scale too.
        scale = max(box.width / natural[0], box.height / natural[1])
        if math.isclose(scale, min(box.width / natural[0], box.height / natural[1])):
            box = box._replace(width=size[0] * scale, height=size[1] * scale)
    flat = scene.flatten(source, box, size, palette.to_hex(options.color), notes)
    translator = Translator(size, options.precise, preview.screen_of(options.platform), notes)
    translator.check_effort(flat.shapes)
    for shape in flat.shapes:
        used += sum(command.size for command in translator.add(shape))
        _check_fits(used, options.platform)
    return size, tuple(translator.commands), bool(flat.left_out)


def _own_size(
    natural: tuple[float, float], platform: Platform, notes: Notes, name: str
) -> tuple[int, int]:
    scale = 1.0
    if max(natural) > _LARGEST_SCREEN:
        scale = min(platform.width / natural[0], platform.height / natural[1])
        notes.add(
            name, f"it is larger than any screen, so it was fitted to {platform}'s. Set size."
        )
    return max(1, round(natural[0] * scale)), max(1, round(natural[1] * scale))


def _check_fits(size: int, platform: Platform) -> None:
    if size > platform.app_memory:
        raise LimitError(
            f"The PDC would be too large to load on {platform}.",
            f"It loads whole into the app's memory, which is {platform.app_memory:,} bytes.",
            "Use a smaller size, fewer frames or simpler shapes, or make a bitmap with image_prep.",
        )


def _finished(drawing: Drawing, notes: Notes, platform: Platform) -> Pdc:
    data = format.encode(drawing)
    _check_fits(len(data), platform)
    warnings = notes.lines()
    if len(data) > platform.app_memory / 2:
        share = len(data) / platform.app_memory
        warnings.append(f"It takes {share:.0%} of an app's memory on {platform}, and may not load.")
    return Pdc(data, warnings)


def _nothing_left(notes: Notes, what: str) -> InputError:
    return InputError(
        what,
        " ".join(notes.lines()[:4]) or "It has no visible shape with a fill or a stroke.",
        "Redraw it with plain shapes and paths, or make a bitmap of it with image_prep.",
    )

"""Pictures of several screens: the contact sheet, and the picture of a mismatch."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from pebble_mcp.design.encoding import png
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.files import write_atomic
from pebble_mcp.flow.results import PlatformRun

Cell = tuple[str, Image.Image]

_BACKGROUND, _INK, _EDGE, _MARK = "#E4E4E4", "#000000", "#808080", "#FF0000"
_GAP, _LABEL_HEIGHT, _COLUMNS = 12, 20, 6


def contact_sheet(runs: Sequence[PlatformRun], path: Path) -> Path | None:
    """A row for each platform, wrapped when it is long."""
    rows = [
        (
            str(run.platform),
            [(shot.screen.path.stem, shot.screen.frame.image()) for shot in run.shots],
        )
        for run in runs
        if run.shots
    ]
    return write_atomic(path, png(_grid(rows))) if rows else None


def marked(actual: Frame, differing: Image.Image) -> Image.Image:
    """The differing pixels in red, on a faded copy."""
    image = actual.image().convert("RGBA")
    faded = image.convert("L").point(lambda value: 191 + value // 4)
    image = Image.merge("RGBA", (faded, faded, faded, image.getchannel("A")))
    image.paste(_MARK, mask=differing)
    return image


def difference(expected: Frame, actual: Frame, differing: Image.Image, path: Path) -> Path:
    """Expected, actual, and the differing pixels, all at twice the size."""
    pictures = {
        "expected": expected.image(),
        "actual": actual.image(),
        "difference": marked(actual, differing),
    }
    cells = [
        (label, image.resize((image.width * 2, image.height * 2), Image.Resampling.NEAREST))
        for label, image in pictures.items()
    ]
    return write_atomic(path, png(_grid([(actual.platform.name, cells)])))


def _grid(rows: Sequence[tuple[str, Sequence[Cell]]]) -> Image.Image:
    lines = [
        (title if start == 0 else "", cells[start : start + _COLUMNS])
        for title, cells in rows
        for start in range(0, len(cells), _COLUMNS)
    ]
    pitch = max(image.width for _, cells in lines for _, image in cells) + _GAP
    heights = [cells[0][1].height + _LABEL_HEIGHT * (2 if title else 1) for title, cells in lines]
    width = _GAP + pitch * max(len(cells) for _, cells in lines)
    sheet = Image.new("RGB", (width, sum(heights) + _GAP * (len(lines) + 1)), _BACKGROUND)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    top = _GAP
    for (title, cells), height in zip(lines, heights, strict=True):
        draw.text((_GAP, top), title, _INK, font, stroke_width=0.4)
        for column, (label, image) in enumerate(cells):
            left, y = _GAP + column * pitch, top + (_LABEL_HEIGHT if title else 0)
            screen = image.convert("RGBA")
            outline = draw.rectangle if screen.getchannel("A").getpixel((0, 0)) else draw.ellipse
            outline((left - 1, y - 1, left + image.width, y + image.height), _EDGE)
            sheet.paste(screen, (left, y), screen)
            while draw.textlength(label, font) > pitch - _GAP:
                label = label[:-1]
            draw.text((left, y + image.height + 3), label, _INK, font)
        top += height + _GAP
    return sheet

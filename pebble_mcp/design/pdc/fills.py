"""Commands that make the firmware cover the pixels that a filled area covers.

The firmware fills from whole pixels, one column narrower and one row taller than the outline, so
upright strips vanish and level ones double. Its strokes are exact. So an area is also tried as a
smaller one edged in its own colour; each way is drawn, and the closest to the SVG is kept.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageStat

from pebble_mcp.design.palette import BLACK, WHITE
from pebble_mcp.design.pdc import grid
from pebble_mcp.design.pdc.canvas import Canvas
from pebble_mcp.design.pdc.format import CLEAR, Command, Dot, Kind
from pebble_mcp.design.pdc.painter import paint
from pebble_mcp.design.svg import regions
from pebble_mcp.design.svg.geometry import Contour, bounds
from pebble_mcp.design.svg.regions import Region

Way = list[Command]
"""One way to draw an area, in white."""

_INK = WHITE.argb8
_SAMPLES = 8
_BYTE_COST = 0.004
"""In wholly wrong pixels."""


def plain(piece: Region, precise: bool) -> Way:
    """The outline itself, which is all that the SDK's converter would write."""
    rings = [grid.distinct((grid.eighths if precise else grid.pixels)(ring)) for ring in piece]
    return [Command(Kind.PRECISE_PATH if precise else Kind.PATH, _contour(rings), _INK)]


def quick(piece: Region) -> Way:
    """The way that is usually closest in whole pixels, with none drawn or compared."""
    return _thinly_edged(piece) or plain(piece, True)


def best(piece: Region, screen: type[Canvas], others: Sequence[Way] = ()) -> Way:
    """`piece` is one outer ring and its holes."""
    box = bounds(piece[0])
    origin = (math.floor(box.x) - 2, math.floor(box.y) - 2)
    size = (math.ceil(box.width) + 5, math.ceil(box.height) + 5)
    wanted = _coverage(piece, origin, size)
    # A light line inside the area shows far more than a soft edge does.
    solid = wanted.point(lambda level: 255 if level == 255 else 0)

    def cost(way: Way) -> tuple[bool, float]:
        canvas = screen(size, BLACK.index, origin)
        paint(canvas, way)
        drawn = canvas.image().getchannel(0)
        errors = ImageChops.difference(drawn, wanted)
        closed = drawn.filter(ImageFilter.MaxFilter(3)).filter(ImageFilter.MinFilter(3))
        seams = ImageChops.darker(ImageChops.subtract(closed, drawn, 1 / 255), solid)
        wrong = ImageStat.Stat(errors).sum2[0] / 255**2 + 2 * seams.histogram()[255]
        return drawn.getbbox() is None, wrong + _BYTE_COST * sum(item.size for item in way)

    return min([*others, plain(piece, True), *_edged(piece)], key=cost)


def _edged(piece: Region) -> Iterator[Way]:
    yield _thinly_edged(piece)
    if core := regions.grown(piece, -0.94):
        way = [
            Command(Kind.PRECISE_PATH, _contour(rings), _INK, _INK, 2)
            for part in regions.pieces(core)
            for rings in [[grid.steadied(grid.distinct(grid.eighths(r)), True, 2) for r in part]]
        ]
        rest = regions.difference(piece, regions.grown(core, 1.1))
        way += _thinly_edged(regions.intersection(piece, regions.grown(rest, 0.5)))
        yield way
        # The fill can stop short of the 2 px edge on the right; a second one closes the gap.
        unfilled = [replace(item, fill=CLEAR) if item.width == 2 else item for item in way]
        yield _thinly_edged(regions.grown(piece, -0.6)) + unfilled


def _thinly_edged(region: Region) -> Way:
    # Half a pixel comes off each side, or less where that would leave nothing.
    core = regions.grown(region, -0.47)
    for inset in (0.3, 0.15, 0.04):
        thin = regions.difference(regions.grown(region, -inset), regions.grown(core, 0.55 - inset))
        core = regions.filled(core + thin)
    return [
        Command(Kind.PATH, _contour([grid.trace(Contour(r, True)) for r in part]), _INK, _INK, 1)
        for part in regions.pieces(core)
    ]


def _contour(rings: Sequence[Sequence[Dot]]) -> tuple[Dot, ...]:
    dots = tuple(grid.joined(rings))
    return dots if len(dots) > 1 else dots * 2


def _coverage(piece: Region, origin: Dot, size: tuple[int, int]) -> Image.Image:
    samples = _SAMPLES if max(size) < 300 else 2
    large = Image.new("L", (size[0] * samples, size[1] * samples))
    draw = ImageDraw.Draw(large)
    for ring in piece:
        points = [((x - origin[0]) * samples, (y - origin[1]) * samples) for x, y in ring]
        draw.polygon(points, fill=255 if ring is piece[0] else 0)
    return large.reduce(samples)

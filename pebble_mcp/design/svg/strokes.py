"""A stroke: the lines that its pen follows, dashes included, and the area that it covers."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from xml.etree.ElementTree import Element

from pebble_mcp.design.svg import regions
from pebble_mcp.design.svg.geometry import Affine, Contour, Point
from pebble_mcp.design.svg.limits import MAX_DASHES, MAX_VALUE_CHARACTERS, too_much
from pebble_mcp.design.svg.outlines import diagonal
from pebble_mcp.design.svg.paints import Style
from pebble_mcp.design.svg.regions import Region
from pebble_mcp.design.svg.values import Box, Rgba, length

_WIDEST = 10_000
_TINY = 1e-9
_CORNER = math.radians(40)


@dataclass(frozen=True)
class Stroke:
    color: Rgba
    width: float
    lines: Sequence[Contour]
    dashed: bool
    cap: str
    join: str
    miter: float
    pen: Affine
    """How the transform distorts the round pen, without its change of size."""

    @property
    def pointed(self) -> bool:
        """Whether it has an end or a corner that a round pen would not draw."""
        if self.cap != "round" and any(not line.closed for line in self.lines):
            return True
        return self.join != "round" and any(map(_has_corner, self.lines))

    def region(self) -> Region:
        back = self.pen.inverse()
        lines = [line.through(back) for line in self.lines]
        rings = regions.stroked(lines, self.width, self.cap, self.join, self.miter)
        return regions.filled([self.pen.apply(point) for point in ring] for ring in rings)


def stroke_of(
    element: Element, own: list[Contour], color: Rgba, style: Style, matrix: Affine, view: Box
) -> Stroke | None:
    """`own` is the element's outline before `matrix`."""
    whole, scale = diagonal(view), matrix.scale
    width = length(style.get("stroke-width"), whole, 1)
    if width <= _TINY:
        return None
    if len(dashes := style.get("stroke-dasharray", "")) > MAX_VALUE_CHARACTERS:
        raise too_much(f"A dash pattern is over {MAX_VALUE_CHARACTERS:,} characters.")
    pattern = [length(part, whole) for part in re.split(r"[\s,]+", dashes)]
    total = sum(math.dist(*edge) for contour in own for edge in contour.edges())
    stated = length(element.get("pathLength"), 0)
    unit = total / stated if stated > _TINY else 1
    pattern = [part * unit for part in pattern] * (1 + len(pattern) % 2)
    dashed = min(pattern) >= 0 and sum(pattern) > _TINY
    if dashed:
        if (total / sum(pattern) + len(own)) * len(pattern) > 2 * MAX_DASHES:
            raise too_much(f"A line has more than {MAX_DASHES:,} dashes.")
        offset = length(style.get("stroke-dashoffset"), whole) * unit % sum(pattern)
        own = [dash for contour in own for dash in _dashes(contour, pattern, offset)]
    scaled = element.get("vector-effect") != "non-scaling-stroke"
    return Stroke(
        color,
        min(_WIDEST, width * scale if scaled else width),
        [contour.through(matrix) for contour in own],
        dashed,
        style.get("stroke-linecap", "butt"),
        style.get("stroke-linejoin", "miter"),
        min(100, length(style.get("stroke-miterlimit"), 1, 4)),
        Affine(*(part / scale for part in matrix[:4])) if scaled else Affine(),
    )


def _dashes(contour: Contour, pattern: list[float], offset: float) -> Iterator[Contour]:
    parts = cycle(pattern)
    remaining, drawing = next(parts) - offset, True
    while remaining < 0:
        remaining, drawing = remaining + next(parts), not drawing
    dash: list[Point] = [contour.points[0]]
    for a, b in contour.edges():
        span, done = math.dist(a, b), 0.0
        while span - done > remaining:
            done += remaining
            point = (a[0] + (b[0] - a[0]) * done / span, a[1] + (b[1] - a[1]) * done / span)
            if drawing:
                yield Contour([*dash, point], False, contour.curved)
            dash, remaining, drawing = [point], next(parts), not drawing
        remaining -= span - done
        dash.append(b)
    if drawing and len(dash) > 1:
        yield Contour(dash, False, contour.curved)


def _has_corner(line: Contour) -> bool:
    headings = [math.atan2(b[1] - a[1], b[0] - a[0]) for a, b in line.edges() if a != b]
    turns = zip(headings, headings[1:] + headings[: line.closed], strict=False)
    return any(abs(math.remainder(b - a, math.tau)) > _CORNER for a, b in turns)

"""The commands for the shapes of one SVG."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

from pebble_mcp.design import palette
from pebble_mcp.design.pdc import fills, grid
from pebble_mcp.design.pdc.canvas import Canvas
from pebble_mcp.design.pdc.format import CLEAR, Command, Dot, Kind
from pebble_mcp.design.pdc.painter import paint
from pebble_mcp.design.svg import limits, regions
from pebble_mcp.design.svg.geometry import Contour, bounds, corners
from pebble_mcp.design.svg.notes import Notes
from pebble_mcp.design.svg.regions import Region
from pebble_mcp.design.svg.scene import Shape
from pebble_mcp.design.svg.strokes import Stroke
from pebble_mcp.design.svg.values import Box, Rgba

# The firmware keeps the difference of two points, in eighths, in 16 bits.
_REACH = 2000
_WIDEST_PEN = 100
_WIDEST_CIRCLE = 255
# Up to this width, round ends pass for square ones.
_WIDEST_ROUNDED = 8
_FINEST_EDGE = 1 / 3
_HAIRLINE = 0.2
_SMALLEST_AREA = 0.15
# Trying every way of drawing each area takes about 10 s for this much of `limits.DRAWING`.
_MOST_SEARCHED = 300_000
_ROUGH = "as a bare fill, its thin parts can vanish and its holes can show a seam."


@dataclass
class Translator:
    size: tuple[int, int]
    precise: bool
    screen: type[Canvas]
    notes: Notes
    commands: list[Command] = field(default_factory=list)
    solids: int = 0
    """How many filled areas wider than a hairline have been drawn."""
    _hurried: bool = False
    _reaches: list[tuple[range, range]] = field(default_factory=list)
    """The columns and rows that each command can touch."""

    def check_effort(self, shapes: Iterable[Shape]) -> None:
        """Refuses, before any is drawn, shapes that would take too long."""
        total = 0
        for shape in shapes:
            effort = round(sum(self._efforts(shape)))
            limits.DRAWING.spend(effort)
            total += effort
        self._hurried = total > _MOST_SEARCHED

    def _efforts(self, shape: Shape) -> Iterator[float]:
        """Low estimates, from timing. What may be left out, or is drawn cheaply, is not counted."""
        stroke, areas = shape.stroke, []
        if shape.fill and not (stroke and stroke.width >= _FINEST_EDGE):
            areas = [shape.inside]
        elif stroke and stroke.width >= _HAIRLINE and shape.clip is None:
            if self._suits_pen(shape, stroke):
                edges = (edge for line in stroke.lines for edge in line.edges())
                rows = sum(min(math.dist(*edge) + stroke.width, max(self.size)) for edge in edges)
                yield rows * (0.3 + stroke.width / 50)
                dots = (line for line in stroke.lines if self._is_dot(line, stroke))
                areas = [replace(stroke, lines=[line]).region() for line in dots]
            else:
                areas = [stroke.region()]
        for region in areas:
            for piece in regions.pieces(self._visible(region)):
                area, outline = regions.area(piece), regions.perimeter(piece)
                if area >= _SMALLEST_AREA and 2 * area / outline >= _HAIRLINE:
                    yield (200 + outline + area / 16) * (1 if self.precise else 0.1)
                    # Each hole's bridge is tested against every edge.
                    yield (len(piece) - 1) * regions.points(piece) / 5

    def _visible(self, region: Region) -> Region:
        return regions.intersection(region, [corners(Box(0, 0, *self.size))])

    def _is_dot(self, line: Contour, stroke: Stroke) -> bool:
        """Icon sets draw dots as tiny lines, which the firmware leaves faint."""
        return self.precise and stroke.width >= 1.5 and max(bounds(line.points)[2:]) < 0.25

    def add(self, shape: Shape) -> list[Command]:
        added = list(self._translate(shape))
        self.commands += added
        self._reaches += map(_reach, added)
        return added

    def _translate(self, shape: Shape) -> Iterator[Command]:
        stroke = shape.stroke
        if stroke and shape.fill and stroke.width < _FINEST_EDGE and shape.inside:
            self.notes.add(shape.name, "its outline is under 1/3 px at this size, and left out.")
            stroke = None
        if stroke and self._blots(shape, stroke.width):
            stroke = None
        fill = self._opaque(shape, shape.fill) if shape.fill else CLEAR
        color = self._opaque(shape, stroke.color) if stroke else CLEAR
        penned = stroke is not None and self._suits_pen(shape, stroke)
        # One command can fill and outline, and then the outline hides the fill's rough edge.
        together = stroke is not None and penned and not stroke.dashed and _is_simple(shape)
        if fill and not together:
            yield from self._fill(shape, fill)
        if stroke and penned:
            yield from self._lines(shape, stroke, color, fill if together else CLEAR)
        elif stroke:
            yield from self._area(shape, shape.clipped(stroke.region()), color)

    def _blots(self, shape: Shape, width: float) -> bool:
        """Whether it is fine detail that, a whole pixel wide, would hide the picture beneath.

        One solid may be only the background of a line drawing, whose lines must stay.
        """
        if blots := width < _HAIRLINE and self.solids > 1:
            self.notes.add(shape.name, "detail under 1/5 px wide at this size is left out.")
        return blots

    def _opaque(self, shape: Shape, color: Rgba) -> int:
        """The GColor byte. What is translucent is mixed with the colour beneath its middle."""
        *channels, alpha = color
        under = palette.WHITE
        if alpha < 0.95:
            self.notes.add(
                shape.name, "PDC has no transparency; mixed with the colour beneath, or white."
            )
            box = bounds(point for contour in shape.contours for point in contour.points)
            middle = grid.nearest((box.x + box.width / 2, box.y + box.height / 2))
            under = self._color_at(middle)
        else:
            alpha = 1
        red, green, blue = (
            round(255 * own * alpha + beneath * (1 - alpha))
            for own, beneath in zip(channels, under.rgb, strict=True)
        )
        return _same_hue((red, green, blue)).argb8

    def _color_at(self, pixel: Dot) -> palette.Color:
        """What is drawn there so far, on white. Commands under one that covers it do not matter."""
        x, y = pixel
        showing: list[Command] = []
        for item, (columns, rows) in zip(self.commands[::-1], self._reaches[::-1], strict=True):
            if x in columns and y in rows:
                limits.DRAWING.spend(5 + len(item.points) // 2)
                dark, light = (_spot(pixel, on, [item]) for on in (palette.BLACK, palette.WHITE))
                if (dark, light) != (palette.BLACK, palette.WHITE):
                    showing.append(item)
                if dark is light:
                    break
        return _spot(pixel, palette.WHITE, reversed(showing))

    def _suits_pen(self, shape: Shape, stroke: Stroke) -> bool:
        """Whether the firmware's round pen can draw it. Otherwise it becomes a filled area."""
        points = [point for line in stroke.lines for point in line.points]
        if not points or max(abs(part) for point in points for part in point) > _REACH:
            return False
        if stroke.width > _WIDEST_PEN or (stroke.pen.stretch - 1) * stroke.width > 0.5:
            return False
        if stroke.pointed and stroke.width > (1.5 if stroke.dashed else _WIDEST_ROUNDED):
            return False
        if shape.clip is None:
            return True
        region = stroke.region()
        regions.check_overlap(region, shape.clip)
        return regions.area(regions.difference(region, shape.clip)) < 1

    def _lines(self, shape: Shape, stroke: Stroke, color: int, fill: int) -> Iterator[Command]:
        width = max(1, math.floor(stroke.width + 0.5))
        drawn = width if self.precise else width | 1
        if abs(drawn - stroke.width) > 0.2 * stroke.width:
            self.notes.add(
                shape.name,
                "its stroke width is rounded by over 20%, to whole pixels."
                if drawn == width
                else "its even stroke width is drawn 1 px wider unless precise is true.",
            )
        if stroke.pointed and width > 2:
            self.notes.add(shape.name, "the watch draws its line ends and corners round.")
        box = bounds(point for line in stroke.lines for point in line.points)
        right, bottom = box.x + box.width - self.size[0], box.y + box.height - self.size[1]
        if max(-box.x, -box.y, right, bottom) > 0.5:
            self.notes.add(shape.name, "it reaches outside the image, where a watch draws it too.")
        pen = Command(Kind.PATH, (), fill, color, width)
        circle = None if stroke.dashed else _circle(shape, pen)
        if circle and (not self.precise or (width % 2 and _on_the_grid(shape))):
            yield circle
            return
        for line in stroke.lines:
            if self._is_dot(line, stroke):
                yield from self._area(shape, replace(stroke, lines=[line]).region(), color)
            else:
                yield self._line(line, pen)

    def _line(self, line: Contour, pen: Command) -> Command:
        if not self.precise:
            dots = grid.pixels(line.points)
        elif pen.width > 1:
            dots = grid.eighths(line.points)
            if line.curved:
                dots = grid.steadied(dots, line.closed, pen.width)
        else:
            # The firmware drops the eighths of a 1 px line, which would shift it up and left.
            whole = grid.trace(line) if line.curved else map(grid.nearest, line.points)
            dots = [(x * 8, y * 8) for x, y in whole]
        dots = grid.distinct(dots)
        kind = Kind.PRECISE_PATH if self.precise else Kind.PATH
        points = tuple(dots if len(dots) > 1 else dots * 2)
        return replace(pen, kind=kind, points=points, open=not line.closed)

    def _fill(self, shape: Shape, color: int) -> Iterator[Command]:
        circle = _circle(shape, Command(Kind.CIRCLE, (), palette.WHITE.argb8))
        return self._area(shape, shape.inside, color, circle if shape.clip is None else None)

    def _area(
        self, shape: Shape, region: Region, color: int, circle: Command | None = None
    ) -> Iterator[Command]:
        visible = self._visible(region)
        if region and not visible:
            self.notes.add(shape.name, "left out; it lies outside the viewBox.")
        if regions.area(region) - regions.area(visible) > 1:
            circle = None
        # A chequer cannot be edged, as lines are only black or white.
        chequered = palette.COLORS[color & 63].one_bit_fill == "gray" and not self.screen.smooth
        for piece in regions.pieces(visible):
            if regions.area(piece) < _SMALLEST_AREA:
                self.notes.add(shape.name, "parts far smaller than a pixel are left out.")
                continue
            width = regions.mean_width(piece)
            if self._blots(shape, width):
                continue
            self.solids += width >= _HAIRLINE
            if self.precise and not chequered and self._hurried:
                way = fills.quick(piece)
                self.notes.add("<svg>", "it has so many shapes that fills end on whole pixels.")
            elif self.precise and not chequered:
                way = fills.best(piece, self.screen, [[circle]] if circle else [])
            elif circle and circle.radius:
                way = [circle]
            else:
                way = fills.plain(piece, self.precise)
                if len(piece) > 1 or regions.grown(piece, -1) == []:
                    self.notes.add(shape.name, _ROUGH)
            for item in way:
                yield replace(item, fill=item.fill and color, stroke=item.stroke and color)


@lru_cache(maxsize=256)
def _same_hue(rgb: palette.RGB) -> palette.Color:
    """The nearest colour, where a change of hue counts for more than one of brightness.

    Rounding each channel alone turns navy to teal, which a large flat area shows badly.
    """

    def tint(color: palette.RGB) -> complex:
        red, green, blue = color
        return complex((2 * red - green - blue) / math.sqrt(6), (green - blue) / math.sqrt(2))

    wanted = tint(rgb)

    def distance(color: palette.Color) -> float:
        own = tint(color.rgb)
        turned = (own * wanted.conjugate()).imag / (abs(wanted) or 1)
        return math.dist(color.rgb, rgb) ** 2 + abs(own - wanted) ** 2 + 4 * turned**2

    return min(palette.COLORS, key=distance)


def _is_simple(shape: Shape) -> bool:
    """Whether it is one contour that the firmware's non-zero rule fills rightly."""
    if len(shape.contours) != 1:
        return False
    if not shape.evenodd and shape.clip is None:
        return True
    return regions.area(regions.filled([shape.contours[0].points])) - regions.area(shape.inside) < 1


def _circle(shape: Shape, pen: Command) -> Command | None:
    if shape.circle is None:
        return None
    x, y, radius = shape.circle
    if radius + pen.width > _WIDEST_CIRCLE:
        return None
    centre = tuple(grid.pixels([(x, y)]))
    return replace(pen, kind=Kind.CIRCLE, points=centre, radius=math.floor(radius + 1e-6))


def _on_the_grid(shape: Shape) -> bool:
    """Whether a circle has its centre in the middle of a pixel, and a whole radius."""
    x, y, radius = shape.circle or (0, 0, 0)
    return all(abs(math.remainder(part, 1)) < 0.125 for part in (x - 0.5, y - 0.5, radius))


def _reach(command: Command) -> tuple[range, range]:
    unit = 8 if command.kind is Kind.PRECISE_PATH else 1
    margin = command.radius + command.width + 1
    columns, rows = (
        range(min(places) // unit - margin, max(places) // unit + margin + 1)
        for places in zip(*command.points, strict=True)
    )
    return columns, rows


def _spot(pixel: Dot, background: palette.Color, commands: Iterable[Command]) -> palette.Color:
    canvas = Canvas((1, 1), background.index, pixel)
    paint(canvas, commands)
    return palette.COLORS[canvas.pixels[0]]

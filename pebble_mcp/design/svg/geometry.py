"""Transforms, and path data as straight lines. The only module that knows svgelements."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import svgelements

from pebble_mcp.design.svg import limits
from pebble_mcp.design.svg.values import Box

Point = tuple[float, float]

TOLERANCE = 0.125
"""How far, in pixels, a chord may lie from its curve."""
FAR = 1e7
"""Coordinates are held to this many pixels, so that later arithmetic cannot overflow."""

_MOST_CHORDS = 256
_PATH_DATA = re.compile(r"\s*[Mm](?:[-+\d.,\sMmZzLlHhVvCcSsQqTtAa]|(?<=\d)[eE](?=[-+]?\d))*+")
_DRAWING_COMMAND = re.compile(r"(?i)[lhvcsqta]|z(?=[\s,]*+z)")
_CLOSE_WITHOUT_MOVE = re.compile(r"(?i)z(?=[\s,]*+[zlhvcsqta])")
_TRANSFORMS = re.compile(
    r"(?:[\s,]*+(?:matrix|translate[XY]?|scale[XY]?|rotate|skew[XY])\s*\([^()%]+\))*+\s*"
)
# svgelements does not check its input, and fails in whatever way the arithmetic does.
_BAD_INPUT = (ValueError, TypeError, AttributeError, IndexError, ArithmeticError)


class Affine(NamedTuple):
    a: float = 1
    b: float = 0
    c: float = 0
    d: float = 1
    e: float = 0
    f: float = 0

    def __matmul__(self, inner: "Affine") -> "Affine":
        a, b, c, d, _, _ = self
        return Affine(
            a * inner.a + c * inner.b,
            b * inner.a + d * inner.b,
            a * inner.c + c * inner.d,
            b * inner.c + d * inner.d,
            *self.apply((inner.e, inner.f)),
        )

    def apply(self, point: Point) -> Point:
        x = self.a * point[0] + self.c * point[1] + self.e
        y = self.b * point[0] + self.d * point[1] + self.f
        return max(-FAR, min(FAR, x)), max(-FAR, min(FAR, y))

    @property
    def scale(self) -> float:
        """The mean growth of a length."""
        return math.sqrt(abs(self.a * self.d - self.b * self.c))

    @property
    def stretch(self) -> float:
        """The greatest growth of a length. It equals `scale` when circles stay circles."""
        a, b, c, d, _, _ = self
        return (math.hypot(a + d, b - c) + math.hypot(a - d, b + c)) / 2

    def inverse(self) -> "Affine":
        a, b, c, d, e, f = self
        area = a * d - b * c
        return Affine(d / area, -b / area, -c / area, a / area) @ Affine(e=-e, f=-f)


@dataclass(frozen=True)
class Contour:
    points: Sequence[Point]
    closed: bool
    curved: bool = False

    def edges(self) -> Iterator[tuple[Point, Point]]:
        return zip(self.points, [*self.points[1:], *self.points[: self.closed]], strict=False)

    def through(self, matrix: Affine) -> "Contour":
        return Contour([matrix.apply(point) for point in self.points], self.closed, self.curved)


def bounds(points: Iterable[Point]) -> Box:
    xs, ys = zip(*points, strict=True)
    return Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))


def corners(box: Box) -> list[Point]:
    right, bottom = box.x + box.width, box.y + box.height
    return [(box.x, box.y), (right, box.y), (right, bottom), (box.x, bottom)]


def cross(a: Point, b: Point, c: Point, d: Point) -> bool:
    """Whether the edge from a to b passes through the one from c to d."""
    return _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0


def _turn(a: Point, b: Point, c: Point) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def check_crossings(contours: Iterable[Contour]) -> None:
    """Refuses a scribble. Clipper cannot be interrupted, and its cost grows with the crossings."""
    edges = [sorted(edge) for item in contours for edge in Contour(item.points, True).edges()]
    if math.comb(len(edges), 2) <= limits.MAX_CROSSINGS:
        return
    # Level stripes all overlap when swept from the left, and not at all from the top.
    turned = [sorted((a[::-1], b[::-1])) for a, b in edges]
    pairs, edges = min((_alongside(way), way) for way in (sorted(edges), sorted(turned)))
    limits.EDGE_PAIRS.spend(pairs)
    crossings = 0
    passing: list[list[Point]] = []
    for a, b in edges:
        limits.checkpoint()
        passing = [edge for edge in passing if edge[1][0] > a[0]]
        crossings += sum(cross(a, b, *edge) for edge in passing)
        if crossings > limits.MAX_CROSSINGS:
            raise limits.too_much(
                f"A shape crosses itself or its clip over {limits.MAX_CROSSINGS:,} times."
            )
        passing.append([a, b])


def _alongside(edges: list[list[Point]]) -> int:
    """How many pairs of these sorted edges overlap from left to right."""
    starts = [a[0] for a, _ in edges]
    return sum(bisect_left(starts, b[0], at) - at for at, (_, b) in enumerate(edges, 1))


@lru_cache(maxsize=64)
def transform(text: str) -> Affine | None:
    """None if the text is not a list of transforms."""
    if text.strip() == "none":
        return Affine()
    if len(text) > limits.MAX_VALUE_CHARACTERS or not _TRANSFORMS.fullmatch(text):
        return None
    try:
        matrix = svgelements.Matrix(text)
        return Affine(*(float(getattr(matrix, name)) for name in Affine._fields))
    except _BAD_INPUT:
        return None


def fit(box: Box, port: Box, aspect: str) -> Affine:
    """Maps a viewBox into its viewport. `aspect` is the preserveAspectRatio."""
    across, down = port.width / box.width, port.height / box.height
    if "none" not in aspect:
        across = down = (max if "slice" in aspect else min)(across, down)
    left = 0 if "xMin" in aspect else 1 if "xMax" in aspect else 0.5
    top = 0 if "YMin" in aspect else 1 if "YMax" in aspect else 0.5
    x = port.x + (port.width - box.width * across) * left - box.x * across
    y = port.y + (port.height - box.height * down) * top - box.y * down
    return Affine(across, 0, 0, down, x, y)


def path_contours(data: str, stretch: float) -> Iterator[Contour | None]:
    """The subpaths, close enough to their curves to be enlarged by `stretch`.

    Like a browser, it goes as far as the data is valid; then it yields None.
    """
    valid = _PATH_DATA.match(data)
    path = svgelements.Path()
    whole = bool(valid and valid.end() == len(data))
    data = valid[0] if valid else ""
    limits.check_points(len(_DRAWING_COMMAND.findall(data)))
    try:
        # At each z, svgelements searches back to the last move, and cannot be interrupted.
        path.parse(_CLOSE_WITHOUT_MOVE.sub("zm0 0", data))
    except _BAD_INPUT:
        whole = False
    points: list[Point] = []
    curved = False
    for segment in path:
        limits.checkpoint()
        try:
            added = _chords(segment, TOLERANCE / stretch)
        except _BAD_INPUT:
            whole = False
            break
        closes = isinstance(segment, svgelements.Close)
        if closes or isinstance(segment, svgelements.Move):
            if len(points) > 1 or (closes and points):
                repeated = closes and len(points) > 2 and math.dist(points[0], points[-1]) < 1e-9
                yield Contour(points[:-1] if repeated else points, closes, curved)
            points, curved = added, False
        else:
            points += added
            curved |= len(added) > 1
            limits.check_points(len(points))
    if len(points) > 1:
        yield Contour(points, False, curved)
    if not whole:
        yield None


def _point(point: Any) -> Point:
    x, y = float(point.x), float(point.y)
    if not math.isfinite(x + y):
        raise ValueError
    return x, y


def _chords(segment: Any, tolerance: float) -> list[Point]:
    """The points after the segment's start."""
    inner: list[Point] = []
    if isinstance(segment, svgelements.Arc) and segment.sweep:
        inner = _along_arc(segment, tolerance)
    elif isinstance(segment, svgelements.CubicBezier | svgelements.QuadraticBezier):
        inner = _along_bezier([complex(*_point(point)) for point in segment], tolerance)
    return [*inner, _point(segment.end)]


def _along_bezier(controls: list[complex], tolerance: float) -> list[Point]:
    degree = len(controls) - 1
    bend = max(abs(controls[i] - 2 * controls[i + 1] + controls[i + 2]) for i in range(degree - 1))
    # Wang's formula.
    count = min(_MOST_CHORDS, math.ceil(math.sqrt(degree * (degree - 1) * bend / 8 / tolerance)))
    places = (
        sum(
            math.comb(degree, i) * t**i * (1 - t) ** (degree - i) * control
            for i, control in enumerate(controls)
        )
        for t in (step / count for step in range(1, count))
    )
    return [(place.real, place.imag) for place in places]


def _along_arc(arc: Any, tolerance: float) -> list[Point]:
    (x, y), major, minor = _point(arc.center), _point(arc.prx), _point(arc.pry)
    ellipse = Affine(major[0] - x, major[1] - y, minor[0] - x, minor[1] - y, x, y)
    start = math.atan2(*ellipse.inverse().apply(_point(arc.start))[::-1])
    step = 2 * math.acos(max(0, 1 - tolerance / ellipse.stretch))
    count = min(_MOST_CHORDS, math.ceil(abs(arc.sweep) / max(step, 1e-6)))
    angles = (start + arc.sweep * index / count for index in range(1, count))
    return [ellipse.apply((math.cos(angle), math.sin(angle))) for angle in angles]

"""The outline of each of SVG's shape elements, in its own coordinates."""

import math
from collections.abc import Iterable
from xml.etree.ElementTree import Element

from pebble_mcp.design.svg.geometry import Contour, Point, corners, path_contours
from pebble_mcp.design.svg.values import Box, length, numbers, parse_length

SHAPES = frozenset({"path", "rect", "circle", "ellipse", "line", "polyline", "polygon"})

_ACROSS = ("x", "cx", "x1", "x2", "rx", "width")
_LENGTHS = (*_ACROSS, "y", "cy", "y1", "y2", "ry", "height", "r", "stroke-width")


def unread_lengths(element: Element) -> list[str]:
    """The attributes that should be lengths and are not, such as `calc(…)` or `1,5`."""
    given = {name: element.get(name, "").strip() for name in _LENGTHS}
    return [
        name
        for name, text in given.items()
        if text not in ("", "auto", "inherit") and parse_length(text, 1) is None
    ]


def diagonal(view: Box) -> float:
    """What 100% is for a length with no direction."""
    return math.hypot(view.width, view.height) / math.sqrt(2)


def measure(element: Element, name: str, view: Box, default: float = 0) -> float:
    whole = diagonal(view) if name == "r" else view.width if name in _ACROSS else view.height
    return length(element.get(name), whole, default)


def pair(element: Element, names: tuple[str, str], view: Box) -> Point:
    return measure(element, names[0], view), measure(element, names[1], view)


def box_of(element: Element, view: Box) -> Box:
    """Its x, y, width and height, where a missing size is the viewport's."""
    width = measure(element, "width", view, view.width)
    return Box(
        *pair(element, ("x", "y"), view), width, measure(element, "height", view, view.height)
    )


def outline(element: Element, view: Box, stretch: float) -> Iterable[Contour | None]:
    """Ends with None if the element's data is broken."""
    if element.tag == "path":
        data = element.get("d", "").strip()
        return path_contours(data, stretch) if data else []
    if element.tag == "line":
        ends = [pair(element, ("x1", "y1"), view), pair(element, ("x2", "y2"), view)]
        return [Contour(ends, False)]
    if element.tag in ("polyline", "polygon"):
        values = numbers(element.get("points"))
        points = list(zip(values[::2], values[1::2], strict=False))
        broken = [None] if len(values) % 2 else []
        return [Contour(points, element.tag == "polygon"), *broken] if len(points) > 1 else broken
    rx, ry = measure(element, "rx", view, -1), measure(element, "ry", view, -1)
    rx, ry = (rx if rx >= 0 else ry), (ry if ry >= 0 else rx)
    if element.tag == "rect":
        box = Box(*pair(element, ("x", "y"), view), *pair(element, ("width", "height"), view))
    else:
        if element.tag == "circle":
            rx = ry = measure(element, "r", view)
        x, y = pair(element, ("cx", "cy"), view)
        box = Box(x - rx, y - ry, 2 * rx, 2 * ry)
    if min(box.width, box.height) <= 0:
        return []
    if min(rx, ry) <= 0:
        return [Contour(corners(box), True)]
    return path_contours(_rounded(box, min(rx, box.width / 2), min(ry, box.height / 2)), stretch)


def _rounded(box: Box, rx: float, ry: float) -> str:
    across, down = box.width - 2 * rx, box.height - 2 * ry
    sides = [(across, 0, rx, ry), (0, down, -rx, ry), (-across, 0, -rx, -ry), (0, -down, rx, -ry)]
    return (
        f"M{box.x + rx},{box.y}"
        + "".join(
            (f"l{dx},{dy}" if dx or dy else "") + f"a{rx},{ry} 0 0 1 {x},{y}"
            for dx, dy, x, y in sides
        )
        + "z"
    )

"""A lone ellipsis, which is all that shows of text whose box is far too narrow."""

from collections.abc import Sequence

from pebble_mcp.devloop.text.index import Index
from pebble_mcp.devloop.text.pbf import ELLIPSIS
from pebble_mcp.devloop.text.planes import Box, Planes
from pebble_mcp.devloop.text.runs import Run, without_overlaps
from pebble_mcp.devloop.text.search import find_strokes

_PITCHES = range(2, 17)


def lone_ellipses(planes: Planes, indexes: Sequence[Index], found: Sequence[Run]) -> list[Run]:
    """Three dots with a font's own ellipsis's pixels, and nothing else of their colour near."""
    if not _has_three_dots(planes, found):
        return []
    runs = [
        run
        for run in find_strokes(planes, indexes, found)
        if [mark.glyph.char for mark in run.marks] == [ELLIPSIS] and _stands_apart(planes, run)
    ]
    for run in runs:
        run.sure = True
    return without_overlaps(runs)


def _stands_apart(planes: Planes, run: Run) -> bool:
    near = planes.colors_in(run.box.grown((run.box.right - run.box.left) // 2 + 1))
    return run.plain and near[run.color] == run.marks[0].glyph.ink


def _has_three_dots(planes: Planes, found: Sequence[Run]) -> bool:
    """A quick test, since the search for strokes takes as long as the rest of a reading."""
    stride, unread = planes.grid.stride, planes.plain
    for run in found:
        unread &= ~planes.grid.filled(run.box) if run.sure else unread
    for color, plane in planes.of.items():
        corners = plane & unread & ~(plane << 1) & ~(plane << stride)
        for pitch in _PITCHES if corners else ():
            step = pitch * stride
            firsts = corners & corners >> step & corners >> 2 * step
            for _, x, y in planes.grid.places(firsts & ~(corners << step | corners >> 3 * step)):
                # Dither is full of dots, but they have others over them, or no plain ground.
                near = planes.colors_in(Box(x - 1, y - 1, x + 2 * pitch + 2, y + 2))
                above = planes.colors_in(Box(x - pitch, y - pitch, x + 3 * pitch + 1, y))
                if len(near) == 2 and color not in above:
                    return True
    return False

"""Testing the glyphs that an edge suggests against the ink around that edge."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pebble_mcp.devloop.text.index import IndexEntry
from pebble_mcp.devloop.text.pbf import Font, Glyph
from pebble_mcp.devloop.text.planes import Box


class Edge(NamedTuple):
    x: int
    y: int
    length: int


class Candidate(NamedTuple):
    """A glyph that fits the screen with its first column at `left` and its first row at `top`."""

    fit: int
    font: Font
    glyph: Glyph
    left: int
    top: int
    rows: int = -1
    """The rows that were not clipped away."""

    @property
    def box(self) -> Box:
        return Box(
            self.left, self.top, self.left + len(self.glyph.columns), self.top + self.glyph.height
        )


def whole(ink: Sequence[int], edge: Edge, entries: Iterable[IndexEntry]) -> Iterator[Candidate]:
    """Glyphs whose ink is all there, with little else among it, or else nothing against it."""
    x, y, _ = edge
    for font, glyph, across, down in entries:
        left, top, columns = x - across, y - down, glyph.columns
        # Entries agree near the edge, so the far side tells them apart soonest.
        if columns[-1] & ~(ink[left + len(columns) - 1] >> top):
            continue
        rows, stray, touched = (4 << glyph.height) - 1, 0, 0
        for at, column in enumerate(columns, left):
            if wrong := ink[at] >> top - 1 & rows ^ column << 1:
                stray += wrong.bit_count()
                touched |= wrong & (column | column << 2)
                if wrong & column << 1 or (touched and 4 * stray > glyph.ink - 6):
                    break
        else:
            if 4 * stray <= glyph.ink - 6 or not stray or _has_outline(ink, glyph, left, top):
                yield Candidate(glyph.ink - min(stray, glyph.ink // 4), font, glyph, left, top)


def _has_outline(ink: Sequence[int], glyph: Glyph, left: int, top: int) -> bool:
    columns = (0, 0, *glyph.columns, 0, 0)
    for at in range(1, len(columns) - 1):
        near = columns[at - 1] | columns[at] | columns[at + 1]
        if ink[left + at - 2] >> top - 1 & (near | near << 1 | near << 2) != columns[at] << 1:
            return False
    return True


def is_exact(ink: Sequence[int], glyph: Glyph, left: int, top: int) -> bool:
    """Whether the glyph's box, with a row above it and one below, holds that glyph alone."""
    rows = (4 << glyph.height) - 1
    for at, column in enumerate(glyph.columns, left):
        if ink[at] >> top - 1 & rows != column << 1:
            return False
    return True


def exact(ink: Sequence[int], edge: Edge, entries: Iterable[IndexEntry]) -> Iterator[Candidate]:
    x, y, _ = edge
    for font, glyph, across, down in entries:
        if is_exact(ink, glyph, x - across, y - down):
            yield Candidate(glyph.ink, font, glyph, x - across, y - down)


def clipped(
    ink: Sequence[int], edge: Edge, entries: Iterable[IndexEntry], below: bool
) -> Iterator[Candidate]:
    """Glyphs that are exact as far as some row past the edge, and blank in that row."""
    for font, glyph, across, down in entries:
        left, top = edge.x - across, edge.y - down
        rows, wrong, shown = (4 << glyph.height) - 1, 0, 0
        needed = (2 << down + edge.length) - 1 if below else -(2 << down)
        for back, column in enumerate(reversed(glyph.columns), 1):
            here = ink[left + len(glyph.columns) - back] >> top - 1 & rows
            shown |= here
            wrong |= here ^ column << 1
            if wrong & needed:
                break
        else:
            cut = wrong & -wrong if below else 1 << wrong.bit_length() >> 1
            if cut and not cut & shown:
                kept = (cut >> 1) - 1 if below else -cut
                columns = [column & kept for column in glyph.columns]
                seen = sum(map(int.bit_count, columns))
                if seen >= 10 and 5 * seen >= 2 * glyph.ink and len({0, *columns}) > 2:
                    screen_rows = kept << top | ((1 << top) - 1 if below else 0)
                    yield Candidate(seen, font, glyph, left, top, screen_rows)


def dithered(
    ink: Sequence[int], known: Sequence[int], edge: Edge, entries: Iterable[IndexEntry]
) -> Iterator[Candidate]:
    """Glyphs that lie wholly on gray, and are exact in the pixels that show."""
    for font, glyph, across, down in entries:
        left, top = edge.x - across, edge.y - down
        rows, seen = (4 << glyph.height) - 1, 0
        for at, column in enumerate(glyph.columns, left):
            here = ink[at] >> top - 1 & rows
            shows = known[at] >> top - 1 & rows
            if here != column << 1 & shows or 2 * shows.bit_count() <= glyph.height:
                break
            seen += here.bit_count()
        else:
            if seen >= 8:
                yield Candidate(seen, font, glyph, left, top)

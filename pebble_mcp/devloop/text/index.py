"""Which glyphs could own a left edge that is seen on the screen.

A left edge is a vertical run of ink with none to its left. Its key is its length and the three
columns that start at it, from the row above it to the row below. A glyph too narrow for three
columns is filed under one, and a glyph as it shows on gray under a negative length.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cached_property, lru_cache

from pebble_mcp.devloop.text.pbf import MISSING, Font, Glyph
from pebble_mcp.devloop.text.planes import bridged, chequer

Key = tuple[int, ...]
Anchors = dict[Key, list[Sequence[int]]]
"""For each key: a font's number, a code point, and the x and y of the edge within the glyph."""
IndexEntry = tuple[Font, Glyph, int, int]

LONG_EDGE = 3
"""Shorter edges are everywhere in dithering."""
TELLING_INK = 30

_NOTABLE_SIGNS = "°/%?$€£#&@+*<>()[]{}" + MISSING


class Kind(IntEnum):
    """Which glyphs a search is after. Dots and commas fit in every picture, and in letters."""

    TELLING = 0
    """Good for a candidate on any background."""
    NOTABLE = 1
    """Good for a candidate on a plain background."""
    SLIGHT = 2
    """Notable, but not telling."""
    ANY = 3

    def takes(self, glyph: Glyph) -> bool:
        char, blocks = glyph.char, glyph.is_blocks
        telling = not blocks and (glyph.ink >= TELLING_INK or (char.isalnum() and glyph.ink > 5))
        notable = telling or char == ":" or (not blocks and char in _NOTABLE_SIGNS)
        return (telling, notable, notable and not telling, True)[self]


def edge_length(column: int, before: int, top: int) -> int:
    edge = (column & ~before) >> top
    # The carry runs down the edge and stops just below it.
    return ((edge + 1) & ~edge).bit_length() - 1


def _edges_of(column: int, before: int) -> Iterator[tuple[int, int]]:
    """The top and length of each left edge in a column."""
    edge = column & ~before
    tops = edge & ~(edge << 1)
    while tops:
        y = tops.bit_length() - 1
        tops ^= 1 << y
        yield y, edge_length(column, before, y)


def key_at(columns: Sequence[int], x: int, y: int, length: int) -> Key:
    rows, y = (4 << length) - 1, y - 1
    return length, columns[x] >> y & rows, columns[x + 1] >> y & rows, columns[x + 2] >> y & rows


def on_gray(key: Key) -> Key:
    return -key[0], *key[1:]


def anchors_of(fonts: Sequence[Font], *, gray: bool) -> Anchors:
    anchors: Anchors = defaultdict(list)
    for number, font in enumerate(fonts):
        for glyph in font.glyphs:
            found = list(_best_edges(glyph, glyph.columns))
            for phase in (0, 1) if gray and _is_plain(glyph) else ():
                dots = [column & chequer(x + phase) for x, column in enumerate(glyph.columns)]
                edges = _best_edges(glyph, [bridged(column) for column in dots])
                found += [(on_gray(key), x, y) for key, x, y in edges]
            for key, x, y in found:
                anchors[key].append((number, ord(glyph.char), x, y))
    return dict(anchors)


class Index:
    def __init__(self, fonts: list[Font], anchors: Anchors) -> None:
        self.fonts = fonts
        self.anchors = anchors
        self._decoded: dict[tuple[Key, Kind], list[IndexEntry]] = {}
        self.clipped = lru_cache(maxsize=2048)(self._clipped)

    def whole(self, key: Key, kind: Kind) -> list[IndexEntry]:
        """The glyphs that have this edge."""
        if key not in self.anchors:
            return []
        if (key, kind) not in self._decoded:
            self._decoded[key, kind] = [
                (self.fonts[number], glyph, x, y)
                for number, code, x, y in self.anchors[key]
                if (glyph := self.fonts[number].glyph(code)) and kind.takes(glyph)
            ]
        return self._decoded[key, kind]

    @cached_property
    def _by_end(self) -> dict[Key, list[Key]]:
        """The long keys, by the rows at their tops and by those at their bottoms."""
        keys = defaultdict(list)
        for key in self.anchors:
            if key[0] >= LONG_EDGE and len(key) > 2:
                keys[_end_of(key, True)].append(key)
                keys[_end_of(key, False)].append(key)
        return dict(keys)

    def _clipped(self, key: Key, below: bool) -> list[IndexEntry]:
        """The plain glyphs that show this edge when cut off somewhere below it, or above it."""
        length, *columns = key
        found = [(0, key)]
        if not any(column >> length + 1 if below else column & 1 for column in columns):
            rows, found = (2 << length) - 1, []
            wanted = [column if below else column >> 1 for column in columns]
            for other in self._by_end.get(_end_of(key, below), ()):
                if other[0] >= length:
                    lost = 0 if below else other[0] - length
                    shift = 0 if below else lost + 1
                    if [column >> shift & rows for column in other[1:]] == wanted:
                        found.append((lost, other))
        return [
            (font, glyph, x, y + lost)
            for lost, other in found
            for font, glyph, x, y in self.whole(other, Kind.ANY)
            if _is_plain(glyph)
            # A cut edge ends what shows, which must be enough to go by.
            if other[0] <= length
            or 3 * (y + length if below else glyph.height - y - lost) >= glyph.height
        ]


def _end_of(key: Key, top: bool) -> Key:
    shift = 0 if top else key[0] + 1 - LONG_EDGE
    return top, key[2] >> shift & 15, key[3] >> shift & 15


def _is_plain(glyph: Glyph) -> bool:
    return glyph.char.isascii() and glyph.char.isalnum()


def _best_edges(glyph: Glyph, shown: Sequence[int]) -> Iterator[tuple[Key, int, int]]:
    columns = [column << 1 for column in (*shown, 0, 0)]
    # Further right, the next glyph's ink could change the key.
    own = max(len(shown), glyph.advance - glyph.left)
    edges = sorted(
        (x + 3 > own, -length, x, y)
        for x in range(len(shown))
        for y, length in _edges_of(columns[x], columns[x - 1])
    )
    for rank, (narrow, minus_length, x, y) in enumerate(edges[:2]):
        if rank == 0 or (not narrow and -minus_length >= LONG_EDGE):
            key = key_at(columns, x, y, -minus_length)
            yield key[:2] if narrow else key, x, y - 1

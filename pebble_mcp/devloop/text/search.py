"""Finding every run of text on a screen.

Left edges suggest glyphs, a glyph that fits fixes a font and a line, and the line is traced from
there. So one clear glyph is enough to read a line whose others touch, or lie on a picture.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pebble_mcp.devloop.text import candidates
from pebble_mcp.devloop.text.alphabet import alphabet_of
from pebble_mcp.devloop.text.candidates import Candidate, Edge
from pebble_mcp.devloop.text.index import (
    LONG_EDGE,
    TELLING_INK,
    Index,
    IndexEntry,
    Key,
    Kind,
    edge_length,
    key_at,
    on_gray,
)
from pebble_mcp.devloop.text.pbf import Font
from pebble_mcp.devloop.text.planes import Box, Planes, bridged, rows_between
from pebble_mcp.devloop.text.runs import Run, runs_in, without_overlaps
from pebble_mcp.devloop.text.tracing import Band, trace

# Effort is counted, not timed, so that a screen always reads the same. A unit is roughly a
# microsecond. The largest screen full of the smallest font takes about half of the most.
_MOST_EFFORT = 250_000
_MOST_WASTED_ON_WEAK_LEADS = 20_000
_EDGE_EFFORT = 6
_QUIET_EDGES = 400
_MOST_CLIPPED_EDGES = 40


class _OutOfBudget(Exception):
    """The screen has had all the effort that one may have."""


def find_runs(planes: Planes, indexes: Sequence[Index]) -> tuple[list[Run], bool]:
    """The runs, and whether the search came to its end."""
    search = _Search(planes, indexes)
    with suppress(_OutOfBudget):
        search.by_long_edges()
        search.by_short_edges()
        search.by_clipped_edges()
        if not planes.platform.color:
            search.on_gray()
    return without_overlaps(search.runs), search.effort <= _MOST_EFFORT


def find_strokes(planes: Planes, indexes: Sequence[Index], found: Sequence[Run]) -> list[Run]:
    """The dots, dashes and bars outside the text that was found, in every way they can be read."""
    search = _Search(planes, indexes)
    for run in found:
        if run.sure:
            search.explain(run)
    with suppress(_OutOfBudget):
        search.by_any_edge()
    return search.runs


class _Search:
    def __init__(self, planes: Planes, indexes: Sequence[Index]) -> None:
        self.runs: list[Run] = []
        self.effort = 0
        self._wasted = 0
        self._planes = planes
        self._grid = planes.grid
        self._indexes = indexes
        self._unexplained = dict.fromkeys(planes.of, planes.grid.glass)
        self._unread: dict[int, list[Edge]] = defaultdict(list)
        self._traced: set[tuple[int, Font, int, int, int]] = set()

    def by_long_edges(self) -> None:
        for color, plane in self._planes.of.items():
            for ink, edge in self._edges(color, self._grid.edge_tops(plane, LONG_EDGE)):
                if not _is_rectangle(ink, edge):
                    entries = self._entries(key_at(ink, *edge), Kind.TELLING)
                    if not self._follow(color, list(candidates.whole(ink, edge, entries))):
                        self._unread[color].append(edge)

    def by_short_edges(self) -> None:
        """Narrow, tiny and slanting glyphs, and `--:--`. They count only on a plain background."""
        for color, ink, edge in self._plain_edges():
            key = key_at(ink, *edge)
            kind = Kind.SLIGHT if edge.length >= LONG_EDGE else Kind.NOTABLE
            entries = self._entries(key[:2], Kind.NOTABLE) + self._entries(key, kind)
            found = [
                candidate
                for candidate in candidates.exact(ink, edge, entries)
                if _may_start_text(ink, candidate)
            ]
            self._follow(color, found)

    def by_any_edge(self) -> None:
        for color, ink, edge in self._plain_edges():
            key = key_at(ink, *edge)
            entries = self._entries(key[:2], Kind.ANY) + self._entries(key, Kind.ANY)
            for candidate in candidates.exact(ink, edge, entries):
                self._trace(color, candidate)

    def by_clipped_edges(self) -> None:
        """Lines that the screen or a layer cuts, so that some glyphs, or all, are not whole."""
        plain = self._planes.plain
        edges = [
            (not by_a_cut, count, edge, color)
            for count, color in self._quiet_colors(self._grid.glass)
            for edge in self._unread[color]
            if (by_a_cut := self._is_by_a_cut(edge)) or self._grid.has(plain, edge.x, edge.y)
        ]
        for _, _, edge, color in sorted(edges)[:_MOST_CLIPPED_EDGES]:
            if self._grid.has(self._unexplained[color], edge.x, edge.y):
                ink = self._planes.columns(color)
                key = key_at(ink, *edge)
                found = [
                    candidate
                    for below in (True, False)
                    for index in self._indexes
                    for candidate in candidates.clipped(ink, edge, index.clipped(key, below), below)
                ]
                self._follow(color, found)

    def on_gray(self) -> None:
        """A 1-bit watch fills gray as a chequer, on which only half of a glyph's pixels show."""
        grid = self._grid
        for color, known in self._planes.grays():
            self._wasted = _MOST_WASTED_ON_WEAK_LEADS // 2
            plane = self._planes.of[color] & known
            strokes = bridged(plane) & grid.glass
            ink, shows, columns = map(grid.columns, (plane, known, strokes))
            for _, edge in self._edges(color, grid.edge_tops(strokes, LONG_EDGE), columns):
                entries = self._entries(on_gray(key_at(columns, *edge)), Kind.ANY)
                self._follow(color, list(candidates.dithered(ink, shows, edge, entries)), known)

    def explain(self, run: Run) -> None:
        """Spares the search the edges of these glyphs, and of the background around them."""
        boxes = [mark.box for mark in run.marks if not mark.dirt]
        area = 0
        for box in [run.box] if run.plain else boxes:
            area |= self._grid.filled(box)
        self._unexplained[run.color] &= ~area
        if run.behind:
            behind = max(run.behind, key=run.behind.__getitem__)
            self._unexplained[behind] &= ~(area | area << self._grid.stride)

    def _spend(self, effort: int) -> None:
        self.effort += effort
        if self.effort > _MOST_EFFORT:
            raise _OutOfBudget

    def _edges(
        self, color: int, tops: int, ink: list[int] | None = None
    ) -> Iterator[tuple[list[int], Edge]]:
        """The edges with these tops, but for those that are explained by the time they come."""
        while tops := tops & (unexplained := self._unexplained[color]):
            ink = ink or self._planes.columns(color)
            for bit, x, y in self._grid.places(tops):
                self._spend(_EDGE_EFFORT)
                yield ink, Edge(x, y, edge_length(ink[x], ink[x - 1], y))
                if self._unexplained[color] is not unexplained:
                    tops &= -2 << bit
                    break
            else:
                return

    def _plain_edges(self) -> Iterator[tuple[int, list[int], Edge]]:
        budget, plain = _QUIET_EDGES, self._planes.plain
        for count, color in self._quiet_colors(plain):
            if (budget := budget - count) < 0:
                return
            tops = self._grid.edge_tops(self._planes.of[color], 1) & plain
            for ink, edge in self._edges(color, tops):
                yield color, ink, edge

    def _quiet_colors(self, area: int) -> list[tuple[int, int]]:
        """The colours that are no part of a picture, each after its count of unread edges."""
        counts = (
            ((self._grid.edge_tops(plane, 1) & self._unexplained[color] & area).bit_count(), color)
            for color, plane in self._planes.of.items()
        )
        return sorted(item for item in counts if item[0] <= _QUIET_EDGES)

    def _entries(self, key: Key, kind: Kind) -> list[IndexEntry]:
        found: list[IndexEntry] = []
        for index in self._indexes:
            found += index.whole(key, kind)
        self.effort += len(found)
        return found

    def _is_by_a_cut(self, edge: Edge) -> bool:
        """Whether the edge ends near the rim of the glass, or lies in a line that was read."""
        x, y, length = edge
        if rows_between(y - 6, y + length + 6) & ~self._grid.glass_columns[x]:
            return True
        return any(
            run.box.top <= y < run.box.bottom
            and run.sure
            and run.box.left - run.font.height < x < run.box.right + run.font.height
            for run in self.runs
        )

    def _follow(self, color: int, found: list[Candidate], gray: int = 0) -> bool:
        """Traces the best candidates, and says whether that gave text. Fonts may share a glyph."""
        if not found:
            return False
        best, sure = max(candidate.fit for candidate in found), False
        for candidate in found:
            weak = best < TELLING_INK and self._wasted > _MOST_WASTED_ON_WEAK_LEADS
            if candidate.fit == best and not weak:
                before = self.effort
                runs = [run for run in self._trace(color, candidate, gray) if run.sure]
                for run in runs:
                    self.explain(run)
                    sure = True
                self._wasted += 0 if runs else self.effort - before
        return sure

    def _trace(self, color: int, candidate: Candidate, gray: int = 0) -> list[Run]:
        pen, top = candidate.left - candidate.glyph.left, candidate.top - candidate.glyph.top
        place = (color, candidate.font, top, candidate.rows)
        if (*place, pen) in self._traced:
            return []
        ink, known = self._planes.of[color], gray or self._known(color, candidate.box)
        runs: list[Run] = []
        for outlined in (False, True):
            alphabet = alphabet_of(candidate.font, outlined)
            band = Band(self._grid, alphabet, top, ink, known, candidate.rows, gray=bool(gray))
            marks = trace(band, pen)
            self._traced.update((*place, at) for at in (pen, *(mark.pen for mark in marks)))
            runs += runs_in(self._planes, band, color, marks)
            self.effort += band.effort
            specked = not marks or any(mark.dirt for mark in marks)
            if gray or not specked or not band.stands_clear(candidate.glyph, pen):
                break
        self.runs += runs
        self._spend(0)
        return runs

    def _known(self, color: int, box: Box) -> int:
        """On a plain background, a third colour may be something that lies over the text."""
        planes = self._planes
        others = planes.colors_in(box.grown(1)).keys() - {color}
        if len(others) != 1:
            return self._grid.glass
        near = behind = planes.of[others.pop()]
        # Far from that background, a third colour is only another part of the screen.
        for step in (1, 2, 4):
            near |= near << step | near >> step
            near |= near << step * self._grid.stride | near >> step * self._grid.stride
        return planes.of[color] | behind | self._grid.glass & ~near


def _may_start_text(ink: list[int], candidate: Candidate) -> bool:
    """Two dots are everywhere, so a colon is followed up only before a dash or a 1."""
    if candidate.glyph.char != ":":
        return True
    pen, top = (
        candidate.left - candidate.glyph.left + candidate.glyph.advance,
        candidate.top - candidate.glyph.top,
    )
    return any(
        glyph and candidates.is_exact(ink, glyph, pen + glyph.left, top + glyph.top)
        for glyph in (candidate.font.glyph(ord(char)) for char in "-–_1")
    )


def _is_rectangle(ink: list[int], edge: Edge) -> bool:
    x, y, length = edge
    rows, filled = (4 << length) - 1, (2 << length) - 2
    while (column := ink[x] >> y - 1 & rows) == filled:
        x += 1
    return not column

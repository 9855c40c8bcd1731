"""Following a line of text from one known pen position, glyph by glyph, in both directions."""

from dataclasses import dataclass
from math import comb
from typing import NamedTuple

from pebble_mcp.devloop.text.alphabet import Alphabet, Shape
from pebble_mcp.devloop.text.pbf import Glyph
from pebble_mcp.devloop.text.planes import MARGIN, Box, Grid, grown

_MOST_SPACES = 3
_BEAM = 3
_CROWD = 120
_HIDDEN_COST = 0.01
_BAND_EFFORT = 200


class Band:
    """The rows that a line in this font would take, packed as its alphabet is."""

    def __init__(
        self,
        grid: Grid,
        alphabet: Alphabet,
        top: int,
        ink: int,
        known: int,
        rows: int,
        *,
        gray: bool,
    ) -> None:
        """Pixels outside the plane `known`, or outside `rows`, could hide ink."""
        self.alphabet = alphabet
        self.top = top
        self._origin = MARGIN - 3 * alphabet.width
        self.pens = range(MARGIN - 2 * alphabet.width, grid.box.right + alphabet.width)
        self.gray = gray
        self.clipped = rows != -1
        self.known, self.ink = (
            grid.strip(plane, top + alphabet.top, alphabet.stride, rows)
            << (MARGIN - self._origin) * alphabet.stride
            for plane in (known, known & ink)
        )
        self.blank = self.known ^ self.ink
        self.effort = _BAND_EFFORT

    def shift(self, pen: int) -> int:
        """Where the window of a glyph at `pen` starts. No window starts left of the band."""
        return max(pen - self.alphabet.lead - self._origin, 0) * self.alphabet.stride

    def at(self, bits: int, pen: int) -> int:
        return bits >> self.shift(pen) & self.alphabet.window

    def stands_clear(self, glyph: Glyph, pen: int) -> bool:
        """Whether the glyph is whole here, and no other ink touches it."""
        bits = self.alphabet.shapes[glyph.char].bits
        return self.at(self.ink, pen) & grown(bits, self.alphabet.stride) == bits

    def fitting(self, pen: int) -> list[Shape]:
        return self.alphabet.fitting(self.at(self.blank, pen))


@dataclass(eq=False, slots=True)
class Mark:
    """A glyph at its place, and how well the screen bears it out."""

    shape: Shape
    glyph: Glyph
    pen: int
    box: Box
    seen: int
    dirt: int
    """Ink in or against the glyph that the line does not explain."""
    corners: int
    room: int
    """How many pixels were compared."""

    @property
    def end(self) -> int:
        return self.pen + self.shape.advance

    @property
    def columns(self) -> list[tuple[int, int]]:
        """Each x, with the glyph's ink there."""
        left, top, _, _ = self.box
        return [(x, column << top) for x, column in enumerate(self.glyph.columns, left)]

    @property
    def hidden(self) -> int:
        return self.glyph.ink - self.seen

    @property
    def surprise(self) -> int:
        """In bits: how unlikely it is that this much ink, strewn at random, holds the glyph."""
        strewn = comb(self.room, self.seen + self.dirt)
        return (strewn // comb(self.room - self.seen, self.dirt)).bit_length()


class _Path(NamedTuple):
    score: float
    placed: tuple[tuple[int, Shape], ...]
    unread: int
    spaces: int


def trace(band: Band, pen: int) -> list[Mark]:
    """The glyphs, left to right, that explain the most ink on either side of `pen`."""
    path = _walk(band, pen, band.ink, 1)
    behind = _walk(band, pen, path.unread, -1)
    if behind.placed:
        path = behind._replace(placed=(*reversed(behind.placed), *path.placed))
        # Going left, a glyph's overhang is met before the glyph, and can hide a full stop.
        if any(shape.cell & band.at(path.unread, at) for at, shape in behind.placed):
            again = _walk(band, path.placed[0][0], band.ink, 1)
            path = min(path, again, key=lambda path: path.unread.bit_count())
    alphabet, marks = band.alphabet, []
    for start, shape in path.placed:
        if glyph := shape.glyph:
            visible = shape.bits & band.at(band.ink, start)
            room = (shape.cell | grown(shape.bits, alphabet.stride)) & band.at(band.known, start)
            left, top = start + glyph.left, band.top + glyph.top
            box = Box(left, top, left + len(glyph.columns), top + glyph.height)
            dirt = (room & band.at(path.unread, start)).bit_count()
            corners = alphabet.corners(shape.bits if band.gray else visible)
            seen = visible.bit_count()
            marks.append(Mark(shape, glyph, start, box, seen, dirt, corners, room.bit_count()))
    return marks


def rivals(band: Band, mark: Mark, *, same_end: bool = False) -> list[Shape]:
    """Other usual characters that start here, or else end here, with the same ink showing."""
    shows = mark.shape.bits << band.shift(mark.pen) & band.ink
    advances = [advance for advance, _ in band.alphabet.by_advance]
    return [
        shape
        for pen in ([mark.end - advance for advance in advances] if same_end else [mark.pen])
        for shape in band.fitting(pen)
        if shape is not mark.shape
        and shape.chars[0].isascii()
        and (not same_end or pen + shape.advance == mark.end)
        and shape.bits << band.shift(pen) & band.ink == shows
    ]


def _walk(band: Band, start: int, unread: int, direction: int) -> _Path:
    """The best path: glyphs may hold one another, so the first that fits can be a dead end."""
    best = _Path(0, (), unread, 0)
    paths = {start: best}
    tolerance = 2 * band.alphabet.font.height
    while paths:
        pen = min(paths) if direction > 0 else max(paths)
        path = paths.pop(pen)
        if path.score > best.score:
            best = path
        if pen not in band.pens or path.score < best.score - tolerance:
            continue
        for gain, at, shape in _steps(band, pen, path, direction):
            to = pen + direction * shape.advance
            if to not in paths or paths[to].score < path.score + gain:
                paths[to] = _Path(
                    path.score + gain,
                    (*path.placed, (at, shape)),
                    path.unread & ~(shape.bits << band.shift(at)),
                    0 if shape.glyph else path.spaces + 1,
                )
    return best


def _steps(band: Band, pen: int, path: _Path, direction: int) -> list[tuple[float, int, Shape]]:
    alphabet = band.alphabet
    options: list[tuple[int, list[Shape]]] = []
    if direction > 0:
        if band.at(path.unread, pen):
            options.append((pen, band.fitting(pen)))
    elif band.at(path.unread, pen - alphabet.width + alphabet.lead + 1):
        band.effort += len(alphabet.shapes) // 8
        for advance, shapes in alphabet.by_advance:
            blank = band.at(band.blank, pen - advance)
            if fitting := [shape for shape in shapes if not shape.bits & blank]:
                options.append((pen - advance, fitting))

    scored = []
    band.effort += 15 + sum(len(shapes) for _, shapes in options)
    for at, shapes in options:
        unread, inkless = band.at(path.unread, at), ~band.at(band.ink, at)
        # Nearly everything fits in solid ink, or where little is known.
        if len(shapes) > _CROWD:
            shapes = [shape for shape in shapes if shape.chars[0].isascii()]
        for shape in shapes:
            if seen := (shape.bits & unread).bit_count():
                stray = (shape.cell & unread & ~shape.bits).bit_count()
                if alphabet.outlined and 16 * stray > seen:
                    continue
                if 2 * stray <= seen + 5 and 2 * stray <= (shape.cell & ~shape.bits).bit_count():
                    cost = shape.cost + (_HIDDEN_COST if shape.bits & inkless else 0)
                    # Among specks, a speck over a letter is no accent.
                    if not shape.chars[0].isascii():
                        cost += 2.5 if alphabet.outlined else min(stray, 4)
                    scored.append((seen - stray - cost, stray, at, shape))
    scored.sort(key=lambda step: -step[0])
    if scored and not scored[0][1]:
        scored = [step for step in scored if not step[1]]
    by_advance = {shape.advance: (gain, at, shape) for gain, _, at, shape in reversed(scored)}
    steps = sorted(by_advance.values(), key=lambda step: -step[0])[:_BEAM]

    space = alphabet.space
    if space.advance and path.spaces < (1 if alphabet.outlined else _MOST_SPACES):
        at = pen if direction > 0 else pen - space.advance
        stray = (space.cell & band.at(path.unread, at)).bit_count()
        if 3 * stray <= space.cell.bit_count():
            steps.append((-stray - space.cost, at, space))
    return steps

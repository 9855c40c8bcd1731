"""Deciding which traced glyphs are text, and which are a drawing that happens to fit."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import groupby

from pebble_mcp.devloop.text.pbf import MISSING, Font, is_private
from pebble_mcp.devloop.text.planes import Box, Planes
from pebble_mcp.devloop.text.tracing import Band, Mark, rivals

_RECTANGLE = 4
# Alone, other signs are as likely to be icons: + x o • ° and the like.
_SIGNS_THAT_STAND_ALONE = "?%$&@#€£" + MISSING
_EMOJI_CORNERS = 24
# Icons hold shapes lower than this, so one such glyph needs room around it.
_TINY = 8
# In bits. A screen offers about 2**32 places, colours and glyphs for a match by chance.
_SURPRISE_WHEN_CLEAN = 44
_SURPRISE_AMONG_SPECKS = 72
# What faces show until they have a value: --:-- or --°.
_PLACEHOLDER = re.compile(r"[-–—_]{1,3}(°|°?([:/][-–—_]{1,4}°?)+)")


@dataclass(eq=False)
class Run:
    """Glyphs that one call could have drawn: one font and colour, at the font's own advances."""

    band: Band
    color: int
    marks: list[Mark]
    stumps: list[Mark]
    """Glyphs at its ends of which too little shows to name them."""
    box: Box
    behind: dict[int, int]
    """The other colours in and around the box, each with its count."""
    plain: bool
    """Whole, on one colour, and with nothing else in its box."""
    sure: bool
    """Otherwise the pixels are those of this text, but could well be a drawing."""

    @property
    def font(self) -> Font:
        return self.band.alphabet.font

    @property
    def score(self) -> float:
        return sum(mark.seen - mark.dirt - mark.shape.cost for mark in self.marks)


def runs_in(planes: Planes, band: Band, color: int, marks: list[Mark]) -> Iterator[Run]:
    starts, ends = {mark.pen for mark in marks}, {mark.end for mark in marks}
    for valid, piece in groupby(
        marks, lambda mark: _is_valid(mark, in_word=mark.pen in ends or mark.end in starts)
    ):
        if valid and (run := _judge(planes, band, color, list(piece))):
            yield run


def _is_valid(mark: Mark, in_word: bool) -> bool:
    # Any glyph fits in a solid area, such as the margin beside a selected row.
    if 2 * mark.dirt > mark.room - mark.seen:
        return False
    # And an I fits in the stem of a 1 that stands a little further on.
    if mark.corners <= _RECTANGLE and not in_word and 5 * mark.dirt > mark.seen:
        return False
    return 3 * mark.dirt <= 2 * mark.seen + 9


def _judge(planes: Planes, band: Band, color: int, marks: list[Mark]) -> Run | None:
    stumps = []
    specked = 2 * sum(mark.dirt > 0 for mark in marks) > len(marks)
    for end, inner in ((-1, -2), (0, 1)):
        while marks:
            mark, beside = marks[end], marks[inner] if len(marks) > 1 else None
            in_word = beside is not None and (beside.end == mark.pen or mark.end == beside.pen)
            if _is_stump(planes, band, mark):
                bare = not (mark.dirt or specked or band.alphabet.outlined)
                # A tick or a ring at the rim has a corner in common with some glyph or other.
                if bare and (in_word or _is_wordy(mark)):
                    stumps.append(mark)
                # A whole letter beside the bezel is far likelier than half of a wider one.
                if bare and in_word and planes.platform.round and _is_whole_letter(mark):
                    break
            elif _can_end(mark, in_word, specked) and (
                not band.alphabet.outlined or _can_end_outlined(mark, in_word)
            ):
                break
            del marks[end]
    if not marks:
        return None
    box = reduce(Box.joined, (mark.box for mark in marks))
    around = planes.colors_in(box.grown(1))
    own = around.pop(color, 0)
    plain = len(around) == 1 and own == sum(mark.glyph.ink for mark in marks)
    plain = plain and not any(mark.hidden for mark in marks)
    clean = [mark for mark in marks if not mark.dirt]
    sure = _convincing(marks) or (plain and _convincing_on_plain(marks))
    sure = sure or (len(marks) < 2 * len(clean) - 2 and _convincing(clean))
    if len(marks) == 1 and box.bottom - box.top < _TINY:
        sure = sure and planes.colors_in(box.grown(4))[color] == own
    return (
        Run(band, color, marks, stumps, box, dict(around), plain, sure) if sure or plain else None
    )


def _is_stump(planes: Planes, band: Band, mark: Mark) -> bool:
    """The stem of an h at the screen's edge is a whole l, so a glyph there must have no rival."""
    if (10 if band.gray else 5) * mark.seen < 2 * mark.glyph.ink:
        return True
    rows = (1 << mark.box.bottom) - (1 << mark.box.top)
    sides = (min(mark.box.left, mark.pen), max(mark.box.right, mark.end) - 1)
    glass = planes.grid.glass_columns
    left, right = (glass[x] & rows for x in sides)
    # Half a U is a J. On a square screen, though, it is usual for whole lines to start at the edge.
    by_bezel = planes.platform.round and glass[mark.box.left - 1] & rows != rows
    if by_bezel and rivals(band, mark, same_end=True):
        return True
    return left != right and bool(rivals(band, mark))


def _is_whole_letter(mark: Mark) -> bool:
    return not mark.hidden and mark.glyph.char.isalnum() and mark.corners > _RECTANGLE


def _can_end(mark: Mark, in_word: bool, specked: bool) -> bool:
    if all(map(is_private, mark.shape.chars)) and (mark.dirt or mark.hidden or not _is_wordy(mark)):
        return False
    if mark.dirt and mark.hidden and not specked:
        return False
    if mark.corners > _RECTANGLE and mark.seen >= 10:
        if not mark.glyph.char.isascii() and not in_word:
            return 16 * mark.dirt <= mark.seen
        return (2 if in_word else 4) * mark.dirt <= mark.seen
    if specked:
        return in_word and mark.glyph.char.isalnum() and mark.dirt <= mark.seen
    return not mark.dirt and (in_word or not mark.hidden)


def _can_end_outlined(mark: Mark, in_word: bool) -> bool:
    """Beyond an outline, any speck is a full stop."""
    return mark.seen >= (4 if in_word else 10) and (in_word or _is_wordy(mark))


def _convincing(marks: list[Mark]) -> bool:
    """Whether the glyphs are too intricate for chance or for a pattern, on any background."""
    # A pattern repeats one shape, but so does 00:00.
    clock = re.fullmatch(r"\d\d?:\d\d", "".join(mark.shape.chars[0] for mark in marks))
    distinct = marks if clock else list({mark.shape: mark for mark in marks}.values())
    telling = [mark for mark in distinct if _is_wordy(mark)]
    detail = sum(max(mark.corners - _RECTANGLE - mark.dirt, 0) for mark in telling)
    surprise = sum(mark.surprise for mark in telling)
    dirt, seen = sum(mark.dirt for mark in marks), sum(mark.seen for mark in marks)
    if all(mark.hidden for mark in telling):
        return len(telling) > 1 and detail >= 12 and surprise >= 90 and 10 * dirt <= seen
    if len(marks) == 1 and not _stands_alone(marks[0]):
        return False
    if not dirt:
        return detail >= 4 and surprise >= _SURPRISE_WHEN_CLEAN
    # Large square digits have few corners to set against the specks on them.
    intricate = detail >= 6 or (len(telling) > 1 and 8 * dirt <= seen)
    return intricate and surprise >= _SURPRISE_AMONG_SPECKS and 2 * dirt <= seen


def _convincing_on_plain(marks: list[Mark]) -> bool:
    """Less will do where the box holds nothing else: a lone digit, or `--:--`."""
    if len(marks) == 1:
        return _stands_alone(marks[0])
    if any(map(_is_wordy, marks)):
        return True
    joined = marks[-1].end - marks[0].pen == sum(mark.shape.advance for mark in marks)
    signs = {mark.shape for mark in marks if not mark.glyph.is_blocks and mark.seen > 5}
    text = "".join(mark.glyph.char for mark in marks)
    return bool(_PLACEHOLDER.fullmatch(text)) or (joined and len(marks) > 2 and len(signs) > 1)


def _is_wordy(mark: Mark) -> bool:
    if mark.corners <= _RECTANGLE or mark.glyph.is_blocks or mark.seen < 6:
        return False
    char = mark.glyph.char
    emoji = mark.corners >= _EMOJI_CORNERS and not char.isascii() and char != "•"
    return char.isalnum() or char in _SIGNS_THAT_STAND_ALONE or emoji


def _stands_alone(mark: Mark) -> bool:
    char = mark.glyph.char
    if not _is_wordy(mark) or char in "oxvºª":
        return False
    return char.isdecimal() or mark.seen >= 12


def without_overlaps(runs: list[Run]) -> list[Run]:
    """Ink goes to the run that explains most."""
    kept: list[Run] = []
    for run in sorted(runs, key=lambda run: (not run.sure, -run.score)):
        near = [other for other in kept if other.box.shared(run.box).area]
        if not near or not (_repeats(run, near) or any(_is_echo(run, other) for other in near)):
            kept.append(run)
    return kept


def _repeats(run: Run, others: list[Run]) -> bool:
    taken: dict[int, int] = defaultdict(int)
    for other in others:
        for x, column in _ink_of(other) if other.color == run.color else ():
            taken[x] |= column
    shared = sum((taken[x] & column).bit_count() for x, column in _ink_of(run))
    return 4 * shared > sum(mark.glyph.ink for mark in run.marks)


def _ink_of(run: Run) -> Iterator[tuple[int, int]]:
    return (column for mark in run.marks for column in mark.columns)


def _is_echo(run: Run, other: Run) -> bool:
    """The hole in a letter is not a letter, and nor is a piece of its shadow or its outline."""
    slight = len(run.marks) == 1 or not run.sure or any(mark.hidden for mark in run.marks)
    within = 2 * other.box.shared(run.box).area > run.box.area
    return slight and within and run.color in other.behind

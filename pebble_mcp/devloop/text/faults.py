"""The layout faults that lines of text reveal."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from pebble_mcp.design import palette
from pebble_mcp.devloop.text.lines import Phrase
from pebble_mcp.devloop.text.pbf import ELLIPSIS, MISSING
from pebble_mcp.devloop.text.planes import Box, Planes, rows_between
from pebble_mcp.devloop.text.runs import Run
from pebble_mcp.devloop.text.tracing import rivals
from pebble_mcp.errors import quoted

BEZEL = "is cut by the round bezel"
TOUCHES = "touches the round bezel, which may hide a part of it"
PART_OF_WORD = "may be cut by the screen's edge: the app has it only as part of a longer word"
SHORTENED = "ends in an ellipsis: its box may be too small for the text"

# Words that are shorter are the ends of too many others.
_SHORTEST_PIECE = 3
_DOTS = (b"...", ELLIPSIS.encode())
_BEFORE_ELLIPSIS = re.compile(rf"(\S+ ?){ELLIPSIS}$")


def warnings_for(planes: Planes, phrases: Sequence[Phrase], code: bytes) -> list[str]:
    """One for each fault, however many lines have it. `code` is the running app's binary."""
    having: dict[str, list[Phrase]] = defaultdict(list)
    for phrase in phrases:
        for fault in _faults(planes, phrase, code):
            having[fault].append(phrase)
    return [
        f"{quoted(first.words, 40)}{f' (and {len(more)} more)' if more else ''} {fault}."
        for fault, (first, *more) in having.items()
    ]


def _faults(planes: Planes, phrase: Phrase, code: bytes) -> Iterator[str]:
    cuts = {cut: None for run in phrase.runs for cut in _cuts(planes, run)}
    if _has_word(code, phrase.text):
        cuts.pop(TOUCHES, None)
    yield from cuts or _clean_cuts(planes, phrase, code)
    if any(_is_guessed(run) for run in phrase.runs):
        yield "is partly a guess: other letters would look the same in what shows of it"
    if _is_shortened(phrase.text, code):
        yield SHORTENED
    if MISSING in phrase.text:
        yield f"has a box where {phrase.main.font.name} lacks a character"
    if phrase.main.band.gray:
        yield "has poor contrast: it lies on gray, which this watch draws as a chequer"
    ink, behind = palette.COLORS[phrase.main.color], phrase.main.behind
    # On a picture, the fault is a colour that lies behind a good part of the text.
    wide = [color for color, count in behind.items() if 4 * count >= sum(behind.values())]
    ratio, color = min(
        ((palette.contrast(ink, palette.COLORS[color]), color) for color in wide),
        default=(palette.LEGIBLE_CONTRAST, 0),
    )
    if ratio < palette.LEGIBLE_CONTRAST:
        yield (
            f"has poor contrast: {ink.name} on {palette.COLORS[color].name} is "
            f"{int(ratio * 10) / 10}:1 on the display, under {palette.LEGIBLE_CONTRAST:g}:1"
        )


def _is_guessed(run: Run) -> bool:
    return any(
        rival.advance == mark.shape.advance
        for mark in run.marks
        if mark.hidden
        for rival in rivals(run.band, mark)
    )


def _is_shortened(text: str, code: bytes) -> bool:
    """`Loading...` has the pixels of a shortened line, but its dots are in the app's code."""
    if not (match := _BEFORE_ELLIPSIS.search(text)):
        return text.endswith(ELLIPSIS) and not any(b"\0%s\0" % it in code for it in _DOTS)
    return not any(match[1].encode() + dots in code for dots in _DOTS)


def _cuts(planes: Planes, run: Run) -> Iterator[str]:
    glass = planes.grid.glass_columns
    for mark in (*run.marks, *run.stumps):
        stump = mark in run.stumps
        if not mark.hidden and not stump:
            continue
        if not mark.hidden and mark in run.marks:
            yield TOUCHES
        elif not mark.hidden or any(column & ~glass[x] for x, column in mark.columns):
            yield _rim(planes, mark.box)
        elif stump or run.band.gray:
            continue
        elif run.band.clipped:
            yield "is clipped: its layer is too short, unless it scrolls or is drawn over"
        # A watch's hand may cross text, and takes less than this.
        elif 3 * mark.hidden > mark.glyph.ink:
            yield "is partly hidden: its layer clips it, or something covers it"


def _clean_cuts(planes: Planes, phrase: Phrase, code: bytes) -> Iterator[str]:
    """An edge that falls between two glyphs leaves no trace, but the app's code has the word."""
    words, box = phrase.text.split(), phrase.box
    reach = phrase.main.font.height // 4 + 1
    glass, rows = planes.grid.glass_columns, rows_between(box.top, box.bottom)
    ends = (
        (words[0], b"[A-Za-z]%s", box.left - reach),
        (words[-1], b"%s[a-z]", box.right + reach),
    )
    for word, longer, beyond in ends:
        at_edge = glass[beyond] & rows != rows
        if not at_edge or len(word) < _SHORTEST_PIECE or not word.isalpha():
            continue
        if not _has_word(code, word) and re.search(longer % word.encode(), code):
            yield PART_OF_WORD


def _has_word(code: bytes, word: str) -> bool:
    pattern = rb"(?<![A-Za-z])%s(?![a-z])" % re.escape(word.encode())
    return word.encode() in code and bool(re.search(pattern, code))


def _rim(planes: Planes, box: Box) -> str:
    screen = planes.grid.box
    if planes.platform.round:
        return BEZEL
    if box.top < screen.top or box.bottom > screen.bottom:
        end = "top" if box.top < screen.top else "bottom"
        return f"is cut by the {end} edge of the screen, which is a fault unless it scrolls"
    side = "left" if box.left + box.right < screen.left + screen.right else "right"
    return f"is cut by the {side} edge of the screen"

"""Line breaking and glyph placement, with the firmware's own quirks."""

import re
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple

from pebble_mcp.design.fonts.faces import ELLIPSIS, ZERO_WIDTH, Font

Overflow = Literal["word_wrap", "trailing_ellipsis"]
Align = Literal["left", "center", "right"]

_ALWAYS_SKIPPED = (
    "\x00-\x09\x0b-\x1f\x7f\u200c-\u200f\u202a\u202c\u202d\ufe0e\ufe0f\ufeff\U0001f3fb-\U0001f3ff"
)
_SKIPPED = {
    "legacy": re.compile(f"[{_ALWAYS_SKIPPED}]"),
    "current": re.compile(
        f"[{_ALWAYS_SKIPPED}\x80-\x9f\u202b\u202e\u2061-\u206f\u20e3\ufff9-\ufffc"
        "\U000e0000-\U000e007f\U000f0000-\U0010fffd]"
    ),
}
_COUNTRY_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{1,2}")
_PLAIN_FLAG = "\U0001f3f3"


def _word_pattern(spaces: str) -> re.Pattern[str]:
    """A word takes the space or hyphen before it. An ideograph or a newline stands alone."""
    ideograph = "\u2e81-\U0010ffff"
    piece = f"(?:[{ideograph}]|[^\n][^\n \\-\u200b\u2060{spaces}{ideograph}]*)"
    return re.compile(f"[{ZERO_WIDTH}]*(\n|{piece}(?:\u2060+{piece}?)*)")


_WORD = {
    "legacy": _word_pattern(""),
    "current": _word_pattern("\u2000-\u2006\u2008-\u200a\u205f"),
}


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height


@dataclass(frozen=True)
class Line:
    text: str
    """As drawn, with any hyphen or ellipsis that the firmware adds."""
    width: int
    glyphs: list[tuple[str, Rect]]
    """Where each inked glyph lands in the box."""


@dataclass(frozen=True)
class Layout:
    lines: list[Line]
    size: tuple[int, int]
    """What graphics_text_layout_get_content_size returns."""
    truncated: bool
    splits_word: bool

    @property
    def glyphs(self) -> list[tuple[str, Rect]]:
        return [glyph for line in self.lines for glyph in line.glyphs]

    @property
    def ink(self) -> Rect:
        """The bounds of the drawn pixels."""
        rects = [rect for _, rect in self.glyphs] or [Rect(0, 0, 0, 0)]
        x, y = min(rect.x for rect in rects), min(rect.y for rect in rects)
        right, bottom = max(rect.right for rect in rects), max(rect.bottom for rect in rects)
        return Rect(x, y, right - x, bottom - y)


class _Word(NamedTuple):
    start: int
    end: int
    width: int


def drawable(text: str, generation: str) -> str:
    """The text without the characters that this firmware steps over."""
    text = _SKIPPED[generation].sub("", text)
    return _COUNTRY_FLAG.sub(_PLAIN_FLAG, text) if generation == "current" else text


def missing(text: str, font: Font) -> list[str]:
    characters = dict.fromkeys(drawable(text, font.generation).replace("\n", ""))
    return [character for character in characters if not font.has(character)]


def lay_out(
    text: str,
    font: Font,
    box: tuple[int, int],
    overflow: Overflow = "word_wrap",
    align: Align = "left",
) -> Layout:
    setter = _Setter(drawable(text, font.generation), font, box[0])
    height, step = box[1], font.line_height
    ellipsis = overflow == "trailing_ellipsis"
    lines: list[Line] = []
    splits_word = False
    word = setter.word_at(0)
    while word:
        top = len(lines) * step
        # Word wrap starts a line that will overhang. An ellipsis allows that to the first alone.
        if top + (step if ellipsis and lines else 0) > height:
            break
        start, width, suffix, word = setter.fill(word)
        splits_word |= bool(suffix)
        if ellipsis and word and top + 2 * step > height:
            suffix = ELLIPSIS
            if run := setter.run(start, box[0], suffix):
                width = run[1] + font.advance(suffix)
        spare = box[0] - width
        left = {"left": 0, "center": spare // 2, "right": spare}[align]
        lines.append(setter.place(start, width, suffix, (left, top)))
    size = (max((line.width for line in lines), default=0), len(lines) * step)
    return Layout(lines, size, word is not None, splits_word)


class _Setter:
    """Sets one text in one font, a line at a time."""

    def __init__(self, text: str, font: Font, room: int) -> None:
        self._text, self._font, self._room = text, font, room
        self._glyphs = {character: font.glyph(character) for character in set(text)}
        advances = (0 if item == "\n" else max(self._glyphs[item].advance, 0) for item in text)
        self._pen = [0, *accumulate(advances)]

    def word_at(self, position: int) -> _Word | None:
        found = _WORD[self._font.generation].match(self._text, position)
        return _Word(*found.span(1), self._width(*found.span(1))) if found else None

    def fill(self, first: _Word) -> tuple[int, int, str, _Word | None]:
        """A line's start, width and added hyphen, and the first word of the next line."""
        start, width = first.start, 0
        word: _Word | None = first
        while word:
            if self._text[word.start] == "\n":
                return start, width, "", self.word_at(word.start + 1)
            if width == 0:
                start = word.start
            if width + word.width > self._room:
                return (start, width, "", self._trimmed(word)) if width else self._split(word)
            width += word.width
            word = self.word_at(word.end)
        return start, width, "", None

    def run(self, start: int, room: int, suffix: str) -> tuple[int, int] | None:
        """How far characters go when they leave room for `suffix`, and where that then goes."""
        text = self._text
        room -= self._font.advance(suffix) if suffix else 0
        if room < 0 or text[start] == "\n":
            return None
        end = start
        while end < len(text) and text[end] != "\n" and self._width(start, end + 1) <= room:
            end += 1
        pen = self._width(start, end)
        # The firmware backs over blanks from the first character that did not fit, although that
        # one was never counted. So an ellipsis can overlap the last letter.
        for position in range(end, -1, -1) if end > start else ():
            position = min(position, len(text) - 1)
            blank = self._width(position, position + 1)
            if text[position] not in " \n" or pen < blank:
                break
            pen -= blank
        return end, pen

    def place(self, start: int, width: int, suffix: str, origin: tuple[int, int]) -> Line:
        run = self.run(start, width, suffix)
        if run is None:
            return Line("", width, [])
        end, suffix_pen = run
        shown = self._text[start:end]
        pens = [
            (item, self._glyphs[item], self._width(start, position))
            for position, item in enumerate(shown, start)
        ]
        if suffix:
            pens.append((suffix, self._font.glyph(suffix), suffix_pen))
        x, y = origin
        glyphs = [
            (item, Rect(x + pen + glyph.left, y + glyph.top, glyph.width, glyph.height))
            for item, glyph, pen in pens
            if glyph.width and glyph.height
        ]
        return Line(shown.rstrip(" ") + suffix, width, glyphs)

    def _width(self, start: int, end: int) -> int:
        return self._pen[end] - self._pen[start]

    def _trimmed(self, word: _Word) -> _Word | None:
        """The word as it starts a new line: without its leading space."""
        if self._text[word.start] != " ":
            return word
        if word.start + 1 >= word.end:
            return self.word_at(word.start + 1)
        return _Word(word.start + 1, word.end, word.width - self._font.advance(" "))

    def _split(self, word: _Word) -> tuple[int, int, str, _Word | None]:
        run = self.run(word.start, self._room, "-")
        end, pen = run or (word.start, 0)
        # Where not even one character fits, the firmware drops it and still counts its width.
        rest = _Word(max(end, word.start + 1), word.end, word.width - pen)
        width = pen + self._font.advance("-") if run else 0
        return word.start, width, "-", rest if rest.start < len(self._text) else None

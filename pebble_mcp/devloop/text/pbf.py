"""Pebble's bitmap font format, versions 2 and 3, found by its header in any run of bytes."""

import re
import struct
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

MISSING = "▯"
ELLIPSIS = "…"

_HEADER = struct.Struct("<BBHHBB")
_GLYPH = struct.Struct("<BBbbb")
_BUCKETS = 255
# Each bucket of the hash table begins with its own number. This matches from bucket 1.
_TABLE = re.compile(rb"\x01...\x02...\x03...\x04...\x05...\x06...\x07", re.DOTALL)
_SHORT_OFFSETS, _RUN_LENGTHS = 1, 2
_RUNS = ["01"[unit >> 3] * (1 + (unit & 7)) for unit in range(16)]
# No screen could show a line with glyphs outside these bounds.
_HIGHEST, _LOWEST = -48, 200
_FURTHEST_FROM_PEN = 64
# The watch has no room for a larger bitmap.
_MOST_DOTS = 8 * 512


@dataclass(frozen=True, eq=False, slots=True)
class Glyph:
    """The ink of a character, trimmed. Bit 0 of a column is its top pixel."""

    char: str
    advance: int
    left: int
    top: int
    height: int
    columns: tuple[int, ...]
    ink: int

    @property
    def is_blocks(self) -> bool:
        """Only rectangles, in a row or one above another, as in a dotted line or a chart."""
        return len({0, *self.columns}) == 2


def is_private(char: str) -> bool:
    """Fonts keep icons, and pieces of other glyphs, under the codes for private use."""
    return unicodedata.category(char) == "Co"


class Font:
    """Glyphs are decoded when first used, since a screen needs few of a flash's thousands."""

    def __init__(self, data: bytes, name: str = "") -> None:
        self.data = data
        self.name = name
        self.height = data[1]
        self._flags = data[9] if data[0] == 3 else 0
        self._decoded: dict[int, Glyph | None] = {}

    @cached_property
    def offsets(self) -> dict[int, int]:
        """Where each code point's glyph starts."""
        version, _, count, _, _, code_bytes = _HEADER.unpack_from(self.data)
        entry = struct.Struct(
            f"<{'H' if code_bytes == 2 else 'I'}{'H' if self._flags & _SHORT_OFFSETS else 'I'}"
        )
        start = (10 if version == 3 else 8) + 4 * _BUCKETS
        area = start + count * entry.size
        return {
            code: area + offset
            for code, offset in entry.iter_unpack(self.data[start:area])
            if offset and code <= 0x10FFFF and area + offset + _GLYPH.size <= len(self.data)
        }

    @cached_property
    def glyphs(self) -> list[Glyph]:
        """Every glyph that has ink, by code point."""
        return [glyph for code in sorted(self.offsets) if (glyph := self.glyph(code))]

    @cached_property
    def space(self) -> int:
        """The advance of a space, or 0 if the font has none."""
        start = self.offsets.get(ord(" "))
        return max(_GLYPH.unpack_from(self.data, start)[4], 0) if start else 0

    @property
    def is_emoji(self) -> bool:
        return ord("😀") in self.offsets and ord("a") not in self.offsets

    def glyph(self, code: int) -> Glyph | None:
        try:
            return self._decoded[code]
        except KeyError:
            glyph = self._decode(code) if code in self.offsets else None
            return self._decoded.setdefault(code, glyph)

    def end_of(self, start: int) -> int:
        """Where the glyph that starts here ends."""
        width, height = self.data[start : start + 2]
        bits = 4 * height if self._flags & _RUN_LENGTHS else width * height
        return start + _GLYPH.size + (bits + 7) // 8

    def _decode(self, code: int) -> Glyph | None:
        start = self.offsets[code]
        width, height, left, top, advance = _GLYPH.unpack_from(self.data, start)
        if not width or advance <= 0 or code <= 0x20 or 0x7F <= code <= 0xA0:
            return None
        if 0xD800 <= code <= 0xDFFF or 8 * (self.end_of(start) - start - _GLYPH.size) > _MOST_DOTS:
            return None
        bitmap = self.data[start + _GLYPH.size : self.end_of(start)]
        if self._flags & _RUN_LENGTHS:
            units = [unit for byte in bitmap for unit in (byte & 15, byte >> 4)]
            dots = "".join(_RUNS[unit] for unit in units[:height])
            height = len(dots) // width
        else:
            dots = f"{int.from_bytes(bitmap, 'little'):b}"[::-1]
        dots = dots[: width * height]
        first, last = dots.find("1") // width, dots.rfind("1") // width
        if first < 0 or top + first < _HIGHEST or top + last >= _LOWEST:
            return None
        columns = [int(dots[first * width + x :: width][::-1] or "0", 2) for x in range(width)]
        inked = [x for x, column in enumerate(columns) if column]
        if abs(left + inked[0]) > _FURTHEST_FROM_PEN:
            return None
        return Glyph(
            char=chr(code),
            advance=advance,
            left=left + inked[0],
            top=top + first,
            height=last - first + 1,
            columns=tuple(columns[inked[0] : inked[-1] + 1]),
            ink=dots.count("1"),
        )


def find_fonts(data: bytes) -> Iterator[Font]:
    """The fonts in a flash image or a resource pack, in their order there."""
    for match in _TABLE.finditer(data):
        table = match.start() - 4
        if data[table : table + 4 * _BUCKETS : 4] != bytes(range(_BUCKETS)):
            continue
        for version, start in ((3, table - 10), (2, table - 8)):
            if start >= 0 and data[start] == version and (font := _font_at(data, start, table)):
                yield font
                break


def _font_at(data: bytes, start: int, table: int) -> Font | None:
    _, height, count, _, buckets, code_bytes = _HEADER.unpack_from(data, start)
    listed = sum(data[table + 1 : table + 4 * _BUCKETS : 4])
    if not height or buckets != _BUCKETS or code_bytes not in (2, 4) or not listed:
        return None
    # A font does not state its size: it ends with its last glyph.
    rest = Font(data[start : table + 4 * _BUCKETS + count * 1024])
    try:
        end = rest.end_of(max(rest.offsets.values()))
    except (struct.error, ValueError):
        return None
    return Font(rest.data[:end])

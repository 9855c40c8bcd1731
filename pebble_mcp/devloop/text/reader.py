"""From a screen's pixels to what it says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache

from pebble_mcp.design.palette import COLORS
from pebble_mcp.devloop.text.ellipses import lone_ellipses
from pebble_mcp.devloop.text.faults import warnings_for
from pebble_mcp.devloop.text.index import Index
from pebble_mcp.devloop.text.lines import Phrase, rows_of, with_zeros
from pebble_mcp.devloop.text.phrases import shows, tidy
from pebble_mcp.devloop.text.planes import MARGIN, Planes
from pebble_mcp.devloop.text.runs import Run
from pebble_mcp.devloop.text.search import find_runs, find_strokes
from pebble_mcp.errors import InputError
from pebble_mcp.platforms import Platform

_REMEMBERED_SCREENS = 16
_UNFINISHED = "The screen is too intricate to read in full, so some of its text may be missing."


@dataclass(frozen=True)
class Line:
    text: str
    box: tuple[int, int, int, int]
    """x, y, width and height of the ink. It passes the screen's edge where the text is cut."""
    font: str
    color: str
    background: str
    """A colour's name, or `mixed` on a picture."""


@dataclass(frozen=True)
class Reading:
    text: list[str]
    """Top to bottom, and left to right in a row."""
    lines: list[Line]
    warnings: list[str]
    _rows: list[list[Phrase]] = field(default_factory=list, repr=False, compare=False)
    _doubtful: list[Run] = field(default_factory=list, repr=False, compare=False)
    _strokes: Callable[[], list[Run]] = field(default=list, repr=False, compare=False)

    def says(self, text: str) -> bool:
        """Whether `text`, or text with the same pixels, is on the screen, even over lines.

        Case counts, and any run of white space equals any other.
        """
        text = tidy(text)
        if not text or shows(self._rows, text):
            return True
        # A lone dash or l is not listed, since it may be a drawing. Asked for whole, it is there.
        lettered = any(char.isalnum() and char not in "Iil1" for char in text)
        runs = self._doubtful + ([] if lettered else self._strokes())
        return any(shows([[Phrase([run])]], text, whole=True) for run in runs)


class Reader:
    """Reads the screens of one platform with one set of fonts. Threads may share it."""

    def __init__(
        self, platform: Platform, indexes: Sequence[Index], code: bytes, warnings: Sequence[str]
    ) -> None:
        """`code` is the running app's binary. Every reading starts with the `warnings`."""
        self.platform = platform
        self._indexes = indexes
        self._code = code
        self._warnings = warnings
        self._remembered = lru_cache(_REMEMBERED_SCREENS)(self._read)

    def read(self, pixels: bytes) -> Reading:
        """`pixels` holds a colour's index, RRGGBB, for each pixel, row by row."""
        width, height = self.platform.size
        if len(pixels) != width * height:
            raise InputError(
                f"The picture is not a screen of {self.platform}.",
                f"It has {len(pixels):,} pixels, and the screen is {width}x{height}.",
                "Give a screenshot at its true size, and the platform that it came from.",
            )
        return self._remembered(bytes(pixels))

    def _read(self, pixels: bytes) -> Reading:
        planes = Planes(self.platform, pixels)
        runs, complete = find_runs(planes, self._indexes)
        runs += lone_ellipses(planes, self._indexes, runs)
        rows = rows_of(runs)
        phrases = [phrase for row in rows for phrase in row if phrase.words]
        lines = [_line(phrase, self._code) for phrase in phrases]
        faults = warnings_for(planes, phrases, self._code) + ([] if complete else [_UNFINISHED])
        return Reading(
            [line.text for line in lines],
            lines,
            [*self._warnings, *faults],
            rows,
            [run for run in runs if not run.sure],
            cache(lambda: find_strokes(planes, self._indexes, runs)),
        )


def _line(phrase: Phrase, code: bytes) -> Line:
    left, top, right, bottom = phrase.box
    run = phrase.main
    wide = [
        color for color, count in run.behind.items() if 4 * count > 3 * sum(run.behind.values())
    ]
    return Line(
        with_zeros(phrase, code),
        (left - MARGIN, top - MARGIN, right - left, bottom - top),
        run.font.name,
        COLORS[run.color].name,
        COLORS[wide[0]].name if wide and not run.band.gray else "mixed",
    )

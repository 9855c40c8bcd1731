"""Putting runs together into lines, and lines into reading order."""

import re
from dataclasses import dataclass
from functools import cached_property, reduce

from pebble_mcp.devloop.text.pbf import is_private
from pebble_mcp.devloop.text.planes import Box
from pebble_mcp.devloop.text.runs import Run
from pebble_mcp.devloop.text.spelling import spell
from pebble_mcp.devloop.text.tracing import Mark

Cell = tuple[Run, Mark] | None
"""A glyph with its run, or a space."""


@dataclass(eq=False)
class Phrase:
    """Runs that a person would read as one line."""

    runs: list[Run]

    @cached_property
    def main(self) -> Run:
        return max(self.runs, key=lambda run: len(run.marks))

    @cached_property
    def box(self) -> Box:
        return reduce(Box.joined, (run.box for run in self.runs))

    @cached_property
    def cells(self) -> list[Cell]:
        cells: list[Cell] = []
        space = self.main.font.space or max(self.main.font.height // 4, 1)
        end = self.runs[0].marks[0].pen
        for run in self.runs:
            for mark in run.marks:
                gap = mark.pen - end
                cells += [None] * (gap // space if gap % space == 0 else int(3 * gap >= 2 * space))
                cells.append((run, mark))
                end = mark.end
        return cells

    @cached_property
    def text(self) -> str:
        return spell([_choices(cell) for cell in self.cells])

    @cached_property
    def words(self) -> str:
        """The text without its icons."""
        if not any(map(is_private, self.text)):
            return self.text
        return " ".join("".join(" " if is_private(char) else char for char in self.text).split())


def _choices(cell: Cell) -> str:
    if not cell:
        return " "
    run, mark = cell
    # Where l and I differ only in their bearings, the ends of a run cannot tell them apart.
    twins = [run.font.glyph(ord(char)) for char in "lI"]
    if mark in (run.marks[0], run.marks[-1]) and all(
        twin and twin.columns == mark.glyph.columns and twin.top == mark.glyph.top for twin in twins
    ):
        return "lI"
    if "NUMBERS" in run.font.name and "0" in mark.shape.chars:
        return "0"
    return mark.shape.chars


def with_zeros(phrase: Phrase, code: bytes) -> str:
    """Its words, with a 0 for each O that stands where the app's code formats a number."""

    def spelled(word: re.Match[str]) -> str:
        before, after = (re.escape(it.encode()) for it in word.groups())
        formatted = re.search(rb"(?<![A-Za-z])%s%%\d*l?[diu]%s(?![A-Za-z])" % (before, after), code)
        return f"{word[1]}0{word[2]}" if formatted and word[0].encode() not in code else word[0]

    zero = phrase.main.band.alphabet.shapes.get("0")
    if not zero or "O" not in zero.chars:
        return phrase.words
    return re.sub(r"\b([A-NP-Za-z]*)O([A-NP-Za-z]*)\b", spelled, phrase.words)


def rows_of(runs: list[Run]) -> list[list[Phrase]]:
    """Top to bottom, and in each row left to right. Doubtful runs count only beside sure ones."""
    phrases: list[list[Run]] = []
    for run in sorted(runs, key=lambda run: run.box.left):
        for phrase in phrases:
            if _continues(phrase[-1], run):
                phrase.append(run)
                break
        else:
            phrases.append([run])
    rows: list[list[Phrase]] = []
    sure = (Phrase(runs) for runs in phrases if any(run.sure for run in runs))
    for item in sorted(sure, key=lambda item: item.box.top):
        if rows and all(_side_by_side(item.box, other.box) for other in rows[-1]):
            rows[-1].append(item)
        else:
            rows.append([item])
    return [sorted(row, key=lambda item: item.box.left) for row in rows]


def _continues(left: Run, right: Run) -> bool:
    gap = right.marks[0].pen - left.marks[-1].end
    if gap < -2:
        return False
    if left.font is right.font and left.band.top == right.band.top:
        if left.sure and right.sure:
            return gap <= left.font.height // 2
        return gap in (0, left.font.space)
    # The watch takes emoji, and on later firmware missing letters, from another font.
    larger = max(left, right, key=lambda run: (run.font.height, run.font.space))
    if left.color != right.color or not _side_by_side(left.box, right.box):
        return False
    if left.font.is_emoji or right.font.is_emoji:
        return gap <= larger.font.height // 3
    level = left.band.top + left.font.height == right.band.top + right.font.height
    return level and left.sure and right.sure and gap in (0, larger.font.space)


def _side_by_side(one: Box, other: Box) -> bool:
    shared = min(one.bottom, other.bottom) - max(one.top, other.top)
    return 2 * shared > min(one.bottom - one.top, other.bottom - other.top)

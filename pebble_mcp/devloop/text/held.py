"""Checking a reading against what the app's text layers hold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pebble_mcp.devloop.text.faults import BEZEL, PART_OF_WORD, SHORTENED, TOUCHES
from pebble_mcp.devloop.text.pbf import ELLIPSIS
from pebble_mcp.devloop.text.phrases import tidy
from pebble_mcp.devloop.text.planes import Box
from pebble_mcp.devloop.text.reader import Line, Reading
from pebble_mcp.errors import quoted

# Characters that some font draws alike. Fonts for numbers have only capitals.
_ALIKE = str.maketrans("0I1|", "olll")
_TAILED = set("gjpqy,;")
_DOUBTS = (PART_OF_WORD, SHORTENED, TOUCHES)
_MAX_WARNINGS = 3


@dataclass(frozen=True)
class HeldText:
    text: str
    layer: str
    """How a warning names it."""
    visible: Box
    scrolls: bool
    problem: str | None
    """With the layer's place, such as "is outside the screen"."""


def reconciled(reading: Reading, held: Sequence[HeldText]) -> Reading:
    """With the layers' spelling where the pixels leave a choice, and with a warning for each layer
    that holds more than it shows."""
    lines, warnings, added = list(reading.lines), list(reading.warnings), []
    strokes: list[tuple[int, str]] = []
    for item in held:
        text = tidy(item.text)
        inside = [at for at, line in enumerate(lines) if _is_inside(line, item.visible)]
        own = {at: found for at in inside if (found := _part_of(text, lines[at].text, reading))}
        for at, spelled in own.items():
            lines[at] = replace(lines[at], text=spelled)
        whole = bool(item.visible.area) and reading.says(text)
        if whole and not inside and not any(map(str.isalpha, text.strip("Iil"))) and len(text) < 4:
            # A lone dash or l is not listed, since it may be a drawing. This one is not.
            strokes.append((item.visible.top, text))
        if whole:
            doubts = {f"{quoted(line, 40)} {it}." for line in own.values() for it in _DOUBTS}
            warnings = [it for it in warnings if it not in doubts]
        if whole or item.scrolls or not text:
            continue
        about = f"The {item.layer} holds {quoted(text, 40)}"
        if own:
            shown = " ".join(own.values())
            warnings = [it for it in warnings if it != f"{quoted(shown, 40)} {SHORTENED}."]
            # An ellipsis comes from the layer's own size, wherever the layer lies.
            problem = item.problem or _bezel_problem(own.values(), warnings)
            placed_badly = problem and not shown.endswith(ELLIPSIS)
            why = f"it {problem}" if placed_badly else "it is too small, or covered"
            added.append(f"{about}, but shows only {quoted(shown, 40)}: {why}.")
        elif any(_has_lost_tails(text, lines[at], item.visible) for at in inside):
            added.append(f"{about}, and is clipped: it is too short for the letters' tails.")
        elif item.problem and not item.visible.area:
            added.append(f"{about}, and {item.problem}, which is a fault unless it slides in.")
    text_rows = [line.text for line in lines]
    for top, stroke in sorted(strokes, reverse=True):
        text_rows.insert(sum(line.box[1] < top for line in lines), stroke)
    return replace(reading, text=text_rows, lines=lines, warnings=warnings + added[:_MAX_WARNINGS])


def _bezel_problem(lines: Iterable[str], warnings: Sequence[str]) -> str | None:
    starts = tuple(quoted(line, 40) for line in lines)
    return BEZEL if any(it.startswith(starts) and BEZEL in it for it in warnings) else None


def _is_inside(line: Line, box: Box) -> bool:
    x, y, width, height = line.box
    return Box(x, y, x + width, y + height).shared(box).area * 2 > width * height


def _part_of(text: str, line: str, reading: Reading) -> str | None:
    """The piece of `text` that has the line's pixels, if one has."""
    for end in ("", ELLIPSIS, "-"):
        body = line.removesuffix(end)
        at = text.find(body) if body in text else _folded(text).find(_folded(body))
        piece = text[at : at + len(body)] + end
        if at >= 0 and line.endswith(end) and (piece == line or reading.says(piece)):
            return piece
    return None


def _has_lost_tails(text: str, line: Line, visible: Box) -> bool:
    """Without its tail a j is a whole i, and a y a v, so the reader sees nothing wrong."""
    _, top, _, height = line.box
    if 2 * (visible.bottom - top - height) >= height:
        return False
    for at in range(len(text) - len(line.text) + 1):
        pairs = zip(_folded(text[at:]), _folded(line.text), strict=False)
        unlike = [held for held, seen in pairs if held != seen]
        if unlike and set(unlike) <= _TAILED and 2 * len(unlike) < len(line.text):
            return True
    return False


def _folded(text: str) -> str:
    """As long as the text."""
    return "".join(char.lower()[0] for char in text.translate(_ALIKE))

"""The values with which a settings page is saved."""

from collections.abc import Sequence
from typing import Any

from pebble_mcp.devloop.phone.fields import Field

AWKWARD_TEXT = '5% "é" it\'s 日'
"""Short, so that a message with it is one that a user could send."""

_INPUTS: dict[str | None, list[Any]] = {
    None: [AWKWARD_TEXT, ""],
    "text": [AWKWARD_TEXT, ""],
    "time": ["23:59", "00:00"],
    # Its limits are the browser's to check, and are not known here.
    "number": [""],
}


def extremes(fields: Sequence[Field]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Every field at one end, away from its default, and then at its other."""
    changed, other = {}, {}
    for number, field in enumerate(fields):
        if field.key and (ends := _ends(field, number)):
            ends.sort(key=lambda value: bool(value == field.value))
            changed[field.key], other[field.key] = ends[0], ends[-1]
    return changed, other


def _ends(field: Field, number: int) -> list[Any]:
    if field.type == "toggle":
        return [True, False]
    if isinstance(field.choices, dict):
        return [*field.choices][-1:] + [*field.choices][:1]
    if isinstance(field.choices, list):
        return [[ticked] * len(field.choices) for ticked in (True, False)]
    if field.type == "slider":
        return [field.on_slider(field.max), field.on_slider(field.min)]
    if field.colors:
        # In turn, since text and background of one colour would hide the other settings.
        return sorted({min(field.colors), max(field.colors)}, reverse=bool(number % 2))
    return list(_INPUTS.get(field.input_type, ())) if field.type == "input" else []

"""A settings page's field, and the values that a person could give it."""

import dataclasses
import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pebble_mcp.design import palette
from pebble_mcp.errors import InputError, choose_from, quoted

_SWITCH = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
_NUMBER = re.compile(r"-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_FORMATS = {
    "number": _NUMBER,
    "time": re.compile(r"([01]\d|2[0-3]):[0-5]\d(:[0-5]\d)?"),
    "date": re.compile(r"\d{4}-\d\d-\d\d"),
}


@dataclass
class Field:
    key: str | None
    label: str
    type: str
    """Clay's name for the kind of item, on other pages too."""
    value: Any
    choices: dict[str, str] | list[str] | None = None
    """Labels by value, or a group of checkboxes' labels."""
    min: float | None = None
    max: float | None = None
    step: float | None = None
    input_type: str | None = None
    locked: str | None = None
    """`hidden` or `disabled`."""
    colors: list[int] | None = dataclasses.field(default=None, repr=False)

    @property
    def precision(self) -> int:
        return max(-int(Decimal(str(self.step or 1)).normalize().as_tuple().exponent), 0)

    def accept(self, given: Any) -> Any:
        """The value that the page would then hold."""
        text = as_text(given)
        if self.type == "toggle":
            if text.lower() not in _SWITCH:
                raise self._impossible(given, "Use true or false.")
            return _SWITCH[text.lower()]
        if isinstance(self.choices, dict):
            return self._choice(self.choices, text)
        if isinstance(self.choices, list):
            return self._ticks(self.choices, given)
        if self.type == "slider":
            if not _NUMBER.fullmatch(text) or self.on_slider(text) != float(text):
                span = f"from {self.min:g} to {self.max:g}, in steps of {self.step:g}"
                raise self._impossible(given, f"Use a number {span}.")
            return self.on_slider(text)
        if self.colors is not None:
            return self._color(self.colors, given)
        if self.type != "input":
            return given
        form = _FORMATS.get(self.input_type or "")
        if isinstance(given, list | dict) or (text and form and not form.fullmatch(text)):
            raise self._impossible(given, f"It takes {self.input_type or 'text'} input.")
        return text

    def on_slider(self, given: object) -> float:
        """Where a browser puts the knob. With no number, that is the middle."""
        low, high, step = self.min or 0, self.max or 0, self.step or 1
        number = float(text) if _NUMBER.fullmatch(text := as_text(given)) else (low + high) / 2
        steps = math.floor((min(max(number, low), high) - low) / step + 0.5 + 1e-9)
        value = round(low + step * min(steps, math.floor((high - low) / step + 1e-9)), 9)
        return int(value) if value == int(value) else value

    def _choice(self, choices: dict[str, str], text: str) -> str:
        by_label = [value for value, label in choices.items() if label.lower() == text.lower()]
        if text in choices or by_label:
            return text if text in choices else by_label[0]
        options = (f"{quoted(value)} ({label})" for value, label in list(choices.items())[:30])
        raise self._impossible(text, f"Use one of: {', '.join(options)}.")

    def _ticks(self, labels: list[str], given: Any) -> list[bool]:
        items = given if isinstance(given, list) else filter(None, as_text(given).split(","))
        words = [as_text(item).strip().lower() for item in items]
        if len(words) == len(labels) and set(words) <= set(_SWITCH):
            return [_SWITCH[word] for word in words]
        if set(words) <= {label.lower() for label in labels}:
            return [label.lower() in words for label in labels]
        advice = (
            f"Give {len(labels)} times true or false, or those to tick of: {', '.join(labels)}."
        )
        raise self._impossible(given, advice)

    def _color(self, colors: list[int], given: Any) -> int:
        number = given
        if isinstance(given, str):
            with suppress(InputError):
                number = int.from_bytes(bytes(palette.parse(given)))
        if number not in colors:
            few = ", ".join(f"#{it:06X}" for it in colors)
            many = "the picker's colours, whose channels are 00, 55, AA or FF"
            raise self._impossible(given, f"Use one of {few if len(colors) < 20 else many}.")
        return int(number)

    def _impossible(self, given: object, advice: str) -> InputError:
        return InputError(
            f"The setting {self.key or quoted(self.label)} cannot be {quoted(given)}.",
            f"The page's {self.type} does not offer that.",
            advice,
        )


def choose(fields: Sequence[Field], name: str) -> Field:
    """By its key, or else by its label. One that shows goes before one that is hidden."""

    def folded(text: str | None) -> str:
        return (text or "").casefold().strip(" :")

    found = (
        [it for it in fields if it.key == name][-1:]
        or [it for it in fields if folded(it.label) == folded(name)]
        or [it for it in fields if folded(it.key) == folded(name)]
    )
    found = [it for it in found if it.locked != "hidden"] or found
    if len(found) == 1:
        return found[0]
    if found:
        keys = ", ".join(it.key or "none" for it in found)
        why = f"Their keys are: {keys}."
        raise InputError(f"{len(found)} settings are called {quoted(name)}.", why, "Use the key.")
    raise InputError(
        f"The settings page has no field {quoted(name)}.",
        "A field goes by its key or its label, and some show only on some watches.",
        choose_from(name, dict.fromkeys(filter(None, (it.key or it.label for it in fields)))),
    )


def as_text(value: object) -> str:
    """As JavaScript writes it."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else json.dumps(value)

"""The kinds of argument that a step can have. Each reads, checks and prints its value."""

import json
import math
import re
from collections.abc import Collection
from dataclasses import MISSING, dataclass
from typing import Any, ClassVar

from pebble_mcp.errors import choose_from, quoted
from pebble_mcp.flow.words import StepError, Words, quote, quote_if_needed


@dataclass(frozen=True)
class Argument:
    """One word of text, and the base of the others."""

    what: str
    """How a message names it."""
    at_end: ClassVar[bool] = False
    """Whether it is taken off the line's end, before the others are read."""

    def take(self, words: Words) -> Any:
        """Remove its words. MISSING means that an optional one is not there."""
        return words.next(self.what).text

    def check(self, value: Any) -> Any:
        """The value that the step keeps, from what was taken or what a Python caller gave."""
        if not str(value).strip():
            raise StepError(f"{self.what} is empty.")
        return str(value)

    def show(self, value: Any) -> str:
        return quote_if_needed(str(value))


class Rest(Argument):
    """All remaining words as one, so that text with spaces needs no quotes."""

    def take(self, words: Words) -> Any:
        taken = [words.next(self.what), *words]
        words.clear()
        return " ".join(word.text for word in taken)

    def show(self, value: Any) -> str:
        return quote(value)


@dataclass(frozen=True)
class Sought(Rest):
    """Text that an expectation looks for. Words that are misread would weaken it unnoticed."""

    absent: bool = False
    """Whether it must not be found, so that any stray word makes a check that cannot fail."""

    def take(self, words: Words) -> Any:
        words.refuse_cut_word()
        stray = any(word.literal or word.is_keyword("within") for word in words)
        if self.absent and stray and len(words) > 1:
            raise StepError(
                f"{quoted(' '.join(word.raw for word in words))} is more than one text.",
                "Put the whole text in one pair of quotes. A deadline is `within SECONDS`.",
            )
        return super().take(words)


class Name(Argument):
    """It becomes part of a file's name."""

    def check(self, value: Any) -> str:
        text = re.sub(r"(\.png|\.gif|\s)+$", "", str(value)).strip()
        if not text.strip(".") or re.search(r"[/\\]|\.\.", text) or len(text) > 60:
            raise StepError(
                f"{quoted(value)} cannot be a name.",
                "Use up to 60 characters, with no slash and no `..`.",
            )
        return text


@dataclass(frozen=True)
class Choice(Argument):
    choices: Collection[str]

    def check(self, value: Any) -> Any:
        if (text := str(value).lower()) not in self.choices:
            fix = choose_from(text, self.choices)
            raise StepError(f"{self.what} cannot be {quoted(value)}.", fix)
        return text


class Switch(Argument):
    """`on` or `off`, kept as a bool."""

    def check(self, value: Any) -> bool:
        text = self.show(value) if isinstance(value, bool) else value
        return bool(Choice(self.what, ("on", "off")).check(text) == "on")

    def show(self, value: Any) -> str:
        return "on" if value else "off"


@dataclass(frozen=True)
class Number(Argument):
    low: float
    high: float
    unit: str = ""

    def check(self, value: Any) -> float:
        text = _decimal(value) if isinstance(value, float) else str(value)
        digits = text.lower().removesuffix(self.unit).replace("−", "-")
        number = float(digits) if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)", digits) else math.nan
        if not self.low <= number <= self.high:
            limits = f"from {_decimal(self.low)} to {_decimal(self.high)}"
            raise StepError(f"{self.what} must be a number {limits}, not {quoted(value)}.")
        return round(number, 7)

    def show(self, value: Any) -> str:
        return _decimal(value)


class Whole(Number):
    def check(self, value: Any) -> int:
        if not (number := super().check(value)).is_integer():
            raise StepError(f"{self.what} must be a whole number, not {number:g}.")
        return int(number)


class Flag(Argument):
    """The word `what` at the line's end, unless it is the only one."""

    at_end = True

    def take(self, words: Words) -> Any:
        return bool(words.pop()) if len(words) > 1 and words[-1].is_keyword(self.what) else MISSING

    def check(self, value: Any) -> bool:
        return bool(value)

    def show(self, value: Any) -> str:
        return self.what


@dataclass(frozen=True)
class Seconds(Number):
    """`KEYWORD SECONDS` at the line's end, such as `within 2`."""

    keyword: str = "within"
    at_end = True

    def take(self, words: Words) -> Any:
        units = ("s", "sec", "secs", "second", "seconds")
        if len(words) > 2 and words[-3].is_keyword(self.keyword) and words[-1].is_keyword(*units):
            words.pop()
        if len(words) < 2 or not words[-2].is_keyword(self.keyword):
            return MISSING
        value = words[-1].text
        del words[-2:]
        return value

    def show(self, value: Any) -> str:
        return f"{self.keyword} {_decimal(value)}"


class JsonOrFile(Rest):
    """A JSON object, kept as a dict, or else a file's path."""

    def take(self, words: Words) -> Any:
        if not words or not words[0].raw.startswith(("{", "[")):
            return super().take(words)
        text = words.line[words[0].start :]
        words.clear()
        return json_object(text)

    def check(self, value: Any) -> Any:
        return value if isinstance(value, dict) else super().check(value)

    def show(self, value: Any) -> str:
        return json.dumps(value) if isinstance(value, dict) else quote(value)


def json_object(text: str) -> dict[str, Any]:
    return dict(json_value(text, dict))


def json_value(text: str, kind: type = object) -> Any:
    problem = "It is not an object"
    for spelling in (text, re.sub("[“”„]", '"', text).replace("\u00a0", " ")):
        try:
            if isinstance(value := json.loads(spelling), kind):
                return value
        except (ValueError, RecursionError) as error:
            problem = str(error)
    raise StepError(f"The JSON cannot be read. {problem}.", 'Write it like {"units": "F"}.')


def _decimal(number: float) -> str:
    return f"{number:.7f}".rstrip("0").rstrip(".")

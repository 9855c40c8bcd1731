"""Reading a timeline pin and checking it field by field.

The web service answers every bad pin with "invalid JSON", and the phone drops a field that it
does not understand, so this is the only place where a mistake gets a name. The rules are those of
the SDK's pin guide, its layouts.json and Rebble's timeline server.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import Any

from pebble_mcp.design import palette
from pebble_mcp.devloop.project import json_text
from pebble_mcp.errors import InputError, LimitError, choose_from, closest, quoted
from pebble_mcp.files import plain_lines, read_text
from pebble_mcp.platforms import DATA_DIR

MAX_BYTES = 64 * 1024
MAX_ID_LENGTH = 64
MAX_PAST = timedelta(days=3)
MAX_AHEAD = timedelta(days=367)
_EXAMPLE = (
    '{"id":"lunch-1","time":"DAYT12:00:00Z","layout":{"type":"genericPin","title":"Lunch",'
    '"tinyIcon":"system://images/TIMELINE_CALENDAR"}}'
)

_SHOWN_PROBLEMS = 10
_SYSTEM_ICON = "system://images/"
_REQUIRED_BY_LAYOUT = {
    "genericPin": ("title", "tinyIcon"),
    "calendarPin": ("title",),
    "sportsPin": ("title", "tinyIcon"),
    "weatherPin": ("title", "tinyIcon", "locationName"),
    "genericReminder": ("title", "tinyIcon"),
    "genericNotification": ("title", "tinyIcon"),
}
_PIN_LAYOUTS = tuple(name for name in _REQUIRED_BY_LAYOUT if name.endswith("Pin"))
# The service adds these, so a pin copied from its sync feed has them.
_ADDED_BY_SERVICE = {"guid", "createTime", "updateTime", "topicKeys", "source", "dataSource"}


@dataclass(frozen=True)
class Problem:
    field: str
    message: str


class PinError(InputError):
    """A pin breaks the rules. `details["problems"]` has a `Problem` for each field."""


@dataclass(frozen=True)
class Pin:
    id: str
    time: datetime
    body: dict[str, Any]
    """Ready to send: times in UTC, icons as URIs, nulls left out."""
    warnings: tuple[str, ...] = ()


def example() -> str:
    """The smallest pin. It is for tomorrow, since one that is long past is refused."""
    return _EXAMPLE.replace("DAY", f"{datetime.now(UTC) + timedelta(days=1):%Y-%m-%d}")


def read(
    source: Mapping[str, Any] | str | Path, *, pin_id: str | None = None, for_web: bool = False
) -> Pin:
    """A checked pin, from its fields, its JSON text or its file.

    `pin_id` serves a pin that has no id. `for_web` adds the web service's window of time.
    """
    if isinstance(source, Path):
        name, fields = source.name, _decode(read_text(source, MAX_BYTES), source.name)
    else:
        name = "The pin"
        fields = _decode(source if isinstance(source, str) else json.dumps(dict(source)), name)
    checker = _Checker(datetime.now(UTC) if for_web else None)
    body = checker.pin(fields, pin_id)
    if problems := checker.problems:
        count = f"{len(problems)} problems" if len(problems) > 1 else "a problem"
        raise PinError(
            f"{name} has {count}.",
            f"{problems[0].field}: {problems[0].message}",
            f"Correct each field named. The smallest pin is {example()}",
            problems=problems[:_SHOWN_PROBLEMS],
        )
    return Pin(body["id"], datetime.fromisoformat(body["time"]), body, tuple(checker.warnings))


def id_problem(pin_id: object) -> str | None:
    """Why this cannot be a pin's id, if it cannot."""
    if not isinstance(pin_id, str) or not 0 < len(pin_id) <= MAX_ID_LENGTH:
        return f"It must be text of 1 to {MAX_ID_LENGTH} characters."
    if "/" in pin_id or pin_id in (".", "..") or not pin_id.isprintable():
        return "It becomes one part of a URL: use no slash or control character, and not only dots."
    return None


def _decode(text: str, name: str) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise LimitError(
            f"{name} is too large.",
            f"It has {len(text):,} characters and the limit is {MAX_BYTES:,}.",
            "Shorten it: a watch keeps about 2 KB of a pin.",
        )
    text = plain_lines(text)
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_no_number)
        # Neither NaN nor half a surrogate pair can be sent.
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        if isinstance(value, dict):
            return value
        why = "It must be one object, in braces; give one pin at a time."
    except json.JSONDecodeError as error:
        why = _json_fault(error)
    except UnicodeError:
        why = "It holds half of a \\u surrogate pair."
    except RecursionError:
        why = "It is nested too deeply."
    except ValueError as error:
        why = f"{str(error)[:200]}."
    raise PinError(f"{name} cannot be read as JSON.", why, f"The smallest pin is {example()}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table and table[key] != value:
            raise ValueError(f"{quoted(key)} appears twice, with different values")
        table[key] = value
    return table


def _no_number(word: str) -> None:
    raise ValueError(f"{word} is not a number in JSON; give a number, or leave the field out")


def _json_fault(error: json.JSONDecodeError) -> str:
    mistakes = json_text.parse(error.doc).mistakes
    if not mistakes:
        return f"Line {error.lineno}: {error.msg}."
    first = mistakes[0]
    return f"Line {json_text.line_at(error.doc, first.offset)}: {first.message} {first.fix}"


@cache
def _icons() -> list[str]:
    names: list[str] = json.loads((DATA_DIR / "timeline_icons.json").read_bytes())["icons"]
    return names


_Rule = Callable[[str, Any], Any]


class _Checker:
    """Each rule takes a field's path and value, notes what is wrong, and returns what to send."""

    def __init__(self, now: datetime | None) -> None:
        self.now = now
        self.problems: list[Problem] = []
        self.warnings: list[str] = []

    def fail(self, path: str, message: str) -> None:
        self.problems.append(Problem(path, message))

    def pin(self, fields: dict[str, Any], pin_id: str | None) -> Any:
        fields = {key: value for key, value in fields.items() if key not in _ADDED_BY_SERVICE}
        if pin_id and fields.get("id") is None:
            fields["id"] = pin_id
        rules: dict[str, _Rule] = {
            "id": partial(self.id, pin_id),
            "time": self.scheduled,
            "duration": partial(self.number, 0xFFFF, "minutes"),
            "layout": partial(self.layout, _PIN_LAYOUTS),
            "createNotification": partial(self.alert, "genericNotification", False),
            "updateNotification": partial(self.alert, "genericNotification", True),
            "reminders": partial(self.items, partial(self.alert, "genericReminder", True), 3),
            "actions": partial(self.items, self.action, 100),
        }
        return self.table("", fields, rules, ("id", "time", "layout"))

    def table(
        self, path: str, value: Any, rules: Mapping[str, _Rule], required: tuple[str, ...]
    ) -> dict[str, Any]:
        if not isinstance(value, dict):
            self.fail(path, f"It must be an object with {', '.join(required)}.")
            return {}
        prefix = f"{path}." if path else ""
        checked, misspelt = {}, set()
        for key, item in value.items():
            if key not in rules:
                guess = closest(key, rules)
                misspelt.add(guess)
                advice = f"Did you mean {guess}?" if guess else f"Known: {', '.join(rules)}."
                self.fail(prefix + key[:40], f"No such field here. {advice}"[:200])
            elif item is not None and not (item == "" and key in required):
                checked[key] = rules[key](prefix + key, item)
        for key in required:
            if value.get(key) in (None, "") and key not in misspelt:
                self.fail(prefix + key, "It is required.")
        return checked

    def items(self, rule: _Rule, most: int, path: str, value: Any) -> list[Any]:
        if not isinstance(value, list) or len(value) > most:
            self.fail(path, f"It must be a list of at most {most}.")
            return []
        return [rule(f"{path}[{index}]", item) for index, item in enumerate(value)]

    def id(self, expected: str | None, path: str, value: Any) -> Any:
        value = str(value) if type(value) is int else value
        if problem := id_problem(value):
            self.fail(path, problem)
        elif expected and value != expected:
            self.fail(path, f"It is {quoted(value)}, but pin_id is {quoted(expected)}.")
        return value

    def alert(self, layout: str, timed: bool, path: str, value: Any) -> dict[str, Any]:
        rules: dict[str, _Rule] = {
            "layout": partial(self.layout, (layout,)),
            "time": self.scheduled
            if timed
            else lambda path, _: self.fail(path, "It is shown at once, so it takes no time."),
        }
        return self.table(path, value, rules, ("layout", "time") if timed else ("layout",))

    def layout(self, types: tuple[str, ...], path: str, value: Any) -> dict[str, Any]:
        line, lines = partial(self.text, 63), partial(self.items, self.text_whole, 100)
        team = (f"{key}{side}" for key in ("rank", "record", "score") for side in ("Away", "Home"))
        rules: dict[str, _Rule] = {
            "type": partial(self.word, types),
            **dict.fromkeys(("title", "subtitle", "shortTitle", "shortSubtitle"), line),
            "body": self.body,
            **dict.fromkeys(("tinyIcon", "smallIcon", "largeIcon"), self.icon),
            **dict.fromkeys(("locationName", "sender", "broadcaster", *team), line),
            **dict.fromkeys(("nameAway", "nameHome"), partial(self.text, 4)),
            **dict.fromkeys(("primaryColor", "secondaryColor"), self.color),
            **dict.fromkeys(("foregroundColor", "backgroundColor"), self.color),
            **dict.fromkeys(("headings", "paragraphs"), lines),
            "lastUpdated": self.time,
            "sportsGameState": partial(self.word, ("pre-game", "in-game")),
            "displayTime": partial(self.word, ("pin", "none")),
            "displayRecurring": partial(self.word, ("recurring", "none")),
        }
        kind = _spelt(value.get("type"), types) if isinstance(value, dict) else None
        layout = self.table(path, value, rules, ("type", *_REQUIRED_BY_LAYOUT.get(kind or "", ())))
        if len(layout.get("headings", ())) != len(layout.get("paragraphs", ())):
            self.fail(f"{path}.paragraphs", "There must be one for each of the headings.")
        for key, most in (("headings", 127), ("paragraphs", 1023)):
            self.text(most, f"{path}.{key}", " ".join(layout.get(key, ())))
        return layout

    def action(self, path: str, value: Any) -> dict[str, Any]:
        types = ("openWatchApp", "http")
        line = partial(self.text, 63)
        rules: dict[str, _Rule] = {"type": partial(self.word, types), "title": line}
        kind = _spelt(value.get("type"), types) if isinstance(value, dict) else None
        if kind != "http":
            rules["launchCode"] = partial(self.number, 0xFFFFFFFF, "for launch_get_args()")
        if kind != "openWatchApp":
            rules |= {
                "url": self.url,
                "method": partial(self.word, ("GET", "POST", "PUT", "PATCH", "DELETE")),
                "headers": self.headers,
                "bodyText": self.text_whole,
                "bodyJSON": lambda _, value: value,
                **dict.fromkeys(("successText", "failureText"), line),
                **dict.fromkeys(("successIcon", "failureIcon"), self.icon),
            }
        required = ("type", "title", "url") if kind == "http" else ("type", "title")
        action = self.table(path, value, rules, required)
        bodies = [key for key in ("bodyText", "bodyJSON") if key in action]
        if len(bodies) > 1:
            self.fail(f"{path}.bodyJSON", "Give bodyText or bodyJSON, not both.")
        elif bodies and action.get("method") in ("GET", "DELETE"):
            self.fail(f"{path}.{bodies[0]}", f"A {action['method']} request has no body.")
        return action

    def text_whole(self, path: str, value: Any) -> str:
        if type(value) not in (str, int):
            self.fail(path, "It must be text, in quotes.")
        # A NUL ends the text on the watch, and a terminal's colour codes show as junk.
        elif control := re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", str(value)):
            self.fail(path, f"It holds the control character {quoted(control[0])}. Remove it.")
        return str(value)

    def text(self, most_bytes: int, path: str, value: Any) -> str:
        text = self.text_whole(path, value)
        if len(text.encode()) > most_bytes:
            self.warnings.append(f"The watch shows only the first {most_bytes} bytes of {path}.")
        return text

    def body(self, path: str, value: Any) -> str:
        text = self.text(511, path, value)
        if len(text) > 512:
            self.fail(path, f"It has {len(text)} characters and the limit is 512.")
        return text

    def number(self, most: int, meaning: str, path: str, value: Any) -> Any:
        if not re.fullmatch(r"[0-9]{1,10}(\.0)?", str(value)) or float(value) > most:
            return self.fail(path, f"It must be a whole number from 0 to {most} ({meaning}).")
        return int(float(value))

    def word(self, choices: tuple[str, ...], path: str, value: Any) -> str | None:
        if not (word := _spelt(value, choices)):
            self.fail(path, f"It cannot be {quoted(value)}. {choose_from(str(value), choices)}")
        return word

    def url(self, path: str, value: Any) -> Any:
        if not re.fullmatch(r"https?://\S+", str(value)):
            self.fail(path, "It must be an http or https URL.")
        return value

    def headers(self, path: str, value: Any) -> Any:
        if not isinstance(value, dict) or not all(isinstance(item, str) for item in value.values()):
            self.fail(path, "It must be an object whose values are text.")
        return value

    def icon(self, path: str, value: Any) -> Any:
        if re.fullmatch(r"app://images/\w+", str(value)):
            return value
        name = str(value).removeprefix(_SYSTEM_ICON).upper()
        if name not in _icons():
            containing = (icon for icon in _icons() if name and name in icon)
            guess = min(containing, key=len, default=None) or closest(name, _icons())
            self.fail(
                path,
                f"{quoted(value)} is not an icon. Try {_SYSTEM_ICON}{guess or 'NOTIFICATION_FLAG'}"
                ", or app://images/NAME for the app's published media.",
            )
        return _SYSTEM_ICON + name

    def color(self, path: str, value: Any) -> Any:
        # The emulator's phone fails on hex digits without the #, which the guide allows.
        if digits := re.fullmatch(r"#?([0-9a-fA-F]{6})", str(value)):
            return f"#{digits[1]}"
        if color := palette.named(str(value)):
            return color.name.removeprefix("GColor").lower()
        return self.fail(path, "It must be #RRGGBB or a Pebble colour's name, such as mintgreen.")

    def time(self, path: str, value: Any) -> str | None:
        try:
            moment = datetime.fromisoformat(str(value).strip().upper())
            if moment.tzinfo and 1970 <= moment.astimezone(UTC).year <= 2105:
                return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
            fault = "is not in the years 1970 to 2105" if moment.tzinfo else "has no time zone"
        except (ValueError, OverflowError):
            fault = "is not an ISO time"
        self.fail(path, f"{quoted(value)} {fault}. Write 2026-03-08T12:00:00Z, or end in +01:00.")
        return None

    def scheduled(self, path: str, value: Any) -> str | None:
        text = self.time(path, value)
        if (
            text
            and self.now
            and not -MAX_PAST < datetime.fromisoformat(text) - self.now < MAX_AHEAD
        ):
            self.fail(
                path,
                f"The service takes times under {MAX_PAST.days} days past and {MAX_AHEAD.days} "
                f"ahead; it is now {self.now:%Y-%m-%dT%H:%M:%SZ}.",
            )
        return text


def _spelt(value: object, choices: tuple[str, ...]) -> str | None:
    word = str(value).strip().lower()
    return next((choice for choice in choices if choice.lower() == word), None)

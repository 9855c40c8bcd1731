"""What comes from the phone."""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from pebble_mcp.devloop.phone import messages, pins
from pebble_mcp.errors import quoted
from pebble_mcp.files import read_text
from pebble_mcp.flow.session import Session
from pebble_mcp.flow.table import Action, step
from pebble_mcp.flow.words import StepError, Words


@step("message", "KEY=VALUE…")
def message(words: Words) -> Action:
    """Send an AppMessage, with keys by name. Values: `12`, `true`, `"text"`, `uint8:200` (also
    int8 to uint32) and `bytes:00ff`."""
    values: dict[str, messages.Value] = {}
    while words or not values:
        word = words.word("KEY=VALUE")
        key, equals, text = word.text.partition("=")
        if not key or not equals:
            raise StepError(f"{quoted(word.text)} is not KEY=VALUE.", "Quote text with spaces.")
        values[key] = messages.Value.of(text, literal=word.literal)
    if len(values) > 255:
        raise StepError("A message holds at most 255 values.")
    return lambda session: messages.send_message(session.device, values)


@step("settings", "JSON|FILE")
def settings(words: Words) -> Action:
    """Close the app's settings page (Clay's too) with these values, without a browser."""
    if not _is_json(words):
        file = words.rest("The JSON")
        return lambda session: messages.apply_settings(
            session.device, _object(read_text(session.setup.find(file)))
        )
    values = _object(words.raw_rest("The JSON"))
    return lambda session: messages.apply_settings(session.device, values)


@step("pin", "FILE|JSON")
def pin(words: Words) -> Action:
    """Insert a timeline pin for the app."""
    inline = pins.read(_object(words.raw_rest("The pin"))) if _is_json(words) else None
    file = "" if inline else words.rest("The pin's file")

    def run(session: Session) -> str | None:
        checked = inline or pins.read(session.setup.find(file))
        messages.insert_pin(session.device, checked.body)
        if not timedelta(days=-1) < checked.time - datetime.now(UTC) < timedelta(days=3):
            return "The phone holds back a pin that is not within a few days of the real date."
        return " ".join(checked.warnings) or None

    return run


def _is_json(words: Words) -> bool:
    return any(word.startswith(("{", "[")) for word in words.peek(1))


def _object(text: str) -> dict[str, Any]:
    problem = "It is not an object"
    for spelling in (text, re.sub("[“”„]", '"', text).replace("\u00a0", " ")):
        try:
            if isinstance(value := json.loads(spelling), dict):
                return value
        except (ValueError, RecursionError) as error:
            problem = str(error)
    raise StepError(f"The JSON cannot be read. {problem}.", 'Write it like {"units": "F"}.')

"""What comes from the phone."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

from pebble_mcp.devloop.phone import messages, pins, report, traffic
from pebble_mcp.devloop.phone.messages import Value
from pebble_mcp.errors import FlowError, quoted
from pebble_mcp.flow.arguments import Argument, JsonOrFile
from pebble_mcp.flow.session import Session
from pebble_mcp.flow.steps.checks import DEADLINE_SECONDS, LATER, Within
from pebble_mcp.flow.table import Step, step
from pebble_mcp.flow.words import StepError, Words, quote, quote_if_needed

_SEPARATOR = re.compile(r"[,;]($|[\w\[\]\"]+=)")


class MessageValues(Argument):
    """`KEY=VALUE…`, kept as a dict of typed values."""

    def take(self, words: Words) -> dict[str, Value]:
        values: dict[str, Value] = {}
        for key, text, word in words.pairs():
            if _SEPARATOR.search(word.unquoted.partition("=")[2]):
                raise StepError(
                    f"{quoted(word.raw)} has a comma or semicolon after its value.",
                    "Separate the pairs with spaces only. If it is part of a text, quote that.",
                )
            values[key] = Value.of(text, literal='"' in word.unquoted.partition("=")[2])
        return values

    def check(self, value: Any) -> dict[str, Value]:
        if not isinstance(value, Mapping) or not 0 < len(value) <= 255:
            raise StepError("A message holds from 1 to 255 values.")
        return {str(key): Value.of_python(item) for key, item in value.items()}

    def show(self, value: Any) -> str:
        texts = {key: quote(it.text) if it.is_text else it.text for key, it in value.items()}
        return " ".join(f"{quote_if_needed(key)}={text}" for key, text in texts.items())


@step("message", "KEY=VALUE…")
@dataclass(frozen=True)
class Message(Step):
    """Send an AppMessage, with keys by name. Values: `12`, `true`, `"text"`, `uint8:200` (also
    int8 to uint32) and `bytes:00ff`."""

    values: Annotated[Mapping[str, Any], MessageValues("KEY=VALUE")]

    def run(self, session: Session) -> None:
        session.send(messages.send_message, self.values)


@step("expect message", "KEY=VALUE…")
@dataclass(frozen=True)
class ExpectMessage(Step):
    """The watch sent the phone a message with these values. Each satisfies one `expect message`."""

    values: Annotated[Mapping[str, Any], MessageValues("KEY=VALUE")]
    within: Within = DEADLINE_SECONDS

    def run(self, session: Session) -> None:
        app = session.do(lambda device: messages.check_keys(device, self.values))

        def sent() -> list[traffic.Message]:
            seen = session.logs.traffic.of_launch(traffic.Message, session.traffic_from)
            return [it for it in seen if it.to == "phone" and it not in session.matched_traffic]

        def look() -> traffic.Message | None:
            return next((it for it in sent() if messages.has_values(app, it, self.values)), None)

        if not (found := session.until(self.within, look, bool)[0]):
            others = ", ".join(str(report.named_values(session.device, it)) for it in sent()[-3:])
            why = f"In {self.within:g} s it sent: {others or 'nothing new'}."
            raise FlowError("The watch sent no such message.", why, LATER)
        session.matched_traffic.add(found)


@step("pin", "FILE|JSON")
@dataclass(frozen=True)
class Pin(Step):
    """Insert a timeline pin for the app."""

    pin: Annotated[dict[str, Any] | str | Path, JsonOrFile("The pin")]

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.pin, dict):
            pins.read(self.pin)

    def run(self, session: Session) -> None:
        pin = pins.read(self.pin if isinstance(self.pin, dict) else session.setup.find(self.pin))
        session.act(messages.insert_pin, pin.body)
        if timedelta(days=-1) < pin.time - datetime.now(UTC) < timedelta(days=3):
            session.note(" ".join(pin.warnings))
        else:
            session.note("The phone holds back a pin that is over a few days from the real date.")

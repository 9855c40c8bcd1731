"""Living through time."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any

from pebble_mcp.devloop.clock import advance
from pebble_mcp.devloop.clock.advance import MAX_SECONDS, UNITS, Outcome, spelt
from pebble_mcp.devloop.phone import control
from pebble_mcp.devloop.phone.client import UNCAUGHT
from pebble_mcp.devloop.session import incidents
from pebble_mcp.devloop.watch import state
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.logs import MAX_LINES, LogLine
from pebble_mcp.errors import FlowError, quoted
from pebble_mcp.flow.arguments import Rest
from pebble_mcp.flow.session import Session
from pebble_mcp.flow.table import Step, step
from pebble_mcp.flow.words import StepError

_PART = r"([0-9]{1,7}) ?(d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?"


class _Duration(Rest):
    """Kept as text, in the largest units."""

    def check(self, value: Any) -> str:
        text = f"{value.total_seconds():.9g}s" if isinstance(value, timedelta) else str(value)
        if not re.fullmatch(rf"\+?(?:{_PART}){{1,4}}", text.lower()):
            raise StepError(
                f"{quoted(value)} is not a duration.",
                "Write whole numbers with units, like 90s, 45m, 1h30m or 2d.",
            )
        if not 0 < _seconds(text) <= MAX_SECONDS:
            raise StepError(f"The duration must be from 1s to {spelt(MAX_SECONDS)}.")
        return spelt(_seconds(text))

    def show(self, value: Any) -> str:
        return str(value)


@step("advance", "DURATION")
@dataclass(frozen=True)
class Advance(Step):
    """Live through `90s`, `45m`, `3h` or `2d` at speed: every tick, timer and wakeup happens, in
    order, on the watch and the phone. Needs emery, flint or gabbro, and an SDK after 4.9.148."""

    duration: Annotated[str | timedelta, _Duration("The duration")]

    def run(self, session: Session) -> None:
        session.check()
        session.act(self._advance, session)

    def _advance(self, device: Device, session: Session) -> str | None:
        def is_fault(line: LogLine) -> bool:
            suspect = incidents.is_crash(line) or line.place == UNCAUGHT
            return suspect and session.logs.launch.owns(line)

        seconds, cursor = _seconds(str(self.duration)), session.logs.end
        state.mark_time_changed(device)
        outcome = advance.advance(device, seconds, is_fault)
        if not outcome.stuck:
            device.settled = device.camera.settle(None)
            control.settle(device)
        try:
            session.check()
            if outcome.stuck:
                raise _stuck(device)
        except FlowError as error:
            raise FlowError(
                f"{error.what} {_when(device, outcome)}", error.why, error.next
            ) from None
        if outcome.seconds < seconds:
            raise FlowError(
                f"`advance` was stopped by a fault. {_when(device, outcome)}",
                "See the logs.",
                "Fix that, then run it again.",
            )
        if (count := session.logs.end - cursor) > MAX_LINES:
            return f"Of {count:,} log lines only the last {MAX_LINES:,} are kept for expectations."
        return None


def _seconds(text: str) -> int:
    return sum(int(count) * UNITS[unit[0]] for count, unit in re.findall(_PART, text.lower()))


def _when(device: Device, outcome: Outcome) -> str:
    moment = state.local_time_at(device, outcome.time)
    return f"The watch's time was {moment:%Y-%m-%d %H:%M:%S}, after {spelt(outcome.seconds)}."


def _stuck(device: Device) -> FlowError:
    if hang := device.debugger.explain_hang():
        return FlowError(hang.message, hang.hint or "It never returned.", "Fix that loop.")
    return FlowError(
        "The watch and the phone never came to rest, so time could not go on.",
        "A worker was busy without a pause, or each message was answered with another.",
        "See the logs. Use `wait` for an app that is meant to do that.",
    )

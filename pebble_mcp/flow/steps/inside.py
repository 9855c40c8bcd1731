"""Assertions about the inside of the app, which the debugger answers."""

import json
import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

from pebble_mcp.devloop.debug.commands import calls, memory, variables
from pebble_mcp.devloop.debug.trace.kinds import Trace
from pebble_mcp.devloop.debug.values.value import Shown
from pebble_mcp.errors import FlowError, quoted
from pebble_mcp.flow.arguments import Argument, Rest, Whole
from pebble_mcp.flow.session import Session
from pebble_mcp.flow.steps.checks import DEADLINE_SECONDS, LATER, Within
from pebble_mcp.flow.table import Step, step

Bytes = Annotated[int, Whole("BYTES", 1, 16_000_000)]

# A window is unloaded only when it has slid away.
_FREED_SECONDS = 1.5
_MAX_LEAKS = 8


class _Expected(Rest):
    def check(self, value: Any) -> str:
        return (
            "NULL"
            if value is None
            else json.dumps(value)
            if isinstance(value, bool)
            else str(value)
        )


@step("mark")
@dataclass(frozen=True)
class Mark(Step):
    """Where `expect no leak`, `inspect energy`, and expectations of requests and messages start."""

    def traces(self) -> Trace:
        return Trace.HEAP

    def run(self, session: Session) -> None:
        session.traffic_from = session.logs.traffic.end
        if session.do(lambda device: device.debugger.tracer):
            session.do(lambda device: memory.mark(device.debugger))


@step("expect no leak")
@dataclass(frozen=True)
class ExpectNoLeak(Step):
    """Since the last `mark`, or else since the launch settled, nothing was allocated that is still
    held. An object that took the place of a freed one does not count."""

    within: Within = _FREED_SECONDS

    def traces(self) -> Trace:
        return Trace.HEAP

    def run(self, session: Session) -> None:
        leaks, held = session.until(
            self.within, lambda: memory.leaks(session.device.debugger), lambda found: not found
        )
        if not held:
            raise FlowError(
                f"The app still holds {'; '.join(map(str, leaks[:3]))}.",
                "That was allocated since the mark, or the launch, and has not been freed.",
                "Give each *_create its *_destroy. If it is meant to be kept, put `mark` after it.",
                leaks=leaks[:_MAX_LEAKS],
            )


@step("expect heap below", "BYTES")
@dataclass(frozen=True)
class ExpectHeapBelow(Step):
    """The heap's peak in this launch is under this."""

    size: Bytes

    def run(self, session: Session) -> None:
        heap = session.do(lambda device: memory.heap(device.debugger))
        if heap.peak_bytes >= self.size:
            raise FlowError(
                f"The heap's peak is {heap.peak_bytes:,} bytes, not below {self.size:,}.",
                f"{heap.used_bytes:,} are in use now: {'; '.join(map(str, heap.sites[:3]))}.",
                "Free what is not on screen, or raise the limit.",
            )


@step("expect stack below", "BYTES")
@dataclass(frozen=True)
class ExpectStackBelow(Step):
    """The stack's peak in this launch is under this."""

    size: Bytes

    def run(self, session: Session) -> None:
        stack = session.do(lambda device: memory.stack(device.debugger))
        if stack.peak_bytes >= self.size:
            raise FlowError(
                f"The stack's peak is {stack.peak_bytes:,} bytes, not below {self.size:,}.",
                f"It has {stack.total_bytes:,}, and SDK calls such as drawing text use it too.",
                "Make large locals static, or raise the limit.",
            )


@step("expect vibration")
@dataclass(frozen=True)
class ExpectVibration(Step):
    """The app has vibrated since the last step that acted."""

    within: Within = DEADLINE_SECONDS

    def traces(self) -> Trace:
        return Trace.VIBRATIONS

    def run(self, session: Session) -> None:
        _, held = session.until(self.within, lambda: _vibrations(session), bool)
        if not held:
            why = f"It called no vibes_* function in {self.within:g} s."
            raise FlowError("The app did not vibrate.", why, LATER)


@step("expect no vibration")
@dataclass(frozen=True)
class ExpectNoVibration(Step):
    """The app has not vibrated since the last step that acted, nor does for `within` more."""

    within: Within = 0.0

    def traces(self) -> Trace:
        return Trace.VIBRATIONS

    def run(self, session: Session) -> None:
        found, vibrated = session.until(self.within, lambda: _vibrations(session), bool)
        if vibrated:
            place = f" at {found[0].file}:{found[0].line}" if found[0].file else ""
            raise FlowError(
                f"The app vibrated{place}.",
                f"The pattern was {quoted(found[0].pattern)}.",
                "Correct the app or the flow.",
            )


@step("expect value", "EXPRESSION VALUE")
@dataclass(frozen=True)
class ExpectValue(Step):
    """A global or static, such as `s_stops[1].name`, has this value: a number, text, an enum's
    name, `true`, `false` or `NULL`."""

    expression: Annotated[str, Argument("The expression")]
    value: Annotated[str | float | None, _Expected("The value")]
    within: Within = DEADLINE_SECONDS

    def run(self, session: Session) -> None:
        def look() -> list[Shown]:
            return variables.spellings(session.device.debugger, self.expression)

        seen, held = session.until(self.within, look, lambda it: any(map(self._is, it)))
        if not held:
            raise FlowError(
                f"{self.expression} is not {quoted(self.value)}.",
                f"After {self.within:g} s it is {quoted(seen[0], 200)}.",
                LATER,
            )

    def _is(self, seen: Shown) -> bool:
        wanted = str(self.value)
        if isinstance(seen, str):
            return seen == wanted
        with suppress(ValueError):
            if isinstance(seen, float):
                return math.isclose(seen, float(wanted), rel_tol=1e-6)
            return seen == int(wanted, 16 if "x" in wanted.lower() else 10)
        return False


def _vibrations(session: Session) -> list[calls.VibrationRow]:
    return calls.vibrations_since_action(session.device.debugger)

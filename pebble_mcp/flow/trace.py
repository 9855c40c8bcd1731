"""What each step of a flow saw. It adds no wait: a step's screen is the last that it saw."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable
from pebble_mcp.devloop.phone.traffic import Request
from pebble_mcp.devloop.watch.frame import Frame

if TYPE_CHECKING:
    from pebble_mcp.flow.parser import Statement
    from pebble_mcp.flow.session import Session

MAX_STEPS = 300
MAX_LOG_LINES = 200


@dataclass(frozen=True)
class TracedStep:
    line: int
    source: str
    seconds: float
    frame: Frame | None
    logs: list[str]
    requests: list[Request] | None
    """Their statuses may come later. None where the phone's requests cannot be seen."""
    heap: str | None
    failed: bool


class Tracer:
    def __init__(self, session: "Session") -> None:
        self._session = session
        self._cursor = session.logs.end
        self._traffic_cursor = session.logs.traffic.end
        self._failures = 0
        self._began = time.monotonic()
        session.device.camera.latest = None

    def record(self, statement: "Statement") -> None:
        """Call it as each step ends. A step has the lines that came since the one before."""
        session, result = self._session, self._session.result
        lines = session.logs.since(self._cursor)
        self._cursor = lines[-1].cursor + 1 if lines else self._cursor
        failed = len(result.failures) > self._failures
        self._failures = len(result.failures)
        step = TracedStep(
            statement.line,
            statement.source,
            time.monotonic() - self._began,
            self._frame(),
            [str(line) for line in lines[-MAX_LOG_LINES:]],
            self._requests(),
            self._heap(),
            failed,
        )
        result.trace.append(step)
        if len(result.trace) > MAX_STEPS:
            del result.trace[0]
            result.untraced += 1
        self._began = time.monotonic()

    def _requests(self) -> list[Request] | None:
        requests = self._session.logs.traffic.since(self._traffic_cursor, Request)
        self._traffic_cursor = requests[-1].cursor + 1 if requests else self._traffic_cursor
        return requests[-MAX_LOG_LINES:] if self._session.device.watch.phone.hooked else None

    def _heap(self) -> str | None:
        with suppress(DebugUnavailable), self._session.backend.debugger.inside() as (run, halt):
            used, peak = run.heap.used(halt.memory), run.heap.peak(halt.memory)
            return f"{used:,} of {len(run.heap.span):,} bytes in use; at most {peak:,} so far"
        return None

    def _frame(self) -> Frame | None:
        if not (device := self._session.backend.device):
            return None
        frame = device.camera.latest or device.camera.peek()
        device.camera.latest = None
        return frame

"""Living through a span of time, with the watch and the phone in step.

The watch runs ahead by itself until it sends something, or a timer of the phone is due. There both
clocks stand until the two have nothing more to say to each other.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from pebble_mcp import work
from pebble_mcp.devloop.clock import driver
from pebble_mcp.devloop.clock.driver import Driver, State
from pebble_mcp.devloop.watch import state
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import ANSWER_SECONDS, Wedged
from pebble_mcp.devloop.watch.logs import LogLine
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import PebbleError

MAX_SECONDS = 31 * 86400
UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}

_FIRST_POLL_SECONDS, _LAST_POLL_SECONDS = 0.0005, 0.05
_PROGRESS_SECONDS = 1.0
_MEETING_SECONDS = 1
_HANG_SECONDS = 5
_TICK_SECONDS = 2


@dataclass(frozen=True)
class Outcome:
    seconds: float
    """How much time has passed on the watch."""
    time: int
    """The watch's clock at the end, in UTC."""
    stuck: bool = False
    """Whether it ended because the watch, or its talk with the phone, never came to rest."""


def advance(device: Device, seconds: int, is_fault: Callable[[LogLine], bool]) -> Outcome:
    """It ends early at a log line that `is_fault`."""
    clock = driver.load(device)
    device.watch.phone.require_hook()
    with _stepping(device, clock) as start:
        if start.holding:
            # A wakeup's timer has run on while the clock was held. This makes the firmware set it
            # again, from the clock.
            state.repeat_time(device, start.epoch)
        return _Run(device, clock, start, seconds).until(is_fault)


def skip_to_tick(device: Device, set_time: Callable[[], None]) -> None:
    """Set while it is stepped, the clock stays in phase with the ticks. Otherwise the next
    `advance` has to wait for a real one, which is most of what setting the time costs."""
    clock = driver.load(device)
    with _stepping(device, clock):
        set_time()
        _Run(device, clock, clock.exchange(), _TICK_SECONDS).until(lambda _: False)


def spelt(seconds: float) -> str:
    """Like `3h 5m`."""
    parts, rest = [], round(seconds)
    for unit, size in UNITS.items():
        count, rest = divmod(rest, size)
        parts += [f"{count}{unit}"] if count else []
    return " ".join(parts) or "0s"


class _Run:
    def __init__(self, device: Device, clock: Driver, start: State, seconds: int) -> None:
        self._device, self._clock, self._state = device, clock, start
        self._start, self._seconds = start.now, seconds
        self._tracer = device.debugger.require()
        self._began = self._reported = time.monotonic()

    @property
    def _elapsed(self) -> float:
        return (self._state.now - self._start) / 1000

    def until(self, is_fault: Callable[[LogLine], bool]) -> Outcome:
        logs, end = self._device.logs, self._start + 1000 * self._seconds
        cursor = logs.end
        while True:
            due = self._meet()
            lines = logs.since(cursor)
            cursor = lines[-1].cursor + 1 if lines else cursor
            if due is None or self._state.now >= end or any(map(is_fault, lines)):
                break
            if not self._run_to(min(end, self._state.now + due)):
                due = None
                break
        return Outcome(self._elapsed, self._state.epoch + self._state.now // 1000, due is None)

    def _meet(self) -> int | None:
        """Bring the phone to the watch's time, and let the two finish what they have to do.
        Gives the ms to the phone's next timer, or None if they do not come to rest."""
        deadline = time.monotonic() + stretched(_HANG_SECONDS)
        date = self._state.epoch + self._state.now / 1000
        while time.monotonic() < deadline:
            reply = self._device.watch.phone.call(
                "step_to", _MEETING_SECONDS + ANSWER_SECONDS, date=date, seconds=_MEETING_SECONDS
            )
            self._exchange()
            if reply["rested"]:
                return int(reply["due_ms"] or 1000 * MAX_SECONDS)
            if reply["downloading"]:
                deadline = time.monotonic() + stretched(_HANG_SECONDS)
        return None

    def _run_to(self, limit: int) -> bool:
        """Until then, or until the watch sends something. False if it is never idle."""
        self._exchange(limit=limit, delivered=self._state.sent)
        pause = _FIRST_POLL_SECONDS
        while self._state.now < limit and self._state.sent == self._state.delivered:
            if self._state.busy > 1000 * _HANG_SECONDS:
                return False
            work.sleep(pause)
            pause = min(1.5 * pause, _LAST_POLL_SECONDS)
            self._exchange()
        return True

    def _exchange(self, **changes: int) -> None:
        before, self._state = self._state, self._clock.exchange(unattended=0, **changes)
        if not self._state.stepping:
            raise Wedged(f"The firmware restarted {spelt(before.now / 1000)} into `advance`.")
        self._tracer.skipped_seconds += (self._state.now - before.now) / 1000
        if (now := time.monotonic()) - self._reported > _PROGRESS_SECONDS:
            self._reported, pace = now, self._elapsed / (now - self._began)
            message = f"Advanced {spelt(self._elapsed)} of {spelt(self._seconds)}"
            work.progress(
                f"{message}, at {pace:,.0f} times real time", self._elapsed, self._seconds
            )


@contextmanager
def _stepping(device: Device, clock: Driver) -> Iterator[State]:
    """Inside, both clocks stand unless they are moved. However it ends, they run on."""
    records = device.debugger.records
    try:
        clock.exchange(limit=0, unattended=0, wanted=1)
        start = _await(clock, stepping=True)
        # A misuse of memory sends nothing, but the clock must stop at it too.
        records.on_finding = lambda: clock.exchange(delivered=-1)
        yield start
    finally:
        records.on_finding = lambda: None
        with work.shielded():
            with suppress(PebbleError):
                clock.exchange(wanted=0)
                _await(clock, stepping=False)
            with suppress(PebbleError):
                device.watch.phone.call("stop_stepping")


def _await(clock: Driver, *, stepping: bool) -> State:
    deadline = time.monotonic() + stretched(ANSWER_SECONDS)
    while (seen := clock.exchange()).stepping != stepping:
        if time.monotonic() > deadline:
            raise Wedged("Its tick interrupt does not run.")
        work.sleep(work.POLL_SECONDS)
    return seen

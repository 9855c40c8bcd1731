"""SDK calls, vibrations, and what spends the battery."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass

from pebble_mcp.devloop.debug.debugger import Debugger
from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable
from pebble_mcp.devloop.debug.stack.origin import Call
from pebble_mcp.devloop.debug.trace.events import TICK_SECONDS, Counts
from pebble_mcp.devloop.debug.trace.kinds import Trace
from pebble_mcp.devloop.debug.trace.ledger import Tally, Vibration
from pebble_mcp.devloop.debug.trace.run import site_key


@dataclass(frozen=True)
class CallRow:
    call: str
    file: str | None
    line: int | None
    count: int
    refused: str | None = None


@dataclass(frozen=True)
class VibrationRow:
    pattern: str
    """`short`, `long`, `double`, or the milliseconds of a custom one."""
    file: str | None
    line: int | None
    count: int | None = None
    """Where it is more than one."""


@dataclass(frozen=True)
class Source:
    """A subscription or a timer."""

    call: str
    file: str | None
    line: int | None
    every: str | None = None
    count: int | None = None


@dataclass(frozen=True)
class Activity:
    """Since energy began to be followed in this run, or since the mark."""

    app: str
    seconds: float
    counts: Counts
    subscriptions: list[Source]
    timers: list[Source]


def recent(debugger: Debugger, containing: str = "") -> list[CallRow]:
    """Since the last step that acted. Refused calls come first."""
    with debugger.inside() as (run, _):
        tallies = [it for it in run.ledger.recent.values() if containing in it.call.name]
    return sorted(_rows(tallies), key=lambda row: not row.refused)


def vibration_rows(vibrations: Iterable[Vibration]) -> list[VibrationRow]:
    times = Counter((it.pattern, it.call.place.file, it.call.place.line) for it in vibrations)
    return [VibrationRow(*row, count if count > 1 else None) for row, count in times.items()]


def vibrations_since_action(debugger: Debugger) -> list[VibrationRow]:
    debugger.require()
    if Trace.VIBRATIONS not in debugger.traced_at_action:
        raise DebugUnavailable(
            "Vibrations were not followed when the last step acted.",
            "Put that step and this one in one call.",
        )
    return vibration_rows(debugger.records.vibrations(debugger.vibrations_at_action))


def activity(debugger: Debugger) -> Activity:
    """The first call begins the counting."""
    debugger.trace(Trace.ENERGY)
    with debugger.inside() as (run, halt):
        if not run.events:
            raise DebugUnavailable("The app has crashed.", "Start it again with pebble_install.")
        counts, ledger = deepcopy(run.events.counts), run.ledger
        # The watch's own count takes in time that was skipped, but lags on a busy machine.
        seconds = max(
            run.events.seconds(halt.memory) - counts.since, time.monotonic() - counts.began
        )
        tallies, subscriptions = list(ledger.total.values()), list(ledger.subscriptions.values())
    return Activity(
        run.process.uuid,
        seconds,
        counts,
        [_source(call, _tick_unit(call)) for call in subscriptions],
        [
            _source(it.call, f"{it.call.arguments[0]} ms", it.count)
            for it in tallies
            if it.call.name == "app_timer_register"
        ],
    )


def _rows(tallies: list[Tally]) -> list[CallRow]:
    groups = defaultdict(list)
    for tally in tallies:
        groups[site_key(tally.call)].append(tally)
    rows = []
    for (file, line, name), group in groups.items():
        count, refusals = sum(it.count for it in group), sum(it.refusals for it in group)
        why = next(filter(None, (it.refusal for it in group)), None)
        refused = f"{refusals} of {count}, {why}" if refusals < count and why else why
        rows.append(CallRow(name, file, line, count, refused))
    return rows


def _source(call: Call, every: str | None, count: int | None = None) -> Source:
    file, line, name = site_key(call)
    return Source(name, file, line, every, count)


def _tick_unit(call: Call) -> str | None:
    if call.name != "tick_timer_service_subscribe":
        return None
    return next((it for bit, it in enumerate(TICK_SECONDS) if call.arguments[0] >> bit & 1), None)

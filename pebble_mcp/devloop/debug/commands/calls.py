"""SDK calls, vibrations, and what spends the battery."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from pebble_mcp.devloop.debug.debugger import Debugger
from pebble_mcp.devloop.debug.stack.origin import Call
from pebble_mcp.devloop.debug.trace.events import TICK_SECONDS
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
    """Counts since energy began to be followed in this run."""

    wakeups: dict[str, int]
    redraws: int
    unchanged_redraws: int
    messages: int
    vibration_ms: int
    subscriptions: list[Source]
    timers: list[Source]


def recent(debugger: Debugger, containing: str = "") -> list[CallRow]:
    """Since the last step that acted. Refused calls come first."""
    with debugger.inside() as (run, _):
        tallies = [it for it in run.ledger.recent.values() if containing in it.call.name]
    return sorted(_rows(tallies), key=lambda row: not row.refused)


def vibration_rows(vibrations: Iterable[Vibration]) -> list[VibrationRow]:
    return [VibrationRow(it.pattern, it.call.place.file, it.call.place.line) for it in vibrations]


def activity(debugger: Debugger) -> Activity:
    with debugger.inside() as (run, _):
        events, ledger = run.events, run.ledger
        tallies, subscriptions = list(ledger.total.values()), list(ledger.subscriptions.values())
    assert events
    sent = (it for it in tallies if it.call.name == "app_message_outbox_send")
    return Activity(
        dict(events.wakeups.most_common()),
        events.redraws,
        events.unchanged_redraws,
        sum(it.count - it.refusals for it in sent),
        ledger.vibration_ms,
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

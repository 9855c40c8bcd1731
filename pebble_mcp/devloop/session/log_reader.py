"""Waiting for log lines."""

import time
from contextlib import suppress
from dataclasses import dataclass

from pebble_mcp import work
from pebble_mcp.devloop.session import incidents
from pebble_mcp.devloop.session.incidents import Incidents
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.devloop.watch.logs import within

_AFTER_CRASH_SECONDS = 0.3


@dataclass(frozen=True)
class LogPage:
    logs: list[str]
    cursor: int
    matched: bool
    truncated: bool
    incidents: Incidents
    note: str | None


def read(
    device: Device, seconds: float, pattern: str, max_bytes: int, cursor: int | None
) -> LogPage:
    """Wait for `pattern`, a crash or the time. Without a cursor this gives the newest lines since
    the last install; with one it gives the oldest from there, for paging."""
    logs = device.logs
    start = logs.launch.start if cursor is None else min(cursor, logs.end)
    deadline, next_enable = time.monotonic() + seconds, 0.0
    ending = f"in {seconds:g} s"
    match, looked, began = None, start, logs.end
    work.progress("Listening to the logs")
    while match is None:
        for line in logs.since(looked):
            looked = line.cursor + 1
            if pattern and pattern in str(line):
                match = line.cursor
                break
            if line.cursor >= began and incidents.is_crash(line):
                deadline = min(deadline, time.monotonic() + _AFTER_CRASH_SECONDS)
                ending = "before the crash"
        if match is not None or time.monotonic() >= deadline or not device.watch.link.open:
            break
        if time.monotonic() >= next_enable:
            next_enable = time.monotonic() + 1
            with suppress(Wedged):
                device.watch.enable_logs()
        work.sleep(0.01)
    lines = logs.since(start)
    shown = within(lines, max_bytes, newest=cursor is None)
    if match is not None and not shown[0].cursor <= match <= shown[-1].cursor:
        shown = within([line for line in lines if line.cursor <= match], max_bytes)
    end = shown[-1].cursor + 1 if shown else start
    logs.overheard(end)
    note = None
    if match is None and not device.watch.link.open:
        note = "The connection closed, which ended the listening. Call again to reconnect."
    elif match is None and pattern:
        note = f"No line held {pattern[:200]!r} {ending}."
    return LogPage(
        logs=[str(line) for line in shown],
        cursor=end,
        matched=match is not None,
        truncated=bool(lines) and (shown[0].cursor > start or len(shown) < len(lines)),
        incidents=incidents.find(logs.of_launch(start), device),
        note=note,
    )

"""What the debugger has seen. It outlasts a run of the app, and a connection to the stub."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

from pebble_mcp.devloop.debug.diagnosis.scene import Diagnosis
from pebble_mcp.devloop.debug.elf.program import READING, Program
from pebble_mcp.devloop.debug.process import Process
from pebble_mcp.devloop.debug.trace.ledger import Vibration
from pebble_mcp.devloop.debug.trace.run import Run, Site, sites_of
from pebble_mcp.devloop.watch.logs import LogBuffer, LogLine

PLACE = "debugger"
"""Of the log lines that stand for findings, so that these are reported when and as logs are."""

_KEPT = 16
_KEPT_VIBRATIONS = 1000


@dataclass(frozen=True)
class _Finding:
    process: Process
    cursor: int
    explain: Callable[[], Diagnosis]
    aftermath: str | None
    """What to say if the app runs on. None for a crash."""


class Records:
    def __init__(self, logs: LogBuffer) -> None:
        self.programs: dict[object, Program] = {}
        self.vibration_count = 0
        self.on_finding: Callable[[], object] = lambda: None
        """Called while the watch is still halted there."""
        self._logs = logs
        self._findings: deque[_Finding] = deque(maxlen=_KEPT)
        self._runs: deque[tuple[int, Run]] = deque(maxlen=_KEPT)
        self._vibrations: deque[tuple[int, Vibration]] = deque(maxlen=_KEPT_VIBRATIONS)

    def add_finding(
        self, process: Process, explain: Callable[[], Diagnosis], aftermath: str | None
    ) -> None:
        """`explain` takes time, and is called when the watch runs again."""
        self._findings.append(
            _Finding(process, self._logs.end, cache(partial(_safely, explain)), aftermath)
        )
        message = "crashed" if aftermath is None else "misused memory"
        self._logs.add("watch", PLACE, f"The {process.kind} {message}.", process.uuid)
        self.on_finding()

    def add_line(self, process: Process, place: str, text: str) -> None:
        self._logs.add("watch", place, text, process.uuid)

    def diagnosis(self, line: LogLine) -> Diagnosis | None:
        """What lies behind a line of the debugger's."""
        found = self._before(line) if line.place == PLACE else None
        if not found:
            return None
        of_run = [it for it in list(self._findings) if it.process is found.process]
        diagnosis = found.explain()
        hints = [diagnosis.hint]
        if all(it.aftermath is not None for it in of_run):
            hints.insert(0, found.aftermath)
        elif found.aftermath is None and of_run[0] is not found:
            hints.append(f"Earlier: {of_run[0].explain().message}")
        return replace(diagnosis, hint=" ".join(filter(None, hints)) or None)

    def repeats(self, line: LogLine) -> bool:
        """Whether the firmware's line about a crash follows one of the debugger's about it."""
        found = self._before(line)
        if not found or found.aftermath is not None or found.process.uuid not in line.message:
            return False
        # A later one is about a run that the debugger did not see.
        kind = line.message[:10]
        later = (it for it in self._logs.since(found.cursor) if it.message[:10] == kind)
        return line == next(later, None)

    def add_run(self, run: Run) -> None:
        self._runs.append((self._logs.end, run))

    def leaks_at_exit(self, line: LogLine, figure: str) -> list[Site]:
        """`line` is the firmware's about the heap of an app that has ended. Logs lag, so its run is
        known by its `figure` of bytes still allocated too, of which the end may be cut off."""
        for cursor, run in reversed(list(self._runs)):
            held = list(run.allocations.live.values()) if run.allocations else []
            same_app = cursor <= line.cursor and line.app in (None, run.process.uuid)
            if same_app and str(sum(block.size for block in held)).startswith(figure):
                return sites_of(block for block in held if block.owned)
        return []

    def add_vibration(self, vibration: Vibration) -> None:
        self._vibrations.append((self.vibration_count, vibration))
        self.vibration_count += 1

    def vibrations(self, since: int) -> list[Vibration]:
        """Those of the launched app. `since` is an earlier `vibration_count`."""
        later = (vibration for number, vibration in list(self._vibrations) if number >= since)
        return [it for it in later if self._logs.launch.app in (None, it.call.process.uuid)]

    def _before(self, line: LogLine) -> _Finding | None:
        return next((it for it in reversed(list(self._findings)) if it.cursor <= line.cursor), None)


def _safely(explain: Callable[[], Diagnosis]) -> Diagnosis:
    """The memory of an app that has gone wrong can hold anything, and its crash must be told."""
    try:
        with READING:
            return explain()
    except Exception:
        logging.getLogger(__name__).exception("A crash could not be explained")
        return Diagnosis("other", "The app crashed.", "The debugger could not tell why.", [])

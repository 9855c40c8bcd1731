"""The logs of the watch and of the phone-side JavaScript, as a bounded buffer with a cursor."""

import math
import re
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from pebble_mcp.devloop.phone.traffic import Traffic

MAX_LINES = 5000
MAX_LINE_CHARACTERS = 1000

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class LogLine:
    cursor: int
    """The cursor that gives this line first."""
    source: Literal["watch", "phone"]
    place: str
    message: str
    app: str | None = None
    """The UUID of the app that it comes from, where that is known."""

    def __str__(self) -> str:
        return f"{self.place}> {self.message}"


@dataclass
class Launch:
    """One run of one app. Only its own lines count for it or against it."""

    app: str | None = None
    """None if the app was running before the server came."""
    start: int = 0
    started: bool = False
    exited: bool = False
    hung: bool = False
    had_input: bool = False
    """Whether input came before the exit, and so may have asked for it."""
    others_from: float = math.inf
    """From here on, the lines of whatever runs in its place count too."""

    def owns(self, line: LogLine) -> bool:
        own = not self.app or line.app in (None, self.app) or line.cursor >= self.others_from
        return own and line.cursor >= self.start


class LogBuffer:
    """It outlives connections, so that a cursor stays good across a recovery."""

    def __init__(self) -> None:
        self._lines: deque[LogLine] = deque(maxlen=MAX_LINES)
        self._lock = threading.Lock()
        self.end = 0
        self.launch = Launch()
        self.traffic = Traffic(self)
        self.reported = 0
        """Where the lines begin that no result has shown."""
        self._reserved = False

    def add(
        self, source: Literal["watch", "phone"], place: str, message: str, app: str | None = None
    ) -> None:
        text = _CONTROL.sub("", message[:MAX_LINE_CHARACTERS]).rstrip()
        with self._lock:
            self._lines.append(LogLine(self.end, source, _CONTROL.sub("", place), text, app))
            self.end += 1

    def since(self, cursor: int) -> list[LogLine]:
        with self._lock:
            count = min(max(self.end - cursor, 0), len(self._lines))
            return [self._lines[index] for index in range(-count, 0)]

    def of_launch(self, cursor: int = 0) -> list[LogLine]:
        return list(filter(self.launch.owns, self.since(max(cursor, self.launch.start))))

    def take_new(self) -> list[LogLine]:
        lines = self.since(self.reported)
        if lines:
            self.reported = lines[-1].cursor + 1
        return lines

    @contextmanager
    def reserved(self) -> Iterator[None]:
        """Keep new lines for the call that drives the watch, whoever else reads them."""
        with self._lock:
            self._reserved = True
        try:
            yield
        finally:
            self._reserved = False

    def overheard(self, end: int) -> None:
        """A listener has shown the lines before `end`."""
        with self._lock:
            if not self._reserved:
                self.reported = max(self.reported, end)


def within(lines: list[LogLine], max_bytes: int, *, newest: bool = True) -> list[LogLine]:
    """The newest or the oldest lines that fit. At least one does, so that paging moves on."""
    kept: list[LogLine] = []
    for line in reversed(lines) if newest else lines:
        max_bytes -= len(str(line).encode()) + 3
        if max_bytes < 0 and kept:
            break
        kept.append(line)
    return kept[::-1] if newest else kept

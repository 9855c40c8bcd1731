"""The phone's one clock. `Date`, timers, delayed answers and timeouts all read it."""

import math
import time
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from gevent import getcurrent
from gevent.event import Event

_SAME_SECONDS = 2
_ROUNDING_SECONDS = 2e-6


class Clock:
    def __init__(self) -> None:
        self.zone: tzinfo | None = None
        """None is this machine's."""
        self._ahead = 0.0
        self.skipped = 0.0
        """Seconds that have passed for the phone alone."""
        self.sleepers: dict[Event, float] = {}
        """When each ends, by `elapsed`. Setting its event makes one look at the clock again."""
        self.asleep: set[object] = set()
        """The greenlets that wait in `sleep`."""
        self.stands = False
        """Whether all time stands, as between the steps of `advance`."""
        self._holds = False
        self._date = self._origin = 0.0

    def now(self) -> float:
        return self._date if self.stands or self._holds else time.time() + self._ahead

    def elapsed(self) -> float:
        """Steady seconds, which setting the time does not move."""
        return self._date - self._origin if self.stands else time.monotonic() + self.skipped

    def hold(self, on: bool) -> None:
        """Keep the date where it is set, while timers run on."""
        self._date, self._holds = self.now(), on

    def stand_at(self, date: float) -> None:
        """The first call stops the clock. Later ones move it, and end the sleeps that are due."""
        if not self.stands:
            self._origin, self.stands = date - self.elapsed(), True
        self._date = date
        self._wake(self.elapsed() + _ROUNDING_SECONDS)

    def run_on(self) -> None:
        if self.stands:
            self.skipped, self._ahead = self.elapsed() - time.monotonic(), self._date - time.time()
            self.stands = False
            self._wake(math.inf)

    def _wake(self, until: float) -> None:
        for alarm, due in sorted(self.sleepers.items(), key=lambda it: it[1]):
            if due <= until:
                alarm.set()

    def sleep(self, seconds: float) -> None:
        alarm = Event()
        self.sleepers[alarm] = due = self.elapsed() + seconds
        self.asleep.add(getcurrent())
        try:
            while (remaining := due - self.elapsed()) > _ROUNDING_SECONDS:
                alarm.wait(None if self.stands else min(remaining, 86400))
                alarm.clear()
        finally:
            del self.sleepers[alarm]
            self.asleep.remove(getcurrent())

    def set(self, seconds: int, offset_minutes: int, zone_name: str) -> None:
        """Take the time that the watch was just given."""
        offset = timedelta(minutes=offset_minutes)
        self._ahead, self.zone = seconds - time.time(), timezone(offset)
        if not self.stands:
            self._date = seconds
        if abs(self._ahead) < _SAME_SECONDS:
            self._ahead = 0
            if offset == datetime.now().astimezone().utcoffset():
                self.zone = None
        with suppress(KeyError, ValueError, OSError):
            self.zone = ZoneInfo(zone_name)

    def offset_seconds(self, moment: float) -> float:
        """How far the zone is ahead of UTC at that moment."""
        moment = min(max(moment, -6e10), 2e11)  # `Date` has more years than `datetime`.
        offset = datetime.fromtimestamp(moment, self.zone).utcoffset()
        return offset.total_seconds() if offset else 0


clock = Clock()

"""How long each host has asked to be left alone, shared by every client of one cache folder."""

import time
from contextlib import suppress
from pathlib import Path

from pebble_mcp.errors import PebbleError
from pebble_mcp.files import safe_name, write_atomic

MAX_SECONDS = 3600


class Holds:
    """Also kept in memory, for when there is no folder or it cannot be written."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._until: dict[str, float] = {}

    def add(self, host: str, seconds: float) -> None:
        self._until[host] = time.time() + seconds
        if self._folder:
            with suppress(PebbleError):
                write_atomic(self._folder / safe_name(host), str(self._until[host]))

    def remaining(self, host: str) -> float:
        ends = [self._until.get(host, 0)]
        if self._folder:
            with suppress(OSError, ValueError):
                ends.append(float((self._folder / safe_name(host)).read_bytes()))
        now = time.time()
        # A longer one dates from before the clock was set back.
        return max((end - now for end in ends if 0 < end - now <= MAX_SECONDS), default=0)

"""Taking turns, among threads and among processes."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pebble_mcp import work
from pebble_mcp.errors import DeadlineError

# Whoever holds the door may be suspended, as by Ctrl-Z, and never go through.
_DOOR_SECONDS = 3

_queues: dict[Path, list[object]] = {}
_queues_lock = threading.Lock()


@contextmanager
def locked(path: Path, what: str, seconds: float = 600) -> Iterator[None]:
    """Hold a lock that dies with its process. Threads get it in the order of their asking."""
    path.parent.mkdir(parents=True, exist_ok=True)
    wait = _Wait(what, seconds)
    with _queued(path, wait), ExitStack() as held:
        # A process that waits holds the door, so a busy one cannot take the lock again first.
        with _file_lock(path.with_name(f"{path.name}.door"), wait, _DOOR_SECONDS):
            held.enter_context(_file_lock(path, wait))
        yield


class _Wait:
    def __init__(self, what: str, seconds: float) -> None:
        self._what = what
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._announced = False

    def until(self, is_over: Callable[[], bool]) -> None:
        while not is_over():
            if time.monotonic() > self._deadline:
                raise DeadlineError(
                    f"Gave up waiting for {self._what}.",
                    f"Other calls have held it for over {self._seconds:g} s.",
                    "Let them end, or cancel their jobs, then try again.",
                )
            if not self._announced:
                work.progress(f"Waiting for {self._what}, which another call is using")
                self._announced = True
            work.sleep(work.POLL_SECONDS)


@contextmanager
def _queued(path: Path, wait: _Wait) -> Iterator[None]:
    ticket = object()
    with _queues_lock:
        queue = _queues.setdefault(path, [])
        queue.append(ticket)
    try:
        wait.until(lambda: queue[0] is ticket)
        yield
    finally:
        with _queues_lock:
            queue.remove(ticket)
            if not queue:
                del _queues[path]


@contextmanager
def _file_lock(path: Path, wait: _Wait, timeout: float = math.inf) -> Iterator[None]:
    """After `timeout` seconds, go on without the lock."""
    import filelock

    lock = filelock.FileLock(path)
    end = time.monotonic() + timeout

    def may_go_on() -> bool:
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            return time.monotonic() > end
        return True

    wait.until(may_go_on)
    try:
        yield
    finally:
        lock.release()

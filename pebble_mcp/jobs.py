"""Background jobs: work in a thread of its own, so that whoever waits for it can stop waiting."""

import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Any, Generic, TypeVar, overload

from pebble_mcp import work
from pebble_mcp.errors import NotFoundError, quoted

R = TypeVar("R")

KEPT_JOBS = 32
_WIND_DOWN_SECONDS = 4.0


class Job(Generic[R]):
    """`owner` is any value that tells whose job it is."""

    def __init__(self, name: str, owner: object = None) -> None:
        self.id = f"job-{os.urandom(5).hex()}"
        self.name = name
        self.owner = owner
        self.work = work.Work()
        self.result: R | None = None
        self.error: BaseException | None = None
        self.done = threading.Event()

    def start(self, function: Callable[[], R]) -> None:
        def run() -> None:
            try:
                self.result = self.work.run(function)
            except (Exception, work.Cancelled) as error:
                self.error = error
            finally:
                self.done.set()

        threading.Thread(target=copy_context().run, args=[run], name=self.name, daemon=True).start()

    @overload
    def wait(self) -> R: ...
    @overload
    def wait(self, until: float) -> R | None: ...
    def wait(self, until: float = math.inf) -> R | None:
        """What the function returned or raised, or None at `until` on the monotonic clock.

        Cancelling the waiting code ends the wait, but not the job.
        """
        while not self.done.wait(work.POLL_SECONDS):
            work.checkpoint()
            if time.monotonic() > until:
                return None
        if self.error:
            raise self.error
        return self.result

    def cancel(self) -> None:
        _cancel([self])


class Jobs:
    """The jobs of one part of the server, which stops them when it closes."""

    def __init__(self) -> None:
        self._started: list[Job[Any]] = []
        self._kept: dict[str, Job[Any]] = {}
        self._lock = threading.Lock()

    def start(self, job: Job[R], function: Callable[[], R]) -> None:
        with self._lock:
            self._started = [*self.running(), job]
        job.start(function)

    def running(self) -> list[Job[Any]]:
        return [job for job in self._started if not job.done.is_set()]

    def keep(self, job: Job[Any]) -> None:
        """Make a job findable by its id. The oldest finished ones make room."""
        with self._lock:
            self._kept[job.id] = job
            finished = [key for key, item in self._kept.items() if item.done.is_set()]
            for key in finished[:-KEPT_JOBS]:
                del self._kept[key]

    def find(self, job_id: str, tool: str, scope: object) -> Job[Any]:
        job = self._kept.get(job_id.strip())
        if job and (job.name, job.owner) == (tool, scope):
            return job
        raise NotFoundError(
            f"{tool} has no job {quoted(job_id)}.",
            f"A job belongs to the tool and server that started it; the last {KEPT_JOBS} are kept.",
            f"Pass it to the tool that returned it, or call {tool} afresh without job.",
        )

    def cancel_all(self) -> None:
        _cancel(self.running())


def _cancel(jobs: Sequence[Job[Any]]) -> None:
    """Stop the work, and give it a moment to release what it holds."""
    for job in jobs:
        job.work.cancelled.set()
    deadline = time.monotonic() + _WIND_DOWN_SECONDS
    for job in jobs:
        job.done.wait(max(0, deadline - time.monotonic()))

"""The ring's background jobs. Their outcomes go to the journal, as the phone may not wait."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass

from pebble_mcp import work
from pebble_mcp.errors import PebbleError
from pebble_mcp.jobs import Job, Jobs
from pebble_mcp.ring.journal import Entry, Journal

MAX_AT_ONCE = 8
_INTERRUPTED = "It was cut off when the server stopped."

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    text: str
    succeeded: bool = True


class JournaledJobs(Jobs):
    """Each job's owner is the id of its entry in the journal, if it has one."""

    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self._journal = journal

    def run(
        self, entry_id: int | None, task: Callable[[], Outcome], until: float
    ) -> Outcome | None:
        """The outcome, or None if the task is still going at `until` on the monotonic clock."""
        job = Job[Outcome]("ring", entry_id)
        self.start(job, lambda: self._record(entry_id, self._attempt(task)))
        return job.wait(until)

    def state_of(self, entry: Entry) -> str | None:
        """How an entry's work ended, or None while it runs, here or in another server."""
        if entry.outcome:
            return entry.outcome
        if entry.worker != os.getpid():
            import psutil

            return None if entry.worker and psutil.pid_exists(entry.worker) else _INTERRUPTED
        if any(job.owner == entry.id for job in self.running()):
            return None
        # It may have ended since the entry was read.
        return next((it.outcome for it in self._journal.by_ids([entry.id])), None) or _INTERRUPTED

    def _attempt(self, task: Callable[[], Outcome]) -> Outcome:
        # Each holds a thread, and flows wait for one another.
        if len(self.running()) > MAX_AT_ONCE:
            return Outcome(f"I am busy with {MAX_AT_ONCE} things, and did not start that.", False)
        try:
            return task()
        except work.Cancelled:
            return Outcome(_INTERRUPTED, succeeded=False)
        except PebbleError as error:
            return Outcome(error.what, succeeded=False)
        except Exception as error:
            log.exception("A background job of the ring failed")
            return Outcome(f"The server hit a fault of its own: {type(error).__name__}.", False)

    def _record(self, entry_id: int | None, outcome: Outcome) -> Outcome:
        try:
            if entry_id:
                self._journal.conclude(entry_id, outcome.text)
        except PebbleError as error:
            log.warning("Could not save an outcome: %s", error)
        return outcome

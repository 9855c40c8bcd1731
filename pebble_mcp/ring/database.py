"""Opening the journal's file: durably, up to date, and with errors that say what to do."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pebble_mcp.errors import file_error
from pebble_mcp.ring import schema
from pebble_mcp.ring.schema import JournalError

BUSY_SECONDS = 3.0

_ADVICE = {
    sqlite3.SQLITE_BUSY: "Another program holds it. Close that program, then try again.",
    sqlite3.SQLITE_FULL: "Free some disk space.",
    sqlite3.SQLITE_NOTADB: "It is damaged. Move it away; a new one is then begun.",
    sqlite3.SQLITE_CORRUPT: "It is damaged. Move it away; a new one is then begun.",
}


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        # SQLite's own waiting is by sleeping, in which a writer among many can starve.
        self._lock = threading.Lock()

    @contextmanager
    def open(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        """A connection for one use: a kept one would go on writing to a file that was removed."""
        deadline = time.monotonic() + BUSY_SECONDS
        if not self._lock.acquire(timeout=BUSY_SECONDS):
            raise self._error("It is busy", _ADVICE[sqlite3.SQLITE_BUSY])
        try:
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            # Reading makes no file: a journal that is not there is an empty one.
            place = self.path if create or self.path.exists() else None
            timeout = max(0, deadline - time.monotonic())
            database = sqlite3.connect(place or ":memory:", timeout=timeout)
            with closing(database), database:
                # A commit is the removal of the rollback file, which only EXTRA syncs.
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("PRAGMA secure_delete = ON")
                schema.upgrade(database, place)
                yield database
        except OSError as error:
            explained = file_error(error, self.path)
            raise self._error(explained.why.rstrip("."), explained.next) from error
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            usual = "Check the disk's space and the folder's permissions, or set data_dir."
            raise self._error(str(error).capitalize(), _ADVICE.get(code, usual)) from error
        finally:
            self._lock.release()

    def _error(self, why: str, advice: str) -> JournalError:
        return JournalError(f"Could not use the journal, {self.path}.", f"{why}.", advice)

"""Opening a SQLite file of the user's: durably, up to date, and with errors that say what to do."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pebble_mcp.errors import FileError, file_error

_ADVICE = {
    sqlite3.SQLITE_BUSY: "Another program holds it. Close that program, then try again.",
    sqlite3.SQLITE_FULL: "Free some disk space.",
    sqlite3.SQLITE_NOTADB: "It is damaged. Move it away; a new one is then begun.",
    sqlite3.SQLITE_CORRUPT: "It is damaged. Move it away; a new one is then begun.",
}


@dataclass(frozen=True)
class Schema:
    name: str
    application_id: int
    steps: Sequence[Sequence[str]]
    """Step N has the statements that make version N of version N - 1."""
    error: type[FileError]

    def upgrade(self, connection: sqlite3.Connection, path: Path | None) -> None:
        """Run the missing steps, all or none, after saving a copy of the file, if there is one."""
        if self._version(connection, path) == len(self.steps):
            return
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            # Another process may have done it while this one waited for the lock.
            version = self._version(connection, path)
            if path and version == 0:
                path.chmod(0o600)
            elif path and version < len(self.steps):
                _save_copy(path, path.with_name(f"{path.name}.v{version}"))
            for step in self.steps[version:]:
                for statement in step:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(self.steps)}")

    def _version(self, connection: sqlite3.Connection, path: Path | None) -> int:
        version, application, tables = connection.execute(
            "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_user_version, pragma_application_id"
        ).fetchone()
        if tables and application != self.application_id:
            raise self.error(
                f"{path} is not a {self.name}.",
                "It is another program's database, and was left as it is.",
                "Move it away, or set data_dir to another folder.",
            )
        if version > len(self.steps):
            raise self.error(
                f"The {self.name} is from a newer pebble-mcp.",
                f"{path} has version {version}, and this program knows up to {len(self.steps)}.",
                f"Upgrade pebble-mcp. The {self.name} was left as it is.",
            )
        return int(version)


class Database:
    def __init__(self, path: Path, schema: Schema, busy_seconds: float = 3.0) -> None:
        self.path = path
        self._schema, self._busy_seconds = schema, busy_seconds
        # SQLite's own waiting is by sleeping, in which a writer among many can starve.
        self._lock = threading.Lock()

    @contextmanager
    def open(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        """A connection for one use: a kept one would go on writing to a file that was removed."""
        deadline = time.monotonic() + self._busy_seconds
        if not self._lock.acquire(timeout=self._busy_seconds):
            raise self._error("It is busy", _ADVICE[sqlite3.SQLITE_BUSY])
        try:
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            # Reading makes no file: one that is not there is an empty one.
            place = self.path if create or self.path.exists() else None
            timeout = max(0, deadline - time.monotonic())
            database = sqlite3.connect(place or ":memory:", timeout=timeout)
            with closing(database), database:
                # A commit is the removal of the rollback file, which only EXTRA syncs.
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("PRAGMA secure_delete = ON")
                self._schema.upgrade(database, place)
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

    def _error(self, why: str, advice: str) -> FileError:
        what = f"Could not use the {self._schema.name}, {self.path}."
        return self._schema.error(what, f"{why}.", advice)


def _save_copy(path: Path, copy: Path) -> None:
    """Through SQLite, as closing the file by any other way would drop this process's locks."""
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
        shutil.copymode(path, copy)
        source.backup(target)

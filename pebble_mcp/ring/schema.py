"""The journal's tables, and the way from any earlier version of them to this one."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from pebble_mcp.errors import FileError

APPLICATION_ID = 0x50424A4C

Step = Sequence[str]

# Step N makes version N of version N - 1. A released step is never edited: add another.
STEPS: Sequence[Step] = (
    (
        f"PRAGMA application_id = {APPLICATION_ID}",
        """CREATE TABLE entries (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            at REAL NOT NULL,
            kind TEXT NOT NULL,
            text TEXT NOT NULL,
            due REAL,
            done INTEGER NOT NULL DEFAULT 0,
            outcome TEXT,
            worker INTEGER
        )""",
        "CREATE INDEX open_reminders ON entries (due) WHERE due IS NOT NULL AND NOT done",
        "CREATE INDEX errands ON entries (id) WHERE worker IS NOT NULL",
        """CREATE VIRTUAL TABLE words USING fts5 (
            text, content = entries, content_rowid = id,
            tokenize = 'porter unicode61 remove_diacritics 2'
        )""",
        """CREATE TRIGGER index_entry AFTER INSERT ON entries BEGIN
            INSERT INTO words (rowid, text) VALUES (new.id, new.text);
        END""",
        """CREATE TRIGGER unindex_entry AFTER DELETE ON entries BEGIN
            INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, old.text);
        END""",
    ),
    (
        "ALTER TABLE entries ADD COLUMN source TEXT",
        """CREATE TRIGGER reindex_entry AFTER UPDATE OF text ON entries BEGIN
            INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, old.text);
            INSERT INTO words (rowid, text) VALUES (new.id, new.text);
        END""",
        "CREATE TABLE spending (day TEXT PRIMARY KEY, tokens INTEGER NOT NULL, calls INTEGER)",
    ),
)


class JournalError(FileError):
    """The journal could not be read or written."""


def upgrade(
    connection: sqlite3.Connection, path: Path | None, steps: Sequence[Step] = STEPS
) -> None:
    """Run the missing steps, all or none, after saving a copy of the file, if there is one."""
    if _version(connection, path, len(steps)) == len(steps):
        return
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        # Another process may have done it while this one waited for the lock.
        version = _version(connection, path, len(steps))
        if path and version == 0:
            path.chmod(0o600)
        elif path and version < len(steps):
            _save_copy(path, path.with_name(f"{path.name}.v{version}"))
        for step in steps[version:]:
            for statement in step:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(steps)}")


def _version(connection: sqlite3.Connection, path: Path | None, newest: int) -> int:
    version, application, tables = connection.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and application != APPLICATION_ID:
        raise JournalError(
            f"{path} is not a journal.",
            "It is another program's database, and was left as it is.",
            "Move it away, or set data_dir to another folder.",
        )
    if version > newest:
        raise JournalError(
            "The journal is from a newer pebble-mcp.",
            f"{path} has version {version}, and this program knows up to {newest}.",
            "Upgrade pebble-mcp. The journal was left as it is.",
        )
    return int(version)


def _save_copy(path: Path, copy: Path) -> None:
    """Through SQLite, as closing the file by any other way would drop this process's locks."""
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
        shutil.copymode(path, copy)
        source.backup(target)

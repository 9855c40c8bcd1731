"""The journal's tables, version by version."""

from collections.abc import Sequence

from pebble_mcp.database import Schema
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


SCHEMA = Schema("journal", APPLICATION_ID, STEPS, JournalError)

"""The journal: what was said to the ring, in one SQLite file with stemmed full-text search."""

import json
import math
import os
import sqlite3
import time
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo

from pebble_mcp.database import Database
from pebble_mcp.errors import LimitError
from pebble_mcp.ring.place import journal_path
from pebble_mcp.ring.schema import SCHEMA
from pebble_mcp.settings import Settings

Kind = Literal["note", "reminder", "question", "command"]
View = Literal["all", "said", "notes", "reminders", "questions"]

VIEWS: dict[View, str] = {
    "all": "1",
    # Without answered questions, which need nobody's attention and may hold strangers' text.
    "said": "source IS NULL",
    "notes": "kind = 'note'",
    "reminders": "kind = 'reminder'",
    "questions": "kind IN ('question', 'command')",
}
FROM_JOURNAL = "journal"

MAX_CHARACTERS = 100_000
RETRY_SECONDS = 300
_RETRY_ENTRIES = 1000
_MAX_WORDS = 32
_CANDIDATES_PER_WORD = 500

_COLUMNS = "id, at, kind, entries.text, due, done, outcome, worker, source"
_SET_ANSWERED = "UPDATE entries SET source = ? WHERE id = ?"
_KNOWLEDGE = "kind IN ('note', 'reminder')"


@dataclass(frozen=True)
class Entry:
    id: int
    at: float
    kind: Kind
    text: str
    due: float | None
    done: bool
    outcome: str | None
    """What came of the words, where they were more than a note."""
    worker: int | None
    """The process that took on longer work for them. It has ended once there is an outcome."""
    source: str | None = None
    """Where a question's answer came from: `journal`, `store`, `model` or a web address."""


class Journal(Database):
    def __init__(self, settings: Settings) -> None:
        super().__init__(journal_path(settings), SCHEMA)
        self.zone: tzinfo | None = ZoneInfo(settings.timezone) if settings.timezone else None
        """None is the machine's own."""

    def add(
        self,
        text: str,
        kind: Kind = "note",
        *,
        due: float | None = None,
        outcome: str | None = None,
        background: bool = False,
        errand: bool = False,
    ) -> int:
        """The new entry's id, once it is on the disk."""
        """The new entry's id, once it is on the disk.

        `background` says that a job of this process will give its outcome. `errand` is the released
        name for that.
        """
        with self.open(create=True) as database:
            return _insert(database, text, kind, due, outcome, background or errand)

    def add_once(
        self,
        text: str,
        kind: Kind = "note",
        *,
        due: float | None = None,
        outcome: str | None = None,
        background: bool = False,
    ) -> tuple[Entry, bool]:
        """The entry, and whether it is new. The phone's retries carry no id but their words."""
        now = time.time()
        with self.open(create=True) as database:
            database.execute("BEGIN IMMEDIATE")
            # A retried "in 20 minutes" is due a little later than its first copy.
            twin = database.execute(
                "SELECT id FROM entries WHERE id > (SELECT max(id) FROM entries) - :recent "
                "AND kind = :kind AND text = :text AND NOT done AND (due IS NULL OR due > :now) "
                "AND (at BETWEEN :now - :retry AND :now + :retry OR due = :due)",
                {"kind": kind, "text": _storable(text), "due": due, "now": now}
                | {"retry": RETRY_SECONDS, "recent": _RETRY_ENTRIES},
            ).fetchone()
            entry_id = twin[0] if twin else _insert(database, text, kind, due, outcome, background)
            row = database.execute(f"SELECT {_COLUMNS} FROM entries WHERE id = ?", (entry_id,))
            return Entry(*row.fetchone()), not twin

    def add_answer(self, question: str, answer: str, source: str) -> None:
        with self.open(create=True) as database:
            entry_id = _insert(database, question, "question", None, _storable(answer), False)
            database.execute(_SET_ANSWERED, (source, entry_id))

    def mark_answered(self, entry_id: int, source: str) -> None:
        self._change(_SET_ANSWERED, _storable(source), entry_id)

    def forget_worker(self, entry_id: int) -> None:
        """For work that ended in time, of which "how did it go" need not tell."""
        self._change("UPDATE entries SET worker = NULL WHERE id = ?", entry_id)

    def edit(self, entry_id: int, text: str, due: float | None) -> None:
        """A note that gets a time becomes a reminder, and the other way round."""
        self._change(
            "UPDATE entries SET text = ?1, due = ?2, done = done AND ?2 IS NOT NULL, "
            f"kind = iif(?2 IS NULL, 'note', 'reminder') WHERE id = ?3 AND {_KNOWLEDGE}",
            _within_limit(text),
            due,
            entry_id,
        )

    def conclude(self, entry_id: int, outcome: str) -> None:
        self._change("UPDATE entries SET outcome = ? WHERE id = ?", _storable(outcome), entry_id)

    def mark_done(self, entry_id: int, done: bool = True) -> None:
        self._change("UPDATE entries SET done = ? WHERE id = ?", done, entry_id)

    def erase(self, ids: Iterable[int]) -> None:
        """Delete entries, and every trace of their words in the file."""
        with self.open() as database:
            database.execute("BEGIN IMMEDIATE")
            for entry_id in ids:
                # Any later answer from the journal may quote the entry.
                database.execute(
                    "DELETE FROM entries WHERE id > ?1 AND source = ?2 "
                    "AND (SELECT source IS NOT ?2 FROM entries WHERE id = ?1)",
                    (entry_id, FROM_JOURNAL),
                )
                database.execute("DELETE FROM entries WHERE id = ?", (entry_id,))
            database.execute("INSERT INTO words (words) VALUES ('optimize')")

    def by_ids(self, ids: Iterable[int]) -> list[Entry]:
        listed = json.dumps(list(ids))
        return self._select("entries WHERE id IN (SELECT value FROM json_each(?))", listed)

    def search(
        self, query: str = "", limit: int = -1, offset: int = 0, view: View = "said"
    ) -> list[Entry]:
        """The entries that hold every word of `query`, newest first. With no query, all."""
        if query.strip():
            return self._matching(query.split(), VIEWS[view], limit, offset)
        order = "done, iif(done, -due, due)" if view == "reminders" else "id DESC"
        rows = f"entries WHERE {VIEWS[view]} ORDER BY {order} LIMIT ? OFFSET ?"
        return self._select(rows, limit, offset)

    def notes_with(self, words: Sequence[str], limit: int) -> list[Entry]:
        """The newest notes and reminders that hold every one of `words`."""
        if not words:
            return self._select(f"entries WHERE {_KNOWLEDGE} ORDER BY id DESC LIMIT ?", limit)
        return self._matching(words, _KNOWLEDGE, limit, 0)

    def closest_note(self, words: Sequence[str]) -> Entry | None:
        """The note with at least half of `words`; of several, the one with the rarest."""
        phrases = _phrases(words)
        hits: Counter[int] = Counter()
        scores: dict[int, float] = defaultdict(float)
        with self.open() as database:
            for phrase in phrases:
                found = database.execute(
                    "SELECT rowid FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?",
                    (phrase, _CANDIDATES_PER_WORD),
                ).fetchall()
                for (entry_id,) in found:
                    hits[entry_id] += 1
                    scores[entry_id] += 1 / math.log(2 + len(found))
        enough = (entry_id for entry_id, count in hits.items() if count * 2 >= len(phrases))
        best = sorted(enough, key=lambda each: (scores[each], each))[-_CANDIDATES_PER_WORD:]
        notes = [entry for entry in self.by_ids(best) if entry.kind in ("note", "reminder")]
        return max(notes, key=lambda entry: (scores[entry.id], entry.id), default=None)

    def due(self, start: float, end: float, limit: int) -> tuple[int, list[Entry]]:
        """How many open reminders fall in a span, and the first few."""
        rows = "entries WHERE due IS NOT NULL AND NOT done AND due >= ? AND due < ?"
        with self.open() as database:
            (count,) = database.execute(f"SELECT count(*) FROM {rows}", (start, end)).fetchone()
        return count, self._select(f"{rows} ORDER BY due LIMIT ?", start, end, limit)

    def open_reminders(self, words: Sequence[str], limit: int) -> list[Entry]:
        return self._matching(words, "due IS NOT NULL AND NOT done", limit, 0)

    def jobs(self, limit: int) -> list[Entry]:
        return self._select("entries WHERE worker IS NOT NULL ORDER BY id DESC LIMIT ?", limit)

    def row(self, entry: Entry) -> dict[str, object]:
        """An entry as it is shown and exported, with its times in the owner's zone."""
        row = {
            "id": entry.id,
            "at": self._iso(entry.at),
            "kind": entry.kind,
            "text": entry.text,
            "due": self._iso(entry.due) if entry.due else None,
            "done": bool(entry.done) or None,
            "outcome": entry.outcome,
            "source": entry.source,
        }
        return {key: value for key, value in row.items() if value is not None}

    def _iso(self, moment: float) -> str:
        return datetime.fromtimestamp(int(moment), self.zone).astimezone(self.zone).isoformat()

    def _matching(self, words: Sequence[str], where: str, limit: int, offset: int) -> list[Entry]:
        if not (phrases := _phrases(words)):
            return []
        return self._select(
            f"words CROSS JOIN entries ON id = words.rowid WHERE words MATCH ? AND {where} "
            "ORDER BY words.rowid DESC LIMIT ? OFFSET ?",
            " ".join(phrases),
            limit,
            offset,
        )

    def _select(self, rows: str, *values: object) -> list[Entry]:
        with self.open() as database:
            found = database.execute(f"SELECT {_COLUMNS} FROM {rows}", values).fetchall()
        return [Entry(*row) for row in found]

    def _change(self, statement: str, *values: object) -> None:
        with self.open() as database:
            database.execute(statement, values)


def _insert(
    database: sqlite3.Connection,
    text: str,
    kind: Kind,
    due: float | None,
    outcome: str | None,
    background: bool,
) -> int:
    added = database.execute(
        "INSERT INTO entries (at, kind, text, due, outcome, worker) VALUES (?,?,?,?,?,?)",
        (time.time(), kind, _within_limit(text), due, outcome, os.getpid() if background else None),
    )
    return added.lastrowid or 0


def _within_limit(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise LimitError(
            "That is too long for the journal.",
            f"An entry holds {MAX_CHARACTERS:,} characters.",
            "Say it in parts.",
        )
    return _storable(text)


def _storable(text: str) -> str:
    return text.replace("\0", " ").encode(errors="replace").decode()


def _phrases(words: Sequence[str]) -> list[str]:
    """Each word in quotes, inside which FTS5 knows no operators."""
    texts = (_storable(unicodedata.normalize("NFC", word)) for word in words)
    usable = dict.fromkeys(text[:200] for text in texts if any(map(str.isalnum, text)))
    return ['"' + text.replace('"', '""') + '"' for text in usable][:_MAX_WORDS]

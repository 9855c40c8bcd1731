"""The companion's file. One call is one transaction, in which the revisions rise too."""

import json
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from pebble_mcp.companion import views
from pebble_mcp.companion.pet import Pet
from pebble_mcp.companion.views import View
from pebble_mcp.database import Database, Schema
from pebble_mcp.errors import FileError
from pebble_mcp.settings import Settings

KEPT_CHANGES = 200
DIARY_SHOWN = 10

_PRESENCE_SECONDS = 20
_TABLES = ("memories", "confessions", "diary")
# Step N makes version N of version N - 1. A released step is never edited: add another.
_STEPS = (
    (
        "PRAGMA application_id = 0x50424350",
        "CREATE TABLE pet (id INTEGER PRIMARY KEY CHECK (id = 1), state TEXT NOT NULL)",
        """CREATE TABLE memories (
            id INTEGER PRIMARY KEY, category TEXT NOT NULL, fact TEXT NOT NULL,
            folded TEXT NOT NULL, confidence REAL NOT NULL, at REAL NOT NULL,
            UNIQUE (category, folded)
        )""",
        """CREATE TABLE confessions (
            id INTEGER PRIMARY KEY AUTOINCREMENT, problem TEXT NOT NULL, hypothesis TEXT NOT NULL,
            status TEXT NOT NULL, questions INTEGER NOT NULL, mood TEXT NOT NULL, at REAL NOT NULL
        )""",
        """CREATE TABLE diary (
            id INTEGER PRIMARY KEY, entry TEXT NOT NULL, mood TEXT NOT NULL, tag TEXT NOT NULL,
            at REAL NOT NULL
        )""",
        """CREATE TABLE changes (
            name TEXT NOT NULL, revision INTEGER NOT NULL, keys TEXT NOT NULL, at REAL NOT NULL,
            PRIMARY KEY (name, revision)
        )""",
    ),
)
SCHEMA = Schema("companion's file", 0x50424350, _STEPS, FileError)


@dataclass
class Moment:
    """The pet at one time, inside a transaction."""

    pet: Pet
    now: float
    database: sqlite3.Connection
    earned: list[str] = field(default_factory=list)
    """The achievements that this change awarded, once it has ended."""

    def views(self) -> dict[str, View]:
        latest = f"SELECT entry, mood, tag, at FROM diary ORDER BY id DESC LIMIT {DIARY_SHOWN}"
        diary = [{**row, "at": views.when(row["at"])} for row in self.database.execute(latest)]
        return views.of(self.pet, self.now, diary)


class Store:
    def __init__(self, settings: Settings) -> None:
        self.name, self.pronouns = settings.companion_name, settings.companion_pronouns
        self.path = settings.data_dir / "companion.db"
        self._zone = ZoneInfo(settings.timezone) if settings.timezone else None
        self.clock: Callable[[], float] = time.time
        self._database = Database(self.path, SCHEMA, busy_seconds=30)
        # Subscriptions poll from the event loop, which must not wait for a writer.
        self._polled = Database(self.path, SCHEMA, busy_seconds=0.02)
        self._revisions: dict[str, int] = {}

    @contextmanager
    def reading(self) -> Iterator[Moment]:
        with self._database.open() as database:
            database.execute("BEGIN")
            yield self._moment(database)

    @contextmanager
    def changing(self, *, by_user: bool = True) -> Iterator[Moment]:
        """An error in the block leaves no trace. What the user does counts as being up."""
        with self._database.open(create=True) as database:
            database.execute("BEGIN IMMEDIATE")
            moment = self._moment(database)
            before = moment.views()
            if by_user:
                moment.pet.notice(moment.now, self._zone)
            yield moment
            moment.earned = moment.pet.award(moment.now)
            database.execute("REPLACE INTO pet VALUES (1, ?)", (moment.pet.text(),))
            _record_changes(moment, before)

    def hear_from(self, client: str) -> None:
        """A busy client is written down only now and then, and its request never fails by it."""
        with suppress(FileError):
            with self.reading() as moment:
                heard = moment.pet.clients
                latest = max(heard, key=heard.__getitem__, default=None)
            if latest != client or moment.now - heard[client] > _PRESENCE_SECONDS:
                with self.changing(by_user=False) as moment:
                    moment.pet.clients[client] = moment.now

    def view(self, name: str) -> View:
        with self.reading() as moment:
            last = moment.database.execute(
                "SELECT revision, keys FROM changes WHERE name = ? ORDER BY revision DESC", (name,)
            ).fetchone()
            about = {"name": self.name, "pronouns": self.pronouns} if name == "state" else {}
            revision, keys = (last[0], json.loads(last[1])) if last else (0, [])
            return {"revision": revision, "changed_keys": keys, **about, **moment.views()[name]}

    def revision(self, name: str) -> int:
        """As it was last seen, while another process is writing."""
        with suppress(FileError):
            if self.path.exists():
                with self._polled.open() as database:
                    latest = "SELECT name, max(revision) FROM changes GROUP BY name"
                    self._revisions = dict(database.execute(latest))
        return self._revisions.get(name, 0)

    def changes_since(self, name: str, since: int, limit: int) -> View:
        with self.reading() as moment:
            kept = moment.database.execute(
                "SELECT revision, keys, at FROM changes WHERE name = ? ORDER BY revision", (name,)
            ).fetchall()
        revision, later = kept[-1][0] if kept else 0, [row for row in kept if row[0] > since]
        return {
            "revision": revision,
            "changes": [
                {"revision": number, "changed_keys": json.loads(keys), "at": views.when(at)}
                for number, keys, at in later[:limit]
            ],
            "has_more": len(later) > limit,
            # The caller must then read the resource afresh.
            "gap": since > revision or bool(later and later[0][0] > since + 1),
        }

    def export(self) -> View:
        with self.reading() as moment:
            rows = {it: moment.database.execute(f"SELECT * FROM {it}").fetchall() for it in _TABLES}
            tables = {name: [dict(row) for row in found] for name, found in rows.items()}
            return {"version": len(_STEPS), "pet": json.loads(moment.pet.text()), **tables}

    def erase(self) -> None:
        """Only the revisions stay, so that subscribers hear of it."""
        if self.path.exists():
            with self.changing(by_user=False) as moment:
                for table in _TABLES:
                    moment.database.execute(f"DELETE FROM {table}")
                moment.pet = Pet.born(moment.now)

    def _moment(self, database: sqlite3.Connection) -> Moment:
        database.row_factory, now = sqlite3.Row, self.clock()
        row = database.execute("SELECT state FROM pet").fetchone()
        pet = Pet.of(row[0]) if row else Pet.born(now)
        pet.catch_up(now, self._zone)
        return Moment(pet, now, database)


def _record_changes(moment: Moment, before: dict[str, View]) -> None:
    for name, view in moment.views().items():
        if keys := [key for key in view if view[key] != before[name][key]]:
            (revision,) = moment.database.execute(
                "SELECT coalesce(max(revision), 0) + 1 FROM changes WHERE name = ?", (name,)
            ).fetchone()
            row = (name, revision, json.dumps(keys), moment.now)
            moment.database.execute("INSERT INTO changes VALUES (?, ?, ?, ?)", row)
            old = "DELETE FROM changes WHERE name = ? AND revision <= ?"
            moment.database.execute(old, (name, revision - KEPT_CHANGES))

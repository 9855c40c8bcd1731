"""The calendar feed, read by a parser that shares no code with the one that wrote it."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import vobject

from pebble_mcp.tools.context import Scope
from tests.places import FIXTURES
from tests.web import exchange

BERLIN = ZoneInfo("Europe/Berlin")


def fetch(console, token):
    return exchange(console.port, "GET", f"/calendar/{token}.ics")


def events(console, token):
    response = fetch(console, token)
    assert response.headers["Content-Type"].startswith("text/calendar")
    return vobject.readOne(response.body.decode()).contents.get("vevent", [])


def schedule(console, text):
    return console.pipeline.call("schedule", {"text": text}, Scope("ring")).text


def test_reminders_keep_their_hour_across_the_changes_of_the_clocks(console):
    year = datetime.now(UTC).year + 1
    spring, autumn = (
        max(day for n in range(25, 32) if (day := datetime(year, month, n)).weekday() == 6)
        for month in (3, 10)
    )
    days = [spring - timedelta(1), spring, autumn - timedelta(1), autumn]
    for day in days:
        schedule(console, f"tea on {day:%Y-%m-%d} at 9")
    found = events(console, console.token("calendar"))
    starts = [event.dtstart.value for event in found]
    assert [it.astimezone(BERLIN).replace(tzinfo=None) for it in starts] == [
        day.replace(hour=9) for day in days
    ]
    assert [it.astimezone(UTC).hour for it in starts] == [8, 7, 7, 8]
    for event in found:
        assert (event.summary.value, event.valarm.action.value) == ("tea", "DISPLAY")
        assert event.valarm.trigger.value == timedelta(0)
    assert len({event.uid.value for event in found}) == 4


def test_the_feed_holds_open_reminders_as_text_behind_its_own_token(console, journal):
    token = console.token("calendar")
    assert "no alert will come" in schedule(console, "tea in 2 hours")
    journal.mark_done(1)
    journal.add("a private note")
    assert events(console, token) == []
    text = f"{'Grüße, Ada; ' * 12}\\ ok\nEND:VEVENT\nBEGIN:VEVENT"
    assert "Your calendar can alert" in schedule(console, f"In 3 hours {text}")
    (event,) = events(console, token)
    assert event.description.value == f"In 3 hours {text}"
    for other in ("guess", console.token("ring"), console.token("console")):
        assert fetch(console, other).status == 404
    journal.path.write_bytes(b"shopping list\n" * 99)
    assert fetch(console, token).status == 503


def test_a_journal_of_schema_1_opens_whole_and_can_be_edited(console, journal):
    journal.path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(journal.path)) as database:
        database.executescript((FIXTURES / "journal" / "v1.sql").read_text(encoding="utf-8"))
        before = database.execute("SELECT * FROM entries").fetchall()
    person = console.person()
    assert "The face flickers" in person.read("/journal?q=flickering")
    with journal.open() as database:
        assert database.execute("SELECT * FROM entries").fetchall() == [
            (*row, None) for row in before
        ]
    person.post("/journal", edit=1, text="Fix the strap", due="2099-07-01T09:00")
    assert (journal.search("flickers"), journal.search("straps")[0].kind) == ([], "reminder")
    event = events(console, console.token("calendar"))[-1]
    assert event.dtstart.value == datetime(2099, 7, 1, 7, tzinfo=UTC)
    assert event.summary.value == "Fix the strap"

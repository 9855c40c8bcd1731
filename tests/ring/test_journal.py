import csv
import json
import sqlite3
import sys
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp import cli
from pebble_mcp.ring import schema
from pebble_mcp.ring.schema import JournalError
from tests.places import FIXTURES

ADD_TAGS = ("ALTER TABLE entries ADD COLUMN tag TEXT", "UPDATE entries SET tag = upper(kind)")


def found(journal, query):
    return [entry.text for entry in journal.search(query)]


def query(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def upgrade(path, *more_steps):
    with closing(sqlite3.connect(path)) as database:
        replace(schema.SCHEMA, steps=(*schema.STEPS, *more_steps)).upgrade(database, path)


def test_search_knows_stems_case_and_accents_and_gives_the_newest_first(journal):
    for text in ("The face flickers at midnight", "Café menu: flickering", "Buy a strap"):
        journal.add(text)
    assert found(journal, "FLICKERED") == ["Café menu: flickering", "The face flickers at midnight"]
    assert found(journal, "flicker cafe\u0301") == ["Café menu: flickering"]


@pytest.mark.parametrize(
    "text",
    [
        'she said "not now',
        "cats OR dogs",
        "cats NOT dogs",
        "NEAR(cats dogs, 2)",
        "text: cats",
        "-cats ^dogs {x}",
        "cat* + dogs",
        "'); DROP TABLE entries; --",
    ],
)
def test_quotes_and_operators_stay_text(journal, text):
    for each in ("cats", "dogs", "catalogue dogs", text):
        journal.add(each)
    assert found(journal, text) == [text]


@given(st.text(st.characters(exclude_categories=()), max_size=40))
def test_any_text_can_be_kept_and_looked_for(journal, text):
    entry_id = journal.add(f"marker {text}")
    (entry,) = journal.by_ids([entry_id])
    assert len(entry.text) == len(text) + 7
    assert journal.search("marker", 1) == [entry]
    assert journal.search(f"marker {text}", 1) == [entry]


def test_reading_makes_no_file_and_writing_makes_a_private_one(journal):
    assert journal.search() == []
    assert not journal.path.parent.exists()
    journal.add("mine")
    assert sys.platform == "win32" or journal.path.stat().st_mode & 0o777 == 0o600


def test_a_journal_that_was_removed_is_begun_again(journal):
    journal.add("first")
    journal.path.unlink()
    journal.add("second")
    assert query(journal.path, "SELECT text FROM entries") == [("second",)]


@pytest.mark.parametrize(
    "dump", sorted((FIXTURES / "journal").glob("v*.sql")), ids=lambda p: p.stem
)
def test_a_journal_of_every_released_version_still_works(journal, dump):
    journal.path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(journal.path)) as database:
        database.executescript(dump.read_text(encoding="utf-8"))
    assert journal.add("another flicker") == 3
    assert found(journal, "flickering") == ["another flicker", "The face flickers"]
    assert journal.due(0, 2e9, 1)[0] == 1
    assert query(journal.path, "PRAGMA user_version") == [(len(schema.STEPS),)]


def test_each_version_has_its_frozen_journal():
    names = {path.stem for path in (FIXTURES / "journal").glob("v*.sql")}
    assert names == {f"v{version + 1}" for version in range(len(schema.STEPS))}


def test_an_upgrade_keeps_the_entries_and_a_copy_of_the_old_file(journal):
    journal.add("kept")
    upgrade(journal.path, ADD_TAGS)
    upgrade(journal.path, ADD_TAGS)
    assert query(journal.path, "SELECT text, tag FROM entries") == [("kept", "NOTE")]
    copy = journal.path.with_name(f"journal.db.v{len(schema.STEPS)}")
    assert query(copy, "SELECT text FROM entries") == [("kept",)]
    assert query(copy, "PRAGMA user_version") == [(len(schema.STEPS),)]


def test_an_upgrade_that_fails_changes_nothing(journal):
    journal.add("kept")
    before = journal.path.read_bytes()
    with pytest.raises(sqlite3.OperationalError):
        upgrade(journal.path, ADD_TAGS, ("DELETE FROM entries", "NO SUCH STATEMENT"))
    assert journal.path.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: upgrade(path, ADD_TAGS), "newer pebble-mcp"),
        (lambda path: query(path, "PRAGMA application_id = 7"), "not a journal"),
        (lambda path: path.write_bytes(b"shopping list\n" * 99), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "damaged"),
    ],
)
def test_a_file_that_cannot_be_understood_is_left_alone(journal, spoil, message):
    journal.add("kept")
    spoil(journal.path)
    before = journal.path.read_bytes()
    with pytest.raises(JournalError, match=message):
        journal.add("more")
    assert journal.path.read_bytes() == before


@pytest.fixture
def command(journal, capsys, monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_TIMEZONE", "Asia/Tokyo")
    for text in ("The face flickers", '=HYPERLINK("x"), zeitgeist\nü', "\x1b[2Jwiped screen"):
        journal.add(text)
    journal.add("tea at 9", "reminder", due=1_800_000_000)

    def run(*arguments):
        code = cli.main(["journal", *map(str, arguments)])
        return code, *capsys.readouterr()

    return run


def test_the_command_lists_and_searches(command):
    code, out, _ = command()
    assert (code, [line.split()[0] for line in out.splitlines()]) == (0, ["4", "3", "2", "1"])
    assert "[due 2027-01-15 17:00]" in out
    assert "\x1b" not in out
    assert "There are more" in command("list", "--limit", 1)[2]
    assert command("search", "flickering")[1].endswith("The face flickers\n")
    code, _, err = command("search", "zebra")
    assert code == 1 and "'zebra'" in err


def test_an_export_holds_every_word(command, saved, machine):
    rows = json.loads(command("export")[1])
    assert [row["text"] for row in rows] == saved()
    assert rows[3]["due"] == "2027-01-15T17:00:00+09:00"
    assert command("export", "notes.csv")[0] == 0
    with (machine / "notes.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.DictReader(file))[1]["text"] == f"'{saved()[1]}"


def test_an_export_cannot_overwrite_the_journal(command, journal, saved):
    assert command("export", journal.path)[0] == 2
    assert len(saved()) == 4


def test_deleting_leaves_no_trace_and_a_wrong_id_deletes_nothing(command, journal, saved):
    code, _, err = command("delete", 2, 99)
    assert (code, len(saved())) == (2, 4) and "no entry 99" in err
    assert b"zeitgeist" in journal.path.read_bytes()
    assert command("delete", 2)[1] == "Deleted 1.\n"
    assert b"eitgeist" not in journal.path.read_bytes()
    assert found(journal, "flickers") == ["The face flickers"]
    with pytest.raises(SystemExit):
        command("delete")
    assert command("delete", "--all")[1] == "Deleted 3.\n"
    assert journal.add("an id is never used again") == 5

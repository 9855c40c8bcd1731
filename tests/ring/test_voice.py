import math
import shutil
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp import outcomes, settings
from pebble_mcp.ring.background import MAX_AT_ONCE, JournaledJobs, Outcome
from tests.clients import Toolbox
from tests.fakes.store import App, FakeStore, Response
from tests.fakes.timeline import USER_TOKEN, FakeTimeline
from tests.places import FIXTURES
from tests.probe import wait_for


@pytest.fixture
def store(monkeypatch):
    apps = [
        App("Skyglass", hearts=412, author="Moon Works", version="2.1"),
        App("Skyglass Pro", hearts=9000),
        App("Tide Table", hearts=1, type="watchapp"),
    ]
    with FakeStore("core", apps) as store:
        yield store.use(monkeypatch)


@pytest.fixture
def timeline(monkeypatch):
    with FakeTimeline() as timeline:
        yield timeline.use(monkeypatch)


@pytest.fixture
def flows(machine, monkeypatch):
    """Listed flows, outside the root, of an app beside them."""
    folder = machine.parent / "work"
    shutil.copytree(FIXTURES / "probe", folder / "probe")
    (folder / "smoke.flow").write_text('app probe\nexpect log "probe starting"\n')
    (folder / "settings.toml").write_text(
        '[ring_flows]\nsmoke = "smoke.flow"\n"release check" = "missing.flow"\n'
    )
    monkeypatch.setenv("PEBBLE_MCP_CONFIG", str(folder / "settings.toml"))
    return folder


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("capture", "Thicker hands"),
        ("schedule", "tea in 20 minutes"),
        ("do", "remind me to call Ada tomorrow at 9"),
        ("schedule", "call Ada some time"),
        ("captur", "an idea"),
    ],
)
def test_what_the_phone_retries_is_saved_once(say, saved, tool, text):
    first = say(tool, text)
    with ThreadPoolExecutor(4) as phones:
        again = set(phones.map(lambda _: say(tool, text).text, range(4)))
    assert again == {first.text.replace("Saved", "Already saved")}
    assert saved() == [text]


def test_the_same_words_later_are_new_unless_they_name_the_same_time(say, journal, saved):
    said = {
        "Parked on level 3": "capture",
        "tea in 2 hours": "schedule",
        "tea tomorrow": "schedule",
    }
    for _ in range(2):
        for text, tool in said.items():
            say(tool, text)
        with journal.open() as database:
            database.execute("UPDATE entries SET at = at - 301")
    assert saved() == [*said, "Parked on level 3", "tea in 2 hours"]


def test_a_retried_reminder_sends_one_pin(timeline, say, monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_RING_PINS", "true")
    for _ in range(2):
        assert say("schedule", "tea in 20 minutes").text.endswith("sent to the timeline.")
    assert len(timeline.requests) == 1


def test_twins_are_marked_done_together_and_namesakes_in_order(say, journal):
    soon = time.time() + 3600
    for text, due in [
        ("call Ada in an hour", soon),
        ("call Ada in an hour", soon + 12),
        ("call Ada next week", soon + 7 * 86400),
        ("call Ada's plumber at 5", soon),
    ]:
        journal.add(text, "reminder", due=due)

    def done():
        return [entry.id for entry in reversed(journal.search()) if entry.done]

    assert "Several reminders match" in say("do", "mark Ada as done").text
    assert say("do", "mark call Ada as done").text.endswith("1 later one still open.")
    assert done() == [1, 2]
    assert say("do", "mark call Ada as done").text == "Marked “call Ada” as done."
    assert done() == [1, 2, 3]


def test_answers_are_kept_and_go_with_the_note_that_they_quote(store, say, journal):
    say("capture", "The zeitgeist face flickers")
    answers = [say("ask", it).text for it in ("What flickers?", "Who made Skyglass?")]
    kept = journal.search(view="questions")[::-1]
    assert [(it.outcome, it.source) for it in kept] == [
        *zip(answers, ("journal", "store"), strict=True)
    ]
    journal.erase([1])
    assert b"eitgeist" not in journal.path.read_bytes()
    assert [it.source for it in journal.search(view="all")] == ["store"]


def test_capture_needs_nothing_but_the_journal(say, saved):
    assert say("capture", " Make the hands thicker. ").text == "Saved as note 1."
    assert saved() == ["Make the hands thicker."]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What did I say about flickering?", "you said “The face flickers at midnight”."),
        ("Where's my strap idea?", "“Straps need a colour picker”. 1 older note matches too."),
        ("What was my last note?", "you said “Parked on level three”."),
        ("Where did I park the car?", "No note has all of that. Today at"),
        ("How many levels was it, parked?", "Parked on level three"),
    ],
)
def test_ask_answers_from_the_journal(say, question, answer):
    notes = "Buy a strap", "The face flickers at midnight", "Straps need a colour picker"
    for note in (*notes, "Parked on level three"):
        say("capture", note)
    heard = say("ask", question)
    assert answer in heard.text and heard.type == "SupportingData"


def test_an_unanswered_question_is_saved_and_is_never_its_own_answer(say, saved):
    for _ in range(2):
        assert say("ask", "Why is the sky blue?").text == (
            "I found nothing on “Why is the sky blue?”. The question is in the journal."
        )
    assert saved() == ["Why is the sky blue?"] * 2


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("How many hearts has Skyglass?", "Skyglass has 412 hearts."),
        ("how many hearts does sky glass have", "Skyglass has 412 hearts."),
        ("Hey, how is my app Tide Table doing?", "Tide Table has 1 heart."),
        ("How many hearts has Tide?", "The closest name is Tide Table. Tide Table has 1 heart."),
        ("Who made Skyglass?", "Skyglass is by Moon Works."),
        ("What version is Skyglass?", "Skyglass is at version 2.1, released on 2026-03-01."),
        ("What's the most loved watchface?", "The most loved is Skyglass Pro by Example Works, "),
        ("Is there an app for tide?", "The best match is Tide Table"),
    ],
)
def test_ask_answers_from_the_store(store, say, saved, question, answer):
    say("capture", "Animate the hearts in Skyglass")
    assert say("ask", question).text.startswith(answer)
    assert len(saved()) == 1


def test_the_journal_comes_before_the_store(store, say):
    say("capture", "Skyglass had 12 hearts at launch")
    assert "12 hearts at launch" in say("ask", "How many hearts has Skyglass?").text
    assert store.requests == []
    assert "412" in say("ask", "How many hearts has Skyglass in the store?").text


def test_a_question_that_the_store_cannot_answer_is_saved(store, say, saved):
    heard = say("ask", "How many hearts has Zzyzx?")
    assert heard.text == "The store has nothing for “Zzyzx”. The question is in the journal."
    assert saved() == ["How many hearts has Zzyzx?"]


def test_a_store_that_is_down_loses_no_question(store, say, saved):
    store.fail(Response(403))
    heard = say("ask", "How many hearts has Skyglass?")
    assert heard.failed and heard.text.endswith("The question is in the journal.")
    assert len(saved()) == 1


def test_a_slow_store_is_answered_for_later(store, say_in_a_hurry):
    def held(request, *groups):
        released.wait(60)
        return store.collection(request, *groups)

    say, released = say_in_a_hurry, threading.Event()
    store.route("GET", "/api/v1/apps/collection/([^/]+)/([^/]+)", held)
    assert "how did it go" in say("ask", "How many hearts has Skyglass?").text
    released.set()
    wait_for(lambda: "412 hearts" in say("ask", "How did it go?").text)


def test_ask_tells_of_the_last_build_and_flow_whatever_the_notes_say(say):
    say("capture", "the last build did pass, and the tests")
    assert say("ask", "Did the last build pass?").text == "No build has run on this machine yet."
    cache = settings.load().cache_dir
    outcomes.record(cache, "build", "tide", False, "main.c:3: expected ';'")
    outcomes.record(cache, "flow", "smoke", True)
    build = say("ask", "How did the build go?").text
    assert build.startswith("The last build, tide, failed today at") and "main.c:3" in build
    assert say("ask", "Did the tests pass?").text.startswith("The last flow, smoke, passed")
    assert "you said" in say("ask", "What did I say about the build?").text


def test_schedule_says_the_time_and_that_it_only_saved(timeline, say, journal, tomorrow_at_9):
    heard = say("schedule", "Remind me to call Ada tomorrow at 9")
    assert heard.text == (
        f"Saved “call Ada” for tomorrow at 09:00 {tomorrow_at_9:%Z}. "
        "It is only in the journal: no alert will come."
    )
    assert journal.row(journal.search()[0])["due"] == tomorrow_at_9.isoformat()
    assert timeline.requests == []


def test_schedule_pushes_a_pin_where_that_is_switched_on(timeline, say, tomorrow_at_9, monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_RING_PINS", "true")
    assert say("schedule", "call Ada tomorrow at 9").text.endswith("sent to the timeline.")
    ((pin, _),) = timeline.pins.values()
    due = tomorrow_at_9.astimezone(UTC)
    assert (pin["layout"]["title"], pin["time"]) == ("call Ada", f"{due:%Y-%m-%dT%H}:00:00Z")
    assert pin["reminders"][0]["time"] == pin["time"]


@pytest.mark.parametrize("token", ["", "wrong-token-0123456789"])
def test_a_pin_that_fails_leaves_the_reminder(timeline, say, journal, monkeypatch, token):
    monkeypatch.setenv("PEBBLE_MCP_RING_PINS", "true")
    monkeypatch.setenv("PEBBLE_MCP_TIMELINE_USER_TOKEN", token)
    heard = say("schedule", "call Ada tomorrow at 9")
    assert heard.failed and "but only in the journal" in heard.text
    assert journal.search()[0].due


def test_do_says_what_is_due_and_marks_it_done(say, journal):
    assert say("do", "What's due?").text == "Nothing is due today."
    say("do", "Remind me to call Ada tomorrow at 9")
    assert say("do", "what is due today").text == (
        "Nothing is due today. Next is call Ada tomorrow at 09:00."
    )
    journal.add("release the face at 5", "reminder", due=time.time() - 86400)
    assert say("ask", "Anything due?").text.startswith("1 reminder due: release the face yesterday")
    assert say("do", "What do I have tomorrow?").text.startswith("1 reminder due: call Ada")
    assert say("ask", "When do I call Ada?").text == "“call Ada” is due tomorrow at 09:00."
    assert say("do", "Mark release the face as done.").text == "Marked “release the face” as done."
    assert say("do", "What's due?").text.startswith("Nothing is due today.")


@pytest.mark.parametrize(
    ("tool", "text", "why"),
    [
        ("do", "Publish Skyglass to the store", "nothing public or destructive"),
        ("do", "delete all my notes", "nothing public or destructive"),
        ("do", "wipe the emulator", "nothing public or destructive"),
        ("do", "run smoke and publish it", "nothing public or destructive"),
        ("do", "don't run smoke", "no rule"),
        ("do", "run ../../other.flow", "I can run smoke, release check."),
        ("do", "make me a sandwich", "no rule"),
        ("schedule", "call Ada some time", "No reminder was set"),
        ("schedule", "stretch every day at 9", "Repeating"),
        ("pebble_publish", "ship it", "not offered here"),
        ("captur", "an idea", "There is no tool"),
    ],
)
def test_what_is_refused_or_not_understood_is_saved(flows, store, say, saved, tool, text, why):
    heard = say(tool, text)
    assert heard.failed and why in heard.text
    assert heard.text.endswith("Your words are in the journal, as note 1.")
    assert (saved(), store.requests) == ([text], [])


def test_words_under_a_wrong_name_are_saved(say, saved):
    assert "as note 1" in say("capture", note="thicker hands").text
    assert "as note 2" in say("capture", ["a", "list"]).text
    assert say("capture", "  ").text == "I heard nothing."
    assert saved() == ["thicker hands", '["a","list"]']


def test_a_long_flow_goes_on_and_ask_gives_its_outcome(flows, fake_emulator, say_in_a_hurry):
    say = say_in_a_hurry
    (flows / "probe" / ".hold").touch()
    assert say("do", "Please run the Smoke test.").text.startswith("The flow smoke is running.")
    for question in ("How did it go?", "Did the smoke test pass?"):
        assert say("ask", question).text.startswith("I am still working on")
    (flows / "probe" / ".hold").unlink()
    wait_for(lambda: "still" not in say("ask", "how did it go").text)
    assert say("ask", "how did it go").text.endswith("The flow smoke passed.")
    assert say("ask", "did the flow pass").text.startswith("The last flow, smoke, passed")


def test_work_above_the_limit_is_refused_until_some_has_ended(journal):
    jobs, release = JournaledJobs(journal), threading.Event()

    def held():
        release.wait()
        return Outcome("Done.")

    assert [jobs.run(None, held, until=0) for _ in range(MAX_AT_ONCE)] == [None] * MAX_AT_ONCE
    entry_id = journal.add("run smoke", "command", background=True)
    refused = jobs.run(entry_id, lambda: Outcome("Done."), until=math.inf)
    release.set()
    assert not refused.succeeded and "busy with 8 things" in refused.text
    assert journal.by_ids([entry_id])[0].outcome == refused.text
    wait_for(lambda: not jobs.running())
    assert jobs.run(None, held, until=math.inf) == Outcome("Done.")


def test_a_flow_that_cannot_start_is_told_of(flows, fake_sdk, say):
    heard = say("do", "run release check")
    assert heard.failed and "missing.flow does not exist. It is in the journal." in heard.text
    assert "does not exist" in say("ask", "how did the flow go").text


def test_a_misheard_name_still_finds_its_flow(flows, say):
    assert "need the pebble CLI" in say("do", "run smokes").text


def test_work_that_a_dead_server_left_is_not_said_to_be_running(say, journal):
    journal.add("run smoke", "command", background=True)
    assert say("ask", "how did it go").text.endswith("cut off when the server stopped.")


def test_a_stopping_server_ends_its_flow_and_records_that(flows, fake_sdk, journal, monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_CALL_SECONDS", "0.1")
    monkeypatch.setenv("PEBBLE_MCP_TOOLSET", "ring")
    (flows / "probe" / ".hold").touch()
    with Toolbox() as tools:
        tools.pipeline.call("do", {"text": "run smoke"})
    wait_for(lambda: "cut off" in (journal.search()[0].outcome or ""))


def test_a_journal_that_cannot_be_written_hands_the_words_back_to_the_phone(say, journal):
    journal.path.parent.parent.mkdir(parents=True, exist_ok=True)
    journal.path.parent.write_text("a file in the folder's place")
    for tool in ("capture", "schedule", "do", "ask"):
        heard = say(tool, "tea at 5")
        assert heard.phone_keeps_a_note and heard.text.startswith("Not saved on the server.")


def test_a_journal_that_another_program_holds_is_given_up_on(say, journal):
    say("capture", "first")
    with closing(sqlite3.connect(journal.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        heard = say("capture", "second")
    assert heard.phone_keeps_a_note and "locked" in heard.text


def test_an_entry_above_the_limit_is_handed_back(say, saved):
    assert say("capture", "x" * 100_001).phone_keeps_a_note
    assert not say("do", "run " * 25_000).phone_keeps_a_note
    assert len(saved()) == 1


def test_a_read_only_ring_can_ask_and_writes_nothing(store, say, journal):
    assert "412" in say("ask", "How many hearts has Skyglass?", read_only=True).text
    assert say("ask", "Why?", read_only=True).text == "I found nothing on “Why?”."
    assert say("capture", "an idea", read_only=True).phone_keeps_a_note
    assert not journal.path.exists()


def test_a_credential_is_not_read_out(timeline, say):
    say("capture", f"the token is {USER_TOKEN}")
    assert "the token is [hidden]" in say("ask", "what is the token").text


WORDS = 'run mark done what is due the build did it go tomorrow at 5 " * OR ( note \0 \ud83d ü'
SPEECH = st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=6).map(" ".join)


@given(st.sampled_from(["capture", "ask", "schedule", "do"]), SPEECH | st.text(min_size=1))
def test_any_words_get_a_short_answer_and_a_failure_saves_them(say, saved, tool, text):
    before = len(saved())
    retried = text.strip().replace("\0", " ").encode(errors="replace").decode() in saved()
    heard = say(tool, text)
    assert 0 < len(heard.text.encode()) < 400
    assert len(saved()) == before + 1 or not heard.failed or not text.strip() or retried

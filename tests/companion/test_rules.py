"""Each rule of the companion, on an injected clock that starts at noon."""

from dataclasses import replace
from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pebble_mcp.companion.mood import Mood
from pebble_mcp.companion.pet import TREATS, Pet


def test_energy_follows_work_and_the_hour(pet):
    pet.exit(130)
    assert pet.wait(10)["energy"] == 70 - 4
    assert pet.wait(hours=3)["energy"] == 55
    assert pet.wait(minutes=7 * 60 + 50 + 20)["energy"] == 55 + 18  # 23:20
    pet.exit(130)
    assert pet.wait(10)["energy"] == 73 - 4
    assert pet.wait(hours=6)["energy"] == 100
    assert pet.wait(hours=3)["energy"] == 60  # 08:30


def test_affection_only_cools(pet):
    pet.exit(0)
    assert pet.wait(hours=3)["affection"] == 50
    assert pet.wait(hours=5)["affection"] == 50 - 15
    assert pet.wait(hours=1)["affection"] == 35 - 6
    assert (pet.wait(hours=900)["affection"], pet.read("mood")["label"]) == (6, "lonely")


def test_failures_cost_more_each_time_and_a_success_brings_relief(pet):
    moods = [pet.exit(1)["mood"] for _ in range(6)]
    assert [it["patience"] for it in moods] == [51, 45, 37, 27, 15, 3]
    assert [it["comfort_mode"] for it in moods[:3]] == [False, False, True]
    assert moods[2]["label"] == "worried" and pet.wait(20)["patience"] == 1
    green = pet.exit(0)
    assert (green["mood"]["patience"], green["earned"]) == (26, ["Green At Last"])
    assert not green["mood"]["comfort_mode"] and pet.wait(hours=9)["patience"] == 55
    assert pet.exit(1, 0)["mood"]["patience"] == 55 - 4 + 5


@pytest.mark.parametrize("code", [130, 143])
def test_an_interruption_ends_a_streak_without_blame(pet, code):
    before, after = pet.exit(1, 1, 1)["mood"], pet.exit(code)
    assert after["mood"]["patience"] == before["patience"] and "earned" not in after
    assert after["mood"]["failure_streak"] == 0


def test_pats_flatten_near_the_top_and_a_note_is_remembered(pet):
    first = pet.headpat(note="Likes teal")["mood"]
    assert (first["affection"], first["patience"], first["energy"]) == (56, 58, 69)
    assert pet.headpat()["mood"]["label"] == "blushing"
    affection = [pet.headpat(intensity=10)["mood"]["affection"] for _ in range(5)]
    assert affection[1] - affection[0] > affection[4] - affection[3] > 0
    assert pet.read("mood")["label"] == "purring"
    assert pet.recall(query="TEAL")["results"][0]["fact"] == "Likes teal"


def test_the_bad_moods_win_over_the_good():
    happy = Mood(0, 0, affection=90, patience=90)
    assert happy.label(0) == "purring" and replace(happy, affection=50).label(0) == "smug"
    for change, label in (({"energy": 5}, "sleepy"), ({"streak": 3}, "worried")):
        assert replace(happy, **change).label(0) == label
    assert replace(happy, affection=10).label(0) == "lonely"


def test_treats_differ_and_the_energy_drink_backfires(pet):
    items = ("snack", "monster_energy", "monster_energy", "boba_tea")
    assert [pet.give_item(item_id=it)["mood"]["energy"] for it in items] == [76, 100, 75, 85]


def test_the_same_fact_again_raises_its_confidence(pet):
    pet.remember_fact(category="Tools", fact="Uses Vim.", confidence=0.6)
    pet.remember_fact(category="food", fact="Ça va: 100% crêpes", confidence=0.65)
    assert (
        pet.remember_fact(category="tools", fact="uses  vim", confidence=0.1)["confidence"] == 0.7
    )
    assert [it["category"] for it in pet.recall()["results"]] == ["tools", "food"]
    assert len(pet.recall(query="CRÊPES %")["results"]) == 1 and pet.recall(limit=1)["has_more"]
    assert pet.recall(query="vim", category="food")["results"] == []


def test_the_duck_asks_one_question_and_resolving_ends_the_streak(pet):
    pet.exit(1)
    opened = pet.confess_bug(problem_description="The face is blank")
    assert opened["status"] == "open" and opened["question"].count("?") == 1
    easy = pet.confess_bug(confession_id=opened["confession_id"], status="resolved")
    assert easy["mood"]["failure_streak"] == 0 and not {"earned", "question"} & set(easy)
    assert "resolved" in pet.refuses("confess_bug", confession_id=opened["confession_id"])["error"]
    given_up = pet.confess_bug(problem_description="Another")["confession_id"]
    assert "earned" not in pet.confess_bug(confession_id=given_up, status="abandoned")


@pytest.mark.parametrize("why", ["two questions", "twenty minutes", "worried"])
def test_a_hard_bug_earns_the_glasses(pet, why):
    pet.exit(*[1] * (3 if why == "worried" else 1))
    bug = pet.confess_bug(problem_description="Blank")["confession_id"]
    if why == "two questions":
        assert pet.confess_bug(confession_id=bug, hypothesis="The font")["status"] == "thinking"
    pet.wait(20 if why == "twenty minutes" else 0)
    assert pet.confess_bug(confession_id=bug, status="resolved")["earned"] == ["Bug Whisperer"]
    assert pet.toggle_feature(feature="round_glasses", enabled=True)["features"] == [
        "Round Glasses"
    ]


def test_speech_toasts_and_the_diary_keep_their_times(pet):
    for number in range(7):
        pet.say(text=f"Line {number}", ttl_ms=2000)
    assert pet.read("speech/live")["current"]["text"] == "Line 6"
    pet.exit(1, 1, 1)
    pet.write_diary_entry(entry="A long day", mood_tag="grey")
    pet.exit(0)
    first, _ = pet.read("state")["toasts"]
    assert pet.ack_toast(toast_id=first["id"])["dismissed"] == 1
    pet.wait(0.7)
    assert len(pet.read("state")["toasts"]) == 1
    pet.wait(0.1)
    speech = pet.read("speech/live")
    assert pet.read("state")["toasts"] == [] and "current" not in speech
    assert len(speech["recent"]) == 5 and pet.read("diary")["entries"][0]["mood"] == "worried"
    pet.wait(hours=24)
    assert pet.refuses("ack_toast", toast_id=first["id"])["code"] == "not_found"


def test_presence_fades_and_the_latest_client_has_the_focus(pet):
    pet.store.hear_from("desk")
    statuses = []
    for minutes in (0, 1, 2, 2):
        pet.wait(minutes)
        pet.store.hear_from("laptop")
        statuses.append(pet.read("presence")["clients"][0]["status"])
        pet.now += 1
    assert statuses == ["active", "idle", "sleeping", "detached"]
    assert pet.read("presence")["focus"] == "laptop"


def test_three_events_in_one_night_make_a_night_owl(pet):
    pet.wait(hours=14)
    pet.exit(0, 0)
    pet.wait(hours=4)
    assert "earned" not in pet.exit(0)
    pet.wait(hours=20)
    assert "earned" not in pet.exit(0, 0) and pet.exit(0)["earned"] == ["Night Owl"]
    assert pet.set_outfit(outfit="oversized_sleepy_hoodie")["outfit"] == "Oversized Sleepy Hoodie"


def test_counted_achievements_come_once_and_unlock_their_piece(pet):
    def earned(times, tool, **arguments):
        answers = [getattr(pet, tool)(**arguments) for _ in range(times)]
        return [(at, *it["earned"]) for at, it in enumerate(answers, 1) if "earned" in it]

    assert "20 commits" in pet.refuses("set_outfit", outfit="Cyber Maid")["why"]
    assert earned(19, "report_git", action="commit") == []
    pet.report_git(action="force_push")
    assert earned(10, "report_git", action="commit") == []
    pet.report_git(action="force_push", ok=False)
    assert earned(11, "report_git", action="commit") == [(10, "Git Master")]
    assert earned(11, "give_item", item_id="snack") == [(10, "Sugar Rush")]
    assert earned(101, "headpat") == [(100, "Gentle Touch")]
    dressed = pet.set_outfit(outfit="cyber_maid", accessory="cat ears")
    assert (dressed["outfit"], dressed["accessory"]) == ("Cyber Maid", "Cat Ears")
    assert pet.set_outfit(outfit="Raincoat", accessory="a tiny wrench")["accessory"]
    locked = pet.progress(view="wardrobe", only_locked=True)["wardrobe"]
    assert [it["name"] for it in locked] == ["Oversized Sleepy Hoodie", "Round Glasses", "Band-aid"]


def test_only_a_real_change_raises_a_revision(pet):
    pet.set_outfit(outfit="Raincoat")
    pet.wait(30)
    pet.set_outfit(outfit="Raincoat")
    pet.toggle_feature(feature="Blush", enabled=True)
    state = pet.read("state")
    assert (state["revision"], state["changed_keys"]) == (2, ["features"])
    assert pet.read("mood")["revision"] == 0
    page = pet.changes_since(uri="companion://state", since_revision=0, limit=1)
    assert page["changes"][0]["changed_keys"] == ["outfit"] and page["has_more"] and not page["gap"]
    assert pet.changes_since(uri="companion://state", since_revision=9)["gap"]


REFUSED = [
    ("give_item", {"item_id": "pizza"}, "snack"),
    ("set_outfit", {"outfit": "Cyber Maid"}, "Git Master"),
    ("set_outfit", {"outfit": "Raincoat", "accessory": "headphones"}, "10 treats"),
    ("toggle_feature", {"feature": "wings", "enabled": True}, "Cat Ears"),
    ("headpat", {"intensity": 11}, "10"),
    ("say", {"text": "x" * 201}, "200"),
    ("remember_fact", {"category": "a", "fact": "  "}, "empty"),
    ("confess_bug", {"confession_id": 7}, "no confession"),
]


def test_a_refused_call_leaves_no_trace(pet):
    for _ in ("with no file", "with one"):
        before = pet.store.path.exists() and pet.store.path.read_bytes()
        for tool, arguments, cause in REFUSED:
            assert cause in pet.refuses(tool, **arguments).raw
        assert before == (pet.store.path.exists() and pet.store.path.read_bytes())
        pet.headpat()


_EVENTS = st.one_of(
    st.tuples(st.just("pat"), st.integers(1, 10)),
    st.tuples(st.just("treat"), st.sampled_from(list(TREATS))),
    st.tuples(st.just("command"), st.sampled_from([0, 1, 1, 130]), st.just("")),
)


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.floats(0, 900) | st.floats(0, 400_000), _EVENTS), max_size=6), st.data()
)
def test_mood_stays_in_range_however_often_it_is_read(events, data):
    now = 1_770_000_000.0
    left_alone, often_read = Pet.born(now), Pet.born(now)
    for gap, (event, *arguments) in events:
        for share in sorted(data.draw(st.lists(st.floats(0, 1), max_size=3))):
            often_read.catch_up(now + gap * share, UTC)
        now += gap
        for pet in (left_alone, often_read):
            pet.catch_up(now, UTC)
            pet.notice(now, UTC)
            getattr(pet, event)(now, *arguments)
        mood = left_alone.mood
        assert mood == often_read.mood
        assert all(0 <= value <= 100 for value in (mood.energy, mood.affection, mood.patience))

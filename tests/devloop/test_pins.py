import contextlib
import copy
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp.devloop.phone import pins
from pebble_mcp.errors import InputError
from tests.fakes.json_values import JSON

ICON = "system://images/TIMELINE_SUN"
TIME = "2026-03-08T12:00:00Z"
FULL = {
    "id": "trip-1",
    "time": TIME,
    "duration": 60,
    "layout": {
        "type": "weatherPin",
        "title": "Café",
        "tinyIcon": ICON,
        "locationName": "Harbour",
        "body": "Dry.",
        "backgroundColor": "#FFAA00",
        "headings": ["Wind"],
        "paragraphs": ["Calm"],
        "lastUpdated": TIME,
    },
    "createNotification": {
        "layout": {"type": "genericNotification", "title": "New", "tinyIcon": ICON}
    },
    "updateNotification": {
        "time": TIME,
        "layout": {"type": "genericNotification", "title": "Moved", "tinyIcon": ICON},
    },
    "reminders": [
        {"time": TIME, "layout": {"type": "genericReminder", "title": "Go", "tinyIcon": ICON}}
    ],
    "actions": [
        {"type": "openWatchApp", "title": "Open", "launchCode": 3},
        {"type": "http", "title": "Ok", "url": "https://example.org", "bodyJSON": {"a": [1]}},
    ],
}


def places(value, path=()):
    items = enumerate(value) if isinstance(value, list) else value.items()
    for key, item in items:
        yield (*path, key)
        if isinstance(item, dict | list):
            yield from places(item, (*path, key))


def changed(path, value):
    pin = holder = copy.deepcopy(FULL)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    return pin


def test_a_sound_pin_is_sent_as_written():
    pin = pins.read(FULL)
    assert (pin.body, pin.warnings) == (FULL, ())
    assert pin.time == datetime(2026, 3, 8, 12, tzinfo=UTC)
    assert timedelta() < pins.read(pins.example()).time - datetime.now(UTC) < timedelta(days=2)


@pytest.mark.parametrize(
    ("path", "value", "sent"),
    [
        (["time"], "2026-03-08 13:00+01:00", TIME),
        (["time"], "2026-03-08T12:00:00.000Z", TIME),
        (["id"], 7, "7"),
        (["duration"], "60", 60),
        (["layout", "type"], "WeatherPin", "weatherPin"),
        (["layout", "type"], " weatherPin ", "weatherPin"),
        (["layout", "tinyIcon"], "timeline_sun", ICON),
        (["layout", "tinyIcon"], "app://images/MINE", "app://images/MINE"),
        (["layout", "backgroundColor"], "665566", "#665566"),
        (["layout", "backgroundColor"], "GColorMintGreen", "mintgreen"),
    ],
)
def test_an_unambiguous_spelling_is_put_right(path, value, sent):
    assert pins.read(changed(path, value)).body == changed(path, sent)


@pytest.mark.parametrize(
    ("path", "value", "field", "wanted"),
    [
        (["id"], "x" * 65, "id", "1 to 64"),
        (["id"], "a/b", "id", "slash"),
        (["id"], "", "id", "required"),
        (["time"], None, "time", "required"),
        (["time"], "2026-03-08T12:00:00", "time", "no time zone"),
        (["time"], 1772971200, "time", "not an ISO time"),
        (["duration"], 1.5, "duration", "whole number"),
        (["duration"], True, "duration", "whole number"),
        (["layout"], "Lunch", "layout", "an object"),
        (["layout", "type"], "genericReminder", "layout.type", "genericPin"),
        (["layout", "title"], "", "layout.title", "required"),
        (["layout", "title"], "Lunch\0", "layout.title", "control character"),
        (["layout", "body"], "\x1b[32mSoup", "layout.body", "control character"),
        (["layout", "locationName"], None, "layout.locationName", "required"),
        (["layout", "subtitel"], "x", "layout.subtitel", "Did you mean subtitle"),
        (["layout", "tinyIcon"], "calendar", "layout.tinyIcon", "TIMELINE_CALENDAR"),
        (["layout", "body"], "x" * 513, "layout.body", "512"),
        (["layout", "backgroundColor"], "reddish", "layout.backgroundColor", "#RRGGBB"),
        (["layout", "paragraphs"], [], "layout.paragraphs", "one for each"),
        (["createNotification", "time"], TIME, "createNotification.time", "takes no time"),
        (["updateNotification", "time"], None, "updateNotification.time", "required"),
        (["reminders"], FULL["reminders"] * 4, "reminders", "at most 3"),
        (["reminders", 0, "layout", "type"], "x", "reminders[0].layout.type", "genericReminder"),
        (["actions", 0, "launchCode"], -1, "actions[0].launchCode", "from 0"),
        (["actions", 1, "url"], "example.org", "actions[1].url", "URL"),
        (["actions", 1, "bodyText"], "x", "actions[1].bodyJSON", "not both"),
        (["actions", 1, "method"], "get", "actions[1].bodyJSON", "no body"),
    ],
)
def test_a_mistake_is_named_by_its_field(path, value, field, wanted):
    with pytest.raises(pins.PinError) as caught:
        pins.read(changed(path, value))
    [problem] = caught.value.details["problems"]
    assert problem.field == field and wanted in problem.message


def test_text_that_the_watch_would_cut_is_a_warning():
    [warning] = pins.read(changed(["layout", "title"], "é" * 40)).warnings
    assert "63 bytes of layout.title" in warning


@pytest.mark.parametrize(("days", "taken"), [(-3.01, 0), (-2.99, 1), (366.99, 1), (367.01, 0)])
def test_the_window_of_time_is_the_web_services_alone(days, taken):
    pin = json.loads(pins.example()) | {"time": (datetime.now(UTC) + timedelta(days)).isoformat()}
    pins.read(pin)
    with contextlib.nullcontext() if taken else pytest.raises(pins.PinError, match="3 days past"):
        pins.read(pin, for_web=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(encoding):
    text = json.dumps(FULL | {"guid": "from the sync feed"}, indent="\t", ensure_ascii=False)
    Path("pin.json").write_text(text, encoding=encoding, newline="\r\n")
    assert pins.read(Path("pin.json")).body == FULL


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('{"id": "a",\n// note\n}', "Line 2: JSON has no comments"),
        ('{"id": "a",}', "no comma"),
        ("{“id”: “a”}", "curly quotes"),
        ('{"id": "a", "id": "b"}', "appears twice"),
        ('{"id": NaN}', "NaN is not a number"),
        ('{"id": "\\ud800"}', "surrogate"),
        ("[{}]", "one pin at a time"),
        ("[" * 50_000, "nested"),
        (" " * 70_000, "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_json_is_explained(text, wanted):
    with pytest.raises(InputError, match=wanted):
        pins.read(text)


@given(st.sampled_from(list(places(FULL))), JSON)
def test_any_value_anywhere_is_refused_or_gives_a_pin_that_reads_the_same_again(path, value):
    try:
        body = pins.read(changed(path, value)).body
    except InputError:
        return
    assert pins.read(body).body == body

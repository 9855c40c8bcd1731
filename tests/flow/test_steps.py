import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from PIL import Image, ImageSequence

from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.sdk import process
from tests import probe
from tests.fakes import phone
from tests.probe import said


def run(tools, *steps):
    return tools.ok("flow_run", flow_text="\n".join(["app probe", *steps]))


def test_the_face_shows_each_time_that_is_set(any_emulator, tools):
    tools.ok("pebble_install", target=probe.make())
    for step, shown in (
        ("time 2020-03-08T10:09", "10:09"),
        ("time 2020-03-08T23:09 Europe/Berlin", "23:09"),
        ("time +1h", "00:09"),
        ("clock 12h", "12:09"),
        ("time 2021-03-08T23:09", "Now"),
        ("time 2020-07-01 7:05 -05:30", "07:05"),
    ):
        assert tools.ok("emu_input", steps=step)["text"][1] == shown, step


def test_sensors_reach_the_app(any_emulator, tools):
    tools.ok("pebble_install", target=probe.make(SAMPLES_MOTION=1))
    assert said(tools.ok("emu_input", steps="battery 30% charging"), "charging=1")
    steps = """
        battery 20
        expect log "battery=20 charging=0" within 0
        accel tilt-left
        expect log "accel x=-1000"
        contentsize x-large
        expect log "probe starting size=3"
        expect text "Count 0"
    """
    tools.ok("emu_input", steps=steps)
    turned = tools.call("emu_input", steps='compass 90\nexpect log "heading=90"')
    has_compass = any_emulator == "fake" or sdk.find_sdk().version == "4.9.148"
    assert (turned.is_error, "no compass" in turned.raw) == (not has_compass, not has_compass)


def test_state_does_not_leak_into_the_next_flow(any_emulator, tools):
    probe.make()
    changes = "clock 12h", "time 2020-03-08T23:09", "battery 20", "contentsize medium"
    tools.fails(
        "flow_run", flow_text="\n".join(["app probe", *changes, "expect log never within 0"])
    )
    run(
        tools,
        'expect log "probe starting size=2"',
        "battery 20",
        'expect log "battery=20"',
        'expect text "Now" within 0',
        "time 2020-03-08T23:09",
        'expect text "23:09"',
    )


def test_messages_and_settings_reach_the_app(any_emulator, tools, machine):
    tools.ok("pebble_install", target=probe.make())
    sent = tools.ok("emu_input", steps='message WORDS="a # b" number=-2 LIST[1]=uint8:200')
    assert "a # b" in sent["text"]
    assert said(sent, "type=3 size=4 first=254") and said(sent, "key=10001 type=2 size=1 first=200")
    assert "Did you mean WORDS?" in tools.fails("emu_input", steps="message WRDS=1")["next"]
    assert "inbox" in tools.fails("emu_input", steps=f"message WORDS={'x' * 200}")["why"]

    assert "10 é" in tools.ok("emu_input", steps='settings {"words": "10 é"}')["text"]
    (machine / "my settings.json").write_text('{"words": "Filed"}', encoding="utf-16")
    assert "Filed" in tools.ok("emu_input", steps='settings "my settings.json"')["text"]


def test_clay_gets_its_own_form_of_the_settings(fake_emulator, tools):
    with (probe.make() / probe.JS_FILE).open("a") as script:
        script.write("localStorage.getItem('clay-settings');\n")
    run(tools, 'settings {"words": "Hi", "size": {"value": 5, "precision": 1}}')
    (sent,) = map(json.loads, phone.notes("settings"))
    assert sent == {"words": {"value": "Hi"}, "size": {"value": 5, "precision": 1}}


def test_a_pin_shows_in_the_timeline_and_leaves_with_its_flow(any_emulator, tools, machine):
    probe.make(watchface=True)
    soon = f"{datetime.now(UTC) + timedelta(hours=2):%Y-%m-%dT%H:%M:%SZ}"
    layout = {"type": "genericPin", "title": "Dentist", "tinyIcon": "system://images/ALARM_CLOCK"}
    (machine / "pin.json").write_text(json.dumps({"id": "a", "time": soon, "layout": layout}))
    if any_emulator == "real":
        run(tools, "pin pin.json", "press down", 'expect text "Dentist"')
        run(tools, "press down", "wait 1", 'expect no text "Dentist" within 0')
    else:
        run(tools, "pin pin.json")
        (pin,) = phone.notes("pin")
        assert pin["layout"] == layout and pin["dataSource"].endswith(probe.UUID)
        assert phone.notes("unpin") == [pin["guid"]]


def test_quick_view_covers_a_face_and_says_that_it_spares_an_app(any_emulator, tools):
    probe.make()
    assert "only on a watchface" in run(tools, "quickview on")["notes"][0]
    probe.make("face", watchface=True, uuid=probe.UUID[:-1] + "0")
    flow = "app face\nquickview on\nexpect change\nquickview off\nexpect change"
    assert "notes" not in tools.ok("flow_run", flow_text=flow)


def test_steps_without_effect_say_so(fake_emulator, tools):
    tools.ok("pebble_install", target=probe.make(platforms=["diorite"]), platform="diorite")
    for step, cause in (
        ("compass 10", "no compass"),
        ("health steps 100", "SDK 4.33"),
        ("contentsize x-large", "no size"),
        ("bluetooth off", "25 s"),
    ):
        assert cause in tools.ok("emu_input", steps=step)["notes"][0]
    phone.set_quirks("ignores-time", "bluetooth-cuts-link")
    tools.ok("emu_stop")
    failed = tools.fails(
        "emu_input", steps="app probe\nbluetooth off\ntime 2020-03-08T10:09", platform="diorite"
    )
    assert "Not applied" in failed["notes"][0] and "time was not applied" in failed["error"]


def test_health_is_sent_to_a_later_sdk(fake_emulator, tools):
    (fake_emulator / "sdk-core" / "manifest.json").write_text('{"version": "4.33"}')
    probe.make()
    run(
        tools,
        "health sleep_minutes 2",
        'expect log "health 12 0500000078"',
        "health heart_rate 72",
        'expect log "health 13 4804"',
    )


@pytest.mark.parametrize(
    ("check", "seen"),
    [
        ('expect text "Count 9"', "Count 1 | Now | Ready"),
        ('expect no text "Count 1"', "Count 1"),
        ('expect log "count=1"', "None came"),
        ("expect change", "stayed"),
        ("expect color 70 25 Red", "GColorOrange"),
    ],
)
def test_each_check_passes_and_fails(fake_emulator, tools, check, seen):
    probe.make()
    passing = (
        *(
            "app probe",
            "press up",
            "expect change",
            'expect text "Count 1"',
            "expect no text Ready!",
        ),
        *(
            'expect log "count=1"',
            "expect color 70 25 orange",
            'expect color 0 0 "#FFF"',
            "shot ok",
        ),
    )
    failed = tools.fails("flow_run", flow_text="\n".join([*passing, f"{check} within 0.1", "tap"]))
    (failure,) = failed["failures"]
    assert (failed["passed"], failure["line"]) == (False, len(passing) + 1)
    assert seen in failure["message"] and Path(failure["screen"]).exists()
    assert [shot["name"] for shot in failed["shots"]] == ["ok"] and said(failed, "count=1")


def test_a_crash_fails_a_flow_that_asserts_nothing(fake_emulator, tools):
    probe.make()
    failed = tools.fails("flow_run", flow_text="app probe\nlongpress select\nshot after")
    assert failed["failures"][0]["line"] == 2 and failed["crash"]["line"] == probe.CRASH_LINE
    assert run(tools, "shot fine")["passed"]


def test_a_recording_lasts_as_long_as_what_it_filmed(any_emulator, tools):
    probe.make(ANIMATED=1)
    (path,) = run(tools, "record clip 2")["recordings"]
    with Image.open(path) as gif:
        durations = [frame.info["duration"] for frame in ImageSequence.Iterator(gif)]
        assert gif.size == (200, 228)
    assert len(durations) > 3 and sum(durations) >= 2000 and min(durations) >= 20


def test_settings_never_end_the_javascript_of_the_users_own_emulator(real_emulator, tools):
    boot = ["emu-bt-connection", "--connected", "yes", "--emulator", "emery"]
    process.run_pebble(boot, seconds=300, env={"SDL_VIDEODRIVER": "dummy"})
    tools.ok("pebble_install", target=probe.make())
    answer = tools.call("emu_input", steps='settings {"words": "Set"}')
    assert "emu_stop" in answer["next"] if answer.is_error else "Set" in answer["text"]
    assert "js_error" in tools.fails("emu_input", steps="message THROW=1\nwait 5")


def test_a_face_that_ignores_the_new_time_is_pointed_out(fake_emulator, tools):
    probe.make(watchface=True)
    (note,) = run(tools, "time 2020-03-08T10:09", "time 2021-03-08T11:00", "time +1h")["notes"]
    assert note.startswith("Line 4") and "did not redraw" in note
    assert "notes" not in tools.ok("flow_run", flow_text="time 2021-03-08T11:00\napp probe")

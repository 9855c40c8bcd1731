"""What must fail does, and for its true cause: only this launch of this app counts."""

import json
from pathlib import Path

import pytest
from PIL import Image

from pebble_mcp.devloop import sdk
from tests import probe
from tests.fakes import phone
from tests.probe import said

OTHER = "0b8f6c1e-52d4-4a77-9a30-6f1d2c3e4b5a"


@pytest.fixture
def current(any_emulator):
    """The stand-in with the habits of the current SDK, or the real emulator as it is."""
    phone.set_quirks("new-board")
    return any_emulator


def is_new_board(kind):
    return kind == "fake" or sdk.find_sdk().version != "4.9.148"


def test_an_app_that_exits_unasked_fails_all_that_needs_it(current, tools):
    probe.make(EXIT_AT_ONCE=1)
    for rest in ("shot start", "expect no text Error", "press up", "wait 0"):
        failed = tools.fails("flow_run", flow_text=f"app probe\n{rest}")
        assert "The app exited" in failed["error"] and failed["failures"][0]["line"] == 2
    assert tools.ok("flow_run", flow_text='app probe\nexpect log "probe starting"')["app_exited"]
    assert "exited" in tools.fails("pebble_install", target="probe")["error"]


def test_another_run_lends_no_line_and_no_heap(current, tools):
    probe.make()
    tools.ok("pebble_install", target=probe.make("other", uuid=OTHER))
    for _ in ("over another app", "over itself"):
        failed = tools.fails("emu_input", steps='app probe\nexpect log "Heap Usage" within 0.2')
        assert "heap" not in failed and "recovery" not in failed and failed["text"][0] == "Count 0"

    tools.ok("emu_input", action="longpress", button="down")
    again = tools.ok("pebble_install", target="probe")
    assert again["previous_run"]["heap"]["leaked_bytes"] >= 1000 and "heap" not in again


def test_a_crash_on_the_way_out_fails_only_the_flow_that_launched_it(current, tools):
    probe.make(CRASH_AT_EXIT=1)
    failed = tools.fails("flow_run", flow_text="app probe\napp probe")
    assert failed["failures"][0]["line"] == 2 and failed["previous_run"]["crash"]
    assert tools.ok("flow_run", flow_text="app probe")["previous_run"]["crash"]


def test_after_an_action_the_lines_of_earlier_calls_do_not_count(current, tools):
    tools.ok("pebble_install", target=probe.make())
    tools.ok("emu_input", button="up")
    tools.fails("emu_input", steps='press select\nexpect log "count=1" within 0.2')
    tools.ok("emu_input", steps='expect log "count=1"')
    tools.ok("emu_input", steps='press select\nexpect no log "count=1"')
    assert "count=2" in tools.fails("emu_input", steps='press up\nexpect no log "count="')["why"]


def test_relaunch_exit_and_repeat(current, tools):
    for name, face in (("probe", False), ("face", True)):
        probe.make(name, watchface=face, uuid=OTHER if face else probe.UUID)
    steps = """
        app probe
        repeat 2
          press up
          relaunch
          expect log "probe starting"
          expect no log "Heap Usage"
        end
        expect text "Count 2"
        exit
        expect no text "Count 2"
    """
    assert tools.ok("flow_run", flow_text=steps)["heap"]["peak_bytes"]
    face = "app face\nrelaunch\nrelaunch\nrelaunch\nexpect text Ready\nexit\nexpect no text Ready"
    assert tools.ok("flow_run", flow_text=face)["app_exited"]


def test_an_endless_loop_is_a_hang_and_the_next_install_works(current, tools):
    project = probe.make(HANG_ON_SELECT=1)
    tools.ok("pebble_install", target=project)
    hung = tools.fails("emu_input", button="select")
    assert "hangs" in hung["error"] and hung["crash"]["kind"] == "hang" and "recovery" not in hung
    again = tools.ok("pebble_install", target=project)
    assert "crash" not in again and "fresh" not in again.raw and again["text"][0] == "Count 0"


def test_a_crash_in_the_inbox_handler_is_not_a_refused_message(current, tools):
    tools.ok("pebble_install", target=probe.make(CRASH_ON_MESSAGE=1))
    failed = tools.fails("emu_input", steps="message NUMBER=1")
    assert "did not take" not in failed.raw and failed["crash"]["line"] == probe.CRASH_LINE


def test_the_dialog_of_a_crashed_face_is_cleared(current, tools):
    face = probe.make("face", watchface=True, uuid=OTHER, CRASH_AT_LAUNCH=1)
    assert "crashed" in tools.fails("pebble_install", target=face)["error"]
    tools.ok("emu_input", steps='expect text "not responding"')
    answer = tools.ok("pebble_install", target=probe.make())
    assert answer["text"][0] == "Count 0" and "not responding" in answer["notes"][0]


def test_a_long_name_costs_no_heap_figures(current, tools):
    manifest = probe.make() / "package.json"
    content = json.loads(manifest.read_text())
    content["pebble"]["displayName"] = "A Very Long Name Indeed"
    manifest.write_text(json.dumps(content))
    left = tools.ok("emu_input", steps="app probe\nlongpress down\nexit")
    assert not next(line for line in left["logs"] if "Heap Usage" in line).endswith(">")
    assert left["heap"]["peak_bytes"] and "_destroy" in left["heap"]["warning"]


def test_a_red_backlight_does_not_tint_the_picture(current, tools):
    if not is_new_board(current):
        pytest.skip("this SDK has no coloured backlight")
    tools.ok("pebble_install", target=probe.make(RED_LIGHT=1))
    tools.ok("emu_input", button="up")
    shot = tools.ok("emu_screenshot")
    with Image.open(shot["path"]) as picture:
        assert picture.getpixel((0, 0)) == (255, 255, 255) and shot["source"] == "framebuffer"


def test_presses_are_acknowledged_where_the_firmware_can(fake_emulator, tools):
    phone.set_quirks("new-board")
    tools.ok("pebble_install", target=probe.make())
    answer = tools.ok("emu_input", steps="press select 2\ndoublepress up")
    assert "notes" not in answer and answer["text"][0] == "Count 2"
    assert phone.notes("acknowledged") == [[2, 1], [2, 1], [1, 2]]


def test_a_heart_rate_does_not_reach_the_next_flow(current, tools):
    if current == "fake":
        (sdk.find_sdk().root / "sdk-core" / "manifest.json").write_text('{"version": "4.35"}')
    elif not is_new_board(current):
        pytest.skip("this SDK takes no heart rate")
    probe.make()
    flow = 'app probe\npress up\ncompass 90\nhealth heart_rate 72\nrelaunch\nexpect log "pulse=72"'
    assert "no compass" in tools.ok("flow_run", flow_text=flow)["notes"][0]
    flow = 'app probe keep\nexpect log "pulse=0"\nexpect text "Count 1"'
    assert "recovery" not in tools.ok("flow_run", flow_text=flow)


def test_a_heading_does_not_reach_the_next_flow(any_emulator, tools):
    if any_emulator == "real" and is_new_board("real"):
        pytest.skip("this SDK's emery has no compass")
    probe.make()
    tools.ok("flow_run", flow_text='app probe\ncompass 90\nexpect log "heading=90"')
    assert said(tools.ok("emu_logs", until_pattern="heading=0"), "heading=0")


def test_two_screens_cannot_share_a_baseline(fake_emulator, tools, machine):
    probe.make()
    flow = "app probe\nexpect shot home\npress select\nexpect shot home\npress up\nexpect shot HOME"
    failed = tools.fails("flow_run", flow_text=flow, update_baselines=True)
    assert "Two different screens" in failed["error"] and failed["failures"][0]["line"] == 6
    (stored,) = machine.glob("baselines/inline/emery/*.png")
    assert stored.read_bytes() == Path(failed["shots"][0]["path"]).read_bytes()


def test_an_argument_that_is_not_used_is_noted(fake_emulator, tools):
    tools.ok("pebble_install", target=probe.make())
    for arguments, name in (
        ({"action": "tap", "button": "up"}, "button"),
        ({"steps": "wait 0", "duration_ms": 500}, "duration_ms"),
        ({"duration_ms": 500}, "duration_ms"),
    ):
        assert tools.ok("emu_input", **arguments)["notes"][0].startswith(f"{name} was not used")
    assert phone.notes("press") == []


def test_a_face_that_hangs_at_every_boot_can_be_replaced(real_emulator, tools):
    source = probe.make("face", watchface=True, uuid=OTHER) / probe.C_FILE
    source.write_text(source.read_text().replace("  app_event_loop();", "  for (;;) {}"))
    failed = tools.fails("pebble_install", target="face")
    assert "hung" in failed["error"] and failed["crash"]["file"] == probe.C_FILE
    tools.ok("emu_stop")
    answer = tools.ok("pebble_install", target=probe.make())
    assert answer["text"][0] == "Count 0" and "recovery" not in answer

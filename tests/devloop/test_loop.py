"""The dev loop through MCP: on the stand-in, and on the real emulator if present."""

from pathlib import Path

import pytest
from PIL import Image

from pebble_mcp.platforms import PLATFORMS
from tests import probe
from tests.probe import said

OTHER_UUID = "0b8f6c1e-52d4-4a77-9a30-6f1d2c3e4b5a"


@pytest.fixture(params=["new", "old"])
def server(request, any_emulator, connect):
    return connect(protocol=request.param)


@pytest.mark.parametrize("platform", ["emery", "gabbro", "flint"])
def test_from_a_broken_project_to_a_passing_flow(server, platform):
    project = probe.make(platforms=[platform])
    source = project / probe.C_FILE
    sound = source.read_text()
    source.write_text(sound.replace("\n\n", "\n#error unfinished\n", 1))
    (error,) = server.fails("pebble_install", target="probe", platform=platform)["errors"]
    assert (error["file"], error["line"]) == (probe.C_FILE, 3)

    source.write_text(sound)
    first = server.ok("pebble_install", target="probe", platform=platform)
    assert (first["running"], first["text"]) == (probe.UUID, ["Count 0", "Now", "Ready"])
    assert said(first, "probe starting")
    with Image.open(first["path"]) as saved:
        assert saved.size == PLATFORMS[platform].size
        assert max(first.images[0].size) >= 400

    pressed = server.ok("emu_input", button="up")
    assert (pressed["changed"], pressed["text"][0]) == (True, "Count 1")
    assert pressed["flow"] == ["press up"]
    assert said(pressed, "count=1") and not said(pressed, "probe starting")

    crash = server.ok("emu_input", action="longpress", button="select")["crash"]
    assert (crash["file"], crash["line"]) == (probe.C_FILE, probe.CRASH_LINE)

    flow = "app probe\nshot start\npress down 2\nshot lower"
    run = server.ok("flow_run", flow_text=flow, platforms=[platform])
    assert [Path(shot["path"]).name for shot in run["shots"]] == ["01-start.png", "02-lower.png"]
    assert [shot["text"][0] for shot in run["shots"]] == ["Count 0", "Count -2"]
    assert Path(run["contact_sheet"]).exists() and len(run.images) == 3
    assert server.progress


def test_buttons_taps_and_logs(server):
    server.ok("pebble_install", target=probe.make())
    assert server.ok("emu_input", steps="press up 12")["text"][0] == "Count 12"
    # The vibration shakes QEMU's picture, which must not reach the result.
    shaken = server.ok("emu_input", action="longpress", button="UP", duration_ms=800)
    still = server.ok("emu_input", steps="wait 1")
    assert shaken["text"][0] == "Count 22"
    assert Path(shaken["path"]).read_bytes() == Path(still["path"]).read_bytes()
    assert not server.ok("emu_input", button="select")["changed"]
    tapped = server.ok("emu_input", action="tap")
    assert "Tapped" in tapped["text"]

    waiting = server.start("emu_logs", until_pattern="count=21", cursor=tapped["cursor"])
    server.ok("emu_input", button="down")
    heard = waiting.result(30)
    assert heard["matched"] and heard["logs"][-1].endswith("count=21")

    whole = server.ok("emu_logs", seconds=0)
    assert said(whole, "js launches=1") and not whole["truncated"]
    paged, page = [], {"cursor": 0, "truncated": True}
    while page["truncated"]:
        page = server.ok("emu_logs", seconds=0, cursor=page["cursor"], max_bytes=100)
        paged += page["logs"]
    assert paged[-len(whole["logs"]) :] == whole["logs"]
    missed = server.ok("emu_logs", seconds=0.1, until_pattern="never said")
    assert not missed["matched"] and "never said" in missed["note"]


def start_listening(server, **arguments):
    """Returns once the call has had its turn, so that the next one runs while it listens."""
    server.progress.clear()
    listening = server.start("emu_logs", seconds=40, **arguments)
    probe.wait_for(lambda: any("Listening" in message for *_, message in server.progress))
    return listening


def test_a_listener_takes_no_line_and_no_crash_from_the_call_that_caused_it(any_emulator, connect):
    server = connect()
    server.ok("pebble_install", target=probe.make())
    listening = start_listening(server, until_pattern="count=1")
    pressed = server.ok("emu_input", steps="press up\npress up")
    assert said(listening.result(60), "count=1")
    assert said(pressed, "count=1") and said(pressed, "count=2")

    listening = start_listening(server, until_pattern="App fault")
    in_vain = start_listening(server, until_pattern="never said")
    crashed = server.ok("emu_input", action="longpress", button="select")
    assert crashed["crash"] == listening.result(60)["crash"]
    assert "before the crash" in in_vain.result(60)["note"]


def test_lines_that_only_a_listener_heard_are_not_news_again(fake_emulator, spawn):
    server, other = spawn(), spawn()
    server.ok("pebble_install", target=probe.make())
    listening = start_listening(server, until_pattern="count=1")
    other.ok("emu_input", button="up")
    assert listening.result(60)["matched"]
    assert server.ok("emu_screenshot")["logs"] == []


def test_a_listener_that_loses_its_watch_says_so(fake_emulator, connect):
    server = connect()
    server.ok("emu_start")
    listening = start_listening(server, until_pattern="never said")
    server.ok("emu_stop")
    assert "connection closed" in listening.result(60)["note"]


def test_a_reset_erases_only_what_it_names(server):
    def start(target, **options):
        answer = server.ok("pebble_install", target=target, **options)
        launches = server.ok("emu_logs", until_pattern="js launches=")["logs"]
        (launch,) = (line[-1] for line in launches if "js launches=" in line)
        return answer["text"][0], launch

    for project in (probe.make(), probe.make("other", uuid=OTHER_UUID)):
        start(project)
        server.ok("emu_input", button="up")
    assert start("probe", reset="none") == ("Count 1", "2")
    assert start("probe") == ("Count 0", "1")
    assert start("other", reset="none") == ("Count 1", "2")
    assert start("other", reset="platform") == ("Count 0", "1")


def test_faults_at_run_time_are_named(server):
    project = probe.make()
    server.ok("pebble_install", target=project)
    error = server.fails("emu_input", steps="message THROW=1\nwait 5")["js_error"]
    assert (error["file"], error["line"]) == (probe.JS_FILE, probe.THROW_LINE)
    assert "TypeError" in error["message"]

    heap = server.ok("emu_input", steps='longpress down\npress back\nexpect log "Heap"')["heap"]
    assert heap["leaked_bytes"] >= 1000 and "_destroy" in heap["warning"]

    probe.define(project, CRASH_AT_LAUNCH=1)
    failed = server.fails("pebble_install", target=project)
    assert "crashed" in failed["error"] and failed["crash"]["line"] == probe.CRASH_LINE


def test_a_screen_that_never_rests_is_returned_all_the_same(server):
    first = server.ok("pebble_install", target=probe.make(ANIMATED=1))
    assert "still moving" in first["note"]
    assert server.ok("emu_input", steps="press up 3")["text"][0] == "Count 3"

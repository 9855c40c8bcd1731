"""The touch screen, dictation and Quiet Time."""

import shutil

import pytest

from pebble_mcp.devloop import sdk
from tests import probe
from tests.fakes import phone
from tests.places import FIXTURES


def make(**options):
    root = probe.make(**options)
    shutil.copy(FIXTURES / "inputs.c", root / probe.C_FILE)
    return root


def test_each_input_reaches_the_app_and_the_wrong_expectation_fails(any_emulator, tools):
    if any_emulator == "real" and sdk.find_sdk().version == "4.9.148":
        pytest.skip("needs an SDK with touch")
    make()
    flow = """
        quiettime on
        app probe
        touch 0 227
        expect log "tapped 0,227"
        touch 199 101
        expect log "tapped 199,101"
        touch "Ready"
        expect log "row=2"
        swipe left
        expect log "swiped left"
        swipe up
        expect log "swiped up"
        press up
        expect log "quiet=1"
        dictate "Café at 5:30, don't be late"
        press select
        expect log "status=0 text=<Café at 5:30, don't be late>" within 15
        expect text "Ready"
        press select
        dictate fail
        expect log "status=5 text=<>"
        dictate "never heard"
    """
    tools.ok("flow_run", flow_text=flow)
    # Neither Quiet Time nor the unused words outlive that flow.
    tools.ok("emu_input", steps='app probe\npress up\nexpect log "quiet=0"')
    for step, right, wrong in (
        ('touch "Now"', "row=1", "row=2"),
        ("swipe right", "swiped right", "swiped left"),
        ("quiettime on\nquiettime off\npress up", "quiet=0", "quiet=1"),
        ('dictate "fail"\npress select', "text=<fail>", "never heard"),
    ):
        steps = f'{step}\nexpect log "{right}" within 15\nexpect log "{wrong}" within 0'
        error = tools.fails("emu_input", steps=steps)["error"]
        assert "No log line" in error and wrong in error


def test_what_cannot_be_touched_or_set_is_refused(fake_emulator, tools):
    phone.set_quirks("new-board")
    tools.ok("pebble_install", target=make(watchface=True))
    assert probe.said(tools.ok("emu_input", steps="swipe down"), "swiped down")
    assert "never to a watchface" in str(tools.ok("emu_input", steps="touch 5 5")["notes"])
    assert "200x228" in tools.fails("emu_input", steps="touch 200 5")["why"]
    assert "2 lines say" in tools.fails("emu_input", steps='touch "o"')["error"]
    phone.set_quirks("no-settings")
    assert "not turned on" in tools.fails("emu_input", steps="quiettime on")["error"]


def test_a_watch_without_the_hardware_says_so(fake_emulator, tools):
    tools.ok("emu_start", platform="aplite")
    for step, lacks in (('touch "OK"', "touch"), ("swipe up", "touch"), ("dictate hi", "micro")):
        assert f"aplite has no {lacks}" in tools.fails("emu_input", steps=step)["error"]


@pytest.mark.parametrize(
    "line",
    [
        "touch",
        "touch 7",
        "touch -1 5",
        "touch 1 2 3",
        "swipe",
        'dictate ""',
        "dictate " + "é" * 251,
    ],
)
def test_a_malformed_input_is_refused_before_anything_runs(fake_sdk, tools, line):
    assert tools.fails("flow_run", flow_text=f"{line}\nwait 0")["code"] == "invalid_input"

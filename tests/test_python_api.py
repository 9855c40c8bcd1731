"""`Watch` and the pytest fixture, as a user's own test file meets them."""

import subprocess
import sys
from pathlib import Path

import pytest

import pebble_mcp
from pebble_mcp import PebbleError, Watch
from tests import probe

USERS_TESTS = """
def test_counts(watch):
    watch.app("../probe")
    for count in range(1, 3):
        watch.press("up")
        watch.expect_text(f"Count {count}")
    watch.message({"WORDS": "12"})
    assert watch.look().text == ["Count 2", "Now", "12"]
    assert watch.platform.name == "gabbro"

def test_wrong(watch):
    watch.app("../probe")
    watch.expect_text("Count 7", within=0.1)
"""


def run_pytest(machine, source, *flags):
    (machine / "tests").mkdir()
    (machine / "tests" / "test_app.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests", *flags]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout


def test_the_fixture_passes_and_fails_with_what_the_screen_said(any_emulator, machine):
    probe.make(platforms=["gabbro"])
    said = run_pytest(machine, USERS_TESTS, "--pebble-platform", "gabbro")
    assert "1 failed, 1 passed" in said and "test_wrong[gabbro]" in said, said
    assert "AssertionError" in said and "['Count 0', 'Now', 'Ready']" in said
    assert "probe starting" in said
    assert Path(said.split("The picture: ")[1].split("\n")[0]).exists()
    assert probe.started_here() == []


def test_without_an_sdk_the_fixture_fails_with_the_fix(machine):
    source = """
import sys
def test_unrelated():
    assert not {"PIL", "mcp", "pebble_mcp.flow", "pebble_mcp.settings"} & set(sys.modules)
def test_app(watch):
    pass
"""
    said = run_pytest(machine, source)
    assert "1 passed, 1 error" in said and "uv tool install pebble-tool" in said, said


def test_a_watch_in_a_plain_script(fake_emulator):
    probe.make()
    with Watch() as watch:
        watch.app("probe")
        with pytest.raises(PebbleError, match="Did you mean select"):
            watch.press("selct")
        watch.run("repeat 2\npress up\nend")
        watch.expect_change()
        watch.health("steps", 1)
        assert "No effect" in watch.notes[0]
        with pytest.raises(AssertionError, match=rf"probe\.c:{probe.CRASH_LINE}"):
            watch.longpress("select")
        watch.app("probe", keep=True)
        assert watch.look().text[0] == "Count 2"
        with pytest.raises(AssertionError, match="crashed"):
            watch.longpress("select")
        watch.run("battery 50\napp probe keep\nexpect text 'Count 2'")


def test_setting_the_time_before_an_app_keeps_earlier_notes(fake_emulator):
    with Watch() as watch:
        watch.health("steps", 1)
        watch.time("10:09")
        assert "No effect" in watch.notes[0]


def test_the_package_declares_its_names():
    assert sorted(pebble_mcp.__all__) == ["Observation", "PebbleError", "Watch", "__version__"]
    assert all(getattr(pebble_mcp, name) for name in pebble_mcp.__all__)

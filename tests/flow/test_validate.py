import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp.flow import parser, syntax
from pebble_mcp.flow.table import STEPS
from tests.places import EXAMPLES

pytestmark = pytest.mark.usefixtures("fake_sdk")


def test_every_error_comes_at_once_with_its_line(tools):
    flow = "app face\npres up\n\npress sideways\nexpect txt 'x'\nsleep 2\nshot"
    answer = tools.ok("flow_validate", flow_text=flow)
    fixes = {error["line"]: error["fix"] for error in answer["errors"]}
    assert not answer["valid"] and list(fixes) == [2, 4, 5, 6, 7]
    assert "press BUTTON" in fixes[2] and "select" in fixes[4]
    assert "expect text" in fixes[5] and "wait" in fixes[6] and "shot NAME" in fixes[7]
    refused = tools.fails("flow_run", flow_text=flow)
    assert refused["errors"] == answer["errors"]


@pytest.mark.parametrize(
    "line",
    [
        *("wait nan", "wait inf", "wait -1", "wait 1e9", "wait", "press up 0", "press up 1.5"),
        *("longpress up -5", "tap twice", "record clip 0", "record clip 999", "battery 101"),
        *("shot ../up", "shot /etc/x", r"shot a\b", "shot ..", "expect shot ../../x"),
        *("record ../x 1", "expect shot x -1", 'expect text ""', 'expect text "open'),
        *('expect text "x" within -1', "expect color 1 1 Mauvish", "expect color -1 0 Red"),
        *("time 25:00", "time 2026-02-30T10:00", "time 1999-01-01T10:00", "time 10:00 Mars/Base"),
        *("time 10:00 +99:00", "clock 13h", "platforms apple", "platforms ,", "accel 1 2"),
        *("message A", "message A=1.5", "message A=uint8:256", "message A=99999999999"),
        *("settings {oops}", "settings [1]", 'pin {"id": "x"}', "health mood 3", "compass 361"),
    ],
)
def test_bad_steps_are_refused(tools, line):
    (error,) = tools.ok("flow_validate", flow_text=f"tap\n{line}\n")["errors"]
    assert error["line"] == 2 and error["message"] and error["fix"]


def test_safety_rules_are_shown(tools):
    answer = tools.ok("flow_validate", flow_text=EXAMPLES / "flows" / "counter.flow")
    assert answer["safety_rules"] == [
        "A long select erases the count, which on a real watch is someone's laps."
    ]


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("flows/*.flow")), ids=lambda path: path.name)
def test_the_examples_are_valid(tools, file):
    assert tools.ok("flow_validate", flow_text=file)["errors"] == []


def test_the_guide_has_every_step_and_a_valid_example():
    guide = syntax.guide()
    assert all(f"| `{name}" in guide for name in STEPS)
    example = parser.parse(guide.split("```")[1])
    assert example.steps and not example.errors


def test_a_missing_empty_or_huge_flow_is_explained(tools, machine):
    assert "does not exist" in tools.fails("flow_validate", flow_text="tests/gone.flow")["error"]
    assert "no steps" in tools.ok("flow_validate", flow_text="# nothing\n").raw
    assert "5000 lines" in tools.fails("flow_validate", flow_text="tap\n" * 6000)["why"]
    (machine / "picture.flow").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    assert "not a text file" in tools.fails("flow_validate", flow_text="picture.flow")["error"]


_WORDS = st.sampled_from(
    [
        *("up", "on", "keep", "within", "stop", "now", "charging", "steps", "emery", "Red"),
        *("1", "-1", "0.5", "٣", "²", "1_0", "9" * 5000, "10:09", "٢٣:٥٩", "+0200", "UTC", "2%"),
        *('"', "“", "'", "#", "\\", "=", "A=", "A=0x", "A=bytes:f", "{", "}", '{"a":1}', "[", "\0"),
    ]
)


@given(st.sampled_from(list(STEPS)), st.lists(_WORDS | st.text(max_size=6), max_size=4))
def test_any_line_is_a_step_or_an_error_with_its_line(name, words):
    flow = parser.parse(" ".join(["tap\n", name, *words]))
    assert len(flow.steps) + bool(flow.platforms) + len(flow.errors) >= 2
    assert all(error.line >= 2 and error.fix for error in flow.errors)


@pytest.mark.parametrize("line", ['expect "Green"', "expect backlight"])
def test_an_unknown_check_gets_every_form_and_no_wild_guess(tools, line):
    (error,) = tools.ok("flow_validate", flow_text=f"tap\n{line}")["errors"]
    assert "`expect text" in error["fix"] and "`expect shot" in error["fix"]

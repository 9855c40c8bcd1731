"""A step is data: it prints as a line that parses to the same step."""

import dataclasses
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pebble_mcp.errors import InputError
from pebble_mcp.flow import parser
from pebble_mcp.flow.table import STEPS
from tests.places import REPO

LINES = [
    line
    for name in ("release/v0_2_0/steps.flow", "flow/steps.flow")
    for line in (REPO / "tests" / name).read_text(encoding="utf-8").splitlines()
]
SAMPLES = list(filter(None, map(parser.parse_step, LINES)))

# A line cannot hold a carriage return.
_TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\r"), max_size=12) | st.lists(
    st.sampled_from(["keep", "within", "2", "#", '"', "'", "“", "\\", "\n", " ", "{", "=", "é"])
).map("".join)
_SCALARS = _TEXT | st.integers(-5000, 5000) | st.floats(0, 400) | st.booleans()
_KEYS = st.from_regex(r"[A-Za-z0-9_]{1,5}(\[1\])?", fullmatch=True)
_VALUES = _SCALARS | st.dictionaries(_KEYS, _SCALARS, max_size=3)


def test_every_step_has_a_sample():
    assert {step.keyword for step in SAMPLES} == set(STEPS)


def test_each_sample_prints_as_itself():
    assert [parser.parse_step(str(step)) for step in SAMPLES] == SAMPLES


@settings(max_examples=400)
@given(st.sampled_from([it for it in SAMPLES if dataclasses.fields(it)]), st.data())
def test_any_step_that_can_be_made_prints_as_itself(step, data):
    name = data.draw(st.sampled_from([field.name for field in dataclasses.fields(step)]))
    for value in data.draw(st.lists(_VALUES, min_size=3, max_size=3)):
        with suppress(InputError):
            step = dataclasses.replace(step, **{name: value})
        assert parser.parse_step(str(step)) == step


def test_steps_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        parser.parse_step("press up").times = 2


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('expect no text "Error" within 2 seconds', 'expect no text "Error" within 2'),
        ("expect no text Error within 2 s", 'expect no text "Error" within 2'),
        ('expect text "Done" within 1 second # soon', 'expect text "Done" within 1'),
        ('expect text "Track #1"#first', 'expect text "Track #1"'),
        ("message A=−5 B=–5 C=５ D=int8:−1", "message A=-5 B=-5 C=5 D=int8:-1"),
        ('message "A"=5 B="5" C=1,2 D="a, b,"', 'message A=5 B="5" C="1,2" D="a, b,"'),
        ("message A=1 # a comment", "message A=1"),
    ],
)
def test_a_line_is_read_as_it_was_meant(written, meant):
    assert str(parser.parse_step(written)) == meant


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('expect no text "Error" within 2 minutes', "more than one text"),
        ("expect no text Error within two seconds", "must be a number"),
        ('expect no text "Error" or "Failed"', "more than one text"),
        ('expect no log "Error" for 2', "more than one text"),
        ("expect text Track#1", "comment"),
        ("message A=21, B=2", "comma"),
        ("message A=21,B=2", "comma"),
        ('message A="x"; B=2', "semicolon"),
        ("message COLOR=#FF0000", "comment"),
        ("message COLOR= #FF0000", "comment"),
        ("message A=1 A=2", "twice"),
        ("message A=−1.5", "fractions"),
        ("repeat 2", "no `end`"),
        ("end", "no `repeat`"),
        ("repeat 10000\nrepeat 3\ntap\nend\nend", "over 20,000 steps"),
    ],
)
def test_a_line_that_would_be_misread_is_refused(line, cause):
    (error,) = parser.parse(f"tap\n{line}").errors
    assert cause in error.message


def test_repeats_nest_and_keep_their_lines():
    flow = parser.parse("repeat 2\npress up\nrepeat 2\ntap\nend\nend\nshot last")
    assert [it.line for it in flow.steps] == [2, 4, 4, 2, 4, 4, 7]


def test_the_longest_flow_may_end_with_a_newline():
    assert len(parser.parse("tap\n" * parser.MAX_LINES).steps) == parser.MAX_LINES

import re

import pytest

from pebble_mcp import prompts, resources
from pebble_mcp.errors import InputError
from pebble_mcp.flow import parser
from pebble_mcp.tools.context import Scope
from pebble_mcp.tools.registry import TOOLS

FILLED = {"idea": "tides", "project_dir": "apps/tide", "platform": "Round 2"}


def text_of(prompt, **more):
    names = {item.name for item in prompt.parameters}
    return prompt.text({key: value for key, value in FILLED.items() if key in names} | more)


@pytest.mark.parametrize("prompt", prompts.PROMPTS, ids=lambda prompt: prompt.name)
def test_a_plan_names_only_what_the_compact_toolset_has(prompt):
    text = text_of(prompt)
    named = {word for word in re.findall(r"\w+", text) if word in TOOLS}
    assert len(named) >= 4
    assert [name for name in named if not TOOLS[name].within(Scope("compact"))] == []
    for name, given in re.findall(r"(\w+)\((\w+=[^)]*)\)", text):
        parameters = {item.name: item for item in TOOLS[name].parameters}
        for key, value in re.findall(r"(\w+)=(\w*)", given):
            assert value in (parameters[key].arg.choices or [value])
    for uri in re.findall(r"pebble://[\w-]+", text):
        assert resources.find(uri, Scope())


def test_the_steps_that_a_plan_quotes_are_valid(tools):
    quoted = re.findall("`(.*?)`", text_of(prompts.PROMPTS[0]))
    steps = [step for step in quoted if step not in ("expect text", "shot")]
    flow = parser.load("\n".join(steps), tools.pipeline.context().workspace)
    assert (len(flow.steps), flow.errors) == (13, [])


def test_a_port_warns_of_what_that_screen_breaks():
    port = prompts.find("port_app", Scope())
    round_, one_bit = text_of(port), text_of(port, platform="flint")
    assert "260x260, round" in round_
    assert ("PBL_IF_ROUND_ELSE" in round_, "PBL_IF_COLOR_ELSE" in round_) == (True, False)
    assert ("PBL_IF_ROUND_ELSE" in one_bit, "PBL_IF_COLOR_ELSE" in one_bit) == (False, True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"idea": " "}, "needs idea"),
        ({"idea": "x", "platfrom": "emery"}, "Did you mean platform?"),
        ({"idea": "x", "platform": "emory"}, "Did you mean emery?"),
    ],
)
def test_bad_arguments_say_how_to_mend_them(given, message):
    with pytest.raises(InputError, match=re.escape(message)):
        prompts.find("make_watchface", Scope()).text(given)


@pytest.mark.parametrize("scope", [Scope("ring"), Scope(read_only=True)])
def test_a_caller_who_could_not_follow_a_plan_is_offered_none(scope):
    assert prompts.within(scope) == []

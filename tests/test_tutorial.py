"""docs/tutorial.md, run as it stands: its calls are made, and its files are written."""

import re
from functools import partial

import pytest
from PIL import Image, ImageOps

from pebble_mcp.tools.registry import TOOLS
from tests import probe
from tests.places import REPO

BLOCKS = re.findall(
    r"(?:^`([^`\n]+)`\n\n)?^```\w+\n(.*?)^```",
    (REPO / "docs" / "tutorial.md").read_text("utf-8"),
    re.MULTILINE | re.DOTALL,
)


@pytest.fixture
def follow(machine):
    """Follows the page through `call`, and returns the variables that it set."""
    ImageOps.colorize(Image.linear_gradient("L"), "navy", "orange").save(machine / "sky.jpg")

    def run(call):
        names = {name: partial(call, name) for name in TOOLS}
        for file, text in BLOCKS:
            if file:
                (machine / file).write_text(text, "utf-8")
            else:
                exec(text, names)
        return names

    return run


def test_it_makes_a_sound_project_and_a_valid_flow(follow, tools, fake_sdk, machine):
    need_a_watch_or_headers = ("pebble_install", "pebble_api", "flow_run")
    names = follow(
        lambda tool, **given: tool in need_a_watch_or_headers or tools.finish(tool, **given)
    )
    assert (names["built"]["warnings"], len(names["built"]["memory"])) == ([], 3)
    assert tools.ok("flow_validate", flow_text="weather/flows/smoke.flow")["valid"]
    guide = (REPO / "docs" / "testing.md").read_text("utf-8")
    flows = re.findall(r"^```flow\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)
    assert flows
    for flow in flows:
        (machine / "weather" / "flows" / "more.flow").write_text(flow, "utf-8")
        assert tools.ok("flow_validate", flow_text="weather/flows/more.flow")["valid"], flow


def test_its_flow_passes_on_real_screens(follow, spawn, real_sdk):
    server = spawn()
    screens = [name for name in ("emery", "gabbro", "flint") if name in probe.emulated()]

    def call(tool, **given):
        return server.finish(
            tool, **given, **({"platforms": screens} if tool == "flow_run" else {})
        )

    names = follow(call)
    assert names["built"]["warnings"] == []
    shots = names["run"]["shots"]
    assert [(shot["platform"], shot["text"]) for shot in shots] == [
        (platform, ["10:09", "-12°"]) for platform in screens
    ]
    for shot in shots:
        with Image.open(shot["path"]) as screen:
            photo = screen.convert("RGB").crop((60, screen.height - 30, 90, screen.height - 10))
        assert len(photo.getcolors()) > 1

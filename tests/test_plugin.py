"""The Claude Code plugin, and the server's instructions, say only what this version can do."""

import json
import re
import tomllib

import pytest

from pebble_mcp import __version__, server
from pebble_mcp.tools.registry import TOOLS
from tests import probe
from tests.places import REPO

PLUGIN = REPO / "docs" / "plugin"
SKILL = (PLUGIN / "skills" / "pebble" / "SKILL.md").read_text(encoding="utf-8")
LOOP = {"pebble_project", "pebble_install", "flow_run", "emu_inspect", "pebble_audit"}


def test_the_manifest_starts_this_version_by_its_command():
    manifest = json.loads((PLUGIN / ".claude-plugin" / "plugin.json").read_bytes())
    project = tomllib.loads((REPO / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert manifest["version"] == __version__
    assert manifest["mcpServers"]["pebble"]["command"] in project["scripts"]


@pytest.mark.parametrize("text", [SKILL, server.INSTRUCTIONS], ids=["skill", "instructions"])
def test_it_leads_through_the_loop_with_tools_that_exist(text):
    assert LOOP <= set(re.findall(r"\b(?:pebble|emu|flow|font)_\w+", text)) <= set(TOOLS)
    for name, given in re.findall(r"(\w+)\((\w+=[^)]*)\)", text):
        parameters = {item.name: item for item in TOOLS[name].parameters}
        for key, value in re.findall(r"(\w+)=(\w*)", given):
            assert value in (parameters[key].arg.choices or [value])


def test_the_skill_has_valid_flows(tools, fake_sdk):
    root = probe.make()
    flows = re.findall(r"```\n(.*?)```", SKILL, re.DOTALL)
    assert len(flows) == 2
    for text in flows:
        (root / "skill.flow").write_text(text, encoding="utf-8")
        assert tools.ok("flow_validate", flow_text=root / "skill.flow")["errors"] == []

"""What was written against a release, or stored by it, keeps working."""

import json
import sys
from dataclasses import replace

import pytest

from pebble_mcp import settings
from pebble_mcp.commands import serve
from pebble_mcp.tools import reply
from pebble_mcp.tools.registry import TOOLS
from tests.places import REPO
from tests.release import names, surface, tours

RELEASE = REPO / "tests" / "release" / "v0_2_0"


def released(name):
    return json.loads((RELEASE / f"{name}.json").read_bytes())


def schema_breaks(old, new, where):
    """Each way in which `new` refuses or changes a call that `old` took."""
    if new is None:
        return [f"{where} is gone"]
    kept = {
        "type": old["type"] == new["type"],
        "default": "default" not in old or old["default"] == new.get("default"),
        "enum": "enum" not in new or set(old.get("enum", [None])) <= set(new["enum"]),
        "minimum": "minimum" not in new or new["minimum"] <= old.get("minimum", -1e99),
        "maximum": "maximum" not in new or new["maximum"] >= old.get("maximum", 1e99),
        "required": set(new.get("required", [])) <= set(old.get("required", [])),
    }
    found = [f"{where} changed its {key}" for key, same in kept.items() if not same]
    if "items" in old:
        found += schema_breaks(old["items"], new.get("items"), f"{where}[]")
    for name, schema in old.get("properties", {}).items():
        found += schema_breaks(schema, new["properties"].get(name), f"{where}.{name}")
    return found


def lost_facts(kind):
    return sorted(set(released(kind)) - set(surface.FACTS[kind]()))


def lost_keys(tour, request):
    now = tours.result_keys(tour, request)
    then = released(f"keys/{tour}")
    return [f"{tool}: {key}" for tool in then for key in then[tool] if key not in now.get(tool, ())]


@pytest.mark.parametrize("kind", surface.FACTS)
def test_toolsets_settings_flags_routes_resources_and_prompts(kind):
    assert lost_facts(kind) == []


@pytest.mark.parametrize("tour", tours.TOURS)
def test_result_keys(tour, request):
    assert lost_keys(tour, request) == []


def test_the_tours_call_every_released_tool():
    called = {tool for tour in tours.TOURS for tool in released(f"keys/{tour}")}
    assert set(released("tools")) <= called


def test_python_names():
    assert names.breaks(released("names")) == []


def test_tools_keep_their_parameters_and_toolsets():
    for name, old in released("tools").items():
        tool = TOOLS[name]
        assert schema_breaks(old["schema"], tool.listing["inputSchema"], name) == []
        assert set(old["toolsets"]) <= tool.toolsets, name
        assert tool.listing["annotations"]["readOnlyHint"] or not old["read_only"], name


@pytest.mark.usefixtures("fake_sdk")
def test_every_spelling_of_a_step_is_valid(tools):
    answer = tools.ok("flow_validate", flow_text=RELEASE / "steps.flow")
    assert answer["errors"] == []
    assert released("steps").items() <= answer.items()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda patch: patch.delattr("pebble_mcp.platforms.find"), "platforms:find is gone"),
        (
            lambda patch: patch.delattr("pebble_mcp.store.client.Store.link"),
            "link cannot be called",
        ),
        (lambda patch: patch.setitem(sys.modules, "pebble_mcp.design.sizes", None), "is gone"),
        (lambda patch: patch.setattr("pebble_mcp.platforms.find", lambda: 0), "was removed"),
        (lambda patch: patch.setattr("pebble_mcp.platforms.find", lambda text, x: 0), "required"),
        (
            lambda patch: patch.setattr("pebble_mcp.errors.quoted", lambda value, limit=9: 0),
            "default was changed",
        ),
    ],
)
def test_a_lost_name_or_python_parameter_is_caught(monkeypatch, change, said):
    assert names.breaks(released("names")) == []  # Imports all, so that none sees the change.
    change(monkeypatch)
    found = names.breaks(released("names"))
    assert found and all(said in line for line in found)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda it: it["properties"].pop("offset"), "store_search.offset is gone"),
        (lambda it: it["properties"]["sort"]["enum"].pop(), "store_search.sort changed its enum"),
        (lambda it: it["properties"]["max_results"].update(default=5), "changed its default"),
        (lambda it: it["properties"]["max_results"].update(maximum=5), "changed its maximum"),
        (lambda it: it.update(required=["query"]), "store_search changed its required"),
    ],
)
def test_a_lost_tool_parameter_is_caught(change, said):
    old, new = (released("tools")["store_search"]["schema"] for _ in range(2))
    change(new)
    (found,) = schema_breaks(old, new, "store_search")
    assert said in found


def test_a_parameter_removed_from_a_tools_function_is_caught(monkeypatch):
    def color_nearest(color: str):
        """Without its background."""

    shorter = replace(TOOLS["color_nearest"], function=color_nearest)
    monkeypatch.setitem(TOOLS, "color_nearest", shorter)
    with pytest.raises(AssertionError, match=r"color_nearest\.background is gone"):
        test_tools_keep_their_parameters_and_toolsets()


@pytest.mark.parametrize(
    ("kind", "change", "lost"),
    [
        ("toolsets", lambda patch: patch.delitem(TOOLS, "capture"), "ring: capture"),
        (
            "settings",
            lambda patch: patch.setitem(settings.VARIABLES, "port", "PEBBLE_PORT"),
            "port: PEBBLE_MCP_PORT, by default 8765",
        ),
        (
            "flags",
            lambda patch: patch.delattr(serve, "add_arguments"),
            "pebble-mcp serve --http: allowed, with no value",
        ),
    ],
)
def test_a_lost_tool_setting_or_flag_is_caught(monkeypatch, kind, change, lost):
    change(monkeypatch)
    assert lost in lost_facts(kind)


def test_a_renamed_result_key_is_caught(monkeypatch, request):
    compact = reply.compact
    monkeypatch.setattr(reply, "compact", lambda body: compact(body).replace('"fix"', '"cure"'))
    assert "capabilities: locked.tier4_auth.fix: string" in lost_keys("status", request)

"""What holds for every tool."""

import json
import os
import threading
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp import settings
from pebble_mcp.tools.context import Scope
from pebble_mcp.tools.registry import TOOLS
from pebble_mcp.work import Work
from tests.builds import held_project, running_build
from tests.clients import run_command
from tests.fakes.projects import png
from tests.fakes.store import App, FakeStore
from tests.probe import wait_for

DESK_TOOLS = [name for name, tool in TOOLS.items() if tool.within(Scope())]
SECRET = 'api-"token"-0123456789'


@pytest.fixture
def unlocked(fake_sdk, monkeypatch):
    monkeypatch.setenv("PEBBLE_API_TOKEN", SECRET)


def names(tools, *scope):
    return [tool.name for tool in tools.pipeline.tools(Scope(*scope))]


def test_every_tool_refuses_an_unknown_argument_and_names_the_valid_ones(tools, unlocked):
    for name in DESK_TOOLS:
        refused = tools.fails(name, colour_scheme=1)
        assert "'colour_scheme'" in refused["error"]
        assert all(item.name in refused["next"] for item in TOOLS[name].all_parameters)
    assert "Did you mean color?" in tools.fails("color_nearest", colour="red")["next"]
    assert "Did you mean color_nearest?" in tools.fails("colour_nearest")["next"]
    assert "needs color" in tools.fails("color_nearest", color=None)["error"]


def test_every_listing_is_flat_and_described():
    for tool in TOOLS.values():
        listing = tool.listing
        assert len(listing["description"]) > 30
        for name, schema in listing["inputSchema"]["properties"].items():
            assert isinstance(schema["type"], str) and not {"anyOf", "$ref"} & set(schema)
            if name in ("platform", "hardware"):
                assert len(schema["enum"]) == 7 and schema.get("default", "emery") == "emery"


def test_toolsets_and_read_only(tools, unlocked):
    assert names(tools, "all") == DESK_TOOLS and "capture" not in DESK_TOOLS
    assert set(names(tools, "compact")) < set(DESK_TOOLS)
    assert len(names(tools, "compact")) <= 15
    assert names(tools, "ring", True) == ["ask"]
    reading = names(tools, "all", True)
    assert "store_search" in reading
    for name in {*DESK_TOOLS} - {*reading}:
        result = tools.pipeline.call(name, {}, Scope(read_only=True))
        assert result.is_error and "read-only" in json.loads(result.text)["why"]
    for name in reading:
        writes = {"out_path", "out_dir", "dest_dir", "confirm"}
        assert writes.isdisjoint(item.name for item in TOOLS[name].parameters)


def test_a_token_saved_in_the_settings_opens_its_tier_at_once(tools):
    assert "PEBBLE_API_TOKEN" in tools.fails("store_heart", app_id="x")["next"]
    settings.default_file().parent.mkdir(parents=True)
    settings.default_file().write_text('api_token = "api-token-0123456789"')
    assert "store_heart" in names(tools)
    settings.default_file().write_text('api_token = "half saved')
    assert "store_heart" in names(tools)


@pytest.mark.skipif(os.name == "nt", reason="a working directory cannot be removed there")
def test_a_server_outlives_its_working_directory(tools, machine, monkeypatch):
    tools.ok("capabilities")
    machine.rmdir()
    monkeypatch.setenv("PEBBLE_API_TOKEN", SECRET)  # This has the settings read again.
    assert tools.ok("color_nearest", color="red")["name"] == "GColorRed"


@pytest.mark.parametrize(
    "spelling", ["in/a b.png", "./in/../in/a b.png", '"in/a b.png"', "~/a.png"]
)
def test_paths_are_spelt_as_people_spell_them(tools, machine, monkeypatch, spelling):
    (machine / "base" / "in").mkdir(parents=True)
    (machine / "base" / "in" / "a b.png").write_bytes(png())
    (Path.home() / "a.png").write_bytes(png())
    monkeypatch.setenv("PEBBLE_MCP_REPO_ROOT", "base")
    assert tools.ok("image_quantize", source=spelling)["size"] == [8, 8]


def test_values_are_spelt_as_people_and_hosts_spell_them(tools, machine):
    (machine / "a.png").write_bytes(png(color=None))
    made = tools.ok(
        "image_prep", source="a.png", target="Time 2", dither="Floyd Steinberg", fit="COVER",
        corrected="No", max_colors="4.0", out_path="",
    )  # fmt: skip
    assert made["size"] == [200, 228]
    swatches = (["red", "rgb(0,0,85)"], '["red", "rgb(0,0,85)"]', "red, rgb(0,0,85)")
    assert len({tools.ok("palette_swatch", colors=each).pngs[0] for each in swatches}) == 1
    for wrong, why in {"max_colors": "whole number", "corrected": "true or false"}.items():
        assert why in tools.fails("image_prep", source="a.png", **{wrong: 2.5})["why"]
    assert "Did you mean cover?" in tools.fails("image_prep", source="a.png", fit="covr")["next"]


JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters(), max_size=9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


@given(st.sampled_from(["capabilities", "color_nearest", "font_plan", "flow_validate"]), st.data())
def test_junk_arguments_get_an_explanation(tools, unlocked, name, data):
    keys = st.sampled_from([item.name for item in TOOLS[name].parameters])
    answer = tools.call(name, **data.draw(st.dictionaries(keys, JUNK, min_size=1, max_size=3)))
    assert not answer.is_error or (answer["next"] and "fault of its own" not in answer["error"])


def test_a_long_result_is_cut_and_the_whole_is_saved(tools, unlocked):
    answer = tools.ok("flow_validate", flow_text="".join(f"jump {n}\n" for n in range(90)))
    assert len(answer.raw.encode()) <= 4000
    whole = json.loads(Path(answer["cut"]["whole"]).read_bytes())
    assert answer["cut"]["keys"] == ["errors"]
    assert 0 < len(answer["errors"]) < len(whole["errors"])
    assert answer["errors"][0] == whole["errors"][0]


def test_a_credential_never_comes_back(tools, unlocked, machine):
    rules = f"# SAFETY RULES (live-write hazards — DO NOT TRIGGER):\n# - {SECRET}\n"
    (machine / "a.flow").write_text(rules + "jump\n" * 90, encoding="utf-8")
    answer = tools.ok("flow_validate", flow_text="a.flow")
    assert answer["safety_rules"] == ["[hidden]"]
    assert "0123456789" not in Path(answer["cut"]["whole"]).read_text(encoding="utf-8")
    assert "0123456789" not in tools.fails("color_nearest", color=SECRET).raw


def test_long_work_becomes_a_job_that_only_its_own_tool_and_scope_can_wait_for(
    tools, fake_sdk, machine, monkeypatch
):
    monkeypatch.setenv("PEBBLE_MCP_CALL_SECONDS", "0.1")
    project = held_project(machine)
    job = tools.ok("pebble_build", project_dir=project)["job"]
    assert tools.ok("pebble_build", job=job)["status"] == "running"
    assert "no job" in tools.fails("pebble_install", job=job)["error"]
    assert "no job" in tools.pipeline.call("pebble_build", {"job": job}, Scope(confined=True)).text
    (project / ".hold").unlink()
    done = tools.finish("pebble_build", job=job)
    late = tools.ok("pebble_build", job=job, cancel=True, clean=True)
    assert late.pop("notes") == [
        "clean was not used: a job keeps the arguments that it started with.",
        "cancel was not used: the job had ended.",
    ]
    assert done["success"] and late == done


def test_a_job_can_be_cancelled(tools, fake_sdk, machine, monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_CALL_SECONDS", "0.1")
    job = tools.ok("pebble_build", project_dir=held_project(machine))["job"]
    build = running_build()
    assert "needs job" in tools.fails("pebble_build", cancel=True)["error"]
    assert tools.ok("pebble_build", job=job, cancel=True)["status"] == "cancelled"
    wait_for(lambda: not build.is_running())
    wait_for(lambda: tools.call("pebble_build", job=job).get("code") == "cancelled")


def test_a_call_that_cannot_be_resumed_ends_at_its_deadline(tools, monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_CALL_SECONDS", "0.2")
    with FakeStore("core", [App("Tide")], latency=600).use(monkeypatch) as store:
        failed = tools.fails("store_app", app_id=store.apps[0].id)
    assert "did not finish" in failed["error"] and failed["code"] == "timeout"


def test_a_call_that_waits_for_the_network_can_be_cancelled(tools, patient, monkeypatch):
    caller = Work()
    with FakeStore("core", [App("Tide")], latency=600).use(monkeypatch) as store:
        threading.Thread(
            target=lambda: (wait_for(lambda: store.busiest), caller.cancelled.set())
        ).start()
        result = tools.pipeline.call("store_app", {"app_id": store.apps[0].id}, caller=caller)
    assert "was cancelled" in result.text


def test_only_store_tools_make_requests(tools, unlocked, monkeypatch):
    with FakeStore().use(monkeypatch, index=True) as store:
        tools.ok("capabilities")
        tools.ok("palette_swatch")
        tools.ok("flow_validate", flow_text="press up")
        assert store.requests == []


@pytest.mark.parametrize("named", [False, True])
def test_old_output_is_pruned_but_never_in_a_folder_that_the_user_named(monkeypatch, named):
    out = settings.load().out_dir
    if named:
        monkeypatch.setenv("PEBBLE_MCP_OUT_DIR", str(out))
    monkeypatch.setenv("PEBBLE_MCP_OUT_MAX_MB", "1")
    (out / "run").mkdir(parents=True)
    for name, days in {"run/oldest.png": 3, "old.png": 2, "new.png": 0, "newest.png": 0}.items():
        (out / name).write_bytes(bytes(600_000))
        os.utime(out / name, (time.time() - days * 86400,) * 2)
    assert run_command("call", "capabilities").returncode == 0
    kept = ["new.png", "newest.png"] + ["old.png", "oldest.png", "run"] * named
    assert sorted(path.name for path in out.rglob("*")) == kept

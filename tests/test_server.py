import base64
import json
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import MCPError
from mcp.types import PromptReference

from pebble_mcp.tools.reply import compact
from tests.builds import held_project, running_build
from tests.clients import COMMAND
from tests.fakes import pebble_cli
from tests.fakes.store import App, FakeStore
from tests.probe import wait_for


@pytest.mark.parametrize("protocol", ["old", "new"])
def test_capabilities_give_the_fix_for_each_locked_tier(connect, protocol):
    server = connect(protocol=protocol)
    assert "capabilities" in server.tool_names()
    report = server.ok("capabilities")
    assert (report["tier1_appstore"], report["tier2_design"]) == (True, True)
    assert (report["tier3_devloop"], report["tier4_auth"]) == (False, False)
    assert "uv tool install pebble-tool" in report["locked"]["tier3_devloop"]["fix"]
    assert "PEBBLE_API_TOKEN=pebble-login" in report["locked"]["tier4_auth"]["fix"]


def test_a_cli_without_an_sdk_opens_the_dev_loop_and_gets_its_own_fix(connect, fake_sdk):
    fake_sdk.with_name("current").unlink()
    report = connect().ok("capabilities")
    assert report["tier3_devloop"]
    assert "pebble sdk install latest" in report["sdk_missing"]
    assert pebble_cli.calls() == []


@pytest.mark.parametrize("protocol", ["old", "new"])
def test_clients_are_told_when_a_tier_opens_or_closes(spawn, protocol):
    server = spawn(protocol=protocol)
    assert server.client.server_capabilities.tools.list_changed
    assert "pebble_build" not in server.tool_names()
    locked = server.fails("pebble_build", project_dir=".")
    assert "tier3_devloop" in locked["error"] and "pebble-tool" in locked["next"]
    with server.subscribed() as heard:
        pebble_cli.install()
        server.ok("capabilities")
        wait_for(lambda: heard() == ["tools"])
        assert "pebble_build" in server.tool_names()
        server.ok("capabilities")
        (Path.home() / ".local" / "bin" / "pebble").unlink()
        server.fails("pebble_build", project_dir=".")
        wait_for(lambda: len(heard()) > 1)
        assert "pebble_build" not in server.tool_names()
        assert heard() == ["tools", "tools"]


@pytest.mark.parametrize("protocol", ["old", "new"])
def test_results_resources_and_prompts_on_the_wire(spawn, protocol):
    server = spawn(protocol=protocol)
    result = server.request("call_tool", "palette_swatch", {"colors": ["red"]})
    assert [block.type for block in result.content] == ["text", "image"]
    assert result.structured_content is None
    assert result.content[0].text == compact(json.loads(result.content[0].text))

    listed = {item.name: item for item in server.request("list_resources").resources}
    texts = {}
    for name, item in listed.items():
        (part,) = server.request("read_resource", item.uri).contents
        assert part.mime_type == item.mime_type
        texts[name] = json.loads(part.text) if "json" in part.mime_type else part.text
    assert len(texts.pop("colors")["colors"]) == 64
    assert "FONT_KEY_GOTHIC_24" in [font["key"] for font in texts.pop("fonts")["fonts"]]
    assert texts.pop("platforms")["platforms"]["emery"]["width"] == 200
    assert "AppMessage" in texts.pop("wire-conventions")
    assert "expect shot" in texts.pop("flow-syntax")
    assert "pebble_install" in texts.pop("screen")["next"]
    assert texts.pop("journal")["results"] == []
    assert texts == {}
    for uri, advice in {
        "pebble://colours": "Did you mean pebble://colors",
        "pebble://journal?limit=51": "up to 50",
        "pebble://fonts?q=x": "no argument 'q'",
    }.items():
        with pytest.raises(MCPError, match=advice) as refused:
            server.request("read_resource", uri)
        assert refused.value.code == -32602

    prompts = {item.name: item for item in server.request("list_prompts").prompts}
    assert list(prompts) == ["make_watchface", "port_app", "debug_crash", "prepare_release"]
    assert [it.required for it in prompts["make_watchface"].arguments] == [True, False, False]
    (message,) = server.request("get_prompt", "make_watchface", {"idea": "tides"}).messages
    assert message.content.text.startswith("Make a Pebble watchface: tides")
    with pytest.raises(MCPError, match="needs project_dir"):
        server.request("get_prompt", "debug_crash")
    port = PromptReference(type="ref/prompt", name="port_app")
    completed = server.request("complete", port, {"name": "platform", "value": "G"})
    assert completed.completion.values == ["gabbro"]


@pytest.mark.parametrize("protocol", ["old", "new"])
def test_the_screen_is_live(fake_emulator, connect, protocol):
    server = connect(protocol=protocol)
    with server.subscribed("pebble://screen") as heard:
        shown = server.ok("emu_start")
        wait_for(heard)
        text, picture = server.request("read_resource", "pebble://screen").contents
        assert json.loads(text.text).items() <= shown.items()
        assert json.loads(text.text)["path"] == shown["path"]
        assert base64.b64decode(picture.blob) == shown.pngs[0]
        assert heard() == ["pebble://screen"]
    server.ok("emu_screenshot")
    server.ok("capabilities")
    assert heard() == ["pebble://screen"]


@pytest.mark.parametrize("protocol", ["old", "new"])
def test_a_long_call_reports_progress_blocks_nobody_and_can_be_cancelled(
    fake_sdk, patient, spawn, machine, protocol
):
    server = spawn(protocol=protocol)
    building = server.start("pebble_build", project_dir=held_project(machine))
    build = running_build()
    wait_for(lambda: server.progress)
    assert server.ok("color_nearest", color="red")["name"] == "GColorRed"
    assert not building.done()
    building.cancel()
    wait_for(lambda: not build.is_running())
    assert server.ok("capabilities")["tier3_devloop"]


@pytest.mark.parametrize("stop", ["end of input", "signal"])
def test_a_server_that_stops_takes_its_work_with_it(fake_sdk, patient, machine, stop):
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    call = {"name": "pebble_build", "arguments": {"project_dir": str(held_project(machine))}}
    with subprocess.Popen(COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": call},
        ):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        server.stdin.flush()
        build = running_build()
        server.terminate() if stop == "signal" else server.stdin.close()
        assert server.wait(60) == 0
    wait_for(lambda: not build.is_running() or build.status() == "zombie")


def test_without_pillow_the_rest_works(spawn, fake_sdk):
    hide = "import sys; sys.modules['PIL'] = None; from pebble_mcp.cli import main; main()"
    with FakeStore("core", [App("Tide")]) as store:
        server = spawn(command=[sys.executable, "-c", hide], env=store.environment())
        assert "image_prep" not in server.tool_names()
        assert "pillow" in server.fails("image_prep", source="x")["next"]
        assert "pillow" in server.ok("capabilities")["locked"]["tier2_design"]["fix"]
        assert server.ok("store_search", query="tide")["returned"] == 1
        assert "pillow" in server.fails("emu_screenshot")["next"]
    for name in ("colors", "fonts", "platforms", "wire-conventions", "journal"):
        assert server.request("read_resource", f"pebble://{name}").contents[0].text

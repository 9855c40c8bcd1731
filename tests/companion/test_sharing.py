"""The companion among processes, clients, hooks and the dev loop, and while it is off."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import pytest
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client
from PIL import Image

from pebble_mcp import settings
from pebble_mcp.companion import wardrobe
from pebble_mcp.companion.store import Store
from tests import probe
from tests.clients import McpClient, run_command
from tests.console.serving import served
from tests.fakes.projects import make_project
from tests.places import EXAMPLES, REPO
from tests.probe import wait_for
from tests.web import TOKEN, WebServer, exchange

WRITER = """
import json, sys
from pebble_mcp import settings
from pebble_mcp.companion import notes
from pebble_mcp.companion.store import Store
store = Store(settings.load())
print("ready", flush=True)
sys.stdin.readline()
for number in range(150):
    with store.changing() as moment:
        moment.pet.pat(moment.now, 1)
        moment.pet.treat(moment.now, "snack")
        notes.write_diary(moment, entry := f"{sys.argv[1]} {number}", ",".join(moment.pet.earned))
    print(json.dumps([entry, moment.earned]), flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGKILL")
def test_eight_processes_lose_no_acknowledged_change_though_some_are_killed():
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        writers = [
            stack.enter_context(subprocess.Popen([sys.executable, "-c", WRITER, str(it)], **pipes))
            for it in range(8)
        ]
        assert [it.stdout.readline() for it in writers] == ["ready\n"] * 8
        for writer in writers:
            writer.stdin.close()
        lines = []
        for victim in writers[:2]:
            lines += [victim.stdout.readline() for _ in range(50)]
            victim.send_signal(signal.SIGKILL)
        lines += [line for it in writers for line in it.stdout if line.endswith("\n")]
    assert [it.returncode for it in writers[2:]] == [0] * 6
    acknowledged, data = list(map(json.loads, lines)), Store(settings.load()).export()
    entries = {row["entry"] for row in data["diary"]}
    assert len(acknowledged) >= 1000 and {entry for entry, _ in acknowledged} <= entries
    assert data["pet"]["counters"]["pats"] == len(entries) == len(data["diary"])
    awards = [name for _, earned in acknowledged for name in earned]
    assert len(awards) == len(set(awards)) and data["pet"]["counters"]["toasts"] == len(
        data["pet"]["earned"]
    )
    assert {"Gentle Touch", "Sugar Rush"} <= set(data["pet"]["earned"])


def hears_of_another_process(client):
    with client.subscribed("companion://mood", "companion://diary") as heard:
        assert run_command("call", "companion_headpat").returncode == 0
        wait_for(lambda: "companion://mood" in heard())
        assert "companion://diary" not in heard()
    mood = json.loads(client.request("read_resource", "companion://mood").contents[0].text)
    assert mood["revision"] == 1 and "affection" in mood["changed_keys"]
    presence = client.request("read_resource", "companion://presence").contents[0].text
    assert json.loads(presence)["clients"][0]["status"] == "active"


@pytest.mark.parametrize("protocol", ["new", "old"])
def test_a_client_over_stdio_gets_updates(spawn, protocol):
    hears_of_another_process(spawn(protocol=protocol))


class HttpClient(McpClient):
    def __init__(self, port):
        super().__init__()
        self.url = f"http://127.0.0.1:{port}/mcp"

    @asynccontextmanager
    async def _server(self, _stack):
        async with (
            create_mcp_http_client({"Authorization": f"Bearer {TOKEN}"}) as http,
            streamable_http_client(self.url, http_client=http) as streams,
        ):
            yield streams


def test_a_client_over_http_gets_updates():
    with WebServer() as server, HttpClient(server.port) as client:
        hears_of_another_process(client)


def test_the_prompts_are_built_from_the_live_state(monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_COMPANION_NAME", "Mochi")
    monkeypatch.setenv("PEBBLE_MCP_COMPANION_PRONOUNS", "she/her")
    with McpClient() as client:
        client.ok("companion_remember_fact", category="tools", fact="Uses Vim")
        client.ok("companion_confess_bug", problem_description="The face is blank")
        persona, duck = (
            client.request("get_prompt", name).messages[0].content.text
            for name in ("companion_persona", "rubber_duck")
        )
    assert "Mochi (she/her)" in persona and "Uses Vim" in persona and "The face is blank" in duck


def test_builds_and_flows_report_themselves_and_slips_do_not(fake_emulator, pet, machine):
    make_project(machine / "broken", {"src/c/main.c": "#error no\n"})
    pet.tools.fails("pebble_build", project_dir="broken")
    pet.tools.fails("pebble_build", project_dir="absent")
    probe.make()
    pet.tools.fails("flow_run", flow_text="app probe\nexpect text Never within 0")
    assert pet.read("mood")["failure_streak"] == 2
    pet.tools.ok("flow_run", flow_text="tap")
    assert pet.read("mood")["failure_streak"] == 0


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_the_documented_hooks_report_and_leave_the_command_alone(machine, monkeypatch):
    page = (REPO / "docs" / "companion.md").read_text(encoding="utf-8")
    shell_hook, git_hook = re.findall(r"```(?:bash\n|sh\n(?=#!))(.*?)```", page, re.DOTALL)
    (machine / "rc").write_text(shell_hook)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    typed = "(exit 3)\n\n\nexit\n"
    shell = ["bash", "--rcfile", "rc", "-i"]
    assert subprocess.run(shell, input=typed, text=True, capture_output=True).returncode == 3
    assert subprocess.run(["sh", "-c", git_hook], capture_output=True).stdout == b""
    wait_for(lambda: not probe.started_here())
    pet = Store(settings.load()).export()["pet"]
    assert (pet["mood"]["streak"], pet["counters"]["commits"]) == (1, 1)


def test_its_data_can_be_exported_and_erased(pet):
    pet.remember_fact(category="home", fact="A secret passphrase")
    assert (
        json.loads(run_command("companion", "export").stdout)["memories"][0]["category"] == "home"
    )
    assert run_command("companion", "erase").returncode == 0
    assert pet.recall()["results"] == [] and b"passphrase" not in pet.store.path.read_bytes()


def test_the_console_shows_it_and_a_face_token_reads_only_its_looks():
    with served() as console:
        person = console.person()
        console.pipeline.call("companion_write_diary_entry", {"entry": "<b>bold</b>"})
        assert person.post("/companion", item="snack").status == 303
        assert person.post("/companion").status == 303
        assert person.post("/companion", item="pizza").status == 400
        page = person.read("/companion")
        assert "1 of 10<" in page and "1 of 100<" in page and "&lt;b&gt;bold" in page
        face = console.token("face")
        looks = exchange(console.port, "GET", f"/companion/{face}.json").json
        assert looks == {"name": "Pip", "mood": "content", "outfit": "Everyday Scarf"}
        assert exchange(console.port, "GET", f"/companion/{person.token}.json").status == 404
        assert exchange(console.port, "GET", f"/console/sign-in?token={face}").status == 401


def test_while_it_is_off_it_has_no_tool_no_import_and_no_file(monkeypatch):
    monkeypatch.delenv("PEBBLE_MCP_TOOLSET")
    script = """
import sys
from pebble_mcp import cli, prompts, resources, server, settings
pipeline = server.Pipeline(settings.load)
pipeline.call("capabilities", {})
offered = pipeline.tools(), resources.within(pipeline.scope), prompts.within(pipeline.scope)
print(*(item.name for items in offered for item in items))
print(*(name for name in sys.modules if name != "pebble_mcp.commands.companion"))
"""
    assert "companion" not in subprocess.check_output([sys.executable, "-c", script], text=True)
    assert not settings.load().data_dir.exists()


def test_the_faces_pictures_are_its_art_converted(tools, machine):
    face = EXAMPLES / "companion"
    for drawing in face.glob("art/*.svg"):
        tools.ok("pdc_convert", svg_text=drawing.read_text(), out_path="made.pdc")
        stored = face / "resources" / f"{drawing.stem}.pdc"
        assert (machine / "made.pdc").read_bytes() == stored.read_bytes(), drawing.name
    assert all((face / "art" / f"{wardrobe.key(it)}.svg").exists() for it in wardrobe.OUTFITS)


def test_the_face_shows_three_moods(real_emulator, tools, machine):
    flow = Path(shutil.copytree(EXAMPLES, machine / "examples")) / "flows" / "companion.flow"
    run = tools.ok("flow_run", flow_text=flow, platforms=["emery"], update_baselines=True)
    pets = set()
    for shot in run["shots"]:
        with Image.open(shot["path"]) as picture:
            pets.add(picture.crop((60, 78, 140, 128)).tobytes())
    assert len(pets) == 3

"""Records what a release promises. It runs under pytest, for the stand-ins, and only when named:

    uv run pytest tests/release/record.py -n0

It writes the folder of the version that is imported. The hand-written files in it, steps.flow and
stored/settings.toml, must be there first. Never run it over a version that was released since.
"""

import json
import shutil
from pathlib import Path

import pytest

from pebble_mcp import __version__, settings
from pebble_mcp.ring.journal import Journal
from tests import probe
from tests.clients import run_command
from tests.places import REPO
from tests.release import record_names, surface, tours

FOLDER = REPO / "tests" / "release" / f"v{__version__.replace('.', '_')}"
STORED = FOLDER / "stored"


def save(name, value):
    path = FOLDER / f"{name}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def test_names_and_tools():
    save("names", record_names.promised(REPO))
    save("tools", surface.tools())


def test_steps(tools, fake_sdk):
    answer = tools.ok("flow_validate", flow_text=FOLDER / "steps.flow")
    save("steps", {key: answer[key] for key in ("valid", "steps", "platforms", "safety_rules")})


@pytest.mark.parametrize("kind", surface.FACTS)
def test_facts(kind):
    save(kind, sorted(surface.FACTS[kind]()))


@pytest.mark.parametrize("name", tours.TOURS)
def test_result_keys(name, request):
    save(f"keys/{name}", tours.result_keys(name, request))


def test_settings_file():
    save("stored/settings", surface.loaded_settings(STORED / "settings.toml"))


def test_journal(monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_TIMEZONE", "Europe/Berlin")
    monkeypatch.setenv("PEBBLE_MCP_TOOLSET", "ring")
    Path("settings.toml").write_text('ring_flows = { smoke = "absent.flow" }')
    for tool, text in (
        ("capture", "A tide face with running waves"),
        ("capture", "A note that is deleted"),
        ("capture", "Café menu, 時計 and “quotes”\non two lines 🙂"),
        ("schedule", "remind me to water the plants tomorrow at 9"),
        ("schedule", "remind me to renew the domain on Friday at noon"),
        ("do", "mark water the plants as done"),
        ("ask", "where is the spare strap"),
        ("do", "publish everything"),
        ("do", "run smoke"),
    ):
        run_command("call", tool, f"text={text}", "--config=settings.toml")
    run_command("journal", "delete", 2)
    shutil.copyfile(Journal(settings.load()).path, STORED / "journal.db")
    save("stored/journal", json.loads(run_command("journal", "export").stdout))


def test_flow_and_baselines(fake_emulator, tools):
    """The flow is made of the lines that emu_input gave back."""
    tools.ok("pebble_install", target=probe.make())
    lines = ["# SAFETY RULES", "# - Never hold select.", "", "app probe", "expect shot start"]
    lines += tools.ok("emu_input", button="up")["flow"]
    lines += tools.ok("emu_input", action="longpress", button="up", duration_ms=800)["flow"]
    lines += tools.ok("emu_input", steps='message WORDS="Light rain"')["flow"]
    lines += ['expect text "Count 11"', 'expect shot "after rain"']
    Path("home.flow").write_text("\n".join(lines) + "\n")
    tools.ok("flow_run", flow_text="home.flow", update_baselines=True)
    shutil.copyfile("home.flow", STORED / "home.flow")
    shutil.copytree("baselines", STORED / "baselines", dirs_exist_ok=True)

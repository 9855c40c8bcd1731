"""Whole runs: baselines, several platforms, files as people save them, and long jobs."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from tests import probe
from tests.fakes import phone
from tests.places import EXAMPLES

CLEAN = (
    'app "my app"\npress up 2  # twice\nmessage WORDS="it\'s"\nexpect text "Count 2"\nshot end\n'
)


def test_baselines_are_written_on_request_and_catch_one_pixel(any_emulator, tools, machine):
    project = probe.make()
    flow = project / "home.flow"
    flow.write_text("app .\nexpect shot first within 0.2\npress up\nexpect shot second within 0.2")
    missing = tools.fails("flow_run", flow_text=flow)
    assert "update_baselines" in missing["next"] and not (project / "baselines").exists()

    tools.ok("flow_run", flow_text=flow, update_baselines=True)
    stored = project / "baselines" / "home" / "emery" / "first.png"
    # An image optimiser rewrites the file and keeps the pixels.
    with Image.open(stored) as image:
        image.quantize(4).save(stored)
    before = stored.read_bytes()
    assert tools.ok("flow_run", flow_text=flow)["passed"]

    probe.define(project, LABEL_X=1)
    failed = tools.fails("flow_run", flow_text=flow)
    assert [failure["line"] for failure in failed["failures"]] == [2, 4]
    failure = failed["failures"][0]
    assert failure["expected"] == str(stored) and Path(failure["actual"]).exists()
    with Image.open(failure["diff"]) as diff:
        assert (255, 0, 0) in {color for _, color in diff.getcolors(1 << 16)}
    assert stored.read_bytes() == before

    flow.write_text("app .\nexpect shot first 5%")
    assert tools.ok("flow_run", flow_text=flow)["passed"]
    stored.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "Git LFS" in tools.fails("flow_run", flow_text=flow)["next"]


def test_several_platforms_share_a_sheet_and_export_for_the_store(fake_emulator, tools):
    probe.make(platforms=["emery", "chalk", "flint"])
    flow = "platforms emery, Chalk flint\napp probe\nshot one\npress up\nshot two"
    run = tools.ok("flow_run", flow_text=flow, out_dir="out", store_dir="store")
    assert [(shot["platform"], shot["name"]) for shot in run["shots"]] == [
        (platform, name) for platform in ("emery", "chalk", "flint") for name in ("one", "two")
    ]
    assert len({shot["path"] for shot in run["shots"]}) == 6
    with Image.open(run["contact_sheet"]) as sheet:
        assert sheet.height > 228 + 180 + 168 and sheet.width < 3 * 200
    sizes = {}
    for path in map(Path, run["exported"]):
        with Image.open(path) as image:
            sizes[path.name] = image.size
    assert sizes["chalk_2_two.png"] == (180, 180) and sizes["flint_1_one.png"] == (144, 168)

    partly = tools.fails("flow_run", flow_text=flow, platforms=["gabbro", "flint"])
    assert [failure["platform"] for failure in partly["failures"]] == ["gabbro"]
    assert {shot["platform"] for shot in partly["shots"]} == {"flint"}


def test_flow_files_as_people_save_them_run_like_the_clean_one(fake_emulator, tools, machine):
    probe.make("my app")
    curly = CLEAN.replace(' "', " “").replace('="', "=“").replace('"', "”")
    upper = "\n".join(line.capitalize() if "up" in line else line for line in CLEAN.split("\n"))
    for content in (
        b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
        upper.replace("shot ", "\tSHOT\t").replace("Press up", "PRESS\u00a0UP").encode("utf-16"),
        curly.encode("cp1252"),
    ):
        (machine / "saved.flow").write_bytes(content)
        (shot,) = tools.ok("flow_run", flow_text="saved.flow")["shots"]
        assert (shot["name"], shot["text"]) == ("end", ["Count 2", "Now", "it's"])


def test_a_long_run_is_a_job_that_can_be_resumed_or_cancelled(any_emulator, spawn):
    server = spawn(env={"PEBBLE_MCP_CALL_SECONDS": "1"})
    probe.make()
    job = server.ok("flow_run", flow_text="app probe\nwait 1.5\nshot late")["job"]
    assert server.finish("flow_run", job=job)["shots"][0]["name"] == "late"

    job = server.ok("flow_run", flow_text="app probe\ntime 2020-01-01T10:00\nwait 600")["job"]
    while "wait" not in server.ok("flow_run", job=job).get("progress", ""):
        pass
    assert server.ok("flow_run", job=job, cancel=True)["status"] == "cancelled"
    assert server.finish("emu_input", steps='press up\nexpect text "Now"')["text"][0] == "Count 1"


def test_a_cancelled_hold_lets_go_of_the_button(fake_emulator, connect):
    server = connect()
    server.ok("pebble_install", target=probe.make())
    holding = server.start("emu_input", action="longpress", button="down", duration_ms=30_000)
    probe.wait_for(lambda: phone.notes("press"))
    assert holding.cancel()
    # The release may count as a click, whose redraw comes late.
    before = int(server.ok("emu_input", button="select")["text"][0].split()[1])
    assert server.ok("emu_input", button="up")["text"][0] == f"Count {before + 1}"
    assert phone.notes("release")[0] == phone.notes("press")[0]


def test_a_folder_that_cannot_be_written_is_explained(fake_emulator, tools, machine):
    probe.make()
    (machine / "taken").write_text("mine")
    failed = tools.fails("flow_run", flow_text="app probe\nshot one", out_dir="taken")
    assert "taken" in failed["error"] and (machine / "taken").read_text() == "mine"


@pytest.mark.parametrize("name", ["counter", "weather"])
def test_the_examples_pass_on_the_real_emulator(real_emulator, tools, machine, name):
    flow = Path(shutil.copytree(EXAMPLES, machine / "examples")) / "flows" / f"{name}.flow"
    platforms = [it for it in ("emery", "gabbro", "flint") if it in probe.emulated()]
    tools.ok("flow_run", flow_text=flow, platforms=platforms, update_baselines=True)
    assert tools.ok("flow_run", flow_text=flow, platforms=platforms)["passed"]

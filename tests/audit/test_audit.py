"""The tool, the command and the step, on the stand-in watch."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pebble_mcp import bundle, settings
from pebble_mcp.audit import auditor, stamps
from pebble_mcp.audit.scenarios import Scenario
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.emulator import state_file
from pebble_mcp.errors import WatchError
from pebble_mcp.flow import history
from tests import audited, probe
from tests.clients import run_command
from tests.flow.test_command import MARKUP, Page


def watch_only(name="probe", **options):
    root = probe.make(name, **options)
    shutil.rmtree(root / "src" / "pkjs")
    return root


def user_data():
    folder = sdk.home() / sdk.find_sdk().version
    return {it: it.read_bytes() for it in folder.rglob("*") if it.is_file()}


def test_a_crash_is_one_finding_whose_flow_fails_until_it_is_fixed(tools, fake_emulator):
    tools.ok("pebble_install", target=watch_only("mine"))
    tools.ok("emu_input", steps="press up")
    mine, data = state_file.running(), user_data()
    root = watch_only(platforms=["emery", "flint"], CRASH_AT_LAUNCH=1)
    answer = tools.ok("pebble_audit", target="probe", rules=["crash", "layout"])
    (finding,) = answer["findings"]
    assert (answer["passed"], finding["rule"], finding["platform"]) == (
        False,
        "crash",
        "emery flint",
    )
    assert (finding["file"], finding["line"]) == (probe.C_FILE, probe.CRASH_LINE)
    assert "layout" in answer["skipped"][-1]["rule"]
    assert answer["summary"] == "1 error, but not all was checked"
    assert (state_file.running(), user_data()) == (mine, data)
    assert "Count 1" in tools.ok("emu_screenshot")["text"]

    cache = settings.load().cache_dir
    assert [(it.kind, it.verdict) for it in history.summaries(cache)] == [("audit", "failed")]
    told = stamps.describe(cache, bundle.read(root / "build" / "probe.pbw"))
    assert told == "Audited on emery, flint: 1 error by crash, layout alone."

    assert "crash" in tools.fails("flow_run", flow_text=finding["flow"])
    probe.define(root, CRASH_AT_LAUNCH=0)
    tools.ok("flow_run", flow_text=finding["flow"])
    tools.ok("pebble_build", project_dir=root)
    assert "not audited" in stamps.describe(cache, bundle.read(root / "build" / "probe.pbw"))


def test_an_audit_that_runs_out_of_time_does_not_pass(tools, fake_emulator, monkeypatch):
    monkeypatch.setattr(auditor, "GATHER_SECONDS", 0)
    answer = tools.fails("pebble_audit", target=watch_only(), rules=["crash", "javascript"])
    assert (answer["passed"], answer["skipped"][0]["rule"]) == (False, "crash")
    assert "out of time" in answer["why"]


@pytest.mark.parametrize(("stalls", "passed"), [(1, True), (2, False)])
def test_a_scenario_is_tried_again_once_after_a_stall(
    tools, fake_emulator, monkeypatch, stalls, passed
):
    errors = [WatchError("It stalled.", "No answer.", "Try again.")] * stalls

    def play(_probe, _rules):
        if errors:
            raise errors.pop()

    monkeypatch.setattr(auditor, "SCENARIOS", [Scenario("idle", "crash", play)])
    call = tools.ok if passed else tools.fails
    answer = call("pebble_audit", target=watch_only(), rules=["crash"])
    assert answer["passed"] is passed and "It stalled." in answer["skipped"][0]["reason"]


def test_a_damaged_bundle_is_refused_before_any_emulator(tools, fake_sdk):
    Path("app.pbw").write_bytes(b"PK\3\4 and no more")
    assert "not a valid Pebble bundle" in tools.fails("pebble_audit", target="app.pbw")["error"]


def test_the_command_without_an_emulator_keeps_markup_as_text_and_exits_2(fake_sdk):
    root = audited.make("face", "FETCHES", "UNDECLARED")
    manifest = root / "package.json"
    manifest.write_text(manifest.read_text().replace('"Audited"', f'"{MARKUP}"'))
    ran = run_command("audit", "face", "--junit=j.xml", "--html=r.html")
    assert ran.returncode == 2, ran.stdout + ran.stderr
    assert "has no emulator for emery" in ran.stdout
    page = Page(Path("r.html"))
    assert MARKUP in page.text and "audit javascript warning" in page.text
    assert not any("onerror" in attributes for _, attributes in page.tags)
    cases = {it.get("name"): it for it in ElementTree.parse("j.xml").iter("testcase")}
    assert cases["crash"].get("classname") == MARKUP and cases["crash"].find("error") is not None
    assert "fetch does not exist on iOS" in cases["javascript"].findtext("system-out")
    assert '"location"' in cases["manifest"].findtext("system-out")
    assert run_command("audit", "face", "--rule=javascript").returncode == 0


def test_the_steps_that_findings_end_in(tools, fake_emulator):
    root = watch_only()
    (root / "src" / "pkjs").mkdir()
    (root / probe.JS_FILE).write_text("btoa('a');")

    def failure(*steps):
        answer = tools.fails("flow_run", flow_text="\n".join(["app probe", *steps]))
        assert answer["failures"][0]["line"] == len(steps) + 1
        return answer

    assert "btoa" in failure("audit javascript", "audit javascript warning")["why"]
    same = "expect same home within 0"
    assert "differs" in failure("shot home", same, "press up", same)["error"]
    whole = 'expect no warning "is cut" within 0'
    tools.ok("flow_run", flow_text=f"app probe\n{whole}")
    probe.define(root, LABEL_X=70)
    assert "right edge" in failure(whole)["why"]


@pytest.mark.parametrize(
    ("script", "found"),
    [
        ("var a = 1;\nfetch('x');", [(2, "fetch")]),
        ("function fetch() {}\nfetch(); other.atob(); // btoa()", []),
        ("if (typeof atob === 'function') atob('a');", []),
        ("window.URL = require('url');\nnew URL('a');", []),
        ("module.exports = function () { this.getItemById('a'); fetch('x'); };", []),
        ("var a = b?.c;\nasync function f() {}\nvar s = 'a ?? b';", [(1, "`?.`"), (2, "`async`")]),
        ("var a = b ? .5 : 1, f = (x, y = 2) => [...x], async = 1;", []),
    ],
)
def test_check_names_what_a_phone_or_the_bundler_lacks(tools, fake_sdk, script, found):
    (audited.make("face") / audited.JS_FILE).write_text(script)
    problems = tools.ok("pebble_project", action="check", path="face")["problems"]
    assert [(it["line"], it["message"].split()[0]) for it in problems] == found


def test_a_previous_version_that_lacks_the_platform_is_skipped(tools, fake_emulator):
    old, new = watch_only("old", platforms=["chalk"]), watch_only()
    answer = tools.ok(
        "pebble_audit", target=new, platforms=["emery"], rules=["storage"], previous=old
    )
    assert answer["passed"] and "not built for emery" in answer["skipped"][-1]["reason"]

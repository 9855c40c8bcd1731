"""Each rule against its faulty app and the fixed twin, on the real emulator."""

import json
from pathlib import Path

import pytest

from pebble_mcp import platforms, settings
from pebble_mcp.audit.auditor import Auditor, Request
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.project.create import create
from pebble_mcp.devloop.project.traits import traits_of
from pebble_mcp.workspace import Workspace
from tests import audited
from tests.console.browser import PROGRAM

pytestmark = pytest.mark.timeout(1800)

# Faults that do not hide each other share an app, since each audit takes a minute.
FACE = {
    "CRASH_IN_FEBRUARY": "crash",
    "TRUSTS_ANSWER": "network",
    "TRUSTS_STORAGE": "storage",
    "LEAK_BY_MINUTE": "leak",
    "FULL_HEAP": "heap",
    "DEEP_STACK": "stack",
    "NARROW_DATE": "layout",
    "IGNORES_QUICK_VIEW": "layout",
    "PALE_STATUS": "contrast",
    "SECOND_TICKS": "energy",
    "BUZZ_AT_LAUNCH": "vibration",
    "BUZZ_AT_NIGHT": "vibration",
    "FORGETS_SETTING": "settings",
    "FETCHES": "javascript",
    "UNDECLARED": "manifest",
}
PHONE = {"NEVER_RETRIES": "network", "DECODES_TWICE": "settings", "MEASURES_ONCE": "layout"}
APP = {"CRASH_IN_SCREEN": "crash", "LEAK_BY_SCREEN": "leak", "KEEPS_QUIET": "network"}


def audit(target, rules=(), previous=None):
    here = Path.cwd()
    request = Request(str(target), [platforms.DEFAULT], rules, previous)
    result = Auditor(request, settings.load(), Workspace(here, here), here / "out").run()
    if any("cannot be driven" in it.reason for it in result.skipped):
        pytest.skip("needs an SDK whose clock can be driven")
    assert not result.trouble
    return result.findings


@pytest.mark.parametrize(("faults", "face"), [(FACE, True), (PHONE, True), (APP, False)])
def test_each_fault_is_found_and_its_flow_passes_once_fixed(tools, real_emulator, faults, face):
    previous = str(audited.make("old", "OLD_FORMAT", face=face))
    found = audit(audited.make("app", *faults, face=face), set(faults.values()), previous)
    assert sorted(it.rule for it in found) == sorted(faults.values())
    audited.make("app", face=face)
    for finding in found:
        tools.ok("flow_run", flow_text=finding.flow)


@pytest.mark.parametrize("face", [True, False])
def test_the_twin_has_no_finding(real_emulator, face):
    previous = str(audited.make("old", "OLD_FORMAT", face=face))
    assert audit(audited.make("app", face=face), previous=previous) == []


@pytest.mark.parametrize("fault", ["CRASH_AT_LAUNCH", "HANG_AT_LAUNCH"])
def test_a_face_that_never_starts_gets_a_report(tools, real_emulator, fault):
    answer = tools.ok("pebble_audit", target=audited.make("app", fault))
    assert (answer["passed"], [it["rule"] for it in answer["findings"]]) == (False, ["crash"])
    assert "fails at launch" in json.dumps(answer["skipped"])


def test_an_alloy_face_is_not_blamed_for_its_engines_timer(tools, real_emulator):
    if not traits_of(sdk.require_sdk()).alloy:
        pytest.skip("needs an SDK with Alloy")
    root = create(Path.cwd() / "face", "", "alloy-face", "none", {}).project.root
    assert audit(root, ["energy"]) == []
    script = root / "src" / "embeddedjs" / "main.js"
    script.write_text(script.read_text().replace("minutechange", "secondchange"))
    assert [it.message.split()[1] for it in audit(root, ["energy"])] == ["redraws"]


def test_a_page_that_is_not_clays_is_set_in_a_browser(tools, real_emulator):
    if not PROGRAM:
        pytest.skip("needs Chromium or Chrome on PATH")
    root = audited.make("app", "PLAIN_PAGE", "DECODES_TWICE")
    (finding,) = audit(root, ["settings"])
    assert "URIError" in finding.message and 'settings set "NAME"' in finding.flow
    audited.make("app", "PLAIN_PAGE")
    tools.ok("flow_run", flow_text=finding.flow)
    answer = tools.ok("pebble_audit", target=root, rules=["settings"])
    assert (answer["findings"], answer["skipped"]) == ([], [])

    audited.make("app", "PLAIN_PAGE", "PAGE_LOADS_LIBRARY")
    answer = tools.ok("pebble_audit", target=root, rules=["settings"])
    assert answer["findings"] == [] and "needs the network" in answer["skipped"][0]["reason"]

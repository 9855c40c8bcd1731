"""An Alloy app's log, exceptions and ends. Their lines come from inside a real firmware."""

import re
from pathlib import Path

import pytest

from pebble_mcp.devloop.sdk import typings
from tests import probe
from tests.fakes.probe_app import line_of

MAIN, HELPER = "src/embeddedjs/main.js", "src/embeddedjs/helper.js"
FAULTS = """\
import { check } from "helper";
const kept = [];
function deep(n) { return deep(n + 1) + 1; }  // the recursion
function fill() {
  for (let i = 0; i < 900; i++) kept.push({ i });  // the hoard
}
new Button({
  types: ["back"],
  onPush(pressed) {
    if (!pressed) return;
    try {
      kept.missing.field = 1;  // the caught one
    } catch (error) {
      console.log("caught ", count);  // the log
    }
    setTimeout(() => console.log("in a tail call"), 1);
    if (count === 1) check(count);  // the call
    if (count === 2) deep(0);
    if (count === 3) fill();
  },
});
"""


@pytest.fixture
def project(real_emulator, tools):
    if not typings.alloy(real_emulator):
        pytest.skip("needs an SDK with Alloy")
    tools.ok("pebble_project", action="create", path="app", kind="alloy-app")
    tools.ok("pebble_project", action="update", path="app", changes={"platforms": ["emery"]})
    return Path("app")


@pytest.mark.timeout(1200)
def test_a_new_project_passes_its_flow_and_each_fault_names_its_line(project, tools):
    tools.ok("pebble_project", action="check", path="app")
    tools.ok("flow_run", flow_text="app/flows/smoke.flow", platforms=["emery"])
    source = (project / MAIN).read_text() + FAULTS
    (project / MAIN).write_text(source)
    (project / HELPER).write_text(
        "export function check(n) {\n  try {\n    throw new RangeError(`bad ${n}`);\n"
        "  } finally {\n    n = 0;\n  }\n}\n"
    )
    manifest = project / "src/embeddedjs/manifest.json"
    manifest.write_text(manifest.read_text().replace('"./main"', '["./main", "./helper"]'))

    def line(marker):
        return line_of(f"// the {marker}", source)

    def crash(count):
        steps = f"app app\npress up {count}\npress back\nwait 2"
        return tools.fails("emu_input", steps=steps)["crash"]

    logs = tools.ok("emu_input", steps="app app\npress back\nexpect log tail")["logs"]
    assert f"main.js:{line('log')}> caught 0" in logs
    assert f"WARNING main.js:{line('caught one')}> Thrown: TypeError" in "\n".join(logs)

    thrown = crash(1)
    assert "RangeError: bad 1" in thrown["message"]
    places = [(it["file"], it["line"]) for it in thrown["backtrace"]]
    assert places == [(HELPER, 3), (MAIN, line("call"))]
    overflow = crash(2)
    assert (overflow["kind"], overflow["line"]) == ("stack_overflow", line("recursion"))
    full = crash(3)
    assert (full["kind"], full["line"]) == ("out_of_memory", line("hoard"))

    shell = project / "src/c/mdbl.c"
    record = re.search(r"&\(ModdableCreationRecord\)\{.*\}", full["hint"])[0]
    shell.write_text(shell.read_text().replace("createMachine(NULL)", f"createMachine({record})"))
    tools.ok("emu_input", steps='app app\npress up 3\npress back\npress up\nexpect text "4"')


@pytest.mark.timeout(1200)
def test_a_fault_at_the_start_is_the_apps_and_costs_no_recovery(project, tools):
    for source, kind, said in (
        ("const a = 1;\nmissing(a);", "other", "ReferenceError"),
        ("const all = [];\nfor (;;) all.push({});", "out_of_memory", "out of memory"),
    ):
        (project / MAIN).write_text(source)
        answer = tools.fails("emu_input", steps="app app\nwait 2")
        assert said in answer["error"] and not answer.get("recovery")
        assert (answer["crash"]["kind"], answer["crash"]["line"]) == (kind, 2)


def test_without_a_debugger_the_firmwares_log_tells_the_end(fake_emulator, tools):
    file = probe.make() / probe.C_FILE
    source = file.read_text()
    for logged, kind, said in (
        ("fxAbort memory full: ", "out_of_memory", ".slot = "),
        ("fxAbort unhandled exception: Error: no: really", "other", "Error: no: really"),
        ("Exception loading main: SyntaxError: x", "other", "did not start: SyntaxError: x"),
    ):
        file.write_text(f"{source}// logs: {logged}\n")
        answer = tools.call("pebble_install", target="probe")
        assert answer["crash"]["kind"] == kind and said in str(answer["crash"])
        assert not answer.get("recovery")

"""Tier 3: flows."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pebble_mcp.capabilities import Tier
from pebble_mcp.platforms import Platform
from pebble_mcp.tools import watching
from pebble_mcp.tools.arguments import Arg
from pebble_mcp.tools.context import current
from pebble_mcp.tools.registry import Effect, tool
from pebble_mcp.tools.reply import TEXT_BYTES, Reply

if TYPE_CHECKING:
    from PIL.Image import Image

    from pebble_mcp.flow.results import FlowRun

FlowText = Annotated[str, Arg("The steps, or a file's path")]

_SHOTS_SHOWN_SINGLY = 4
_BYTES_PER_SHOT = 400


@tool(Tier.DEVLOOP, Effect.READS)
def flow_validate(flow_text: FlowText) -> Reply:
    """Check a flow without running it: every error with its line, and the flow's safety rules,
    which say what must never be pressed."""
    from pebble_mcp.flow import parser

    flow = parser.load(flow_text, current().workspace)
    return Reply(
        {
            "valid": not flow.errors,
            "errors": flow.errors,
            "safety_rules": flow.safety_rules,
            "steps": len(flow.steps),
            "platforms": flow.platforms or None,
        }
    )


@tool(Tier.DEVLOOP, Effect.DESTROYS, compact=True, resumable=True)
def flow_run(
    flow_text: FlowText,
    out_dir: Path | None = None,
    platforms: list[Platform] | None = None,
    update_baselines: Annotated[bool, Arg("Store what `expect shot` sees")] = False,
    store_dir: Annotated[Path | None, Arg("Export shots here for the appstore")] = None,
) -> Reply:
    """Test an app with a script; returns its shots and a contact sheet. One step a line: app DIR;
    press BUTTON [N]; longpress BUTTON MS; tap; wait S; shot NAME; time 2026-03-08T10:09; clock 12h;
    advance 3h; battery 15; quickview on; message KEY=VALUE; settings JSON; http URL 200 JSON;
    location LAT LON; expect text "…"; expect log "…"; expect shot NAME; record NAME S. More:
    pebble://flow-syntax. `app` erases that app's data."""
    from pebble_mcp.flow import export, parser, runner
    from pebble_mcp.flow.session import Setup

    call, pool = current(), watching.emulators()
    flow = parser.load(flow_text, call.workspace)
    setup = Setup(call.settings, call.workspace, flow.file, update_baselines)
    out_dir = out_dir or call.workspace.new_output(flow.name)
    run = runner.run_flow(flow, pool, setup, out_dir, platforms)
    failed = next((part for part in run.runs if part.failures), None)
    exported = export.export_for_store(run, store_dir) if store_dir and run.passed else None
    data = {
        "passed": run.passed,
        "failures": [watching.failure_row(failure) for failure in run.failures],
        "shots": [watching.shot_row(shot) for shot in run.shots],
        "contact_sheet": run.contact_sheet,
        "recordings": [path for part in run.runs for path in part.recordings] or None,
        "inspected": [row for part in run.runs for row in part.inspected] or None,
        "exported": exported,
        "notes": [note for part in run.runs for note in part.notes] or None,
        "recovery": [note for part in run.runs for note in part.recovery] or None,
        "safety_rules": flow.safety_rules or None,
        **watching.event_keys((failed or run.runs[0]).events),
        **({} if failed else {"logs": None, "logs_omitted": None, "cursor": None}),
    }
    if run.shots:
        pool.latest = run.shots[-1].screen
    return Reply(
        data,
        _pictures(run),
        run.failures[0].as_error() if run.failures else None,
        # Each shot was asked for by name, so none is cut.
        budget=max(TEXT_BYTES, _BYTES_PER_SHOT * (len(run.shots) + len(run.failures))),
        updates=[watching.SCREEN_URI] if run.shots else [],
    )


def _pictures(run: "FlowRun") -> list["Image"]:
    """The contact sheet, a few shots singly, and what the first failure looked like."""
    seen = run.failures[0].pictures if run.failures else {}
    pictures = watching.pictures(run.contact_sheet, seen.get("diff") or seen.get("screen"))
    if len(run.shots) <= _SHOTS_SHOWN_SINGLY:
        pictures[1:1] = [shot.screen.frame.image() for shot in run.shots]
    return pictures

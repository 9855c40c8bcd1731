"""The Runs page: the latest flows and audits, and each one's trace."""

from pathlib import Path
from typing import Literal

from starlette.responses import Response

from pebble_mcp.console.live import Watches
from pebble_mcp.console.visit import ROOT, Routes, Visit
from pebble_mcp.errors import InputError, NotFoundError, PebbleError
from pebble_mcp.flow import baselines, history, parser, runner
from pebble_mcp.flow.record import Baseline, Record
from pebble_mcp.flow.session import Setup

State = Literal["open", "accepted", "changed"]


def show_all(visit: Visit) -> Response:
    return visit.page("runs.html", runs=history.summaries(visit.call.settings.cache_dir))


def show(visit: Visit) -> Response:
    record, run_id = _record(visit), visit.text("run")
    return visit.page(
        "trace.html",
        record=record,
        address=lambda file: f"{ROOT}/runs/{run_id}/{file}",
        texts=lambda part: record.texts(part, visit.call.settings.cache_dir),
        state=lambda baseline: _state(record, baseline),
    )


def picture(visit: Visit) -> Response:
    data, kind = history.image(visit.call.settings.cache_dir, visit.text("run"), visit.text("file"))
    return Response(data, media_type=kind)


def accept(visit: Visit) -> Response:
    record = _record(visit)
    try:
        baseline = record.parts[visit.number("part")].problems[visit.number("problem")].baseline
    except IndexError:
        baseline = None
    if not baseline:
        raise NotFoundError(
            "There is no such mismatch.", "Its number is wrong.", "Reload the page."
        )
    path = visit.call.workspace.resolve(baseline.path)
    if _state(record, baseline) == "changed":
        raise InputError(
            "The baseline was not replaced.",
            f"{path} has changed since this run, so the comparison is out of date.",
            "Run the flow again.",
        )
    record.frame(baseline.actual).save(path)
    return visit.redirect(f"/runs/{visit.text('run')}", f"Stored {path}")


def run_again(visit: Visit) -> Response:
    if not (file := _record(visit).file):
        raise NotFoundError("This run has no file.", "Its steps were given as text.", "Save them.")
    return run_file(visit, visit.call.workspace.resolve(file))


def run_file(visit: Visit, file: Path) -> Response:
    """Run a flow, and show its trace."""
    call, flow = visit.call, parser.read(file)
    emulators = call.services.get(Watches).emulators
    setup, out_dir = (
        Setup(call.settings, call.workspace, file),
        call.workspace.new_output(flow.name),
    )
    run = runner.run_flow(flow, emulators, setup, out_dir)
    return visit.redirect(f"/runs/{run.id or ''}".rstrip("/"))


def _record(visit: Visit) -> Record:
    return history.load(visit.call.settings.cache_dir, visit.text("run"))


def _state(record: Record, baseline: Baseline) -> State:
    actual = record.frame(baseline.actual)
    try:
        stored = baselines.load(Path(baseline.path), actual.platform)
    except PebbleError:
        return "open"
    if stored == actual:
        return "accepted"
    return "open" if baseline.expected and stored == record.frame(baseline.expected) else "changed"


ROUTES: Routes = {
    "GET /runs": show_all,
    "GET /runs/{run}": show,
    "GET /runs/{run}/{file}": picture,
    "POST /runs/{run}/accept": accept,
    "POST /runs/{run}/again": run_again,
}

"""Running a flow's steps, on one watch or on several side by side."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pebble_mcp import outcomes, work
from pebble_mcp import platforms as known
from pebble_mcp.devloop.session.backend import Backend
from pebble_mcp.devloop.session.pool import Emulators, Target
from pebble_mcp.devloop.watch import apps
from pebble_mcp.errors import FlowError, InputError, LockedError, PebbleError
from pebble_mcp.flow import history, sheet
from pebble_mcp.flow.baselines import Mismatch
from pebble_mcp.flow.parser import Flow
from pebble_mcp.flow.record import Record
from pebble_mcp.flow.results import Failure, FlowRun, PlatformRun
from pebble_mcp.flow.session import Session, Setup
from pebble_mcp.flow.steps.checks import ExpectChange, ExpectLog
from pebble_mcp.flow.trace import Tracer
from pebble_mcp.platforms import Platform


def run_flow(
    flow: Flow,
    emulators: Emulators,
    setup: Setup,
    out_dir: Path,
    platforms: list[Platform] | None = None,
) -> FlowRun:
    """Run from a known watch state, and leave one. `platforms` overrides the flow's own."""
    flow.require_valid()
    chosen = tuple(dict.fromkeys(platforms or flow.platforms))
    if failure := prepare(flow, replace(setup, platforms=chosen or (known.DEFAULT,))):
        could_run = not isinstance(failure.error, LockedError)
        runs = [PlatformRun(None, failures=[failure], could_run=could_run)]
    else:
        targets: list[Target] = [*chosen] or [default_target(emulators, setup)]

        def run_on(target: Target) -> PlatformRun:
            folder = out_dir / str(target) if len(targets) > 1 else out_dir
            return _run_isolated(flow, emulators.backend(target), setup, folder)

        # A run spends most of its time waiting for a screen to settle.
        runs = work.in_parallel(run_on, targets, workers=2 * (os.cpu_count() or 1))
    contact_sheet = sheet.contact_sheet(runs, out_dir / "contact-sheet.png")
    run = FlowRun(flow.name, out_dir, runs, contact_sheet, _keep(flow, runs, setup))
    detail = run.failures[0].as_error().what if run.failures else ""
    outcomes.record(setup.settings.cache_dir, "flow", flow.name, run.passed, detail)
    return run


def prepare(flow: Flow, setup: Setup) -> Failure | None:
    """Build, download and read everything first, so that no emulator waits for it."""
    for statement in flow.steps:
        try:
            statement.step.prepare(setup)
        except PebbleError as error:
            return Failure(statement.line, statement.source, None, error)
    return None


def run_steps(flow: Flow, session: Session) -> PlatformRun:
    """Run on the watch as it is, until a step fails."""
    result = session.result
    result.platform = platform = session.do(lambda device: device.platform, repeatable=True)
    for it in flow.steps:
        session.backend.debugger.trace(it.step.traces())
    if any(isinstance(it.step, ExpectChange) for it in flow.steps):
        session.tracks_change = True
        session.before = session.do(lambda device: device.camera.glance(), repeatable=True)
    tracer = Tracer(session)
    try:
        for index, it in enumerate(flow.steps, 1):
            work.progress(f"{platform}: {it.source[:80]}", index - 1, len(flow.steps))
            try:
                session.run(it.step)
                # An app that only does a job and exits is checked by its logs.
                if index == len(flow.steps) and not isinstance(it.step, ExpectLog):
                    session.require_app()
            except Mismatch as error:
                result.failures.append(Failure(it.line, it.source, platform, error, error.pictures))
            except PebbleError as error:
                pictures = _screen_after_failure(session)
                result.failures.append(Failure(it.line, it.source, platform, error, pictures))
                break
            finally:
                tracer.record(it)
                result.notes += [f"Line {it.line} on {platform}: {note}" for note in session.notes]
                session.notes.clear()
    finally:
        session.stop_recording()
    result.events = session.events()
    result.app = app.bundle if (app := session.device.app) else None
    return result


def default_target(emulators: Emulators, setup: Setup) -> Target:
    """A real watch if that was used last, else emery if the app is built for it. A flow with no
    app is for the watch in use."""
    last = emulators.last_used()
    if last and not emulators.backend(last).platform:
        return last
    for package in setup.packages.values():
        built_for = package.bundle.platforms
        return known.DEFAULT if known.DEFAULT in built_for else built_for[-1]
    return emulators.choose(None)


def _keep(flow: Flow, runs: list[PlatformRun], setup: Setup) -> str | None:
    record = Record(flow.name, file=str(flow.file) if flow.file else None)
    for run in runs:
        record.add_run(str(run.platform or flow.name), run, flow.safety_rules)
    return history.save(setup.settings.cache_dir, record)


def _screen_after_failure(session: Session) -> dict[str, Path]:
    with suppress(PebbleError):
        if device := session.backend.device:
            return {"screen": device.camera.shot().save(session.out_dir / "failure.png")}
    return {}


def _run_isolated(flow: Flow, backend: Backend, setup: Setup, out_dir: Path) -> PlatformRun:
    began = time.monotonic()
    try:
        for package in setup.packages.values():
            if backend.platform:
                apps.check_fit(package, backend.platform)
        with Session(backend, setup, out_dir, start=True) as session, session.isolated():
            result = run_steps(flow, session)
    except PebbleError as error:
        first = flow.steps[0]
        failure = Failure(first.line, first.source, backend.platform, error)
        could_run = isinstance(error, InputError | FlowError)
        result = PlatformRun(backend.platform, failures=[failure], could_run=could_run)
    result.seconds = time.monotonic() - began
    return result

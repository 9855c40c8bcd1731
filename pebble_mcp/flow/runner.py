"""Running a flow's steps, on one watch or on several side by side."""

import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from pebble_mcp import outcomes, work
from pebble_mcp import platforms as known
from pebble_mcp.devloop.session import incidents
from pebble_mcp.devloop.session.pool import Emulators
from pebble_mcp.devloop.session.real_phone import Phone
from pebble_mcp.devloop.session.session import Turn
from pebble_mcp.devloop.watch import apps, state
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.errors import FlowError, InputError, LockedError, PebbleError
from pebble_mcp.flow import sheet
from pebble_mcp.flow.baselines import Mismatch
from pebble_mcp.flow.parser import Flow, Step
from pebble_mcp.flow.results import Failure, FlowRun, PlatformRun
from pebble_mcp.flow.session import Session, Setup
from pebble_mcp.flow.steps.basics import Launch
from pebble_mcp.flow.table import Role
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
    if failure := prepare(flow, setup):
        could_run = not isinstance(failure.error, LockedError)
        runs = [PlatformRun(None, failures=[failure], could_run=could_run)]
    else:
        chosen = list(dict.fromkeys(platforms or flow.platforms))
        targets: list[Platform | Phone] = [*chosen] or [_default_target(emulators, setup)]

        def run_on(target: Platform | Phone) -> PlatformRun:
            folder = out_dir / str(target) if len(targets) > 1 else out_dir
            return _run_isolated(flow, emulators, setup, target, folder)

        runs = work.in_parallel(run_on, targets, workers=max(2, os.cpu_count() or 1))
    run = FlowRun(
        flow.name, out_dir, runs, sheet.contact_sheet(runs, out_dir / "contact-sheet.png")
    )
    detail = run.failures[0].as_error().what if run.failures else ""
    outcomes.record(setup.settings.cache_dir, "flow", flow.name, run.passed, detail)
    return run


def prepare(flow: Flow, setup: Setup) -> Failure | None:
    """Build or download every app first, so that no emulator waits for it."""
    for step in flow.steps:
        if isinstance(step.action, Launch) and (target := step.action.target) not in setup.packages:
            try:
                source = apps.locate(target, setup.workspace, setup.base_for(target))
                setup.packages[target] = apps.obtain(source, setup.settings)
            except PebbleError as error:
                return Failure(step.line, step.source, None, error)
    return None


def run_steps(flow: Flow, turn: Turn, setup: Setup, out_dir: Path) -> PlatformRun:
    """Run on the watch as it is, until a step fails."""
    device = turn.do(lambda device: device)
    result = PlatformRun(device.platform, recovery=turn.recovery)
    session = Session(setup, device, out_dir, result)
    watches_change = any(step.kind.name == "expect change" for step in flow.steps)
    try:
        for index, step in enumerate(flow.steps):
            work.progress(f"{result.platform}: {step.source[:80]}", index, len(flow.steps))
            # Only at the start can an install be tried again with nothing lost to the restart.
            repeatable = index == 0 and isinstance(step.action, Launch)
            note_screen = watches_change and (index == 0 or step.kind.role is Role.ACTS)
            try:
                turn.do(partial(_run_step, session, step, note_screen), repeatable=repeatable)
            except Mismatch as error:
                failure = Failure(step.line, step.source, result.platform, error, error.pictures)
                result.failures.append(failure)
            except PebbleError as error:
                pictures = _screen_after_failure(session, turn)
                result.failures.append(
                    Failure(step.line, step.source, result.platform, error, pictures)
                )
                break
    finally:
        session.stop_recording()
    result.logs = turn.logs.take_new()
    result.incidents = incidents.find(result.logs, session.device)
    return result


def _run_step(session: Session, step: Step, note_screen: bool, device: Device) -> None:
    session.device = device
    if note_screen:
        session.before = device.camera.glance()
    if note := step.action(session):
        session.result.notes.append(f"Line {step.line} on {device.platform}: {note}")
    session.check_incidents()


def _screen_after_failure(session: Session, turn: Turn) -> dict[str, Path]:
    with suppress(PebbleError):
        if turn.connected:
            return {"screen": session.device.camera.shot().save(session.out_dir / "failure.png")}
    return {}


def _default_target(emulators: Emulators, setup: Setup) -> Platform | Phone:
    """Emery if the app is built for it. A flow with no app is for the watch in use."""
    for package in setup.packages.values():
        built_for = package.bundle.platforms
        return known.DEFAULT if known.DEFAULT in built_for else built_for[-1]
    return emulators.choose(None)


def _run_isolated(
    flow: Flow, emulators: Emulators, setup: Setup, target: Platform | Phone, out_dir: Path
) -> PlatformRun:
    began, platform = time.monotonic(), target if isinstance(target, Platform) else None
    try:
        for package in setup.packages.values():
            if platform:
                apps.check_fit(package, platform)
        with emulators.turn(target, start=True) as turn:
            turn.do(_restore, repeatable=True)
            # What happened before the flow is not the flow's.
            turn.logs.take_new()
            try:
                result = run_steps(flow, turn, setup, out_dir)
            finally:
                with work.shielded(), suppress(PebbleError):
                    if turn.connected:
                        turn.do(_restore, repeatable=True)
    except PebbleError as error:
        first = flow.steps[0]
        failure = Failure(first.line, first.source, platform, error)
        could_run = isinstance(error, InputError | FlowError)
        result = PlatformRun(platform, failures=[failure], could_run=could_run)
    result.seconds = time.monotonic() - began
    return result


def _restore(device: Device) -> None:
    if device.emulator:
        state.restore(device)

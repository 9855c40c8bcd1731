"""Tier 3: installing, and driving the emulator."""

from dataclasses import replace
from typing import Annotated, Literal

from pebble_mcp import platforms
from pebble_mcp.capabilities import Tier
from pebble_mcp.devloop.session import inspection
from pebble_mcp.errors import InputError, WatchError
from pebble_mcp.platforms import Platform
from pebble_mcp.tools import watching
from pebble_mcp.tools.arguments import Arg
from pebble_mcp.tools.context import current, unused
from pebble_mcp.tools.registry import Effect, tool
from pebble_mcp.tools.reply import LONG_TEXT_BYTES, TEXT_BYTES, Reply, plain

InUse = Annotated[Platform | None, Arg("Default: the watch used last")]

_STILL_MOVING = "The screen was still moving: it is animated, or the app is busy."


@tool(Tier.DEVLOOP, Effect.DESTROYS, compact=True, resumable=True)
def pebble_install(
    target: Annotated[str, Arg("Project folder, .pbw or store id")],
    platform: Platform = platforms.DEFAULT,
    reset: Annotated[
        Literal["app", "none", "platform"],
        Arg("Data to erase first: this app's, none, or this whole emulator's"),
    ] = "app",
    phone: Annotated[str, Arg("A phone's IP, to use its real watch. Erases nothing")] = "",
) -> Reply:
    """Run an app: build it if stale, boot the emulator, install, confirm the launch, and return
    the first screen, its text and the logs. Call it after every edit. An old project may
    lack the platform: add it with pebble_project first."""
    from pebble_mcp.devloop.session.real_phone import Phone
    from pebble_mcp.devloop.watch import apps

    call = current()
    watch = Phone.at(phone) if phone else platform
    if phone and reset == "platform":
        raise InputError("A real watch is never wiped.", "reset is for emulators.", "Leave it out.")
    source = apps.locate(target, call.workspace)
    package = apps.obtain(source, call.settings, only=[] if phone else [platform])
    if phone:
        unused("platform", "the real watch has its own")
        if reset == "app":
            unused("reset", "nothing on a real watch is erased")
    else:
        apps.check_fit(package, platform)
    with watching.session(watch, start=True) as session:
        if reset == "platform":
            session.stop(wipe=True)
        session.install(package, erase=reset == "app")
        seen, failure = watching.look(session), None
        if (crash := seen.events.incidents.crash) or seen.events.app_exited:
            ended = "hung" if session.logs.launch.hung else "crashed" if crash else "exited"
            failure = WatchError(
                f"{package.bundle.name} launched, but {ended}.",
                "See crash." if crash else "An app ends when it has no window pushed.",
                "Fix the source, then install again.",
            )
        about = {
            "running": session.device.watch.running,
            "name": package.bundle.name,
            "rebuilt": package.rebuilt or None,
            "note": None if session.device.settled or failure else _STILL_MOVING,
        }
        return watching.observation_reply(session, seen, about, session.interrupted or failure)


@tool(Tier.DEVLOOP, Effect.WRITES, resumable=True)
def emu_start(platform: Platform = platforms.DEFAULT) -> Reply:
    """Boot a platform's emulator, or adopt a running one. pebble_install does this by itself."""
    with watching.session(platform, start=True) as session:
        seen, sdk = watching.look(session), session.device.sdk
        about = {"started": session.booted, "sdk_version": sdk.version if sdk else None}
        return watching.observation_reply(session, seen, about)


@tool(Tier.DEVLOOP, Effect.DESTROYS)
def emu_stop(
    wipe: Annotated[bool, Arg("Also erase this one platform's apps and data")] = False,
    platform: Annotated[Platform | None, Arg("Default: all that run")] = None,
) -> Reply:
    """Stop emulators, frozen ones too. Apps and their data are kept unless wipe is set."""
    return Reply(watching.emulators().stop(platform, wipe))


@tool(Tier.DEVLOOP, Effect.READS)
def emu_screenshot(
    name: Annotated[str, Arg("Start of the file's name")] = "",
    platform: InUse = None,
    corrected: Annotated[bool, Arg("Colours as the display shows them")] = False,
    detail: Annotated[bool, Arg("Add each line's box, font and colours")] = False,
) -> Reply:
    """See the screen now, with its exact text and any layout faults. pebble_install and emu_input
    already return it."""
    with watching.session(platform) as session:
        seen = watching.look(session, name, corrected, detail)
        source = {"source": session.device.camera.source}
        reply = watching.observation_reply(session, seen, source, corrected=corrected)
        return replace(reply, budget=LONG_TEXT_BYTES if detail else TEXT_BYTES)


@tool(Tier.DEVLOOP, Effect.DESTROYS, compact=True, resumable=True)
def emu_input(
    action: Literal["press", "longpress", "tap"] | None = None,
    button: Literal["back", "up", "select", "down"] | None = None,
    duration_ms: Annotated[int | None, Arg(minimum=1, maximum=30_000)] = None,
    steps: Annotated[str, Arg("Flow steps, one a line, as in flow_run")] = "",
    platform: InUse = None,
) -> Reply:
    """Press a button, or run steps such as `time 10:09` or `message KEY=1`, and get the settled
    screen, its text, new logs and the flow lines that repeat it. tap is a wrist flick. With no
    input it only looks. A press can make an app send live data, and the step `app` erases that
    app's data."""
    from pebble_mcp.devloop.emulator.framebuffer import core
    from pebble_mcp.devloop.watch import buttons

    line = input_line(action, button, duration_ms, steps)
    if not line:
        unused(
            "duration_ms", "it is for a button" + (", and steps give their own" if steps else "")
        )
        return _run_steps(steps, platform) if steps else emu_screenshot(platform=platform)
    with watching.session(platform) as session:
        session.tracks_change = True
        if action == "tap" or not button:
            unused("button duration_ms", "tap is a flick of the wrist")
            session.send(buttons.tap)
        elif action == "longpress" or duration_ms:
            session.send(buttons.hold, button, (duration_ms or 1000) / 1000)
        else:
            session.press(button)
        # A press that crashes the app was still made as asked; the result tells of the crash.
        seen = watching.look(session)
        session.note(None if session.device.settled or session.logs.launch.hung else _STILL_MOVING)
        more = {"changed": core(seen.screen.frame) != session.before, "flow": [line]}
        if session.logs.launch.hung:
            hung = WatchError(
                f"{seen.events.incidents.crash}.", "See crash.", "Fix it, then install."
            )
            return watching.observation_reply(session, seen, more, hung)
        return watching.observation_reply(session, seen, more, session.interrupted)


def input_line(action: str | None, button: str | None, ms: int | None, steps: str) -> str | None:
    """The flow's line that repeats a single input."""
    if steps and (action or button):
        raise InputError(
            "steps cannot be combined with action or button.",
            "Their order would be a guess.",
            "Put the press in steps, as `press down`.",
        )
    if action == "tap":
        return "tap"
    if action and not button:
        raise InputError(
            f"{action} needs a button.",
            "The buttons are back, up, select and down.",
            'Add one, such as button="select".',
        )
    held = action == "longpress" or ms
    return button and (f"longpress {button} {ms or 1000}" if held else f"press {button}")


def _run_steps(steps: str, platform: Platform | None) -> Reply:
    from pebble_mcp.devloop.emulator.framebuffer import core
    from pebble_mcp.flow import parser, runner
    from pebble_mcp.flow.session import Session, Setup

    call, pool = current(), watching.emulators()
    flow = parser.load(steps, call.workspace)
    flow.require_valid()
    if len(flow.platforms) > 1:
        raise InputError(
            "emu_input drives one watch.", "These steps name several platforms.", "Use flow_run."
        )
    setup = Setup(call.settings, call.workspace, flow.file)
    if failure := runner.prepare(flow, setup):
        raise failure.as_error()
    backend = pool.backend(pool.choose(platform or next(iter(flow.platforms), None)))
    folder = call.workspace.new_output("input")
    with Session(backend, setup, folder, start=bool(setup.packages)) as session:
        before = session.do(lambda device: device.camera.glance(), repeatable=True)
        run, seen = runner.run_steps(flow, session), watching.look(session)
        more = {
            "changed": core(seen.screen.frame) != before,
            "flow": [statement.source for statement in flow.steps],
            "notes": run.notes + ([] if session.device.settled else [_STILL_MOVING]) or None,
            "shots": [watching.shot_row(shot) for shot in run.shots] or None,
            "recordings": run.recordings or None,
            "inspected": run.inspected or None,
            "failures": [watching.failure_row(it) for it in run.failures] or None,
            "safety_rules": flow.safety_rules or None,
        }
        error = run.failures[0].as_error() if run.failures else None
        return watching.observation_reply(session, seen, more, error)


@tool(Tier.DEVLOOP, Effect.READS)
def emu_logs(
    seconds: Annotated[
        float | None, Arg("How long to listen: 1, or 10 with a pattern", minimum=0, maximum=40)
    ] = None,
    until_pattern: Annotated[str, Arg("Return once a line holds this text")] = "",
    max_bytes: Annotated[int, Arg(minimum=100, maximum=50_000)] = 3000,
    cursor: Annotated[int | None, Arg("From a result: only later lines", minimum=0)] = None,
    platform: InUse = None,
) -> Reply:
    """Read the watch's and the phone JavaScript's logs since the last install, and listen for
    more. A crash comes with its file and line; heap use and leaks come when an app exits."""
    from pebble_mcp.devloop.session import log_reader

    with watching.session(platform) as session:
        device = session.do(lambda device: device, repeatable=True)
    # Listening holds no lock, so that another call can cause the line that this one waits for.
    seconds = (10 if until_pattern else 1) if seconds is None else seconds
    page = plain(log_reader.read(device, seconds, until_pattern, max_bytes, cursor))
    more = {
        "recovery": session.recovery or None,
        "rest": "Pass cursor to page on, from 0." if page["truncated"] else None,
    }
    found = page.pop("incidents")
    return Reply(page | found | more, budget=max(TEXT_BYTES, max_bytes + 1000))


@tool(Tier.DEVLOOP, Effect.READS)
def emu_inspect(
    what: Annotated[str, Arg(choices=tuple(inspection.TOPICS))],
    expression: Annotated[str, Arg("For variables: C, as s_stops[1].name. For calls: a name")] = "",
    platform: InUse = None,
) -> Reply:
    """See inside the running app and its phone, as a debugger does, with no change to the app."""
    if what not in inspection.TAKE_EXPRESSION:
        unused("expression", f"{what} takes none")
    with watching.session(platform) as session:
        found = session.inspect(what, expression)
        pictures = watching.pictures(
            found.get("picture") if isinstance(found, dict) and what == "settings" else None
        )
        return Reply({what: found, "recovery": session.recovery or None}, pictures)

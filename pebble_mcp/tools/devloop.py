"""Tier 3: installing, and driving the emulator."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from pebble_mcp import platforms
from pebble_mcp.capabilities import Tier
from pebble_mcp.errors import InputError, WatchError
from pebble_mcp.platforms import Platform
from pebble_mcp.tools import watching
from pebble_mcp.tools.arguments import Arg
from pebble_mcp.tools.context import current
from pebble_mcp.tools.registry import Effect, tool
from pebble_mcp.tools.reply import LONG_TEXT_BYTES, TEXT_BYTES, Reply, plain

if TYPE_CHECKING:
    from pebble_mcp.devloop.watch.device import Device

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
    the first screen, its text and the logs. Call it after every edit."""
    from pebble_mcp.devloop.session.real_phone import Phone
    from pebble_mcp.devloop.watch import apps

    call = current()
    watch = Phone.at(phone) if phone else platform
    if phone and reset == "platform":
        raise InputError("A real watch is never wiped.", "reset is for emulators.", "Leave it out.")
    package = apps.obtain(apps.locate(target, call.workspace), call.settings)
    if not phone:
        apps.check_fit(package, platform)

    def run(device: "Device") -> Reply:
        apps.install(device, package, erase=reset == "app")
        screen, news = watching.capture(device), watching.news(device, turn)
        running = device.watch.running
        about = {
            "running": running,
            "name": package.bundle.name,
            "rebuilt": package.rebuilt or None,
            "note": None if device.settled else _STILL_MOVING,
        }
        failure = None
        if running != package.bundle.uuid or "crash" in news:
            failure = WatchError(
                f"{package.bundle.name} launched, but {'crashed' if 'crash' in news else 'left'}.",
                "See crash." if "crash" in news else "An app ends when it has no window pushed.",
                "Mend the source, then install again.",
            )
        return watching.screen_reply(screen, about | news, failure)

    with watching.emulators().turn(watch, start=True) as turn:
        if reset == "platform":
            turn.stop(wipe=True)
        return turn.do(run, repeatable=True)


@tool(Tier.DEVLOOP, Effect.WRITES, resumable=True)
def emu_start(platform: Platform = platforms.DEFAULT) -> Reply:
    """Boot a platform's emulator, or adopt a running one. pebble_install does this by itself."""

    def run(device: "Device") -> Reply:
        about = {"started": turn.booted, "sdk_version": device.sdk.version if device.sdk else None}
        return watching.screen_reply(watching.capture(device), about | watching.news(device, turn))

    with watching.emulators().turn(platform, start=True) as turn:
        return turn.do(run, repeatable=True)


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

    def run(device: "Device") -> Reply:
        screen = watching.capture(device, name, corrected, detail)
        more = {"source": device.camera.source, **watching.news(device, turn)}
        reply = watching.screen_reply(screen, more, corrected=corrected)
        return replace(reply, budget=LONG_TEXT_BYTES if detail else TEXT_BYTES)

    pool = watching.emulators()
    with pool.turn(pool.choose(platform)) as turn:
        return turn.do(run, repeatable=True)


@tool(Tier.DEVLOOP, Effect.WRITES, compact=True, resumable=True)
def emu_input(
    action: Literal["press", "longpress", "tap"] | None = None,
    button: Literal["back", "up", "select", "down"] | None = None,
    duration_ms: Annotated[int | None, Arg(minimum=1, maximum=30_000)] = None,
    steps: Annotated[str, Arg("Flow steps, one a line, as in flow_run")] = "",
    platform: InUse = None,
) -> Reply:
    """Press a button, or run steps such as `time 10:09` or `message KEY=1`, and get the settled
    screen, its text, new logs and the flow lines that repeat it. tap is a wrist flick. With no
    input it only looks. A press can make an app send live data."""
    from pebble_mcp.flow import interactive

    if not (action or button or steps):
        return emu_screenshot(platform=platform)
    call, pool = current(), watching.emulators()
    flow = interactive.flow_of(action, button, duration_ms, steps, call.workspace)
    setup = interactive.prepared(flow, call.settings, call.workspace)
    target = pool.choose(platform or next(iter(flow.platforms), None))
    with pool.turn(target, start=bool(setup.packages)) as turn:
        run, changed = interactive.play(flow, turn, setup)
        device = turn.do(lambda device: device, repeatable=True)
        screen = turn.do(watching.capture, repeatable=True)
    # One press that crashes the app was still made as asked; the result tells of the crash.
    failures = run.failures if steps or run.incidents.fault is None else []
    more = {
        "changed": changed,
        "flow": [step.source for step in flow.steps],
        "notes": run.notes + [_STILL_MOVING] * (not device.settled) or None,
        "shots": [watching.shot_row(shot) for shot in run.shots] or None,
        "recordings": run.recordings or None,
        "failures": [watching.failure_row(failure) for failure in failures] or None,
        "safety_rules": flow.safety_rules or None,
        **plain(run.incidents),
        **watching.log_tail(run.logs),
        "cursor": turn.logs.reported,
        "recovery": turn.recovery or None,
    }
    return watching.screen_reply(screen, more, failures[0].as_error() if failures else None)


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

    pool = watching.emulators()
    with pool.turn(pool.choose(platform)) as turn:
        device = turn.do(lambda device: device, repeatable=True)
    # Listening takes no turn, so that another call can cause the line that this one waits for.
    seconds = (10 if until_pattern else 1) if seconds is None else seconds
    page = plain(log_reader.read(device, seconds, until_pattern, max_bytes, cursor))
    more = {
        "recovery": turn.recovery or None,
        "rest": "Pass cursor to page on, from 0." if page["truncated"] else None,
    }
    found = page.pop("incidents")
    return Reply(page | found | more, budget=max(TEXT_BYTES, max_bytes + 1000))

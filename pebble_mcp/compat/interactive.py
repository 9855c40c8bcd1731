"""What 0.2.0's `emu_input` called, on today's session."""

from typing import TYPE_CHECKING

from pebble_mcp.devloop.session import incidents, observation
from pebble_mcp.devloop.session.session import WatchSession
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.flow import parser, runner
from pebble_mcp.flow.results import PlatformRun
from pebble_mcp.flow.session import Session, Setup
from pebble_mcp.settings import Settings
from pebble_mcp.tools import watching
from pebble_mcp.tools.context import current
from pebble_mcp.tools.devloop import input_line
from pebble_mcp.tools.reply import plain
from pebble_mcp.workspace import Workspace

if TYPE_CHECKING:
    from pebble_mcp.flow.parser import Flow


def flow_of(
    action: str | None, button: str | None, duration_ms: int | None, steps: str, where: Workspace
) -> "Flow":
    flow = parser.load(input_line(action, button, duration_ms, steps) or steps, where)
    flow.require_valid()
    return flow


def prepared(flow: "Flow", settings: Settings, workspace: Workspace) -> Setup:
    setup = Setup(settings, workspace, flow.file)
    if failure := runner.prepare(flow, setup):
        raise failure.as_error()
    return setup


def play(flow: "Flow", turn: WatchSession, setup: Setup) -> tuple[PlatformRun, bool]:
    before = turn.do(lambda device: device.camera.glance(), repeatable=True)
    if not setup.packages:
        turn.do(lambda device: None)
    # `turn` holds the lock, so this one is not entered.
    session = Session(turn.backend, setup, setup.workspace.new_output("input"), start=True)
    run = runner.run_steps(flow, session)
    turn.logs.take_new()
    return run, before != turn.do(lambda device: device.camera.glance(), repeatable=True)


def capture(
    device: Device, name: str = "", corrected: bool = False, detail: bool = False
) -> observation.Screen:
    path = watching.picture_path(name or device.platform.name)
    cache_dir = current().settings.cache_dir
    return observation.capture(device, path, cache_dir, corrected=corrected, detail=detail)


def news(device: Device, turn: WatchSession) -> dict[str, object]:
    lines = list(filter(device.logs.launch.owns, device.logs.take_new()))
    told = {"cursor": device.logs.reported, "recovery": turn.recovery or None}
    return {**plain(incidents.find(lines, device)), **watching.log_tail(lines), **told}

"""Steps run one call at a time, on the watch as it is."""

from pebble_mcp.devloop.session.session import Turn
from pebble_mcp.errors import InputError
from pebble_mcp.flow import parser, runner
from pebble_mcp.flow.parser import Flow
from pebble_mcp.flow.results import PlatformRun
from pebble_mcp.flow.session import Setup
from pebble_mcp.settings import Settings
from pebble_mcp.workspace import Workspace


def flow_of(
    action: str | None, button: str | None, duration_ms: int | None, steps: str, where: Workspace
) -> Flow:
    """One input, or else `steps`, as a valid flow."""
    if steps and (action or button):
        raise InputError(
            "steps cannot be combined with action or button.",
            "Their order would be a guess.",
            "Put the press in steps, as `press down`.",
        )
    if not steps and action != "tap" and not button:
        raise InputError(
            f"{action} needs a button.",
            "The buttons are back, up, select and down.",
            'Add one, such as button="select".',
        )
    if action == "tap":
        steps = "tap"
    elif button and (action == "longpress" or duration_ms):
        steps = f"longpress {button} {duration_ms or 1000}"
    flow = parser.load(steps or f"press {button}", where)
    flow.require_valid()
    if len(flow.platforms) > 1:
        raise InputError(
            "emu_input drives one watch.", "These steps name several platforms.", "Use flow_run."
        )
    return flow


def prepared(flow: Flow, settings: Settings, workspace: Workspace) -> Setup:
    setup = Setup(settings, workspace, flow.file)
    if failure := runner.prepare(flow, setup):
        raise failure.as_error()
    return setup


def play(flow: Flow, turn: Turn, setup: Setup) -> tuple[PlatformRun, bool]:
    """Also returns whether the screen changed."""
    before = turn.do(lambda device: device.camera.glance(), repeatable=True)
    if not setup.packages:
        turn.require_undisturbed()
    run = runner.run_steps(flow, turn, setup, setup.workspace.new_output("input"))
    return run, before != turn.do(lambda device: device.camera.glance(), repeatable=True)

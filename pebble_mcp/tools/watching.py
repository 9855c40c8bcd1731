"""What the dev loop's and the flows' tools share: the emulators, and the parts of their replies."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pebble_mcp.errors import PebbleError
from pebble_mcp.tools.context import current, service
from pebble_mcp.tools.reply import Reply, plain

if TYPE_CHECKING:
    from pebble_mcp.devloop.session.pool import Emulators
    from pebble_mcp.devloop.session.screen import Screen
    from pebble_mcp.devloop.session.session import Turn
    from pebble_mcp.devloop.watch.device import Device
    from pebble_mcp.devloop.watch.logs import LogLine
    from pebble_mcp.flow.results import Failure, Shot

SCREEN_URI = "pebble://screen"
LOG_BYTES = 1500


def emulators() -> "Emulators":
    from pebble_mcp.devloop.session.pool import Emulators

    pool = service(Emulators)
    pool.leave_running = current().one_shot
    return pool


def capture(
    device: "Device", name: str = "", corrected: bool = False, detail: bool = False
) -> "Screen":
    from pebble_mcp.devloop.session import screen

    call = current()
    path = call.workspace.new_output(name.removesuffix(".png") or device.platform.name, ".png")
    cache_dir = call.settings.cache_dir
    return screen.capture(device, path, cache_dir, corrected=corrected, detail=detail)


def log_tail(lines: Sequence["LogLine"]) -> dict[str, object]:
    from pebble_mcp.devloop.watch.logs import within

    shown = within(list(lines), LOG_BYTES)
    omitted = len(lines) - len(shown)
    rest = f"{omitted} earlier lines; emu_logs(cursor={lines[0].cursor})" if omitted else None
    return {"logs": [str(line) for line in shown], "logs_omitted": rest}


def news(device: "Device", turn: "Turn") -> dict[str, object]:
    """The logs that no result has shown yet, and what they reveal."""
    from pebble_mcp.devloop.session import incidents

    lines = device.logs.take_new()
    return {
        **plain(incidents.find(lines, device)),
        **log_tail(lines),
        "cursor": device.logs.reported,
        "recovery": turn.recovery or None,
    }


def shot_row(shot: "Shot") -> dict[str, object]:
    return {"name": shot.name, **plain(shot.screen)}


def failure_row(failure: "Failure") -> dict[str, object]:
    return {
        "line": failure.line,
        "step": failure.step[:120],
        "platform": failure.platform,
        "message": f"{failure.error.what} {failure.error.why}",
        **failure.pictures,
    }


def screen_reply(
    screen: "Screen",
    more: Mapping[str, object],
    failure: PebbleError | None = None,
    corrected: bool = False,
) -> Reply:
    emulators().latest = screen
    picture = screen.frame.image(corrected)
    return Reply({**plain(screen), **more}, [picture], failure, updates=[SCREEN_URI])

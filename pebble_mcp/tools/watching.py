"""What the dev loop's and the flows' tools share: the emulators, and the parts of their replies."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pebble_mcp.errors import PebbleError
from pebble_mcp.tools.context import current, service
from pebble_mcp.tools.reply import Reply, plain

if TYPE_CHECKING:
    from PIL.Image import Image

    from pebble_mcp.devloop.session.observation import Events, Observation, Screen
    from pebble_mcp.devloop.session.pool import Emulators, Target
    from pebble_mcp.devloop.session.session import WatchSession
    from pebble_mcp.devloop.watch.logs import LogLine
    from pebble_mcp.flow.results import Failure, Shot

SCREEN_URI = "pebble://screen"
LOG_BYTES = 1500


def emulators() -> "Emulators":
    from pebble_mcp.devloop.session.pool import Emulators

    pool = service(Emulators)
    pool.leave_running = current().one_shot
    return pool


def session(target: "Target | None", *, start: bool = False) -> "WatchSession":
    """On this watch, or else on the one that was used last."""
    pool, read_only = emulators(), current().scope.read_only
    return pool.session(target or pool.choose(None), start=start, read_only=read_only)


def picture_path(name: str) -> Path:
    return current().workspace.new_output(name.removesuffix(".png"), ".png")


def look(
    session: "WatchSession", name: str = "", corrected: bool = False, detail: bool = False
) -> "Observation":
    platform = session.do(lambda device: device.platform, repeatable=True)
    return session.look(picture_path(name or platform.name), None, corrected, detail)


def log_tail(lines: Sequence["LogLine"]) -> dict[str, object]:
    from pebble_mcp.devloop.watch.logs import within

    shown = within(list(lines), LOG_BYTES)
    omitted = len(lines) - len(shown)
    rest = f"{omitted} earlier lines; emu_logs(cursor={lines[0].cursor})" if omitted else None
    return {"logs": [str(line) for line in shown], "logs_omitted": rest}


def event_keys(events: "Events") -> dict[str, object]:
    return {
        **plain(events.incidents),
        **log_tail(events.logs),
        **plain(events),
        **plain(events.phone),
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


def observation_reply(
    session: "WatchSession",
    seen: "Observation",
    more: Mapping[str, object],
    failure: PebbleError | None = None,
    corrected: bool = False,
) -> Reply:
    told = {"notes": session.notes or None, **more, **event_keys(seen.events)}
    reply = screen_reply(
        seen.screen, told | {"recovery": session.recovery or None}, failure, corrected
    )
    return replace(reply, pictures=[*reply.pictures, *pictures(seen.events.phone.settings_page)])


def pictures(*paths: Path | None) -> list["Image"]:
    from PIL import Image

    found = []
    for path in filter(None, paths):
        with Image.open(path) as image:
            found.append(image.copy())
    return found

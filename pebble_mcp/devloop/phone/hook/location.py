"""The phone's position, and its errors as the Pebble phone app gives them."""

import json
from typing import Any

from pebble_mcp.devloop.phone.hook import channel, script
from pebble_mcp.devloop.phone.hook.clock import clock

_DEFAULT_TIMEOUT_MS = 15_000
_ACCURACY_METRES = 10
_ERRORS = {
    "denied": (1, "Location permission not granted"),
    "unavailable": (2, "Location not available"),
    "timeout": (3, "Location not available"),
}

_position: list[float] | str | None = None
"""Latitude and longitude, or an error's name. None leaves it to pypkjs."""
_standard_codes = False


@channel.call
def set_location(position: list[float] | str | None, standard: bool = False) -> None:
    global _position, _standard_codes
    _position, _standard_codes = position, standard
    if position and (running := script.current()):
        running.later("__phone.moved()")


def _locate(asking: script.Script, number: int, timeout: float | None, handled: bool) -> bool:
    """False if pypkjs must look the position up."""
    if _position is None:
        return False
    position = _position
    _report(asking, position, handled)

    def answer() -> None:
        script.wait_for_the_watch()
        if position == "timeout":
            clock.sleep((_DEFAULT_TIMEOUT_MS if timeout is None else timeout) / 1000)
        asking.later(f"__phone.located({number}, {json.dumps(_result(position))})")

    asking.runtime.group.spawn(answer)
    return True


def _looked_up(asking: script.Script, position: list[float] | None, handled: bool) -> Any:
    _report(asking, position or "unavailable", handled, looked_up=True)
    return _result(position or "unavailable")


def _result(position: list[float] | str) -> dict[str, Any]:
    if isinstance(position, str):
        code, message = _ERRORS[position]
        if not _standard_codes:
            return {"code": 1, "message": message}
        names = {"PERMISSION_DENIED": 1, "POSITION_UNAVAILABLE": 2, "TIMEOUT": 3}
        return {"code": code, "message": message, **names}
    coords = dict(zip(("latitude", "longitude"), position, strict=True))
    unknown = dict.fromkeys(("altitude", "heading", "speed"))
    return {
        "coords": {**coords, "accuracy": _ACCURACY_METRES, **unknown},
        "timestamp": round(clock.now() * 1000),
    }


def _report(asking: script.Script, result: object, handled: bool, looked_up: bool = False) -> None:
    channel.emit("position", app=asking.app, result=result, handled=handled, looked_up=looked_up)


def install() -> None:
    script.host_calls.update(locate=_locate, lookedUp=_looked_up)

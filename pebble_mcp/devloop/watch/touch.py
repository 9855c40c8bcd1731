"""Touching and swiping the screen."""

import struct
import time

from pebble_mcp import work
from pebble_mcp.devloop.emulator import qmp
from pebble_mcp.devloop.watch import buttons
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import ANSWER_SECONDS
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import InputError, WatchError
from pebble_mcp.platforms import PLATFORMS

DIRECTIONS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
"""Where the finger goes, in the firmware's order."""

Point = tuple[int, int]

_SWIPE = 1
_SWIPE_MS = 150
_SWIPE_SHARES = (-0.3, -0.1, 0.1, 0.3)
# A longer contact is neither a tap nor a swipe to the firmware's recognizers.
_GESTURE_SECONDS = 0.3
_DWELL_SECONDS = 0.02


def require_touch(device: Device) -> None:
    if not device.platform.touch:
        others = " and ".join(name for name, it in PLATFORMS.items() if it.touch)
        raise WatchError(
            f"{device.platform} has no touch screen.",
            f"Only {others} have one.",
            "Use `press`, or run this flow on those platforms.",
            code="unsupported",
        )


def touch(device: Device, x: int, y: int) -> str | None:
    require_touch(device)
    width, height = device.platform.size
    if not (x < width and y < height):
        raise InputError(
            f"{x} {y} is not on the screen.",
            f"That of {device.platform} is {width}x{height}, counted from 0 at the top left.",
            'Give a point on it, or a text: touch "OK".',
        )
    with device.settling():
        note = _drag(device, [(x, y)])
    return _unheard(device) or note


def swipe(device: Device, direction: str) -> str | None:
    require_touch(device)
    note = None
    with device.settling():
        if buttons.takes_presses(device):
            data = struct.pack(">BH", list(DIRECTIONS).index(direction), _SWIPE_MS)
            if not buttons.play(device, buttons.RemoteInput(command=_SWIPE, data=data), _SWIPE_MS):
                note = "The swipe may be lost: the machine or the app was very busy."
        else:
            (width, height), (dx, dy) = device.platform.size, DIRECTIONS[direction]
            path = [
                (int(width * (0.5 + dx * share)), int(height * (0.5 + dy * share)))
                for share in _SWIPE_SHARES
            ]
            note = _drag(device, path)
    return _unheard(device) or note


def _drag(device: Device, path: list[Point]) -> str | None:
    device.require_emulator()
    assert device.emulator

    def dwell() -> None:
        # The firmware reads the finger's latest state only, in the task that tells the time.
        device.watch.time(stretched(ANSWER_SECONDS))
        work.sleep(_DWELL_SECONDS)

    with qmp.finger(device.emulator) as finger:
        finger.move(*path[0])
        began = time.monotonic()
        finger.set_down(True)
        try:
            dwell()
            for point in path[1:]:
                finger.move(*point)
                dwell()
        finally:
            finger.set_down(False)
        seconds = time.monotonic() - began
    if seconds > _GESTURE_SECONDS:
        return (
            f"The finger was down for {seconds:.1f} s, which may be too long for a tap or a swipe: "
            "the machine or the app was very busy."
        )
    return None


def _unheard(device: Device) -> str | None:
    app = device.app
    if app and app.bundle.watchface and device.watch.running == app.bundle.uuid:
        return "No effect: the firmware gives touches to apps, never to a watchface."
    return None

"""Pressing the buttons, and flicking the wrist."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from libpebble2.communication.transports.qemu.protocol import QemuButton, QemuTap

from pebble_mcp import work
from pebble_mcp.devloop.watch.camera import WatchClock
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import Wedged

BUTTONS = {"back": 1, "up": 2, "select": 4, "down": 8}

# The firmware's debounce loses holds and gaps of under 50 ms.
_HOLD_SECONDS = 0.08
# From 400 ms a held button repeats, however busy the machine.
_LONGEST_CLICK_SECONDS = 0.3


def click(device: Device, button: str) -> bool:
    """False if the watch hardly ran meanwhile. To hold on would risk a long press."""
    with _held(device, button) as clock:
        while clock.seconds < _HOLD_SECONDS and not clock.busy:
            if (remaining := _LONGEST_CLICK_SECONDS - clock.real_seconds) <= 0:
                break
            clock.beat(timeout=remaining)
    return clock.seconds >= _HOLD_SECONDS and not clock.busy


def double_click(device: Device, button: str) -> None:
    with device.settling():
        click(device, button)
        work.sleep(_HOLD_SECONDS)
        click(device, button)


def hold(device: Device, button: str, seconds: float) -> None:
    with device.settling(), _held(device, button):
        work.sleep(max(seconds, _HOLD_SECONDS))


def tap(device: Device) -> None:
    with device.settling():
        device.send_to_qemu(QemuTap(axis=QemuTap.Axis.X, direction=1))


@contextmanager
def _held(device: Device, button: str) -> Iterator[WatchClock]:
    device.require_emulator()
    link = device.watch.link
    link.send_to_qemu(QemuButton(state=BUTTONS[button]))
    try:
        # Presses are not acknowledged, but an answer to what was sent later proves arrival.
        device.watch.check()
        yield WatchClock(device.watch)
    finally:
        with suppress(Wedged):
            link.send_to_qemu(QemuButton(state=0))

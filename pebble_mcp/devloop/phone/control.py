"""Waiting for the phone's JavaScript."""

from pebble_mcp.devloop.watch.device import Device

_SETTLE_SECONDS = 2
_MOST_ROUNDS = 4


def settle(device: Device) -> None:
    """Wait until the phone code has nothing to do, and the screen shows what it did."""
    phone = device.watch.phone
    for _ in range(_MOST_ROUNDS if phone.hooked else 0):
        before, messages = device.camera.glance(), phone.traffic.end
        phone.call("settle", _SETTLE_SECONDS + 3, seconds=_SETTLE_SECONDS)
        if phone.traffic.end == messages:
            return
        device.settled = device.camera.settle(before)

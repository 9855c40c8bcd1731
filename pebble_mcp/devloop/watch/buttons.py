"""Pressing the buttons, and flicking the wrist."""

import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from libpebble2.communication.transports.qemu.protocol import QemuButton, QemuTap
from libpebble2.protocol.base import PebblePacket
from libpebble2.protocol.base.types import BinaryArray, Uint8

from pebble_mcp import work
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import ANSWER_SECONDS, Wedged
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import WatchError

BUTTONS = {"back": 1, "up": 2, "select": 4, "down": 8}

# The firmware's debounce loses holds and gaps of under 50 ms.
_HOLD_MS = 80
# From 400 ms a held button repeats, however busy the machine.
_LONGEST_CLICK_SECONDS = 0.3
_POLL_SECONDS, _MOST_PER_POLL = 0.012, 0.03
_PRESS, _SET_HELD = 0, 2
_OK, _BUSY = b"\0", b"\1"


class RemoteInput(PebblePacket):  # type: ignore[misc]
    """From firmware 4.35: presses that the watch times by itself, and acknowledges."""

    class Meta:
        endpoint = 0xF00D

    command = Uint8()
    data = BinaryArray()


def click(device: Device, button: str, times: int = 1) -> bool:
    """Press in quick succession. False if a press may have been lost."""
    if takes_presses(device):
        return play(device, _presses(button, times), (2 * times - 1) * _HOLD_MS)
    sure = _timed_click(device, button)
    for _ in range(times - 1):
        work.sleep(_HOLD_MS / 1000)
        sure &= _timed_click(device, button)
    return sure


def play(device: Device, request: RemoteInput, ms: int) -> bool:
    """Have the watch play an input that takes this long. False if it did not answer."""
    if not _acknowledged(device, request, stretched(ANSWER_SECONDS)):
        return False
    # This is taken only once the input is over, unless that has made the app busy.
    work.sleep(ms / 1000)
    _acknowledged(device, RemoteInput(command=_SET_HELD, data=b"\0"), 0.25)
    return True


def double_click(device: Device, button: str) -> None:
    with device.settling():
        click(device, button, 2)


def hold(device: Device, button: str, seconds: float) -> None:
    with device.settling(), held(device, button):
        work.sleep(max(seconds, _HOLD_MS / 1000))


def tap(device: Device) -> None:
    with device.settling():
        device.send_to_qemu(QemuTap(axis=QemuTap.Axis.X, direction=1))


def _presses(button: str, times: int) -> RemoteInput:
    number = list(BUTTONS).index(button)
    return RemoteInput(command=_PRESS, data=struct.pack(">BBHH", number, times, _HOLD_MS, _HOLD_MS))


def takes_presses(device: Device) -> bool:
    """They are served below the app's priority, so beside a busy app QEMU's buttons are better."""
    watch = device.watch
    if watch.takes_presses is None and not watch.starved:
        with watch.link.listening(RemoteInput) as inbox:
            if watch.time(stretched(ANSWER_SECONDS), _presses("back", 0)) is not None:
                watch.takes_presses = not inbox.packets.empty()
    return bool(watch.takes_presses) and not (watch.starved and device.emulator)


def _acknowledged(device: Device, request: RemoteInput, seconds: float) -> bool:
    link, deadline = device.watch.link, time.monotonic() + stretched(ANSWER_SECONDS)
    with link.listening(RemoteInput) as inbox:
        while True:
            link.send(request)
            answer = inbox.poll(seconds, lambda it: it.command == request.command)
            if not answer or bytes(answer.data) == _OK:
                return bool(answer)
            if bytes(answer.data) != _BUSY or time.monotonic() > deadline:
                raise WatchError(
                    "The watch refused the input.",
                    "Another client is holding a button or sending presses.",
                    "Try again, or call emu_stop.",
                )
            work.sleep(_POLL_SECONDS)


def _timed_click(device: Device, button: str) -> bool:
    """False if the watch hardly ran meanwhile. To hold on would risk a long press."""
    ran = 0.0
    with held(device, button):
        deadline = time.monotonic() + _LONGEST_CLICK_SECONDS
        while ran < _HOLD_MS / 1000 and (began := time.monotonic()) < deadline:
            work.sleep(_POLL_SECONDS)
            if device.watch.ping(deadline - began):
                ran += min(time.monotonic() - began, _MOST_PER_POLL)
    return ran >= _HOLD_MS / 1000


@contextmanager
def held(device: Device, button: str) -> Iterator[None]:
    link = device.watch.link

    def set_held(buttons: int) -> None:
        if not device.emulator and takes_presses(device):
            link.send(RemoteInput(command=_SET_HELD, data=bytes([buttons])))
        else:
            device.require_emulator()
            link.send_to_qemu(QemuButton(state=buttons))

    set_held(BUTTONS[button])
    try:
        # An answer to what was sent later proves that this has arrived.
        device.watch.check()
        yield
    finally:
        with suppress(Wedged):
            set_held(0)

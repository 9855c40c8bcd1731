"""QEMU's machine protocol, for the touch screen. Our wrapper adds its port."""

import json
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

import psutil

from pebble_mcp.devloop.emulator.state_file import Recorded
from pebble_mcp.devloop.watch.link import ANSWER_SECONDS, Wedged
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import WatchError

_AXIS_END = 0x7FFF


class Finger:
    def __init__(self, stream: TextIO, size: tuple[int, int]) -> None:
        self._stream, self._size = stream, size
        self._execute("qmp_capabilities")

    def move(self, x: int, y: int) -> None:
        # QEMU scales back and rounds down, so aim at the pixel's middle.
        values = (
            (it + 0.5) * _AXIS_END / size for it, size in zip((x, y), self._size, strict=True)
        )
        axes = zip("xy", values, strict=True)
        self._input("abs", *({"axis": axis, "value": int(value)} for axis, value in axes))

    def set_down(self, down: bool) -> None:
        self._input("btn", {"button": "left", "down": down})

    def _input(self, kind: str, *events: dict[str, Any]) -> None:
        self._execute("input-send-event", events=[{"type": kind, "data": it} for it in events])

    def _execute(self, command: str, **arguments: object) -> None:
        print(
            json.dumps({"execute": command, "arguments": arguments}), file=self._stream, flush=True
        )
        for reply in map(json.loads, self._stream):
            if "return" in reply:
                return
            if "error" in reply:
                raise WatchError(
                    "The emulator did not take the touch.",
                    f"QEMU said: {reply['error']['desc']}.",
                    "Use an SDK after 4.9.148, whose emulators have the touch screen.",
                    code="unsupported",
                )
        raise ConnectionResetError


@contextmanager
def finger(emulator: Recorded) -> Iterator[Finger]:
    address = ("127.0.0.1", _port(emulator))
    try:
        with (
            socket.create_connection(address, stretched(ANSWER_SECONDS)) as connection,
            connection.makefile("rw", encoding="utf-8") as stream,
        ):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            yield Finger(stream, emulator.platform.size)
    except OSError as error:
        raise Wedged(f"QEMU's QMP port did not answer ({error}).") from error


def _port(emulator: Recorded) -> int:
    with suppress(psutil.Error):
        command = " ".join(psutil.Process(emulator.qemu_pid).cmdline())
        if found := re.search(r" -qmp tcp:127\.0\.0\.1:(\d+),", command):
            return int(found[1])
    raise WatchError(
        "This emulator's screen cannot be touched.",
        "That needs a port which the server adds as it boots one, and this one was started "
        "some other way.",
        "Call emu_stop, then try again.",
        code="unsupported",
    )

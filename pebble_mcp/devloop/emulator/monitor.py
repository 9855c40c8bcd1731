"""QEMU's monitor, for pictures of its display."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

from pebble_mcp.devloop.watch.link import acknowledge_at_once

_PROMPT = b"(qemu) "
_ANSWER_SECONDS = 1.0
_SHARE_SECONDS = 10


class Monitor:
    """It serves one client at a time, so the connection is closed between calls, and while a
    viewer asks for that, between dumps."""

    def __init__(self, port: int, folder: Path) -> None:
        self._port = port
        self._file = folder / f"{os.getpid()}-{id(self)}.ppm"
        self._viewer_mark = folder / f"{port}.viewed"
        self._socket: socket.socket | None = None
        self._unavailable = False

    def dump(self) -> bytes | None:
        """The display as a PPM, or None if the monitor does not give one in this call."""
        if self._unavailable:
            return None
        try:
            if self._socket is None:
                self._socket = socket.create_connection(("127.0.0.1", self._port), _ANSWER_SECONDS)
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                _await_prompt(self._socket)
            name = str(self._file).replace("\\", "\\\\").replace('"', '\\"')
            self._socket.sendall(f'screendump "{name}"\n'.encode())
            _await_prompt(self._socket)
            content = self._file.read_bytes()
            # A dump that fails must not leave the last one to be read again.
            self._file.unlink()
        except OSError:
            self._unavailable = True
            return None
        with suppress(OSError):
            if time.time() - self._viewer_mark.stat().st_mtime < _SHARE_SECONDS:
                self.release()
        return content

    def ask_to_share(self) -> None:
        """Have this monitor's clients, in any process, make way between dumps for a while."""
        self._viewer_mark.touch()

    def release(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket, self._unavailable = None, False


def _await_prompt(connection: socket.socket) -> None:
    tail = b""
    while not tail.endswith(_PROMPT):
        acknowledge_at_once(connection)
        received = connection.recv(65536)
        if not received:
            raise ConnectionResetError
        tail = (tail + received)[-len(_PROMPT) :]

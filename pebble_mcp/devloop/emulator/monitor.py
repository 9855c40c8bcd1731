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
        self._file = folder / f"{os.getpid()}-{id(self)}.dump"
        self._viewer_mark = folder / f"{port}.viewed"
        self._socket: socket.socket | None = None
        self._unavailable = False

    def ask(self, command: str) -> bytes | None:
        """What a command prints, or None if the monitor does not answer in this call."""
        if self._unavailable:
            return None
        try:
            if self._socket is None:
                self._socket = socket.create_connection(("127.0.0.1", self._port), _ANSWER_SECONDS)
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                _read_to_prompt(self._socket)
            self._socket.sendall(f"{command}\n".encode())
            return _read_to_prompt(self._socket)
        except OSError:
            self._unavailable = True
            return None

    def save(self, command: str) -> bytes | None:
        """The file that a command writes, such as `screendump`."""
        name = str(self._file).replace("\\", "\\\\").replace('"', '\\"')
        with suppress(OSError):
            if self.ask(f'{command} "{name}"') is not None:
                content = self._file.read_bytes()
                # A command that fails must not leave the last file to be read again.
                self._file.unlink()
                self._make_way()
                return content
        self._unavailable = True
        return None

    def ask_to_share(self) -> None:
        """Have this monitor's clients, in any process, make way between dumps for a while."""
        self._viewer_mark.touch()

    def _make_way(self) -> None:
        with suppress(OSError):
            if time.time() - self._viewer_mark.stat().st_mtime < _SHARE_SECONDS:
                self.release()

    def release(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket, self._unavailable = None, False


def _read_to_prompt(connection: socket.socket) -> bytes:
    text = b""
    while not text.endswith(_PROMPT):
        acknowledge_at_once(connection)
        if not (received := connection.recv(65536)):
            raise ConnectionResetError
        text += received
    return text

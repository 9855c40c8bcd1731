"""The gdb remote protocol, as far as QEMU's stub needs it."""

import re
import select
import socket
from collections.abc import Sequence
from dataclasses import dataclass

from pebble_mcp.errors import WatchError

_PACKET = re.compile(rb"\$([^#$]*)#..", re.DOTALL)
_WATCHPOINT = re.compile(r"watch:([\da-f]+)")
_INTERRUPT = b"\x03"
_SIGTRAP = "05"
_REPLY_SECONDS = 10.0


class DebugUnavailable(WatchError):
    """The debugger cannot tell this; `why` says what is missing."""

    code = "debug_unavailable"

    def __init__(self, why: str, next: str) -> None:
        super().__init__("The debugger cannot see inside the app.", why, next)


class Disconnected(DebugUnavailable):
    def __init__(self) -> None:
        super().__init__("The emulator's gdb stub stopped answering.", "Try the call again.")


@dataclass(frozen=True)
class Stop:
    trapped: bool
    """By a breakpoint, a watchpoint or a step, as against an interrupt."""
    watchpoint: int | None


def packet(text: str) -> bytes:
    data = text.encode()
    return b"$%s#%02x" % (data, sum(data) & 0xFF)


class Remote:
    """One connection. Any byte halts a running processor, so replies are acknowledged only at the
    head of the next request."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._received = b""
        connection.settimeout(_REPLY_SECONDS)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def greet(self) -> None:
        """Drop the breakpoints of the client before, and skip what it left unread."""
        self._send(packet("?") + packet("qC"))
        while not self._next().startswith("QC"):
            continue

    def ask(self, requests: Sequence[str], then: str | None = None) -> list[str]:
        """The replies to requests that travel in one write. `then` is `c` or `s`."""
        self._send(b"+" + b"".join(map(packet, [*requests, then] if then else requests)))
        return [self._next() for _ in requests]

    def monitor(self, command: str) -> str:
        """What QEMU's monitor prints for a command."""
        output, reply = "", self.ask([f"qRcmd,{command.encode().hex()}"])[0]
        while reply.startswith("O") and reply != "OK":
            output, reply = output + bytes.fromhex(reply[1:]).decode("latin-1"), self._next()
        return output

    def interrupt(self) -> Stop:
        self._send(_INTERRUPT)
        return self.await_stop()

    def await_stop(self) -> Stop:
        reply = self._next()
        if not reply.startswith(("T", "S")):
            raise Disconnected
        watchpoint = _WATCHPOINT.search(reply)
        return Stop(reply[1:3] == _SIGTRAP, int(watchpoint[1], 16) if watchpoint else None)

    def poll_stop(self) -> Stop | None:
        while not _PACKET.search(self._received):
            if not self.readable(0):
                return None
            self._receive()
        return self.await_stop()

    def readable(self, seconds: float) -> bool:
        try:
            return bool(select.select([self.socket], [], [], seconds)[0])
        except (OSError, ValueError) as error:
            raise Disconnected from error

    def _next(self) -> str:
        while not (found := _PACKET.search(self._received)):
            self._receive()
        self._received = self._received[found.end() :]
        return found[1].decode("latin-1")

    def _receive(self) -> None:
        try:
            data = self.socket.recv(1 << 16)
        except OSError as error:
            raise Disconnected from error
        if not data:
            raise Disconnected
        self._received += data

    def _send(self, data: bytes) -> None:
        try:
            self.socket.sendall(data)
        except OSError as error:
            raise Disconnected from error

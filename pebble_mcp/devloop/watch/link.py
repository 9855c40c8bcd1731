"""The open connection to a phone, real or simulated, and through it to the watch."""

import logging
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import websocket
from libpebble2.communication import PebbleConnection
from libpebble2.communication.transports.qemu.protocol import QemuPacket
from libpebble2.communication.transports.websocket import MessageTargetPhone, WebsocketTransport
from libpebble2.communication.transports.websocket.protocol import WebSocketRelayQemu
from libpebble2.communication.transports.websocket.protocol import endpoints as phone_packets
from libpebble2.exceptions import ConnectionError as PeerClosed

from pebble_mcp import work
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import WatchError

ANSWER_SECONDS = 3.0

Match = Callable[[Any], object]

_BROKEN = (OSError, websocket.WebSocketException, PeerClosed)

logging.getLogger("libpebble2").setLevel(logging.ERROR)


class Wedged(WatchError):
    """The watch or its phone has stopped answering, which a recovery may fix."""

    def __init__(self, why: str, *, flash_suspect: str | None = None, advice: str = "") -> None:
        super().__init__("The watch stopped answering.", why, "Try the call again.")
        self.advice = advice
        """What to do if no recovery helps, where the cause is known."""
        self.flash_suspect = flash_suspect
        """What failed, "boot" or "install", if a damaged flash image would explain it."""


class Inbox:
    """Packets of one type, from the moment that it was opened."""

    def __init__(self, link: "Link") -> None:
        self.packets: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._link = link

    def poll(
        self, seconds: float, match: Match | None = None, unless: Callable[[], bool] = bool
    ) -> Any:
        """The next matching packet, or None when the time is up or `unless` holds."""
        # A long wait is for a verdict on the watch, so only time in which it could run counts.
        halted = self._link.halted_seconds if seconds >= 1 else float
        deadline = time.monotonic() - halted() + seconds
        while True:
            work.checkpoint()
            try:
                packet = self.packets.get(timeout=work.POLL_SECONDS)
                if match is None or match(packet):
                    return packet
            except queue.Empty:
                self._link.check_open()
                if unless():
                    return None
            late = time.monotonic() - halted() > deadline
            if late and not (seconds >= 1 and self._link.is_busy()):
                return None

    def expect(
        self,
        what: str,
        seconds: float = ANSWER_SECONDS,
        match: Match | None = None,
    ) -> Any:
        seconds = stretched(seconds)
        packet = self.poll(seconds, match)
        if packet is None:
            raise Wedged(f"No {what} came in {seconds:g} s.")
        return packet


class Link:
    """libpebble2's connection, with waits that can be cancelled and that notice a dead peer."""

    def __init__(self, host: str, port: int) -> None:
        transport = WebsocketTransport(f"ws://{f'[{host}]' if ':' in host else host}:{port}/")
        try:
            # A socket of our own has a time-out, and no proxy variable can divert it.
            self._socket = socket.create_connection((host, port), stretched(ANSWER_SECONDS))
            try:
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                transport.ws = websocket.create_connection(transport.url, socket=self._socket)
            except BaseException:
                self._socket.close()
                raise
        except _BROKEN as error:
            raise Wedged(f"Could not connect to {host}:{port} ({error}).") from error
        self._pebble = PebbleConnection(transport)
        self.open = True
        self.halted_seconds: Callable[[], float] = float
        """How long the debugger has kept the watch from running, in all."""
        self.is_busy: Callable[[], bool] = bool
        """Whether the app's JavaScript holds the phone up. It raises if that ended the phone."""
        threading.Thread(target=self._read, name="watch link", daemon=True).start()

    def close(self) -> None:
        self.open = False
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def check_open(self) -> None:
        if not self.open:
            self.is_busy()
            raise Wedged("The connection closed.")

    def send(self, packet: Any, *more: Any) -> None:
        """Packets for the watch go in one write, as a second would wait 40 ms for the first."""
        self.check_open()
        try:
            if _is_for_phone(type(packet)):
                self._pebble.transport.send_packet(packet, target=MessageTargetPhone())
            else:
                self._pebble.send_raw(b"".join(it.serialise_packet() for it in (packet, *more)))
        except _BROKEN as error:
            self.close()
            raise Wedged(f"The connection broke ({error}).") from error

    def send_to_qemu(self, packet: Any, protocol: int | None = None) -> None:
        """`packet` is one of libpebble2's, or bytes with their `protocol`."""
        if protocol is None:
            framed = QemuPacket(data=packet)
            framed.serialise()
            protocol, packet = framed.protocol, packet.serialise()
        self.send(WebSocketRelayQemu(protocol=protocol, data=packet))

    def on(self, kind: type, handler: Callable[[Any], object]) -> object:
        """Call `handler`, in the reader's thread, with each packet of this type."""
        if _is_for_phone(kind):
            return self._pebble.register_transport_endpoint(MessageTargetPhone, kind, handler)
        return self._pebble.register_endpoint(kind, handler)

    @contextmanager
    def listening(self, kind: type) -> Iterator[Inbox]:
        inbox = Inbox(self)
        handle = self.on(kind, inbox.packets.put)
        try:
            yield inbox
        finally:
            self._pebble.unregister_endpoint(handle)

    def ask(self, packet: Any, kind: type, what: str, seconds: float = ANSWER_SECONDS) -> Any:
        with self.listening(kind) as inbox:
            self.send(packet)
            return inbox.expect(what, seconds)

    def _read(self) -> None:
        while self.open:
            try:
                acknowledge_at_once(self._socket)
                self._pebble.pump_reader()
            except websocket.WebSocketTimeoutException:
                continue
            except _BROKEN:
                self.open = False
            except Exception:
                # Every client hears all traffic, including kinds that libpebble2 does not know.
                continue


def acknowledge_at_once(connection: socket.socket) -> None:
    """QEMU and pypkjs hold a second small write until the first is acknowledged, 40 ms later."""
    if option := getattr(socket, "TCP_QUICKACK", None):
        connection.setsockopt(socket.IPPROTO_TCP, option, 1)


def _is_for_phone(kind: type) -> bool:
    return kind in phone_packets

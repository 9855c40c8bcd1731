"""The stand-in watch on QEMU's serial port, so that the real pypkjs can be its phone."""

import socket
import struct
import threading
import uuid as uuids
from contextlib import suppress

from tests.fakes.firmware import BLOB, RUN_STATE
from tests.fakes.phone import Phone

_FETCH, _PUT_BYTES, _MODEL = 0x1771, 0xBEEF, 5001


class SerialWatch(Phone):
    """Takes the stand-in phone's place: it keeps the time and the bundles, and runs no script."""

    def listen(self, port):
        self._listener = socket.create_server(("127.0.0.1", port))
        self._line = self._fetching = None
        self._inserted = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def from_watch(self, packet):
        with suppress(OSError, AttributeError):
            self._line.sendall(struct.pack(">HHH", 0xFEED, 1, len(packet)) + packet + b"\xbe\xef")

    def app_started(self, uuid):
        pass

    def app_sent_message(self, uuid):
        """The probe app's answer: THROW=1."""
        key = self.code_of(uuid)[1]["THROW"]
        self.watch.send(
            48, b"\1\7" + uuids.UUID(uuid).bytes + struct.pack("<BIBHi", 1, key, 3, 4, 1)
        )

    def _accept(self):
        while True:
            self._line, pending = self._listener.accept()[0], b""
            self._line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(OSError), self._line.makefile("rb") as stream:
                while head := stream.read(6):
                    _, protocol, size = struct.unpack(">HHH", head)
                    data = stream.read(size + 2)[:-2]
                    with self.lock:
                        self.watch.advance()
                        if protocol != 1:
                            self.watch.receive_from_qemu(protocol, data)
                            continue
                        pending += data
                        while pending and len(pending) >= (end := 4 + int.from_bytes(pending[:2])):
                            self._receive(pending[:end])
                            pending = pending[end:]

    def _receive(self, packet):
        endpoint, body = int.from_bytes(packet[2:4]), packet[4:]
        if endpoint == BLOB and body[0] == 1:
            self._inserted.add(body[5:21])
            self.watch.send(BLOB, body[1:3] + b"\1")
        elif endpoint == RUN_STATE and body[0] == 1 and body[1:17] in self._inserted:
            self._inserted.remove(body[1:17])
            self._fetching = str(uuids.UUID(bytes=body[1:17]))
            self.watch.send(_FETCH, b"\1" + body[1:17] + bytes(4))
        elif endpoint == _PUT_BYTES:
            self.watch.send(_PUT_BYTES, b"\1" + bytes(4))
            if body[0] == 5:
                self.keep((self.folder / "app_cache" / f"{self._fetching}.pbw").read_bytes())
                self.watch.launch(self._fetching)
        elif endpoint == _MODEL:
            self.watch.send(_MODEL, b"\1\4" + bytes(4))
        else:
            self.watch.receive(packet)

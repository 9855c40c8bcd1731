"""The stand-in watch on QEMU's serial port, so that the real pypkjs can be its phone."""

import socket
import struct
import threading
import uuid as uuids
from contextlib import suppress

from tests.fakes.firmware import BLOB, RUN_STATE, TIME
from tests.fakes.phone import Phone, quirks, set_quirks

_FETCH, _PUT_BYTES, _MODEL = 0x1771, 0xBEEF, 5001
_APPS, _FILE, _PARTS = 2, 6, {4: "resources", 5: "binary", 7: "worker"}
_QUEUE_LENGTH = 30


class SerialWatch(Phone):
    """Takes the stand-in phone's place: it keeps the time and the bundles, and runs no script."""

    def listen(self, port):
        self._listener = socket.create_server(("127.0.0.1", port))
        self._line = self._fetching = None
        self._numbers, self._files, self._queued = {}, {}, 0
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

    def _change_database(self, command, database, key):
        if database == _APPS:
            self._files.pop(self._numbers.get(key), None)
            if command == 1:
                self._numbers.setdefault(key, max(self._numbers.values(), default=0) + 1)
            else:
                self._numbers.pop(key, None)
                self.watch.remove(str(uuids.UUID(bytes=key)))

    def _start(self, key, packet):
        uuid, number = str(uuids.UUID(bytes=key)), self._numbers[key]
        if "evicts-apps" in quirks():
            set_quirks(*set(quirks()) - {"evicts-apps"})
            self._files.pop(number, None)
        if number in self._files:
            self._load(uuid, number)
            self.watch.receive(packet)
        else:
            self._fetching = uuid
            self.watch.send(_FETCH, b"\1" + key + struct.pack("<i", number))

    def _load(self, uuid, number):
        """The code that runs is what was sent, whatever the phone's bundle holds."""
        self.keep((self.folder / "app_cache" / f"{uuid}.pbw").read_bytes())
        name = f"{self.watch.platform.name}/pebble-app.bin"
        self.bundles[uuid][0][name] = bytes(self._files[number]["binary"])

    def _put(self, command, body):
        if command == 1 and body[4] == _FILE:
            self.watch.store(str(uuids.UUID(body[8:40].decode())), 0)
        elif command == 1:
            self._number, self._part = int.from_bytes(body[5:9]), _PARTS[body[4] & 0x7F]
            self._files.setdefault(self._number, {})[self._part] = bytearray()
            self.note("sent", self._part)
        elif command == 2:
            self._files[self._number][self._part] += body[8:]
            self._queued += 2
            if self._queued > _QUEUE_LENGTH:
                return  # The firmware has reset.
        self.watch.send(_PUT_BYTES, b"\1" + bytes(4))
        if command == 5 and self._fetching:
            self._load(self._fetching, self._number)
            files = self.bundles[self._fetching][0]
            if self._part == "resources" or not any(it.endswith(".pbpack") for it in files):
                uuid, self._fetching = self._fetching, None
                self.watch.launch(uuid)

    def _receive(self, packet):
        endpoint, body = int.from_bytes(packet[2:4]), packet[4:]
        if endpoint == TIME:
            self._queued = 0
        if endpoint == BLOB:
            self._change_database(body[0], body[3], body[5:21])
            self.watch.send(BLOB, body[1:3] + b"\1")
        elif endpoint == RUN_STATE and body[0] == 1 and body[1:17] in self._numbers:
            self._start(body[1:17], packet)
        elif endpoint == _PUT_BYTES:
            self._put(body[0], body[1:])
        elif endpoint == _MODEL:
            self.watch.send(_MODEL, b"\1\4" + bytes(4))
        else:
            self.watch.receive(packet)

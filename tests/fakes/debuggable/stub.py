"""A gdb stub with QEMU's habits: connecting halts, any byte halts, a second client waits, a
watchpoint fires before the access, and a lost client's breakpoints stay."""

import os
import re
import socket
import struct
import threading
from contextlib import suppress

FLASH, RAM, SYSTEM = 0, 0x2000_0000, 0xE000_E000
BREAK, WRITE, READ, ACCESS = 0, 2, 3, 4
PC = 15


class Stub:
    def __init__(self, port, old):
        """An `old` one is QEMU 2.5's, which dies at a read of the core's registers."""
        self._old = old
        self.regions = {
            FLASH: bytearray(0x8000),
            RAM: bytearray(0x30000),
            SYSTEM: bytearray(0x1000),
        }
        self.registers = [0] * 16
        self.traps = set()
        self.running = True
        self.stops = 0
        self.lock = threading.Condition()
        """Held by whatever runs the processor."""
        self._client = None
        self._stepped = self._unacknowledged = False
        listener = socket.create_server(("127.0.0.1", port))
        threading.Thread(target=self._serve, args=[listener], daemon=True).start()

    def view(self, address, size):
        for start, data in self.regions.items():
            if start <= address and address + size <= start + len(data):
                return memoryview(data)[address - start :][:size]
        return None

    def word(self, address):
        return int.from_bytes(self.view(address, 4), "little")

    def put(self, address, *words):
        self.view(address, 4 * len(words))[:] = struct.pack(f"<{len(words)}I", *words)

    def wait_until_running(self):
        with self.lock:
            self.lock.wait_for(lambda: self.running)

    def pass_traps(self, kinds, address, size=1):
        """Halt for as long as one is in the way of this instruction."""
        self.wait_until_running()
        pc, self._stepped = self.registers[PC], False
        while not self._stepped and self.registers[PC] == pc:
            hits = (it for it in self.traps if it[0] in kinds)
            hit = next(
                (it for it in hits if it[1] < address + size and address < it[1] + it[2]), None
            )
            if not hit:
                return
            self.running, self.stops = False, self.stops + 1
            self._send("T05" if hit[0] == BREAK else f"T05awatch:{hit[1]:x};")
            self.wait_until_running()

    def _serve(self, listener):
        while True:
            with suppress(OSError), listener.accept()[0] as client:
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                with self.lock:
                    self._client, self.running, pending = client, False, b""
                while data := client.recv(65536):
                    with self.lock:
                        for byte in data:
                            pending = self._take(pending, bytes([byte]))
                        self.lock.notify_all()

    def _take(self, pending, byte):
        if self._unacknowledged:
            self._unacknowledged = byte not in b"+$"
            if byte != b"$":
                return pending
        if self.running:
            self.running = False
            self._send("T02")
        elif whole := re.fullmatch(rb"\$(.*)#..", pending + byte, re.DOTALL):
            if (reply := self._answer(whole[1].decode())) is not None:
                self._send(reply)
            return b""
        elif pending or byte == b"$":
            return pending + byte
        return pending

    def _answer(self, request):
        letter, numbers = request[0], [int(it, 16) for it in re.findall(r"[\da-f]+", request[1:])]
        if self._old and letter == "Q":
            return ""
        if self._old and letter == "m" and numbers[0] >= SYSTEM:
            os._exit(139)
        if letter in "?D":
            self.traps.clear()
        if letter in "cD":
            self.running = True
        elif letter == "s":
            self._stepped = True
        elif letter == "Z":
            self.traps.add(tuple(numbers))
        elif letter == "z":
            self.traps.remove(tuple(numbers))
        elif letter == "P":
            self.registers[numbers[0]] = int.from_bytes(bytes.fromhex(request[-8:]), "little")
        elif letter == "g":
            return struct.pack("<16I", *self.registers).hex()
        elif letter == "m":
            return data.hex() if (data := self.view(*numbers)) else "E14"
        return {"c": None, "s": "T05", "?": "T05", "q": "QC1"}.get(letter, "OK")

    def _send(self, text):
        self._unacknowledged = True
        with suppress(OSError):
            self._client.sendall(f"${text}#{sum(text.encode()) & 255:02x}".encode())

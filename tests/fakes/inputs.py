"""The stand-in watch's touch screen, microphone and Quiet Time, which log as
tests/fixtures/inputs.c does."""

import json
import socket
import struct
import threading
import uuid as uuids
from contextlib import suppress

VOICE, AUDIO, BLOB = 11000, 10000, 0xB1DB
_SETTINGS, _SESSION = 0x0C, 7


class Inputs:
    def __init__(self, watch):
        self.watch = watch
        self.quiet = False
        self._at, self._path = {"x": 0, "y": 0}, []
        self._recording = False

    def on_click(self, listen):
        if listen:
            app = b"\3\x10\0" + uuids.UUID(self.watch.app.uuid).bytes
            self.watch.send(VOICE, struct.pack("<BIBHB", 1, 1, 1, _SESSION, 1) + app)
        else:
            self._log(f"quiet={self.quiet:d}")

    def receive(self, endpoint, body):
        """Returns whether the packet was one of these."""
        if endpoint == BLOB and body[3] == _SETTINGS:
            known = "no-settings" not in self.watch.quirks() and b"dndManuallyEnabled" in body
            self.quiet = known and bool(body[-1])
            self.watch.send(BLOB, body[1:3] + (b"\1" if known else b"\4"))
        elif endpoint == VOICE and body[0] == 1:
            self._recording = body[6] == 0
            if not self._recording:
                self._log("dictation status=5 text=<>")
        elif endpoint == AUDIO:
            self._recording = False
        elif endpoint == VOICE:
            # A result is taken only after the audio has stopped, and only for the app that asked.
            valid = not self._recording and uuids.UUID(self.watch.app.uuid).bytes in body
            text = body[38:].decode() if valid and body[5] == _SESSION else None
            self._log(f"dictation status={0 if text else 8} text=<{text or ''}>")
        else:
            return False
        return True

    def serve_qmp(self, port):
        listener = socket.create_server(("127.0.0.1", port))

        def serve():
            while True:
                with suppress(OSError), listener.accept()[0] as client, client.makefile() as lines:
                    client.sendall(b'{"QMP": {}}\r\n')
                    for request in map(json.loads, lines):
                        with self.watch.phone.lock:
                            for event in request["arguments"].get("events", ()):
                                self._input(**event["data"])
                        client.sendall(b'{"return": {}}\r\n')

        threading.Thread(target=serve, daemon=True).start()

    def _input(self, axis=None, value=0, button=None, down=False):
        if axis:
            self._at[axis] = value * self.watch.platform.size[axis == "y"] // 0x7FFF
        elif down:
            self._path = list(self._at.values())
        else:
            (x, y), (to_x, to_y) = self._path, self._at.values()
            if max(abs(to_x - x), abs(to_y - y)) < 30:
                self._log(f"tapped {x},{y} row={int((y - 44) / 28)}")
            else:
                ways = {"up": y - to_y, "down": to_y - y, "left": x - to_x, "right": to_x - x}
                self._log(f"swiped {max(ways, key=ways.get)}")

    def _log(self, message):
        if self.watch.app:
            self.watch.app.log(message)

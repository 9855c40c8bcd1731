"""The stand-in phone: the developer connection's websocket, in front of the stand-in watch."""

import io
import json
import struct
import threading
import time
import zipfile
from contextlib import suppress
from pathlib import Path

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.fakes.firmware import Firmware
from tests.fakes.probe_app import line_of

FLASH = "qemu_spi_flash.bin"


def set_quirks(*names):
    """Ways to misbehave, which running stand-ins follow at once."""
    (Path.home() / "watch-quirks").write_text(" ".join(names))


def quirks():
    file = Path.home() / "watch-quirks"
    return file.read_text().split() if file.exists() else []


def notes(kind):
    """What the stand-ins have seen of this kind, in order."""
    file = Path.home() / "watch-notes.jsonl"
    rows = map(json.loads, file.read_text().splitlines() if file.exists() else [])
    return [value for name, value in rows if name == kind]


def note(kind, value=None):
    with (Path.home() / "watch-notes.jsonl").open("a") as file:
        file.write(json.dumps([kind, value]) + "\n")


class Phone:
    note = staticmethod(note)

    def __init__(self, platform, folder, port=0):
        self.folder = folder
        for name in ("app_cache", "localstorage"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        if not (folder / FLASH).exists():
            (folder / FLASH).write_text("{}")
        self.lock = threading.Lock()
        self.clients, self.bundles = set(), {}
        self.watch = Firmware(platform, folder / FLASH, self, quirks)
        self._closed = threading.Event()
        self.listen(port)
        threading.Thread(target=self._keep_time, daemon=True).start()

    def listen(self, port):
        self.server = serve(self._serve, "127.0.0.1", port, compression=None, ping_interval=None)
        self.port = self.server.socket.getsockname()[1]
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def close(self):
        self._closed.set()
        self.server.shutdown()
        for client in list(self.clients):
            client.close()

    def from_watch(self, packet):
        self._broadcast(b"\0" + packet)

    def code_of(self, uuid):
        files, info = self.bundles[uuid]
        name = f"{self.watch.platform.name}/pebble-app.bin"
        binary = files.get(name) or next(v for k, v in files.items() if k.endswith("app.bin"))
        return binary[130:].decode(), info["appKeys"]

    def is_watchface(self, uuid):
        return self.bundles[uuid][1]["watchapp"]["watchface"]

    def app_started(self, uuid):
        if self._script(uuid):
            storage = self.folder / "localstorage" / uuid
            launches = int(storage.read_text()) + 1 if storage.exists() else 1
            storage.write_text(str(launches))
            self._broadcast(f"\2js launches={launches}".encode())

    def app_sent_message(self, uuid):
        line = line_of("// the throw", self._script(uuid))
        error = f"TypeError: cannot set property 'field'\n    at <anonymous> (app.js:{line}:3)"
        self._broadcast(b"\2" + error.encode())

    def _script(self, uuid):
        return self.bundles[uuid][0].get("pebble-js-app.js", b"").decode()

    def _keep_time(self):
        while not self._closed.wait(0.05):
            with self.lock:
                self.watch.advance()

    def _broadcast(self, message):
        for client in list(self.clients):
            with suppress(ConnectionClosed):
                client.send(message)

    def _serve(self, client):
        self.clients.add(client)
        with suppress(ConnectionClosed):
            for message in client:
                with self.lock:
                    self.watch.advance()
                    self._handle(client, message[0], message[1:])
        self.clients.discard(client)

    def _handle(self, client, opcode, body):
        if opcode == 0x01:
            while body:
                end = 4 + int.from_bytes(body[:2])
                self.watch.receive(body[:end])
                body = body[end:]
        elif opcode == 0x04:
            self._install(client, body)
        elif opcode == 0x0A and body[0] == 1:
            if self.watch.app and "openURL" in self._script(self.watch.app.uuid):
                url = b"http://localhost/config/"
                self._broadcast(struct.pack(">BBI", 0x0A, 1, len(url)) + url)
        elif opcode == 0x0A:
            note("settings", body[5:].decode())
            self.watch.close_settings(body[5:].decode())
        elif opcode == 0x0B:
            if body[0] == 8 and body[1] and "hangs-on-press" in quirks():
                note("press", body[1])
                set_quirks()
                time.sleep(3600)
            self.watch.receive_from_qemu(body[0], body[1:])
        elif opcode == 0x0C and body[0] == 1:
            note("pin", json.loads(body[1:]))
            client.send(b"\x0c\0")
        elif opcode == 0x0C:
            note("unpin", body[1:].decode())

    def keep(self, data):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        info = json.loads(files["appinfo.json"])
        self.bundles[info["uuid"]] = files, info
        return info

    def _install(self, client, data):
        info = self.keep(data)
        (self.folder / "app_cache" / f"{info['uuid']}.pbw").write_bytes(data)
        if "slow-install" in quirks():
            note("install")
            time.sleep(4.5)
        refused = "refuses-installs" in quirks() or self.watch.flash.get("damaged")
        launches = not refused and self.watch.install(info["uuid"])
        client.send(struct.pack(">BI", 0x05, bool(refused)))
        if "skips-a-launch" in quirks():
            set_quirks("never-launches")
        elif launches:
            if "never-launches" in quirks():
                set_quirks()
            self.watch.launch(info["uuid"])

"""The stand-in watch. It speaks the Pebble protocol, and has the real firmware's bad habits:
a debounce, late and animated redraws, ticks only on a new minute, and logs that start off."""

import json
import struct
import time
import uuid as uuids

from tests.fakes import fonts
from tests.fakes.inputs import Inputs
from tests.fakes.probe_app import BLACK, INBOX_BYTES, WHITE, Crashed, ProbeApp

TIME, VERSION, APP_MESSAGE, RUN_STATE, LOGS, SCREENSHOT, BLOB = 11, 16, 48, 52, 2006, 8000, 0xB1DB
LAUNCHER = "dec0424c-0625-4878-b1f2-147e57e83688"
HARDWARE = {"aplite": 5, "basalt": 8, "chalk": 11, "diorite": 14, "emery": 18, "flint": 15}
FETCH, REMOTE_INPUT = 0x1771, 0xF00D
BACK = 1

_DEBOUNCE_SECONDS, _LONG_SECONDS = 0.05, 0.65
_REDRAW_SECONDS, _ANIMATION_SECONDS = 0.03, 0.09
_BATTERY_SECONDS, _FORCE_QUIT_SECONDS = 1.0, 1.5


class Firmware:
    app_class = ProbeApp

    def __init__(self, platform, flash_file, phone, quirks):
        self.platform, self.phone, self.quirks = platform, phone, quirks
        self.flash_file = flash_file
        self.flash = json.loads(flash_file.read_text())
        self.inputs = Inputs(self)
        self.app = self.dialog = self._logger = None
        self.hung, self.pulse = False, 0
        self.logging, self.is_24_hour, self.connected, self.quick_view = False, True, True, False
        self.content_size = 2 if platform.height >= 200 else 1
        self.clock_offset = self.zone_seconds = 0
        self.pressed_at = self.shaking_until = self.changed_at = -1e9
        self._held = 0
        self._ticked = (0, None)
        self._battery, self._pending_battery = (100, 0), None
        self._before = self._draw()

    def advance(self):
        """Do what has come due."""
        now = self._now() + self.zone_seconds
        if int(time.time()) != self._ticked[0]:
            minute, last = now // 60 % 60, self._ticked[1]
            self._ticked = (int(time.time()), minute)
            if minute != last:
                self._tell("on_tick", now)
        if self._pending_battery and time.monotonic() > self._pending_battery[0]:
            state, self._pending_battery = self._pending_battery[1], None
            if state != self._battery:
                self._battery = state
                self._tell("log", f"battery={state[0]} charging={state[1]}")

    def screen(self):
        """A change shows late, and then slides in, resting halfway."""
        age, after = time.monotonic() - self.changed_at, self._draw()
        if age < _REDRAW_SECONDS:
            return self._before
        split = self.platform.width * 58 if age < _ANIMATION_SECONDS else len(after)
        return after[:split] + self._before[split:]

    def log(self, file, message, level=100):
        if self.logging:
            text = message.encode(errors="surrogateescape")[:88]
            owner = uuids.UUID(self._logger or LAUNCHER).bytes
            head = struct.pack(">16sIBBH16s", owner, 0, level, len(text), 1, file.encode())
            self.send(LOGS, head + text)

    def send(self, endpoint, body):
        self.phone.from_watch(struct.pack(">HH", len(body), endpoint) + body)

    def store(self, uuid, count):
        self.flash[uuid] = count
        self.flash_file.write_text(json.dumps(self.flash))

    def vibrate(self, seconds):
        self.shaking_until = time.monotonic() + seconds

    def launch(self, uuid):
        self._changing()
        self._close_app()
        self._announce(1, uuid)
        self._logger = uuid
        try:
            self.app = self.app_class(self, uuid, *self.phone.code_of(uuid))
        except Crashed as crash:
            self._fault(uuid, crash)
            self._announce(2, uuid)
            if self.phone.is_watchface(uuid):
                self.dialog = "is not responding"
        else:
            self._ticked = (0, None)
            self.phone.app_started(uuid)
            if self.app.switch("EXIT_AT_ONCE"):
                self._leave()

    def install(self, uuid):
        """Returns whether it goes on to launch the app."""
        killed = "new-board" in self.quirks() and self.app and self.app.uuid != uuid
        self._leave()
        self.send(FETCH, b"\1" + uuids.UUID(uuid).bytes + bytes(4))
        return not killed

    def receive(self, packet):
        endpoint, body = struct.unpack_from(">H", packet, 2)[0], packet[4:]
        if not self.connected and "bluetooth-cuts-link" in self.quirks():
            return
        if self.inputs.receive(endpoint, body):
            return
        if endpoint == VERSION:
            time.sleep(0.4 if self._held and "stalls-in-press" in self.quirks() else 0)
            board = HARDWARE.get(self.platform.name, 20)
            version = struct.pack(">I32s8sBBB", 0, b"v4.9.148", b"", 0, board, 1)
            self.send(VERSION, b"\1" + version * 2 + bytes(56))
        elif endpoint == TIME and body[0] == 0:
            if not self.hung:
                self.send(TIME, struct.pack(">BI", 1, self._now()))
        elif endpoint == TIME and "ignores-time" not in self.quirks():
            seconds, minutes = struct.unpack_from(">Ih", body, 1)
            self.clock_offset, self.zone_seconds = seconds - int(time.time()), minutes * 60
        elif endpoint == LOGS:
            self.logging = bool(body[0])
        elif endpoint in (RUN_STATE, BLOB) and self.hung:
            pass
        elif endpoint == RUN_STATE and body[0] == 3:
            self.phone.note("asked what runs")
            self._announce(1, self.app.uuid if self.app else LAUNCHER)
        elif endpoint == RUN_STATE and body[0] == 2:
            if self.app and self.app.uuid == str(uuids.UUID(bytes=body[1:17])):
                self._leave()
        elif endpoint == RUN_STATE and body[0] == 1:
            uuid = str(uuids.UUID(bytes=body[1:17]))
            if "never-launches" not in self.quirks() and (not self.app or self.app.uuid != uuid):
                self.launch(uuid)
        elif endpoint == REMOTE_INPUT and "new-board" in self.quirks() and not self.hung:
            self.send(REMOTE_INPUT, body[:1] + b"\0")
            if body[0] == 0 and body[2]:
                self.phone.note("acknowledged", list(body[1:3]))
                for _ in range(body[2]):
                    self._buttons(1 << body[1])
                    self.pressed_at -= _DEBOUNCE_SECONDS
                    self._buttons(0)
            elif body[0] == 1:
                self._tell("log", f"swiped {('up', 'down', 'left', 'right')[body[1]]}")
        elif endpoint == SCREENSHOT and not self.hung:
            self._send_screenshot()
        elif endpoint == BLOB:
            self.remove(str(uuids.UUID(bytes=body[5:21])))
            self.send(BLOB, body[1:3] + b"\1")
        elif endpoint == APP_MESSAGE and body[0] == 1:
            taken = self.app and len(body) - 18 <= INBOX_BYTES
            if taken and self.app.switch("CRASH_ON_MESSAGE"):
                self._tell("crash")
                return
            self.send(APP_MESSAGE, bytes([0xFF if taken else 0x7F, body[1]]))
            if taken and self._tell("on_message", body[18:]):
                self.phone.app_sent_message(self.app.uuid)

    def receive_from_qemu(self, protocol, data):
        if protocol == 8:
            self._buttons(data[0])
        elif protocol == 2:
            self._tell("on_tap")
        elif protocol == 3:
            self.connected = bool(data[0])
        elif protocol == 4:
            heading = 0x10000 - struct.unpack_from(">I", data)[0]
            self._tell("log", f"heading={heading * 360 // 0x10000 % 360}")
        elif protocol == 5:
            self._pending_battery = (time.monotonic() + _BATTERY_SECONDS, tuple(data))
        elif protocol == 6:
            self._tell("log", f"accel x={struct.unpack_from('>h', data, 1)[0]}")
        elif protocol == 9:
            self.is_24_hour = bool(data[0])
        elif protocol == 10:
            self.quick_view = bool(data[0])
        elif protocol == 11 and data[0] != self.content_size:
            self.content_size = data[0]
            self._leave()
        elif protocol in (12, 13):
            self.pulse = data[0] if protocol == 13 and data[0] else self.pulse
            self._tell("log", f"health {protocol} {data.hex()}")

    def close_settings(self, response):
        self._tell("on_settings", response)

    def _now(self):
        return int(time.time()) + self.clock_offset

    def _draw(self):
        width, height = self.platform.size
        if self.dialog or not self.app:
            pixels = bytearray([WHITE]) * (width * height)
            fonts.draw_text(pixels, width, 20, 70, self.dialog or "Launcher", BLACK)
            return pixels
        pixels = self.app.draw(self.platform)
        if self.quick_view and self.phone.is_watchface(self.app.uuid):
            pixels[-width * 30 :] = bytes(width * 30)
        return pixels

    def _changing(self):
        self._before, self.changed_at = self._draw(), time.monotonic()

    def _tell(self, event, *arguments):
        if not self.app or self.hung:
            return None
        self._changing()
        try:
            return getattr(self.app, event)(*arguments)
        except Crashed as crash:
            self._fault(self.app.uuid, crash)

    def _buttons(self, state):
        released, held_for = self._held & ~state, time.monotonic() - self.pressed_at
        self._held = state
        if released:
            self.phone.note("release", released)
        if state:
            self.pressed_at = time.monotonic()
            self.phone.note("press", state)
        elif released and self.dialog:
            self._changing()
            self.dialog = None
        elif released == BACK and (held_for > _FORCE_QUIT_SECONDS or not self.hung):
            self._leave()
            self.send(TIME, struct.pack(">BI", 1, self._now()))
        elif released and held_for >= _DEBOUNCE_SECONDS and "stalls-in-press" not in self.quirks():
            self._tell("on_long_click" if held_for > _LONG_SECONDS else "on_click", released)

    def _announce(self, command, uuid):
        self.send(RUN_STATE, bytes([command]) + uuids.UUID(uuid).bytes)

    def _close_app(self):
        app, self.app, self.hung = self.app, None, False
        if app and app.switch("CRASH_AT_EXIT"):
            self.log("ault_handling.c", f"App fault! {{{app.uuid}}} PC: 0 LR: 0", level=1)
        if app:
            usage = f"Total Size <120000B> Used <2000B> Still allocated <{app.leaked}B>"
            name = self.phone.bundles[app.uuid][1]["shortName"][:9]
            self.log("ocess_manager.c", f"Heap Usage for App <{name}>: {usage}")
            self._announce(2, app.uuid)

    def _leave(self):
        self._changing()
        self._close_app()
        self._announce(1, LAUNCHER)

    def _fault(self, uuid, crash):
        # The stand-in addr2line takes an address for a quarter of it as the line.
        message = f"App fault! {{{uuid}}} PC: {crash.args[0] * 4:#x} LR: 0x801a2b3"
        self.log("ault_handling.c", message, level=1)
        self._leave()

    def remove(self, uuid):
        if self.app and self.app.uuid == uuid:
            self._leave()
        self.store(uuid, 0)

    def memory(self, row_align=1):
        """The screen in the firmware's format."""
        pixels, row = bytes(self.screen()), self.platform.width
        if self.platform.color:
            data = pixels.translate(bytes(value | 0xC0 for value in range(256)))
        else:
            bits, row = pixels.translate(b"0" + b"1" * 255), row // 8
            data = int(bits[::-1], 2).to_bytes(len(pixels) // 8, "little")
        return b"".join(
            data[at : at + row] + bytes(-row % row_align) for at in range(0, len(data), row)
        )

    def _send_screenshot(self):
        data = self.memory()
        data = struct.pack(">BIII", 0, 1 + self.platform.color, *self.platform.size) + data
        for start in range(0, len(data), 2000):
            self.send(SCREENSHOT, data[start : start + 2000])

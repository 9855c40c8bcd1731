"""The twin of tests/fixtures/probe, for the stand-in watch. It reads its switches, and the lines
to blame, from the source that the stand-in build put in the bundle."""

import json
import re
import struct
import time
from datetime import UTC, datetime
from urllib.parse import unquote

from tests.fakes import fonts

BLACK, ORANGE, WHITE = 0, 0b110100, 63
UP, SELECT, DOWN = 2, 4, 8
INBOX_BYTES = 128

_FONT = fonts.scaled(2)


class Crashed(Exception):
    """Its argument is the line."""


class ProbeApp:
    def __init__(self, watch, uuid, source, keys):
        self.watch, self.uuid, self.source, self.keys = watch, uuid, source, keys
        self.count = watch.flash.get(uuid, 0)
        self.clock, self.words = "Now", "Ready"
        self.leaked = 0
        self.log(f"probe starting size={watch.content_size}")
        for message in re.findall(r"// logs: (.*)", source):
            self.log(message)
        for data in re.findall(r"// logs bytes: (.*)", source):
            self.log(bytes.fromhex(data).decode(errors="surrogateescape"))
        if self.switch("CRASH_AT_LAUNCH"):
            self.crash()
        if watch.platform.name == "emery" and not self.switch("EXIT_AT_ONCE"):
            self.log(f"pulse={watch.pulse}")

    def switch(self, name):
        found = re.search(rf"#define {name} (\d+)", self.source)
        return int(found[1]) if found else 0

    def log(self, message):
        self.watch.log("probe.c", message)

    def crash(self):
        raise Crashed(line_of("// the crash", self.source))

    def draw(self, platform):
        width = platform.width
        pixels = bytearray([WHITE]) * (width * platform.height)
        left = 60 + (int(time.monotonic() * 25) % 20 if self.switch("ANIMATED") else 0)
        for y in range(20, 30):
            start = y * width + left
            pixels[start : start + 20] = [ORANGE if platform.color else BLACK] * 20
        for row, text in enumerate((f"Count {self.count}", self.clock, self.words)):
            x = self.switch("LABEL_X") + (width - fonts.text_width(text, _FONT)) // 2
            fonts.draw_text(pixels, width, x, 48 + row * 28, text, BLACK, _FONT)
        return pixels

    def count_by(self, step):
        self.count += step
        self.watch.store(self.uuid, self.count)
        self.log(f"count={self.count}")

    def on_click(self, button):
        if "dictation_session_start" in self.source:
            self.watch.inputs.on_click(button == SELECT)
        elif button == SELECT:
            self.log("selected")
            self.watch.hung = bool(self.switch("HANG_ON_SELECT"))
        else:
            self.count_by(1 if button == UP else -1)

    def on_long_click(self, button):
        if button == SELECT:
            self.crash()
        elif button == UP:
            self.watch.vibrate(0.5)
            self.count_by(10)
        else:
            self.leaked += 1008
            self.log("leaked 0x20020000")

    def on_tap(self):
        self.words = "Tapped"

    def on_tick(self, local_seconds):
        now = datetime.fromtimestamp(local_seconds, UTC)
        style = "%H:%M" if self.watch.is_24_hour else "%I:%M"
        self.clock = now.strftime(style) if now.year == 2020 else "Now"

    def on_message(self, body):
        """Returns whether the app answered, which makes its JavaScript throw."""
        at, answered = 1, False
        for _ in range(body[0]):
            key, kind, size = struct.unpack_from("<IBH", body, at)
            value, at = body[at + 7 : at + 7 + size], at + 7 + size
            self.log(f"key={key} type={kind} size={size} first={value[0]}")
            if key == self.keys.get("WORDS"):
                self.words = value.rstrip(b"\0").decode()
            answered |= key == self.keys.get("THROW")
        return answered

    def on_settings(self, response):
        self.words = json.loads(unquote(response))["words"]


def line_of(marker, source):
    return source[: source.index(marker)].count("\n") + 1

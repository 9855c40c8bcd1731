"""Watching an emulator's display from outside the queue, whoever is driving it."""

import io
import threading
import time
import zlib
from dataclasses import dataclass

from PIL import Image

from pebble_mcp.design.encoding import png
from pebble_mcp.devloop.emulator import hooks
from pebble_mcp.devloop.emulator.monitor import Monitor
from pebble_mcp.devloop.emulator.state_file import Recorded

FRAME_SECONDS = 1 / 30


@dataclass(frozen=True)
class View:
    id: str
    png: bytes


class Viewer:
    """It shows the display as QEMU does, backlight included, and sends the watch nothing."""

    def __init__(self, emulator: Recorded) -> None:
        self._platform = emulator.platform
        port = emulator.monitor_port
        self._monitor = Monitor(port, hooks.run_folder()) if port else None
        self._lock = threading.Lock()
        self._view: View | None = None
        self._looked_at = 0.0

    def look(self) -> View | None:
        """None while there is no picture. Any number of callers cost one dump for each frame."""
        with self._lock:
            if self._monitor and time.monotonic() - self._looked_at >= FRAME_SECONDS:
                self._looked_at = time.monotonic()
                self._monitor.ask_to_share()
                dump = self._monitor.save("screendump")
                self._monitor.release()
                self._view = self._view_of(dump) if dump else None
            return self._view

    def _view_of(self, dump: bytes) -> View | None:
        view_id = f"{zlib.crc32(dump):08x}"
        if self._view and self._view.id == view_id:
            return self._view
        width, height = self._platform.size
        try:
            with Image.open(io.BytesIO(dump), formats=["PPM"]) as display:
                left, top = (display.width - width) // 2, (display.height - height) // 2
                return View(view_id, png(display.crop((left, top, left + width, top + height))))
        except OSError:
            return None

"""Watching an emulator's display from outside the queue, whoever is driving it."""

import io
import threading
import time
import zlib
from dataclasses import dataclass

from PIL import Image

from pebble_mcp.design.encoding import png
from pebble_mcp.devloop.emulator import hooks
from pebble_mcp.devloop.emulator.display_memory import DisplayMemory, source_for
from pebble_mcp.devloop.emulator.monitor import Monitor
from pebble_mcp.devloop.emulator.state_file import Recorded

FRAME_SECONDS = 1 / 30


@dataclass(frozen=True)
class View:
    id: str
    png: bytes


class Viewer:
    """It sends the watch nothing. Older boards show as QEMU shows them, dimmer when unlit."""

    def __init__(self, emulator: Recorded) -> None:
        self._platform = emulator.platform
        port = emulator.monitor_port
        self._monitor = Monitor(port, hooks.run_folder()) if port else None
        self._memory_map: bytes | None = None
        self._memory: DisplayMemory | None = None
        self._lock = threading.Lock()
        self._view: View | None = None
        self._looked_at = 0.0

    def look(self) -> View | None:
        """None while there is no picture. Any number of callers cost one dump for each frame."""
        with self._lock:
            if self._monitor and time.monotonic() - self._looked_at >= FRAME_SECONDS:
                self._looked_at = time.monotonic()
                self._monitor.ask_to_share()
                try:
                    self._view = self._capture(self._monitor)
                finally:
                    self._monitor.release()
            return self._view

    def _capture(self, monitor: Monitor) -> View | None:
        if not self._memory_map:
            self._memory_map = monitor.ask("info mtree")
            source = source_for(self._platform, self._memory_map or b"")
            self._memory = source if isinstance(source, DisplayMemory) else None
        memory = self._memory
        if not (dump := monitor.save(memory.command if memory else "screendump")):
            return None
        view_id = f"{zlib.crc32(dump):08x}"
        if self._view and self._view.id == view_id:
            return self._view
        if not memory:
            picture = self._cropped(dump)
        else:
            display = None if memory.has_one_layout else self._cropped(monitor.save("screendump"))
            picture = memory.likeliest(dump, display).image()
        return View(view_id, png(picture)) if picture else None

    def _cropped(self, screendump: bytes | None) -> Image.Image | None:
        width, height = self._platform.size
        try:
            with Image.open(io.BytesIO(screendump or b""), formats=["PPM"]) as display:
                left, top = (display.width - width) // 2, (display.height - height) // 2
                return display.crop((left, top, left + width, top + height))
        except OSError:
            return None

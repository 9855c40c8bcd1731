"""What a look at the watch gives: the screen, and what has happened in this launch of the app."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pebble_mcp.devloop.debug.commands import layers, mistakes
from pebble_mcp.devloop.debug.commands.calls import VibrationRow
from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable
from pebble_mcp.devloop.emulator.framebuffer import core
from pebble_mcp.devloop.phone.report import PhoneNews, RequestRow
from pebble_mcp.devloop.session.incidents import Incidents
from pebble_mcp.devloop.text import Reading, TextUnavailable, reader_for
from pebble_mcp.devloop.text.held import reconciled
from pebble_mcp.devloop.text.planes import Box
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.devloop.watch.logs import LogLine
from pebble_mcp.platforms import Platform


@dataclass(frozen=True)
class Screen:
    platform: Platform
    path: Path
    frame: Frame = field(repr=False)
    text: list[str] | None = None
    text_unavailable: str | None = None
    lines: Sequence[object] | None = None
    warnings: list[str] | None = None


@dataclass(frozen=True)
class Events:
    """What no earlier call has reported. A field that shows in `repr` is a key of results."""

    logs: list[LogLine] = field(default_factory=list, repr=False)
    incidents: Incidents = field(default_factory=Incidents, repr=False)
    cursor: int | None = None
    previous_run: Incidents | None = None
    """How the run ended that an install replaced."""
    app_exited: bool | None = None
    vibrations: list[VibrationRow] | None = None
    phone: PhoneNews = field(default_factory=PhoneNews, repr=False)


@dataclass(frozen=True)
class Observation:
    screen: Screen
    events: Events

    @property
    def text(self) -> list[str]:
        """The screen's lines, top to bottom. Empty too if `screen.text_unavailable` is set."""
        return self.screen.text or []

    @property
    def logs(self) -> list[str]:
        return [str(line) for line in self.events.logs]

    @property
    def requests(self) -> list[RequestRow]:
        return self.events.phone.requests or []


def read(device: Device, frame: Frame, cache_dir: Path) -> Reading:
    app = device.app
    reader = reader_for(device.platform, device.sdk, app.bundle if app else None, cache_dir)
    return reader.read(frame.pixels)


def with_layers(device: Device, frame: Frame, reading: Reading) -> Reading:
    """The reading as the app's text layers bear it out, if they are still those of this frame."""
    screen = Box(0, 0, *device.platform.size)
    try:
        with device.debugger.inside():
            tree = layers.top_window(device.debugger, screen)
            found = mistakes.warnings(device.debugger, tree)
    except DebugUnavailable:
        return reading
    checked = reconciled(reading, layers.held_texts(tree, screen))
    if checked != reading and device.camera.glance() != core(frame):
        checked = reading
    return replace(checked, warnings=[*found, *checked.warnings])


def capture(
    device: Device,
    path: Path,
    cache_dir: Path,
    *,
    frame: Frame | None = None,
    corrected: bool = False,
    detail: bool = False,
) -> Screen:
    """Save the screen, or a `frame` of it, and read it. `detail` adds each line's box and font."""
    frame = frame or device.camera.shot()
    frame.save(path, corrected)
    try:
        reading = with_layers(device, frame, read(device, frame, cache_dir))
    except TextUnavailable as error:
        return Screen(device.platform, path, frame, text_unavailable=f"{error.why} {error.next}")
    lines = reading.lines if detail else None
    return Screen(device.platform, path, frame, reading.text, None, lines, reading.warnings or None)

"""A screen as a result carries it: a file, and what it says."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pebble_mcp.devloop.text import Reading, TextUnavailable, reader_for
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.frame import Frame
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


def read(device: Device, frame: Frame, cache_dir: Path) -> Reading:
    app = device.app
    reader = reader_for(device.platform, device.sdk, app.bundle if app else None, cache_dir)
    return reader.read(frame.pixels)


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
        reading = read(device, frame, cache_dir)
    except TextUnavailable as error:
        return Screen(device.platform, path, frame, text_unavailable=f"{error.why} {error.next}")
    lines = reading.lines if detail else None
    return Screen(device.platform, path, frame, reading.text, None, lines, reading.warnings or None)

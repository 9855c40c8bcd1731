"""The display's own memory, on the boards that came after SDK 4.9.148.

Their picture in QEMU is tinted by a coloured backlight, which cannot be undone: white under a red
light is red. The memory has the true pixels, with no bezel and no shaking. Its layout is trusted
only once it has agreed with the watch's own screenshot.
"""

import re

from PIL import Image, ImageChops, ImageOps, ImageStat

from pebble_mcp.devloop.emulator.framebuffer import Framebuffer
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.platforms import Platform

_REGION = re.compile(rb"([0-9a-f]{8,16})-[0-9a-f]+ .*: pebble-display-fb")
_PACKED = 0
"""In place of a row's length: only the pixels inside the bezel are kept, after a margin."""


def source_for(platform: Platform, memory_map: bytes) -> Framebuffer | None:
    """How to read this QEMU's display, from its `info mtree`."""
    if region := _REGION.search(memory_map):
        return DisplayMemory(platform, int(region[1], 16))
    return None if b"pebble-display" in memory_map else Framebuffer(platform)


class DisplayMemory(Framebuffer):
    def __init__(self, platform: Platform, address: int) -> None:
        super().__init__(platform)
        row = platform.width if platform.color else platform.width // 8
        self._strides = {-(-row // align) * align for align in (1, 4, 16)}
        """The lengths of a row that are still possible."""
        self._agreed = False
        self.command = f"pmemsave {address:#x} {max(self._strides) * platform.height}"

    def decode(self, dump: bytes) -> Frame | None:
        frames = {self._read(dump, stride) for stride in self._strides}
        return frames.pop() if self._agreed and len(frames) == 1 else None

    @property
    def has_one_layout(self) -> bool:
        return len(self._strides) == 1

    def likeliest(self, dump: bytes, display: Image.Image | None) -> Frame:
        """For showing, never for judging: a layout is dropped if it shears QEMU's `display`."""
        frames = {it: self._read(dump, it) for it in self._strides}
        errors = {it: _unlikeness(frames[it].image(), display) if display else 0 for it in frames}
        self._strides = {it for it in frames if errors[it] <= 1.5 * min(errors.values()) + 1}
        return frames[min(errors, key=errors.__getitem__)]

    def is_whole(self, frame: Frame) -> bool:
        return True

    def learn(self, before: bytes, truth: Frame, after: bytes) -> None:
        if agreeing := {
            stride
            for stride in self._strides
            for dump in {before, after}
            if self._read(dump, stride) == truth
        }:
            self._strides, self._agreed, self._disagreements = agreeing, True, 0
        else:
            self._disagreements += before == after

    def _read(self, dump: bytes, stride: int) -> Frame:
        return Frame.of_memory(self._platform, dump, stride)


class FirmwareMemory(DisplayMemory):
    """The firmware's own framebuffer, for the older boards whose rim QEMU paints over."""

    def __init__(self, platform: Platform, address: int, size: int) -> None:
        super().__init__(platform, address)
        fitting = {stride for stride in self._strides if stride * platform.height <= size}
        self._strides = fitting or {_PACKED}
        self.command = f"pmemsave {address:#x} {size}"

    def _read(self, dump: bytes, stride: int) -> Frame:
        if stride != _PACKED:
            return super()._read(dump, stride)
        width, rows, start = self._platform.width, [], self._platform.hidden(0)
        for hidden in map(self._platform.hidden, range(self._platform.height)):
            end = start + width - 2 * hidden
            rows.append(dump[start:end].center(width, b"\0"))
            start = end
        return Frame.of_memory(self._platform, b"".join(rows))


def _unlikeness(*pictures: Image.Image) -> float:
    """From 0 to 255, whatever the backlight."""
    one, other = (ImageOps.autocontrast(it.convert("RGBA").convert("L")) for it in pictures)
    return float(ImageStat.Stat(ImageChops.difference(one, other)).mean[0])

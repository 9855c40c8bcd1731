"""Turning QEMU's picture of its display back into the watch's pixels.

QEMU adds a border, scales colours by the backlight and paints a bezel, differently in each
version. Nothing of that is assumed: a border or a brightness is trusted only once a dump has been
seen to agree with the watch's own screenshot.
"""

import re
from functools import cache

from PIL import Image, ImageChops, ImageDraw

from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.platforms import Platform

# The values of white with the backlight off and on, in the QEMU whose fade between them is known.
_UNLIT, _LIT = 170, 254
_DISAGREEMENTS_ALLOWED = 3
_RIM = 4
_CORNER = 7
_HEADER = re.compile(rb"P6\s+(\d{1,4})\s+(\d{1,4})\s+255\s")
_LEVELS = {white: (0, white // 3, 2 * white // 3, white) for white in range(48, 256)}


class Framebuffer:
    command = "screendump"
    """The monitor's command that saves a dump."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._origin: tuple[int, int] | None = None
        self._whites: set[int] = set()
        self._disagreements = 0
        self._square_corners = False

    @property
    def usable(self) -> bool:
        return self._disagreements < _DISAGREEMENTS_ALLOWED

    def decode(self, dump: bytes) -> Frame | None:
        """The frame, right everywhere but at the rim; None where the dump cannot be trusted."""
        picture = self._picture(dump, self._origin) if self._origin else None
        if picture is None:
            return None
        if not self._platform.color:
            return self._frame(picture, _LIT)
        trusted = set(self._whites)
        if {_UNLIT, _LIT} <= trusted:
            trusted.update(range(_UNLIT, _LIT))
        values, whites = self._explanations(picture)
        # Dim white and bright grey can be one value, so every likely brightness must agree.
        readings = {_reading(values, white) for white in whites & (trusted | {_UNLIT})}
        if len(readings) != 1 or not whites & trusted:
            return None
        return self._frame(picture, min(whites & trusted))

    def is_whole(self, frame: Frame) -> bool:
        """Whether a decoded frame is right at the rim too."""
        # These lose their edge to a bezel or to rounded corners.
        if self._platform.round or not self._platform.color:
            return False
        self._square_corners = self._square_corners or frame.pixels[0] != 0
        # Until a corner has shown colour, black corners beside colour may be QEMU's doing.
        corners = ImageChops.subtract(frame.indexes(), _interior(self._platform, _CORNER))
        return self._square_corners or corners.getbbox() is None

    def learn(self, before: bytes, truth: Frame, after: bytes) -> None:
        """Compare a screenshot with the dumps taken on both sides of it."""
        wanted = core(truth)
        agreeing = {
            (origin, white)
            for dump in {before, after}
            for origin in self._origins(dump)
            if (picture := self._picture(dump, origin))
            for white in self._whites_giving(picture, wanted)
        }
        if not agreeing:
            # If the screen moved meanwhile, that proves nothing.
            self._disagreements += before == after
            return
        self._disagreements = 0
        if len(origins := {origin for origin, _ in agreeing}) == 1:
            self._origin = origins.pop()
            if len(agreeing) <= 2:
                self._whites.update(white for _, white in agreeing)

    def _whites_giving(self, picture: Image.Image, wanted: bytes) -> set[int]:
        if not self._platform.color:
            return {_LIT} if core(self._frame(picture, _LIT)) == wanted else set()
        values, whites = self._explanations(picture)
        by_reading = {_reading(values, white): white for white in whites}
        right = {
            reading
            for reading, white in by_reading.items()
            if core(self._frame(picture, white)) == wanted
        }
        return {white for white in whites if _reading(values, white) in right}

    def _origins(self, dump: bytes) -> set[tuple[int, int]]:
        if self._origin:
            return {self._origin}
        header = _HEADER.match(dump)
        if not header:
            return set()
        spare = int(header[1]) - self._platform.width, int(header[2]) - self._platform.height
        return {(0, 0), (spare[0] // 2, spare[1] // 2)} if min(spare) >= 0 else set()

    def _picture(self, dump: bytes, origin: tuple[int, int]) -> Image.Image | None:
        header = _HEADER.match(dump)
        if not header or len(dump) - header.end() != int(header[1]) * int(header[2]) * 3:
            return None
        whole = Image.frombytes("RGB", (int(header[1]), int(header[2])), dump[header.end() :])
        left, top = origin
        return whole.crop((left, top, left + self._platform.width, top + self._platform.height))

    def _explanations(self, picture: Image.Image) -> tuple[list[int], set[int]]:
        """The channel values in a picture, and each value of white that could give them."""
        counts = picture.histogram(_interior(self._platform) if self._platform.round else None)
        values = sorted({index % 256 for index, count in enumerate(counts) if count})
        fitting = (white for white, levels in _LEVELS.items() if set(values).issubset(levels))
        return values, set(fitting)

    def _frame(self, picture: Image.Image, white: int) -> Frame:
        levels = picture.point(_level_table(white, self._platform.color) * 3)
        return Frame.of_levels(self._platform, levels)


def core(frame: Frame) -> bytes:
    """The pixels that a dump and a screenshot can be compared by."""
    return ImageChops.darker(frame.indexes(), _interior(frame.platform)).tobytes()


def _reading(values: list[int], white: int) -> tuple[int, ...]:
    return tuple(_LEVELS[white].index(value) for value in values)


@cache
def _level_table(white: int, color: bool) -> list[int]:
    if not color:
        return [0] * 48 + [3] * 208
    return [min(3, round(value * 3 / white)) for value in range(256)]


@cache
def _interior(platform: Platform, margin: int = _RIM) -> Image.Image:
    """255 where QEMU paints nothing over the screen: inside the rim, and off the corners."""
    width, height = platform.size
    area = Image.new("L", platform.size)
    draw = ImageDraw.Draw(area)
    if platform.round:
        draw.ellipse((margin, margin, width - 1 - margin, height - 1 - margin), 255)
    else:
        draw.rectangle((margin, 0, width - 1 - margin, height - 1), 255)
        draw.rectangle((0, margin, width - 1, height - 1 - margin), 255)
    return area

"""One screen's pixels."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from PIL import Image

from pebble_mcp.design import mask
from pebble_mcp.design.encoding import png
from pebble_mcp.design.palette import COLORS, Color
from pebble_mcp.files import write_atomic
from pebble_mcp.platforms import Platform

_BEHIND_BEZEL = len(COLORS)
_WITHOUT_ALPHA = [value & 63 for value in range(256)]


@dataclass(frozen=True)
class Frame:
    platform: Platform
    pixels: bytes = field(repr=False)
    """Row by row, each a colour's index. Pixels behind a round bezel are 0."""

    @classmethod
    def of(cls, platform: Platform, indexes: Image.Image) -> "Frame":
        """From an image of mode L whose values are colour indexes."""
        if platform.round:
            indexes = Image.composite(indexes, Image.new("L", platform.size), _glass(platform))
        return cls(platform, indexes.tobytes())

    @classmethod
    def of_levels(cls, platform: Platform, levels: Image.Image) -> "Frame":
        """From an RGB image whose channels go from 0 to 3."""
        return cls.of(platform, levels.convert("L", (16, 4, 1, 0)))

    @classmethod
    def of_memory(cls, platform: Platform, data: bytes, stride: int = 0) -> "Frame":
        """From the firmware's own format. `stride` is the bytes in a row, if it is padded."""
        if platform.color:
            pixels = Image.frombytes("L", platform.size, data, "raw", "L", stride)
        else:
            pixels = Image.frombytes("1", platform.size, data, "raw", "1;R", stride).convert("L")
        return cls.of(platform, pixels.point(_WITHOUT_ALPHA))

    def indexes(self) -> Image.Image:
        return Image.frombytes("L", self.platform.size, self.pixels)

    def color_at(self, x: int, y: int) -> Color:
        return COLORS[self.pixels[y * self.platform.width + x]]

    def image(self, corrected: bool = False) -> Image.Image:
        """The picture, clear behind a round bezel. `corrected` is the look on the display."""
        image = self.indexes()
        if self.platform.round:
            bezel = Image.new("L", image.size, _BEHIND_BEZEL)
            image = Image.composite(image, bezel, _glass(self.platform))
            image.info["transparency"] = _BEHIND_BEZEL
        image.putpalette(_palette(corrected))
        return image

    def save(self, path: Path, corrected: bool = False) -> Path:
        # Not a palette image, so that any reader of the file gets colours from its pixels.
        image = self.image(corrected).convert("RGBA" if self.platform.round else "RGB")
        return write_atomic(path, png(image))


_glass = cache(mask.visible)


@cache
def _palette(corrected: bool) -> bytes:
    colors = [color.display_rgb if corrected else color.rgb for color in COLORS]
    return b"".join(map(bytes, [*colors, (0, 0, 0)]))

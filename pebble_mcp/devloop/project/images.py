"""What a PNG will cost once the SDK has built it."""

import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pebble_mcp.design import impostors
from pebble_mcp.design.bitmap_cost import BitmapCost, bitmap_cost, bits_for
from pebble_mcp.devloop.project.resources import Entry
from pebble_mcp.errors import InputError
from pebble_mcp.platforms import Platform

FORMAT_BITS = {
    "smallest": 0,
    "smallestpalette": 0,
    "1bit": 1,
    "1bitpalette": 1,
    "2bitpalette": 2,
    "4bitpalette": 4,
    "8bit": 8,
}
"""Bits per pixel of each `memoryFormat`, in lower case; 0 where the colours decide."""
MAX_SIDE = 4096


@dataclass(frozen=True)
class Measured:
    width: int
    height: int
    colors: int
    deflated_bytes: int

    def cost(self, entry: Entry, platform: Platform) -> BitmapCost:
        bits = FORMAT_BITS.get(str(entry.get("memoryFormat")).lower()) or bits_for(self.colors)
        optimised = {"memory": "pbi", "storage": "png"}.get(str(entry.get("spaceOptimization")))
        storage = str(entry.get("storageFormat") or optimised or platform.bitmap_storage)
        # The estimate deflates a byte for each pixel, which packed pixels can beat.
        png_bytes = min(self.deflated_bytes, self.width * self.height * bits // 8)
        return bitmap_cost((self.width, self.height), bits, storage, png_bytes)


def measure(path: Path, color: bool) -> Measured:
    return _measure(path, color, path.stat().st_ctime_ns)


@lru_cache(maxsize=1024)
def _measure(path: Path, color: bool, _changed: int) -> Measured:
    from PIL import Image, PngImagePlugin

    try:
        with PngImagePlugin.PngImageFile(path) as png:
            if max(png.size) > MAX_SIDE:
                raise InputError(
                    f"{path.name} is {png.width}x{png.height}.",
                    "That is far more than a watch can hold, and the build does not scale images.",
                    "Size it with image_prep.",
                )
            picture = png.convert("RGBA")
    except (OSError, SyntaxError, ValueError) as error:
        with path.open("rb") as file:
            head = file.read(200)
        why, fix = impostors.explain(
            head, "Convert it with image_prep, or an SVG with pdc_convert."
        )
        why = f"It is damaged ({error})." if head.startswith(b"\x89PNG") else why
        raise InputError(f"{path.name} is not a valid PNG.", why, fix) from error
    if color:
        reduced = picture.point(lambda value: (value + 42) // 85 * 85)
    else:
        light = picture.convert("RGB").convert("L", (0.2126, 0.7152, 0.11, 0))
        bands = [light, light, light, picture.getchannel("A")]
        reduced = Image.merge("RGBA", bands).point(lambda value: 255 if value > 127 else 0)
    # All clear pixels are one colour.
    reduced.paste(
        (0, 0, 0, 0), mask=reduced.getchannel("A").point(lambda alpha: 0 if alpha else 255)
    )
    red, green, blue, alpha = (int.from_bytes(band.tobytes()) // 85 for band in reduced.split())
    pixels = (alpha << 6 | red << 4 | green << 2 | blue).to_bytes(picture.width * picture.height)
    return Measured(*picture.size, len(set(pixels)), len(zlib.compress(pixels)))

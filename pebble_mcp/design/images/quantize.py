"""A picture as a watch's bitmap: Pebble colours and four levels of alpha."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from PIL import Image, ImageChops

from pebble_mcp import work
from pebble_mcp.design.bitmap_cost import bits_for
from pebble_mcp.design.images.dither import ONE_BIT, Dither, shown, to_colors
from pebble_mcp.design.images.selection import best_colors
from pebble_mcp.design.palette import COLORS, GREYS, STEP, Color, level

_OPAQUE = 3
# A grey photo's channels drift this far apart in a JPEG, which dithering would turn into specks.
_GREY_TOLERANCE = 6


@dataclass(frozen=True)
class Bitmap:
    pixels: Image.Image
    """Mode L. Each value is a GColor byte, AARRGGBB, and every clear pixel is 0."""
    lost_alpha: bool = False
    """Whether partly clear pixels had to go, to stay within the number of colours."""

    @cached_property
    def values(self) -> list[int]:
        return [value for value, count in enumerate(self.pixels.histogram()) if count]

    @property
    def opaque(self) -> bool:
        return self.values[0] >> 6 == _OPAQUE

    @property
    def bits(self) -> int:
        return bits_for(len(self.values))

    @property
    def names(self) -> list[str]:
        names = (COLORS[value & 63].name if value else "GColorClear" for value in self.values)
        return list(dict.fromkeys(names))

    def image(self, corrected: bool = False) -> Image.Image:
        """In mode P, with only the colours that are used."""
        positions = {value: position for position, value in enumerate(self.values)}
        image = self.pixels.point([positions.get(value, 0) for value in range(256)])
        colors = (shown(COLORS[value & 63], corrected) for value in self.values)
        image.putpalette([channel for rgb in colors for channel in rgb])
        if not self.opaque:
            image.info["transparency"] = bytes((value >> 6) * STEP for value in self.values)
        return image


def quantize(
    image: Image.Image,
    *,
    color: bool = True,
    dither: Dither = "floyd-steinberg",
    corrected: bool = False,
    max_colors: int | None = None,
) -> Bitmap:
    """An RGB or RGBA image for a colour or a 1-bit screen. Clear counts toward `max_colors`."""
    alpha = None
    if image.mode == "RGBA":
        levels = [level(value) if color else value // 128 * _OPAQUE for value in range(256)]
        alpha = image.getchannel("A").point(levels)
        image = _filled(image.convert("RGB"), alpha, (0, 0, 0))
    candidates: Sequence[Color] = COLORS if color else ONE_BIT
    # Plain rounding keeps true greys grey by itself, and must match the SDK on all others.
    if color and (dither != "none" or corrected or max_colors) and is_grey(image):
        candidates = GREYS
    work.checkpoint()
    bitmap = Bitmap(_with_alpha(to_colors(image, candidates, dither, corrected), alpha))
    if max_colors is None or len(bitmap.values) <= max_colors:
        return bitmap
    visible, lost_alpha = None, False
    if alpha:
        alpha, lost_alpha = _on_or_off(alpha)
        visible = _nonzero(alpha)
        max_colors -= alpha.histogram()[0] > 0
    work.checkpoint()
    chosen = best_colors(image, visible, candidates, max_colors, dither, corrected)
    if alpha:
        image = _filled(image, alpha, shown(chosen[0], corrected))
    return Bitmap(_with_alpha(to_colors(image, chosen, dither, corrected), alpha), lost_alpha)


def is_grey(image: Image.Image) -> bool:
    # Most pictures show colour in a small sample, which saves a pass over all their pixels.
    for pixels in (image.resize((16, 16), Image.Resampling.NEAREST), image):
        red, green, blue, *_ = pixels.split()
        for other in (red, blue):
            if any(ImageChops.difference(green, other).histogram()[_GREY_TOLERANCE + 1 :]):
                return False
    return True


def _nonzero(image: Image.Image) -> Image.Image:
    return image.point([0] + [255] * 255)


def _filled(image: Image.Image, alpha: Image.Image, rgb: tuple[int, int, int]) -> Image.Image:
    """Clear pixels take a palette colour, so that what they hide spreads no dithering error."""
    return Image.composite(image, Image.new("RGB", image.size, rgb), _nonzero(alpha))


def _on_or_off(alpha: Image.Image) -> tuple[Image.Image, bool]:
    """Alpha as clear and the highest level that it has, and whether that changed any pixel."""
    used = [value for value, count in enumerate(alpha.histogram()) if count and value]
    top = max(used)
    return alpha.point([top if 2 * value > top else 0 for value in range(256)]), len(used) > 1


def _with_alpha(indexes: Image.Image, alpha: Image.Image | None) -> Image.Image:
    if alpha is None:
        return indexes.point([value | _OPAQUE << 6 for value in range(256)])
    pixels = ImageChops.add(
        indexes, alpha.point([min(value, _OPAQUE) << 6 for value in range(256)])
    )
    return pixels.point([value if value >> 6 else 0 for value in range(256)])

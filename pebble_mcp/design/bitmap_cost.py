"""What a bitmap costs in an app's heap and in its resources."""

from dataclasses import dataclass

_GBITMAP_BYTES = 32
_PBI_HEADER_BYTES = 12
_PNG_DECODER_BYTES = 2048
_SMALLEST_APP_BYTES = 4096


@dataclass(frozen=True)
class BitmapCost:
    """In bytes, without the allocator's few."""

    heap: int
    """What the loaded GBitmap keeps."""
    peak: int
    """The most that it holds while it loads."""
    stored: int
    """Its part of the app's resources."""

    def fits(self, app_memory: int) -> bool:
        """Whether even the smallest app has the memory to load it."""
        return self.peak + _SMALLEST_APP_BYTES <= app_memory


def bits_for(colors: int) -> int:
    """Per pixel, in the smallest format that the build can choose."""
    return next(bits for bits in (1, 2, 4, 8) if colors <= 2**bits)


def bitmap_cost(size: tuple[int, int], bits: int, storage: str, png_bytes: int = 0) -> BitmapCost:
    """`storage` is "pbi" or "png". `png_bytes` is the size of the compressed file."""
    width, height = size
    pixels = (width * bits + 7) // 8 * height
    palette = 2**bits if bits < 8 else 0
    if storage == "pbi":
        stored = _PBI_HEADER_BYTES + pixels + palette
        return BitmapCost(_GBITMAP_BYTES + stored, _GBITMAP_BYTES + stored, stored)
    # A PNG is decoded in place, so each row's filter byte stays allocated.
    heap = _GBITMAP_BYTES + pixels + height + palette
    return BitmapCost(heap, heap + png_bytes + _PNG_DECODER_BYTES, png_bytes)

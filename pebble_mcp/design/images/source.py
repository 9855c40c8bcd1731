"""Decoding any usual picture into upright sRGB pixels."""

import base64
import binascii
import io
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

from PIL import ExifTags, Image, ImageMath, PngImagePlugin, UnidentifiedImageError

from pebble_mcp import work
from pebble_mcp.design import impostors
from pebble_mcp.design.sizes import Size, spell
from pebble_mcp.errors import InputError, LimitError, PebbleError, quoted
from pebble_mcp.files import MB, encoding_of

MAX_BYTES = 200 * MB
MAX_PIXELS = 80_000_000
MAX_UNSCALED_PIXELS = 25_000_000
"""A picture that keeps its size needs about 20 bytes for each."""

# Editors store megabytes of history in one chunk. Pillow still bounds their sum, at 64 MB.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY

_COMMON = ("JPEG", "PNG", "GIF", "BMP")
# A fixed list, because some of Pillow's other readers run outside programs.
_RARER = ("WEBP", "TIFF", "AVIF", "HEIF", "ICO", "ICNS", "PSD", "PPM", "QOI", "JPEG2000")
_SIGNATURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF|BM|II\*\0|MM\0\*|<svg|<\?xml|\0\0\0.ftyp")
_HEIC = re.compile(rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)", re.DOTALL)
_BASE64 = re.compile(r"[A-Za-z0-9+/_\s-]+(=\s*){0,2}")
_LONGEST_NAME = 255
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = (5, 6, 7, 8)
# Coarse shrinking stops at this multiple of the final size, and leaves the rest to a good filter.
_HEADROOM = 1.5


@dataclass(frozen=True)
class Frame:
    """The area that a picture will be scaled to lie inside, or with `cover` to fill."""

    size: Size
    cover: bool

    def scale_for(self, size: Size) -> float:
        return (max if self.cover else min)(self.size[0] / size[0], self.size[1] / size[1])


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    """RGB, or RGBA if any pixel is not opaque."""
    size: Size
    """The upright size of the original, of which `image` may be a smaller copy."""
    warnings: list[str]
    vector: bool = False


def inline(text: str) -> bytes | None:
    """The bytes of base64, a `data:` URI or SVG markup. None means that the text is a path."""
    text = text.strip()
    if not text:
        raise InputError("source is empty.", "It is the picture.", "Give a path, or base64.")
    if re.match(r"https?://", text, re.IGNORECASE):
        raise InputError(
            f"{quoted(text)} is a web address.",
            "The image tools make no requests.",
            "Download the picture, then give its path.",
        )
    if text.startswith("<"):
        return text.encode()
    if text[:5].lower() == "data:":
        header, _, payload = text.partition(",")
        data = unquote_to_bytes(payload)
        return _from_base64(data.decode("latin-1")) if "base64" in header.lower() else data
    if _BASE64.fullmatch(text):
        with suppress(InputError):
            if len(text) > 32 and _SIGNATURE.match(_from_base64(text[:32])):
                return _from_base64(text)
        if len(text) > _LONGEST_NAME:
            return _from_base64(text)
    return None


def _from_base64(text: str) -> bytes:
    digits = "".join(text.split()).rstrip("=")
    try:
        return base64.b64decode(digits + "=" * (-len(digits) % 4), b"-_", validate=True)
    except (binascii.Error, ValueError) as error:
        raise InputError(
            "The picture's base64 is damaged.",
            "It was cut short, or holds other characters.",
            "Encode the whole file again, or give its path.",
        ) from error


def decode(data: bytes, name: str, frame: Frame | None = None, number: int = 1) -> Picture:
    """`frame` lets a large picture be decoded small. `number` counts an animation's frames."""
    if len(data) > MAX_BYTES:
        raise _too_large(name, f"It has {len(data):,} bytes and the limit is {MAX_BYTES:,}.")
    if _is_svg(data):
        return _draw_svg(data, frame)
    try:
        try:
            return _read(_open(data, name), name, frame, number)
        except OSError:
            if not data.startswith(b"\xff\xd8\xff"):
                raise
            picture, padded = (
                _read(_open(data + filler + b"\xff\xd9", name), name, frame, number)
                for filler in (b"", b"\x55" * 64)
            )
            # If more bytes would change the picture, more than its end marker is missing.
            if picture.image.tobytes() != padded.image.tobytes():
                raise
            picture.warnings.append("Its end marker is missing, so it may have been cut short.")
            return picture
    except PebbleError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _too_large(name, f"It has over {MAX_PIXELS:,} pixels, the limit.") from error
    except Exception as error:  # Pillow's readers raise nearly anything on a damaged file.
        raise InputError(
            f"{name} is damaged or incomplete.",
            f"The decoder said: {str(error)[:200] or type(error).__name__}.",
            "Download or export it again.",
        ) from error


def _too_large(name: str, why: str) -> LimitError:
    return LimitError(f"{name} is too large.", why, "Export a smaller copy.")


def _is_svg(data: bytes) -> bool:
    head = data[:2000]
    text = head.decode(encoding_of(head), "ignore")
    return data.startswith(b"\x1f\x8b") or text.lstrip("\ufeff \t\r\n").startswith("<")


def _draw_svg(data: bytes, frame: Frame | None) -> Picture:
    from pebble_mcp.design.svg import raster

    image, warnings = raster.rasterize(data, frame.size if frame else None)
    if frame and frame.cover and image.size != frame.size:
        side = math.ceil(max(image.size) * frame.scale_for(image.size))
        image, warnings = raster.rasterize(data, (min(side, raster.MAX_SIDE),) * 2)
    return Picture(_without_idle_alpha(image), image.size, warnings, vector=True)


def _open(data: bytes, name: str) -> Image.Image:
    with suppress(UnidentifiedImageError):
        image = Image.open(io.BytesIO(data), formats=_COMMON)
        if image.format == "PNG":
            _scale_clear_color(image, bits=data[24])
        return image
    Image.init()
    if _HEIC.match(data):
        with suppress(ImportError):
            import pillow_heif

            pillow_heif.register_heif_opener()
    with suppress(UnidentifiedImageError):
        return Image.open(io.BytesIO(data), formats=[kind for kind in _RARER if kind in Image.OPEN])
    fix = "Give a PNG, JPEG, WebP, GIF, AVIF, TIFF, BMP or SVG."
    if _HEIC.match(data) and "HEIF" not in Image.OPEN:
        why = "It is a HEIC photo, whose decoder is not installed."
        fix = (
            "Export it as JPEG (on macOS: sips -s format jpeg IN.heic --out OUT.jpg), "
            "or install pillow-heif beside this server."
        )
    elif _SIGNATURE.match(data):
        why = "Its header is damaged, its pixel format is a rare one, or it is a video or a sound."
    else:
        why, fix = impostors.explain(data, fix)
    raise InputError(f"{name} is not a picture that can be read.", why, fix)


def _scale_clear_color(image: Image.Image, bits: int) -> None:
    """Pillow scales a PNG's pixels to 8 bits, but not the colour that stands for clear."""
    clear = image.info.get("transparency")
    if image.mode == "L" and isinstance(clear, int) and clear < 2**bits:
        image.info["transparency"] = clear * 255 // (2**bits - 1)
    elif isinstance(clear, tuple) and max(clear) > 255:
        image.info["transparency"] = tuple(channel >> 8 for channel in clear)


def _read(image: Image.Image, name: str, frame: Frame | None, number: int) -> Picture:
    warnings = _seek(image, name, number)
    if not frame and image.width * image.height > MAX_UNSCALED_PIXELS:
        raise LimitError(
            f"{name} is too large to keep its size.",
            f"It is {spell(image.size)}, and the limit for that is {MAX_UNSCALED_PIXELS:,} pixels.",
            "Use image_prep, which scales it down as it reads.",
        )
    # TIFF's reader turns the picture by itself.
    orientation = 1 if image.format == "TIFF" else _orientation(image)
    size = (image.height, image.width) if orientation in _SIDEWAYS else image.size
    wanted = max(image.size) * frame.scale_for(size) * _HEADROOM if frame else math.inf
    if wanted < max(image.size):
        share = wanted / max(image.size)
        image.draft(None, (math.ceil(image.width * share), math.ceil(image.height * share)))
    image.load()
    work.checkpoint()
    profile = image.info.get("icc_profile")
    image = _eight_bit(image)
    if (factor := int(max(image.size) / wanted)) > 1:
        image = image.reduce(factor)
    image = _to_srgb(image, profile, warnings)
    if orientation in _UPRIGHT:
        image = image.transpose(_UPRIGHT[orientation])
    image.info = {}
    return Picture(_without_idle_alpha(image), size, warnings)


def _seek(image: Image.Image, name: str, number: int) -> list[str]:
    """Go to a frame, and say so if there was a choice."""
    _check_pixels(image, name)
    # A phone's JPEG carries depth and gain maps as further frames, and a PSD its layers.
    count = 1 if image.format in ("MPO", "PSD") else getattr(image, "n_frames", 1)
    if number > count:
        raise InputError(
            f"{name} has no frame {number}.", f"It has {count}.", f"Give frame from 1 to {count}."
        )
    for position in range(1, number):
        work.checkpoint()
        image.seek(position)
        _check_pixels(image, name)
    return [f"Used frame {number} of {count}; frame picks another."] if count > 1 else []


def _check_pixels(image: Image.Image, name: str) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise _too_large(name, f"It is {spell(image.size)} and the limit is {MAX_PIXELS:,} pixels.")


def _orientation(image: Image.Image) -> int:
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Viewers show a photo whose EXIF is damaged, so this does too.
        if image.format == "PNG":
            raise  # Looking for its EXIF decodes it, so the fault may be in the pixels.
        return 1


def _eight_bit(image: Image.Image) -> Image.Image:
    """The picture in a mode that can be scaled: L, RGB, RGBA or CMYK."""
    if image.mode == "F" or image.mode.startswith("I"):
        return _from_deep_grey(image)
    if image.has_transparency_data:
        return image if image.mode == "RGBA" else image.convert("RGBA")
    if image.mode in ("L", "RGB", "CMYK"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def _from_deep_grey(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns such a picture white."""
    deep = image.convert("F")
    white = 65535.0
    if not image.mode.startswith("I;16"):
        brightest = float(deep.getextrema()[1])  # type: ignore[arg-type]
        white = next((top for top in (1.0, 255.0, 65535.0) if brightest <= top), brightest)
    grey = deep.point(lambda value: value * (255 / white) + 0.5).convert("L")
    if (clear := image.info.get("transparency")) is None:
        return grey
    alpha = ImageMath.lambda_eval(lambda names: (names["deep"] != clear) * 255, deep=deep)
    return Image.merge("RGBA", (grey, grey, grey, alpha.convert("L")))


def _to_srgb(image: Image.Image, profile: bytes | None, warnings: list[str]) -> Image.Image:
    if profile:
        from pebble_mcp.design.images import profiles

        if converted := profiles.to_srgb(image, profile):
            image = converted
        else:
            warnings.append("Its colour profile is damaged and was ignored.")
    return image if image.mode in ("RGB", "RGBA") else image.convert("RGB")


def _without_idle_alpha(image: Image.Image) -> Image.Image:
    opaque = image.mode == "RGBA" and image.getchannel("A").getextrema() == (255, 255)
    return image.convert("RGB") if opaque else image

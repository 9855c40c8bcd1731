"""From a picture's bytes to a finished PNG, its preview and its manifest entry."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from PIL import Image, ImageChops, ImageOps

from pebble_mcp import work
from pebble_mcp.design import encoding, manifest, mask, palette
from pebble_mcp.design.bitmap_cost import BitmapCost, bitmap_cost
from pebble_mcp.design.images import source
from pebble_mcp.design.images.dither import Dither, luminance, shown
from pebble_mcp.design.images.quantize import Bitmap, is_grey, quantize
from pebble_mcp.design.images.source import Frame, Picture
from pebble_mcp.design.images.targets import Target
from pebble_mcp.design.sizes import Size, spell
from pebble_mcp.errors import InputError
from pebble_mcp.files import read_bytes, write_atomic
from pebble_mcp.platforms import Platform

_PREVIEW_SIDE = 800
_BEZEL = (48, 48, 48)
# Neither is a Pebble colour, so they cannot be taken for a part of the picture.
_CHEQUER = (150, 205)
_LISTED_COLORS = 16


@dataclass(frozen=True)
class Options:
    fit: Literal["contain", "cover"] = "contain"
    dither: Dither | None = None
    """None is Floyd-Steinberg, but no dithering for an SVG or a menu icon."""
    corrected: bool = False
    max_colors: int | None = None
    background: palette.RGB | None = None
    """Goes under the picture and into any margins."""
    frame: int = 1


@dataclass(frozen=True)
class Prepared:
    path: Path
    size: Size
    source_size: Size
    colors: int
    heap_bytes: int
    file_bytes: int
    warnings: list[str]
    preview: Image.Image = field(repr=False)
    platform: str | None = None
    dither: Dither | None = None
    palette: list[str] | None = None
    resource: manifest.Entry | None = None
    use: str | None = None
    next: str | None = None
    vector: bool = field(default=False, repr=False)


def prepare(
    original: Path | bytes, target: Target, path: Path, options: Options, name: str | None = None
) -> Prepared:
    """Write the PNG to `path`. The resource is named after `name`, or else after the file."""
    _check_destination(original, path)
    frame = Frame(target.size, options.fit == "cover") if target.size else None
    if isinstance(original, Path):
        data, label = read_bytes(original, source.MAX_BYTES), original.name
    else:
        data, label = original, "The source"
    work.progress("Decoding the picture")
    picture = source.decode(data, label, frame, options.frame)
    warnings = list(picture.warnings)
    image = _scaled(picture, frame, target, warnings) if frame else picture.image
    image = _framed(image, target, options)
    work.checkpoint()
    if target.kind == "store":
        return _for_store(image, picture, path, options, warnings)

    platform = target.platform
    crisp = picture.vector or target.kind == "menu-icon"
    dither = options.dither or ("none" if crisp else "floyd-steinberg")
    corrected = options.corrected and platform.color
    work.progress("Reducing the colours")
    bitmap = quantize(
        image,
        color=platform.color,
        dither=dither,
        corrected=corrected,
        max_colors=options.max_colors,
    )
    work.checkpoint()
    reduced = bitmap.image()
    png = encoding.png(reduced)
    warnings += _picture_warnings(image, bitmap, target, options.dither is None and not crisp)
    cost = bitmap_cost(image.size, bitmap.bits, platform.bitmap_storage, len(png))
    warnings += _memory_warnings(bitmap, cost, platform)
    icon = target.kind == "menu-icon"
    resource = manifest.resource_name(name or path.stem)
    work.checkpoint()
    return Prepared(
        path=write_atomic(path, png),
        size=image.size,
        source_size=picture.size,
        colors=len(bitmap.values),
        heap_bytes=cost.heap,
        file_bytes=len(png),
        warnings=warnings,
        preview=_preview(bitmap.image(corrected) if corrected else reduced, target),
        platform=platform.name,
        dither=dither,
        palette=bitmap.names if len(bitmap.values) <= _LISTED_COLORS else None,
        resource=manifest.entry("bitmap", resource, path, menuIcon=icon or None),
        use=None if icon else _use(resource, bitmap),
        next=manifest.how_to_add(path),
        vector=picture.vector,
    )


def _check_destination(original: Path | bytes, path: Path) -> None:
    if path.suffix.lower() != ".png":
        raise InputError(
            f"{path.name} cannot be the output.",
            "The output is a PNG, which is the only picture format that the build takes.",
            "Give an out_path that ends in .png.",
        )
    if (
        isinstance(original, Path)
        and original.exists()
        and path.exists()
        and path.samefile(original)
    ):
        raise InputError(
            f"{path.name} is the source itself.",
            "Writing there would lose the original.",
            "Give another out_path.",
        )


def _scaled(picture: Picture, frame: Frame, target: Target, warnings: list[str]) -> Image.Image:
    image = picture.image
    scale = frame.scale_for(picture.size)
    # An icon drawn at 24x24 is better centred than blurred up to 25x25.
    if scale > 1 and target.kind == "menu-icon" and not frame.cover:
        return image
    pixel_art = scale > 1 and scale.is_integer() and image.getcolors(len(palette.COLORS))
    if scale > 1.5 and not pixel_art:
        warnings.append(f"Enlarged from {spell(picture.size)}, so it may look soft.")
    method = Image.Resampling.NEAREST if pixel_art else Image.Resampling.LANCZOS
    if frame.cover:
        return image if image.size == frame.size else ImageOps.fit(image, frame.size, method)
    width, height = (max(1, round(side * scale)) for side in picture.size)
    return image.resize((width, height), method)


def _framed(image: Image.Image, target: Target, options: Options) -> Image.Image:
    """The picture in the middle of the target, over the background if there is one."""
    size = target.size or image.size
    background = options.background
    if background is None and image.size == size:
        return image
    corner = ((size[0] - image.width) // 2, (size[1] - image.height) // 2)
    if background is None and (image.mode == "RGBA" or target.kind == "menu-icon"):
        canvas = Image.new("RGBA", size)
        canvas.paste(image, corner)
        return canvas
    background = background or (0, 0, 0)
    if target.kind != "store":
        # A palette colour stays flat under dithering.
        background = shown(palette.nearest(background), options.corrected and target.platform.color)
    canvas = Image.new("RGB", size, background)
    canvas.paste(image, corner, image if image.mode == "RGBA" else None)
    return canvas


def _for_store(
    image: Image.Image, picture: Picture, path: Path, options: Options, warnings: list[str]
) -> Prepared:
    if options.max_colors or options.corrected or options.dither not in (None, "none"):
        warnings.append("Store images keep their colours, so the colour options were not used.")
    png = encoding.png(image)
    return Prepared(
        path=write_atomic(path, png),
        size=image.size,
        source_size=picture.size,
        colors=len(image.getcolors(image.width * image.height) or ()),
        heap_bytes=0,
        file_bytes=len(png),
        warnings=warnings,
        preview=_over_chequer(image),
        vector=picture.vector,
    )


def _use(resource: str, bitmap: Bitmap) -> str:
    load = f"gbitmap_create_with_resource(RESOURCE_ID_{resource})"
    return load if bitmap.opaque else f"{load}; set compositing mode GCompOpSet for transparency"


def _picture_warnings(
    image: Image.Image, bitmap: Bitmap, target: Target, dithered_unasked: bool
) -> list[str]:
    warnings = []
    if bitmap.values == [0]:
        warnings.append("Every pixel is clear, so nothing will show.")
    elif len(bitmap.values) == 1 and not image.getcolors(1):
        warnings.append(f"Every pixel became {bitmap.names[0]}. Try another dither or background.")
    if bitmap.lost_alpha:
        warnings.append("Partly clear pixels became clear or solid, to stay within max_colors.")
    if dithered_unasked and _is_speckled_flat_art(image, bitmap):
        warnings.append('This looks like flat artwork; dither="none" keeps its areas clean.')
    if target.kind == "menu-icon" and not is_grey(bitmap.image().convert("RGBA")):
        warnings.append("The launcher shows only an icon's brightness, as the preview does.")
    if target.kind == "screen" and target.platform.round and not bitmap.opaque:
        hidden = ImageChops.subtract(bitmap.pixels, mask.visible(target.platform))
        if hidden.getbbox():
            side = mask.largest_square(target.platform)
            warnings.append(f"A part lies behind the bezel. Target {side}x{side} shows it all.")
    return warnings


def _is_speckled_flat_art(image: Image.Image, bitmap: Bitmap) -> bool:
    """Whether a few colours cover nearly everything, and the largest areas are not palette's."""
    sample = image.resize((48, 48), Image.Resampling.NEAREST).convert("RGBA")
    areas = sorted(sample.getcolors(256) or (), reverse=True)[:8]
    if sum(count for count, _ in areas) < 0.9 * 48 * 48 or len(bitmap.values) == 1:
        return False
    colors = (rgba for count, rgba in areas if count > 48 and isinstance(rgba, tuple) and rgba[3])
    return any(channel % palette.STEP for rgba in colors for channel in rgba[:3])


def _memory_warnings(bitmap: Bitmap, cost: BitmapCost, platform: Platform) -> list[str]:
    fewer = {8: 16, 4: 4, 2: 2}.get(bitmap.bits)
    fixes = [f"max_colors={fewer}"] if fewer else []
    fix = " or ".join([*fixes, "image_prep with a smaller target"])
    needs = f"Loading needs about {cost.peak:,} bytes, and an app on {platform.name} has "
    needs += f"{platform.app_memory:,} for its code and heap together"
    warnings = []
    if not cost.fits(platform.app_memory):
        warnings.append(f"It will not fit in memory. {needs}. Use {fix}.")
    elif cost.peak > platform.app_memory * 0.6:
        warnings.append(f"Little memory is left. {needs}. To save some, use {fix}.")
    if cost.stored > platform.store_resources:
        warnings.append(f"It is over the {platform.store_resources:,} bytes for all resources.")
    return warnings


def _preview(image: Image.Image, target: Target) -> Image.Image:
    if (factor := -(-max(image.size) // _PREVIEW_SIDE)) > 1:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB").reduce(factor)
    if target.kind == "menu-icon":
        image = image.convert("RGBA")
        image = Image.merge("LA", (luminance(image.convert("RGB")), image.getchannel("A")))
    image = _over_chequer(image)
    if target.kind == "screen" and target.platform.round:
        bezel = Image.new("RGB", image.size, _BEZEL)
        return Image.composite(image.convert("RGB"), bezel, mask.visible(target.platform))
    return image


def _over_chequer(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    cell = max(2, max(image.size) // 24)
    columns, rows = (side // cell + 1 for side in image.size)
    cells = bytes(_CHEQUER[(x + y) % 2] for y in range(rows) for x in range(columns))
    board = Image.frombytes("L", (columns, rows), cells)
    board = board.resize((columns * cell, rows * cell), Image.Resampling.NEAREST)
    board = board.crop((0, 0, *image.size)).convert("RGBA")
    return Image.alpha_composite(board, image.convert("RGBA")).convert("RGB")

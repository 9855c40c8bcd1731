"""Tier 2: colours, images and fonts."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pebble_mcp.capabilities import Tier
from pebble_mcp.platforms import DEFAULT, Platform
from pebble_mcp.tools.arguments import Arg
from pebble_mcp.tools.context import current, unused
from pebble_mcp.tools.registry import Effect, tool
from pebble_mcp.tools.reply import Reply

if TYPE_CHECKING:
    from pebble_mcp.design.images.prepare import Options
    from pebble_mcp.design.images.targets import Target

Source = Annotated[str, Arg("Path, base64 or data: URI")]
Dither = Annotated[
    Literal["floyd-steinberg", "ordered", "none"] | None,
    Arg(aliases={"fs": "floyd-steinberg", "bayer": "ordered", "off": "none"}),
]
MaxColors = Annotated[int | None, Arg(minimum=2, maximum=64)]
FrameNumber = Annotated[int, Arg(minimum=1)]


@tool(Tier.DESIGN, Effect.READS, compact=True)
def color_nearest(
    color: Annotated[str, Arg("Hex, r,g,b, rgb(), CSS or GColor name")],
    background: str | None = None,
) -> Reply:
    """Find the closest of the 64 Pebble colours: its C constant and its look on the paler real
    display and on 1-bit watches. Give background to judge legibility and get the nearest legible
    colour."""
    from pebble_mcp.design import matching

    return Reply(matching.match(color, background))


@tool(Tier.DESIGN, Effect.READS)
def palette_swatch(
    colors: list[str] | None = None,
    labels: Annotated[list[str] | None, Arg("One per colour")] = None,
) -> Reply:
    """Draw labelled swatches of the Pebble colours nearest to colors (default: all 64), as coded
    and as displayed. Use it to choose a scheme by eye."""
    from pebble_mcp.design import swatch

    sheet = swatch.draw(
        current().workspace.new_output("swatch", ".png"), colors or (), labels or ()
    )
    return Reply(sheet, [sheet.image])


@tool(Tier.DESIGN, Effect.WRITES)
def image_quantize(
    source: Source,
    dither: Dither = None,
    corrected: bool = False,
    max_colors: MaxColors = None,
    out_path: Path | None = None,
    platform: Platform = DEFAULT,
    frame: FrameNumber = 1,
) -> Reply:
    """Reduce a picture to a watch's colours at its own size; writes a PNG, with preview and heap
    cost. Options are as in image_prep, which also resizes."""
    from pebble_mcp.design.images import prepare, targets

    options = prepare.Options("contain", dither, corrected, max_colors, None, frame)
    return _prepared(source, targets.own_size(platform), out_path, options)


@tool(Tier.DESIGN, Effect.WRITES, compact=True)
def image_prep(
    source: Source,
    target: Annotated[
        str,
        Arg("A platform, WxH, menu-icon, appstore-banner, appstore-icon-large, -small or -80"),
    ] = DEFAULT.name,
    fit: Literal["contain", "cover"] = "contain",
    dither: Dither = None,
    corrected: Annotated[bool, Arg("Match the display's real colours")] = False,
    max_colors: Annotated[MaxColors, Arg("2, 4 or 16 save heap; clear counts")] = None,
    out_path: Annotated[Path | None, Arg("Best in the project's resources/images")] = None,
    platform: Annotated[Platform, Arg("For WxH and menu-icon")] = DEFAULT,
    background: Annotated[str | None, Arg("Fills margins and transparency")] = None,
    frame: Annotated[FrameNumber, Arg("Of an animation")] = 1,
) -> Reply:
    """Make a photo, logo or SVG into a PNG that is ready for a watch or the store: sized, in the
    watch's colours, alpha kept, with preview, heap cost and package.json entry. Use it for every
    bitmap, as the build never resizes or dithers. Dithers by default, except SVGs and menu icons.
    Store images keep full colour."""
    from pebble_mcp.design import palette
    from pebble_mcp.design.images import prepare, targets

    behind = palette.parse(background) if background else None
    options = prepare.Options(fit, dither, corrected, max_colors, behind, frame)
    found = targets.find(target or DEFAULT.name, platform)
    if found.kind == "store":
        unused("platform dither corrected max_colors", "store images keep their full colour")
    elif found.platform != platform:
        unused("platform", f"the target is {found.name}'s screen; for {platform}'s, set target")
    return _prepared(source, found, out_path, options)


@tool(Tier.DESIGN, Effect.READS, compact=True)
def font_plan(
    role_or_text: Annotated[
        str, Arg("Text, or hero numerals, timer, clock, title, body, label, hint, button")
    ],
    size_hint: Annotated[int | None, Arg("Pixels", minimum=1)] = None,
    style: Annotated[str | None, Arg("Such as bold, light, leco")] = None,
    platform: Platform = DEFAULT,
    font: Annotated[str | None, Arg("A FONT_KEY_… or a .ttf/.otf path")] = None,
    box: Annotated[str | None, Arg("The layer's WxH; default: the screen")] = None,
    overflow: Annotated[
        Literal["word_wrap", "trailing_ellipsis"],
        Arg(aliases={"wrap": "word_wrap", "ellipsis": "trailing_ellipsis"}),
    ] = "word_wrap",
    align: Annotated[Literal["left", "center", "right"], Arg(aliases={"centre": "center"})] = (
        "center"
    ),
) -> Reply:
    """Measure text as the firmware lays it out, and list the largest system fonts that fit: size,
    line breaks, missing glyphs, ink [x,y,w,h] in the box. Call it before placing text, as many
    fonts have digits only and descenders get clipped. For a font file it gives the largest size
    that builds, and the package.json entry."""
    from pebble_mcp.design import sizes
    from pebble_mcp.design.fonts import fitting, plan

    workspace = current().workspace
    size = sizes.parse_size(box, plan.MAX_BOX_SIDE) if box else None
    file = workspace.resolve(font) if font and re.search(r"[./\\]", font) else None
    if font:
        unused("style", "font names the font")
    if font and not file:
        unused("size_hint", "a system font has one size")
    result = plan.plan(
        role_or_text,
        fitting.Space(platform, size, overflow, align),
        font=file or font,
        size_hint=size_hint,
        style=style,
        preview_path=workspace.new_output("font", ".png"),
    )
    return Reply(result, [result.preview] if result.preview else [])


def _prepared(text: str, target: "Target", out_path: Path | None, options: "Options") -> Reply:
    from pebble_mcp.design.images import prepare, source

    workspace = current().workspace
    data = source.inline(text)
    original = workspace.resolve(text) if data is None else data
    stem = original.stem if isinstance(original, Path) else target.name
    path, name = workspace.destination(out_path, stem, ".png")
    result = prepare.prepare(original, target, path, options, name)
    if target.kind != "store" and not target.platform.color:
        unused("corrected", f"{target.platform} is black and white")
    if result.vector:
        unused("frame", "an SVG has no frames")
    return Reply(result, [result.preview])

"""Tier 2: vector art."""

from pathlib import Path
from typing import Annotated

from pebble_mcp.capabilities import Tier
from pebble_mcp.files import read_bytes
from pebble_mcp.platforms import DEFAULT, Platform
from pebble_mcp.tools.arguments import Arg
from pebble_mcp.tools.context import current, unused
from pebble_mcp.tools.registry import Effect, tool
from pebble_mcp.tools.reply import Reply


@tool(Tier.DESIGN, Effect.WRITES, compact=True)
def pdc_convert(
    svg_text: Annotated[str, Arg("SVG text, a path, or a folder of frames")],
    size: Annotated[str | None, Arg("WxH")] = None,
    precise: bool = True,
    out_path: Path | None = None,
    color: Annotated[str | None, Arg("For currentColor; default black")] = None,
    platform: Platform = DEFAULT,
    frame_ms: Annotated[int, Arg(minimum=1, maximum=65535)] = 33,
    loop: bool = False,
) -> Reply:
    """Convert an SVG to a PDC, the watch's vector format, with a preview as the watch draws it and
    a package.json entry. Use it for icons and animations. PDC cannot scale, so set size. Text and
    bitmaps are left out, gradients made flat: read warnings."""
    from pebble_mcp.design import palette, sizes
    from pebble_mcp.design.pdc import asset, convert, format
    from pebble_mcp.design.svg import document, limits

    workspace = current().workspace
    options = convert.Options(
        sizes.parse_size(f"{size}x{size}" if size.isdigit() else size, convert.MAX_SIDE)
        if size
        else None,
        precise,
        palette.parse(color or "black"),
        platform,
    )
    stem = "vector"
    if (markup := document.inline(svg_text)) is not None:
        pdc = convert.image(markup, options)
    elif (source := workspace.resolve(svg_text)).is_dir():
        # Each frame is resolved too, as it may be a link that leads out of the root.
        frames = [workspace.resolve(file) for file in convert.frame_files(source)]
        pdc = convert.sequence(frames, options, frame_ms, format.LOOP if loop else 1)
        stem = source.name
    else:
        pdc = convert.image(read_bytes(source, limits.MAX_BYTES), options)
        stem = source.stem
    if markup is not None or not source.is_dir():
        unused("frame_ms loop", "only a folder of frames makes an animation")
    out_path, stem = workspace.destination(out_path, stem, ".pdc")
    result = asset.save(pdc, out_path, workspace.new_output(stem, ".png"), stem, platform)
    return Reply(result, [result.preview])

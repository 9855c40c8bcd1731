"""Files as design programs and cameras really save them."""

import io
from pathlib import Path

import pytest
from PIL import Image, PngImagePlugin

from pebble_mcp.design.svg import rasterize
from pebble_mcp.tools.context import Scope
from tests.design.drawings import converted, drawn, mismatch, svg
from tests.fakes.projects import make_project, png


def square(fill):
    return svg(f'<path d="M2 2H30V30H2Z" style="fill: {fill}"/>')


def bytes_of(answer):
    return Path(answer["path"]).read_bytes()


@pytest.mark.parametrize(
    ("modern", "plain"),
    [
        ("color(display-p3 1 0.3 0)", "#ff3500"),
        ("light-dark(rgb(0, 0, 255), #000)", "#00f"),
        ("oklch(86.6% 0.295 142.5)", "#0f0"),
    ],
)
def test_modern_colours_are_read(tools, modern, plain):
    for tool, argument in (("pdc_convert", "svg_text"), ("image_quantize", "source")):
        one, other = (tools.ok(tool, **{argument: square(it)}) for it in (modern, plain))
        assert bytes_of(one) == bytes_of(other) and "not understood" not in one.raw


def test_a_fractional_view_box_keeps_its_scale(tools):
    drawing = '<svg viewBox="0 0 {}"><path d="M2 2L28 39" stroke="#000" stroke-width="2"/></svg>'
    sizes = ("30.4 41.2", "30 41")
    one, other = (tools.ok("pdc_convert", svg_text=drawing.format(it)) for it in sizes)
    assert bytes_of(one) == bytes_of(other)


def test_a_path_that_only_moves_gets_a_note(tools):
    answer = tools.ok("pdc_convert", svg_text=svg('<path d="M4 4"/><path d="M2 2H30V30Z"/>'))
    assert "only moves" in answer["warnings"][0]


def test_a_mosaic_of_3000_rectangles_is_converted():
    inks = ("red", "blue", "lime")
    tiles = svg(
        "".join(
            f'<rect x="{n % 60 * 3}" y="{n // 60 * 4}" width="3" height="4" fill="{inks[n % 3]}"/>'
            for n in range(3000)
        ),
        'viewBox="0 0 180 200"',
    )
    pdc = converted(tiles)
    assert "fills end on whole pixels" in pdc.warnings[0]
    assert mismatch(drawn(pdc.data), rasterize(tiles).image) == 0


def test_a_png_with_much_metadata_opens(tools, machine):
    about = PngImagePlugin.PngInfo()
    about.add_itxt("XML:com.adobe.xmp", "history " * 400_000, zip=True)
    Image.new("RGB", (8, 8), "red").save(machine / "edited.png", pnginfo=about)
    assert "GColorRed" in tools.ok("image_quantize", source="edited.png").raw


def test_a_jpeg_needs_no_end_marker_but_needs_its_pixels(tools, machine):
    Image.effect_mandelbrot((64, 64), (-2, -1, 1, 1), 30).save(saved := io.BytesIO(), "JPEG")
    for name, missing in (("whole", 0), ("open", 2), ("cut", 200)):
        (machine / f"{name}.jpg").write_bytes(saved.getvalue()[: saved.tell() - missing])
    whole, unmarked = (tools.ok("image_quantize", source=f"{it}.jpg") for it in ("whole", "open"))
    assert bytes_of(whole) == bytes_of(unmarked) and "end marker" in unmarked.raw
    assert "incomplete" in tools.fails("image_quantize", source="cut.jpg")["error"]


def test_a_screenshots_narrow_space_is_pointed_out(tools, machine):
    (machine / "Screenshot at 9.41.07\u202fPM.png").write_bytes(png())
    hint = tools.fails("image_prep", source="Screenshot at 9.41.07 PM.png")["next"]
    assert "9.41.07\u202fPM.png" in hint and r"\u202f" in hint


def test_a_huge_picture_cannot_keep_its_size(tools, machine):
    Image.new("1", (6000, 5000)).save(machine / "huge.png")
    assert "image_prep" in tools.fails("image_quantize", source="huge.png")["next"]


def test_a_variant_that_links_outside_the_root_is_refused(fake_sdk, tools, machine):
    make_project(machine / "app", {})
    (machine / "icon.png").write_bytes(png())
    (machine.parent / "private.png").write_bytes(png())
    (machine / "icon~bw.png").symlink_to(machine.parent / "private.png")
    given = {"action": "add_resource", "path": "app", "source": "icon.png"}
    assert "outside" in tools.pipeline.call("pebble_project", given, Scope(confined=True)).text
    assert list(machine.glob("app/resources/**/icon*")) == []


def test_add_resource_tells_only_of_that_resource(fake_sdk, tools, machine):
    make_project(machine / "app", {"src/c/main.c": "int x = RESOURCE_ID_ABSENT;\n"})
    (machine / "icon.png").write_bytes(png())
    added = tools.ok("pebble_project", action="add_resource", path="app", source="icon.png")
    assert "ABSENT" not in added.raw
    assert "ABSENT" in tools.ok("pebble_project", action="check", path="app").raw

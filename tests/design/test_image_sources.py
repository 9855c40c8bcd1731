"""Pictures as people have them."""

import base64
import gzip
from pathlib import Path
from urllib.parse import quote

import pytest
from PIL import Image, ImageOps, features

from pebble_mcp.design.images import source
from pebble_mcp.errors import InputError
from tests.design import samples
from tests.design.samples import (
    BLUE,
    CLEAR,
    GREEN,
    RED,
    WHITE,
    colors_of,
    corners,
    encoded,
    output,
    quarters,
    saved,
    written,
)

UPRIGHT = [RED, GREEN, BLUE, WHITE]
LOGO = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 20 10">'
    '<rect width="10" height="10" fill="#f00"/></svg>'
)


def plain(tools, picture, **options):
    return tools.ok("image_quantize", source=picture, dither="none", **options)


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *((kind, "RGB", {}) for kind in ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "PPM")),
        ("PNG", "P", {}),
        ("PNG", "RGBA", {}),
        ("PNG", "RGB", {"icc_profile": samples.srgb_profile()}),
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "CMYK", {}),
        ("TIFF", "CMYK", {"compression": "tiff_lzw"}),
        ("TIFF", "LAB", {}),
        ("ICO", "RGBA", {"sizes": [(48, 32)]}),
        ("AVIF", "RGB", {}),
    ],
)
def test_every_format_gives_the_same_picture_whatever_its_name(tools, kind, mode, options):
    if kind == "AVIF" and "avif" not in features.get_supported_modules():
        pytest.skip("this Pillow has no AVIF")
    answer = plain(tools, written(encoded(quarters().convert(mode), kind, **options), "my é.jpg"))
    assert corners(output(answer)) == UPRIGHT
    assert (answer["size"], answer["warnings"]) == ([48, 32], [])


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_before_fitting(tools, kind, orientation):
    stored = quarters((480, 320))
    stored.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(stored)
    name = written(encoded(stored, kind, exif=stored.getexif()), "photo")
    target = f"{upright.width // 10}x{upright.height // 10}"
    answer = tools.ok("image_prep", source=name, target=target, dither="none")
    assert corners(output(answer)) == corners(upright.convert("RGBA"))
    assert answer["source_size"] == list(upright.size)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_a_colour_profile_is_applied(tools, mode):
    name = saved(quarters().convert(mode), icc_profile=samples.swapped_profile())
    assert corners(output(plain(tools, name))) == [BLUE, GREEN, RED, WHITE]


@pytest.mark.parametrize("mode", ["L", "LA"])
def test_a_grey_profile_is_applied(tools, mode):
    # In linear light, 23 is as bright as sRGB's 85.
    image = Image.new(mode, (4, 4), (23, 170)[: len(mode)])
    answer = plain(tools, saved(image, icc_profile=samples.linear_grey_profile()))
    assert colors_of(output(answer)) == {(85, 85, 85, 170 if mode == "LA" else 255)}


def test_damaged_metadata_does_not_cost_the_picture(tools):
    name = saved(quarters(), "in.jpg", icc_profile=b"junk" * 50, exif=b"Exif\0\0junk")
    answer = plain(tools, name)
    assert corners(output(answer)) == UPRIGHT
    assert "colour profile" in answer["warnings"][0]


@pytest.mark.parametrize(
    ("mode", "third", "name"),
    [("I;16", 21845, "in.png"), ("I;16", 21845, "in.tif"), ("F", 1 / 3, "in.tif")],
)
def test_deep_grey_is_scaled_and_not_clipped(tools, mode, third, name):
    answer = plain(tools, saved(Image.new(mode, (4, 4), third), name))
    assert answer["palette"] == ["GColorDarkGray"]


@pytest.mark.parametrize(
    ("mode", "name", "clear"),
    [("P", "in.png", 0), ("P", "in.gif", 0), ("RGB", "in.png", (0, 0, 0)), ("I;16", "in.png", 0)],
)
def test_a_transparent_colour_stays_clear(tools, mode, name, clear):
    image = Image.new(mode, (2, 1))
    image.putpixel((1, 0), 65535 if mode == "I;16" else (255, 255, 255))
    if mode == "P":
        image.putpalette([0, 0, 0, 255, 255, 255])
        image.putdata([0, 1])
    result = output(plain(tools, saved(image, name, transparency=clear)))
    assert [result.getpixel((x, 0)) for x in (0, 1)] == [CLEAR, WHITE]


@pytest.mark.parametrize(
    ("bits", "color_type", "row", "clear"),
    [
        (1, 0, b"\x40", [0]),
        (2, 0, b"\x70", [1]),
        (4, 0, b"\xcf", [12]),
        (8, 0, b"\x0c\xff", [12]),
        (16, 2, b"\x12\x34" * 3 + b"\xff" * 6, [0x1234] * 3),
    ],
)
def test_a_transparent_colour_stays_clear_at_every_depth(tools, bits, color_type, row, clear):
    name = written(samples.raw_png((2, 1), bits, color_type, row, clear), "in.png")
    result = output(plain(tools, name))
    assert [result.getpixel((x, 0)) for x in (0, 1)] == [CLEAR, WHITE]


def test_what_clear_pixels_hide_does_not_bleed_into_the_edge(tools):
    image = Image.new("RGBA", (301, 301), (0, 255, 0, 0))
    image.paste(RED, (75, 75, 220, 220))
    result = output(tools.ok("image_prep", source=saved(image), target="40x40"))
    assert {rgba[:3] for rgba in colors_of(result) if rgba[3]} == {RED[:3]}


@pytest.mark.parametrize("name", ["in.gif", "in.png", "in.webp"])
def test_an_animation_says_which_frame_was_used(tools, name):
    first, *rest = (Image.new("RGB", (8, 8), color[:3]) for color in (RED, GREEN, BLUE))
    saved(first, name, save_all=True, append_images=rest)
    for options, number, color in (({}, 1, RED), ({"frame": 3}, 3, BLUE)):
        answer = plain(tools, name, **options)
        assert colors_of(output(answer)) == {color}
        assert f"frame {number} of 3" in answer["warnings"][0]
    assert "1 to 3" in tools.fails("image_quantize", source=name, frame=4)["next"]


def test_a_phones_depth_map_is_not_an_animation(tools):
    data = encoded(quarters(), "MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))])
    answer = plain(tools, written(data, "portrait.jpg"))
    assert (corners(output(answer)), answer["warnings"]) == (UPRIGHT, [])


def test_a_picture_can_be_given_inline(tools):
    data = encoded(quarters())
    text = base64.b64encode(data).decode()
    for spelling in (
        text,
        base64.encodebytes(data).decode(),
        base64.urlsafe_b64encode(data).decode().rstrip("="),
        f"data:image/png;base64,{text}",
    ):
        assert corners(output(plain(tools, spelling))) == UPRIGHT


@pytest.mark.parametrize(
    "give",
    [
        lambda: LOGO,
        lambda: f"data:image/svg+xml,{quote(LOGO)}",
        lambda: written(LOGO.encode("utf-16"), "logo.svg"),
        lambda: written(gzip.compress(LOGO.encode()), "logo.svgz"),
    ],
)
def test_an_svg_is_drawn_at_the_targets_size(tools, give):
    answer = tools.ok("image_prep", source=give(), target="100x50")
    assert sorted(output(answer).getcolors()) == [(2500, CLEAR), (2500, RED)]
    assert (answer["dither"], answer["warnings"]) == ("none", [])


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"", "empty"),
        (b"hello", "begins b'hello'"),
        (b"%PDF-1.7", "PDF"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html><body>Not found</body></html>", "SVG"),
        (b"\0\0\0\x18ftypheic" + bytes(40), "JPEG"),
        (encoded(samples.photo())[:2000], "incomplete"),
        (encoded(samples.photo(), "JPEG")[:2000], "incomplete"),
        (samples.raw_png((9000, 9000)), "80,000,000 pixels"),
        (samples.raw_png((60000, 60000)), "80,000,000 pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_is_named_with_the_cause(tools, data, said):
    assert said in tools.fails("image_prep", source=written(data, "in.png"), out_path="out.png").raw
    assert not Path("out.png").exists()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "empty"),
        ("absent.png", "does not exist"),
        (".", "a folder"),
        ("http://127.0.0.1:9/a.png", "make no requests"),
        ("data:image/png;base64,!!!", "base64 is damaged"),
    ],
)
def test_a_source_that_is_no_picture_is_explained(tools, text, said):
    assert said in tools.fails("image_prep", source=text).raw


def test_a_huge_file_is_refused_unread(tools):
    with Path("huge.png").open("wb") as file:
        file.truncate(source.MAX_BYTES + 1)
    assert "limit" in tools.fails("image_prep", source="huge.png")["why"]


def test_a_48_megapixel_photo_is_decoded_small():
    data = encoded(Image.new("L", (8000, 6000), 85), "JPEG")
    picture = source.decode(data, "photo", source.Frame((200, 228), cover=False))
    assert picture.size == (8000, 6000)
    assert 200 <= picture.image.width <= 1000


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF"])
def test_a_damaged_file_decodes_or_is_refused(kind):
    intact, refused = encoded(quarters((16, 16)), kind), 0
    for seed in range(40):
        try:
            picture = source.decode(
                samples.damaged(intact, seed), "in", source.Frame((8, 8), False)
            )
        except InputError:
            refused += 1
        else:
            assert picture.image.mode in ("RGB", "RGBA")
    assert refused

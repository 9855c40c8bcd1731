"""Where the glyphs come from, and what happens when they cannot be had."""

import bz2
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp import bundle
from pebble_mcp.design.fonts.faces import system_font
from pebble_mcp.devloop.sdk import Sdk
from pebble_mcp.devloop.text import TextUnavailable, reader_for
from pebble_mcp.platforms import PLATFORMS
from tests.devloop.text.canvas import MEDIUM, SMALL, Canvas, sdk_with
from tests.fakes import fonts
from tests.fakes.bundles import make_pbw

EMERY = PLATFORMS["emery"]
OWN = fonts.scaled(3)


def app_with(*resources, names=(), platform="emery"):
    media = [{"type": "font", "name": name} for name in names]
    pack = b"\0" * 77 + b"\x89PNG".join(resources)
    return bundle.parse(make_pbw([platform], resources=pack, info={"resources": {"media": media}}))


def read_with(folder, sdk=None, app=None, font=SMALL):
    return reader_for(EMERY, sdk, app, folder / "cache").read(
        Canvas().text("Hi 42", font=font).pixels
    )


@pytest.mark.parametrize(
    "form",
    [{}, {"version": 2}, {"compressed": True}, {"wide": True}, {"version": 2, "wide": True}],
    ids=str,
)
def test_an_apps_own_font_in_each_form_of_the_format(read, form):
    app = app_with(fonts.pbf(OWN, **form), names=["FONT_OWN_33"])
    lines = read(Canvas().text("Gig 5", font=OWN).text("system", 30, 120), app).lines
    assert [(line.text, line.font) for line in lines] == [
        ("Gig 5", "RESOURCE_ID_FONT_OWN_33"),
        ("system", "a system font of 11 px"),
    ]


def test_the_fonts_of_an_older_watchs_build_are_used(read):
    app = app_with(fonts.pbf(OWN), platform="basalt")
    (line,) = read(Canvas().text("Old", font=OWN), app).lines
    assert (line.text, line.font) == ("Old", "a custom font of 33 px")


def test_a_system_font_is_named_by_its_advances(tmp_path):
    gothic = system_font("GOTHIC_18", EMERY)
    glyphs = {char: it._replace(advance=gothic.advance(char)) for char, it in SMALL.glyphs.items()}
    font = fonts.Font(18, glyphs)
    reading = read_with(tmp_path, sdk_with(tmp_path, [font], ["emery"]), font=font)
    assert reading.lines[0].font == "FONT_KEY_GOTHIC_18"


def test_without_an_sdk_text_is_unavailable(tmp_path):
    with pytest.raises(TextUnavailable, match=r"none is installed.*pebble sdk install"):
        read_with(tmp_path)


def test_without_an_sdk_the_apps_fonts_are_read_and_the_gap_is_told(tmp_path):
    reading = read_with(tmp_path, app=app_with(fonts.pbf(OWN)), font=OWN)
    assert reading.text == ["Hi 42"]
    assert reading.warnings[0].startswith("Only the app's own fonts are read.")


def test_an_sdk_without_this_platform(tmp_path):
    with pytest.raises(TextUnavailable, match="no emulator image for emery"):
        read_with(tmp_path, sdk_with(tmp_path, platforms=["basalt"]))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: b"<html>", "is damaged"),
        (lambda data: b"", "is damaged"),
        (lambda data: bz2.compress(b"\xff" * 9000), "hold no fonts"),
    ],
)
def test_a_damaged_image_names_the_cause_until_it_is_fixed(tmp_path, damage, cause):
    image, sdk = fonts.install_flash(tmp_path, "emery"), Sdk("4.0", tmp_path)
    image.write_bytes(damage(image.read_bytes()))
    with pytest.raises(TextUnavailable, match=cause):
        read_with(tmp_path, sdk)
    fonts.install_flash(tmp_path, "emery")
    assert read_with(tmp_path, sdk).text == ["Hi 42"]


def test_an_image_that_is_not_compressed(tmp_path):
    image = fonts.install_flash(tmp_path, "emery")
    image.with_suffix("").write_bytes(bz2.decompress(image.read_bytes()))
    image.unlink()
    assert read_with(tmp_path, Sdk("4.0", tmp_path)).text == ["Hi 42"]


class TestTheCache:
    """Another version's name stands in for another process: nothing in memory is reused."""

    @pytest.fixture
    def image(self, tmp_path):
        image = fonts.install_flash(tmp_path, "emery")
        assert read_with(tmp_path, Sdk("first", tmp_path)).text == ["Hi 42"]
        return image

    def test_spares_the_scan(self, tmp_path, image):
        before = image.stat()
        image.write_bytes(bytes(before.st_size))
        os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert read_with(tmp_path, Sdk("second", tmp_path)).text == ["Hi 42"]

    def test_gives_way_to_a_new_image(self, tmp_path, image):
        fonts.install_flash(tmp_path, "emery", [MEDIUM])
        assert read_with(tmp_path, Sdk("second", tmp_path), font=MEDIUM).text == ["Hi 42"]

    def test_is_made_again_when_damaged(self, tmp_path, image):
        (cached,) = (tmp_path / "cache" / "fonts").iterdir()
        intact = cached.read_bytes()
        for at in range(0, len(intact), len(intact) // 9):
            for kind, data in enumerate(
                (intact[:at], intact[:at] + b"\xfe" * 9 + intact[at + 9 :])
            ):
                cached.write_bytes(data)
                assert read_with(tmp_path, Sdk(f"{at}.{kind}", tmp_path)).text == ["Hi 42"]

    def test_need_not_be_writable(self, tmp_path, image):
        shutil.rmtree(tmp_path / "cache")
        (tmp_path / "cache").write_text("a file is in the way")
        assert read_with(tmp_path, Sdk("second", tmp_path)).text == ["Hi 42"]


def test_fonts_beyond_the_limit_are_left_out_with_a_warning(read):
    blank = fonts.Glyph([], 0, 0, 3)
    vast = fonts.Font(20, {chr(code): blank for code in range(0x4E00, 0x4E00 + 1000)})
    app = app_with(fonts.pbf(OWN), *[fonts.pbf(vast, wide=True)] * 31)
    reading = read(Canvas().text("Still", font=OWN), app)
    assert reading.text == ["Still"]
    assert "the limit is 30,000 glyphs" in reading.warnings[0]


def test_a_screen_that_would_take_too_long_is_read_in_part_and_says_so(read):
    # Each of these fonts fits each letter, and is tried for it.
    twins = [fonts.pbf(SMALL._replace(height=height)) for height in range(12, 32)]
    canvas = Canvas()
    for y in range(0, 220, 11):
        canvas.text("2     " * 10, 2, y)
    reading = read(canvas, app_with(*twins))
    assert 0 < len(reading.text) < 200
    assert "too intricate to read in full" in reading.warnings[-1]


_FEW = fonts.Font(33, {char: OWN.glyphs[char] for char in " Hi42:-▯"})
_FORMS = [fonts.pbf(_FEW), fonts.pbf(_FEW, compressed=True), fonts.pbf(_FEW, version=2, wide=True)]
# The header, or else the entries and glyphs that follow the table of buckets.
_place = st.integers(0, 9) | st.integers(1028, 1300)


@given(
    form=st.sampled_from(_FORMS),
    changes=st.lists(st.tuples(_place, st.integers(0, 255)), max_size=6),
    length=st.none() | _place,
)
def test_a_damaged_font_never_stops_the_rest_being_read(read, form, changes, length):
    data = bytearray(form)
    for at, value in changes:
        data[at % len(data)] = value
    canvas = Canvas().text("Hi 4:2", 4, 20, font=OWN).text("Sound text", 30, 200)
    assert read(canvas, app_with(bytes(data[:length]))).says("Sound text")

from dataclasses import replace

import pytest

from pebble_mcp import bundle
from pebble_mcp.devloop.text import reader_for
from pebble_mcp.devloop.text.held import HeldText, reconciled
from pebble_mcp.devloop.text.planes import Box
from tests.devloop.text.canvas import (
    ALIKE,
    BLACK,
    LARGE,
    MEDIUM,
    RED,
    WHITE,
    YELLOW,
    Canvas,
    sdk_with,
)
from tests.fakes import fonts
from tests.fakes.bundles import make_pbw


@pytest.mark.parametrize(
    ("x", "y", "shown", "edge"),
    [
        (137, 60, "Wednes", "right"),
        (-7, 60, "ednesday", "left"),
        (30, -7, "Wednesday", "top"),
        (30, 213, "Wednesda", "bottom"),
    ],
)
def test_text_cut_by_an_edge(read, x, y, shown, edge):
    reading = read(Canvas().text("Wednesday", x, y, font=MEDIUM))
    assert shown in reading.text[0]
    assert f"cut by the {edge} edge of the screen" in reading.warnings[0]


@pytest.mark.parametrize("platform", ["chalk", "gabbro"])
def test_text_cut_by_the_bezel(read, platform):
    reading = read(Canvas(platform).text("Wednesday morning", 10, 20, font=MEDIUM))
    assert reading.says("esday")
    assert "cut by the round bezel" in reading.warnings[0]


def test_text_that_only_touches_the_edges_is_no_fault(read):
    canvas = Canvas().text("Head", 0, -4, font=MEDIUM).text("End", 170, 210, font=MEDIUM)
    reading = read(canvas)
    assert (reading.text, reading.warnings) == (["Head", "End"], [])


def test_a_layer_too_short_for_its_font(read):
    reading = read(Canvas().text("23:45", font=LARGE).box(0, 90, 200, 40, WHITE))
    assert reading.text == ["23:45"]
    assert reading.warnings == [
        "'23:45' is clipped: its layer is too short, unless it scrolls or is drawn over."
    ]


def test_letters_of_which_too_little_shows_are_called_a_guess(read):
    reading = read(Canvas().text("SEE REEF", 30, 214, font=MEDIUM))
    assert reading.says("SEE REEF")
    assert any("partly a guess" in warning for warning in reading.warnings)


def test_text_under_something_else(read):
    reading = read(Canvas().text("Wednesday", font=MEDIUM).box(62, 72, 16, 20, RED))
    assert "partly hidden" in " ".join(reading.warnings)


def test_an_ellipsis_is_a_fault_unless_the_app_wrote_it(read):
    app = bundle.parse(make_pbw(code=b"\0Loading...\0A long title\0"))
    canvas = Canvas().text("Loading…").text("A long ti…", 30, 90)
    assert read(canvas, app).warnings == [
        "'A long ti…' ends in an ellipsis: its box may be too small for the text."
    ]


def test_a_missing_glyph(read):
    reading = read(Canvas().text("Tea 茶 time"))
    assert reading.text == ["Tea ▯ time"]
    assert reading.warnings == [
        "'Tea ▯ time' has a box where a system font of 11 px lacks a character."
    ]


def test_poor_contrast_is_told_once_for_all_its_lines(read):
    canvas = Canvas().text("Clear", 30, 10)
    for y, text in ((40, "One"), (60, "Two"), (80, "Three")):
        canvas.text(text, 30, y, YELLOW)
    (warning,) = read(canvas).warnings
    assert warning.startswith("'One' (and 2 more) has poor contrast: GColorYellow on GColorWhite")


def test_text_on_the_gray_of_a_one_bit_watch(read):
    canvas = Canvas("flint").tiled([(BLACK, WHITE), (WHITE, BLACK)])
    reading = read(canvas.text("Steps 4521", 10, 60, font=MEDIUM))
    assert reading.text == ["Steps 4521"]
    assert reading.warnings == [
        "'Steps 4521' has poor contrast: it lies on gray, which this watch draws as a chequer."
    ]


def app_saying(*strings):
    return bundle.parse(make_pbw(code=b"\0" + b"\0".join(strings) + b"\0"))


@pytest.mark.parametrize(
    ("x", "shown"),
    [
        (-fonts.text_width("t", MEDIUM), "housands"),
        (200 - fonts.text_width("thousan", MEDIUM), "thousan"),
    ],
)
def test_a_word_cut_between_two_glyphs_is_known_from_the_apps_code(read, x, shown):
    canvas = Canvas().text("thousands", x, font=MEDIUM)
    reading = read(canvas, app_saying(b"thousands"))
    assert reading.warnings[0].startswith(f"'{shown}' may be cut by the screen's edge")
    assert reconciled(reading, [layer(shown, (0, 50, 200, 90))]).warnings == []
    assert read(canvas, app_saying(b"thousands", shown.encode())).warnings == []


def test_a_lone_ellipsis_is_listed_but_a_row_of_dots_is_not(read_alike):
    canvas = Canvas().text("…", font=ALIKE)
    reading = read_alike(canvas)
    assert reading.text == ["…"]
    assert "ends in an ellipsis" in reading.warnings[0]
    assert read_alike(canvas, app_saying(b"...")).warnings == []
    assert read_alike(Canvas().text("……", font=ALIKE)).text == []


def test_ticks_at_the_rim_are_no_letters_cut_by_the_bezel(read):
    canvas = Canvas("gabbro").text("Monday", 14, 120, font=MEDIUM).box(0, 124, 2, 6, BLACK)
    reading = read(canvas)
    assert (reading.text, reading.warnings) == (["Monday"], [])


def test_a_zero_stands_where_the_app_formats_a_number(read_alike):
    canvas = Canvas().text("Lap x0", font=ALIKE)
    assert read_alike(canvas).text == ["Lap xO"]
    assert read_alike(canvas, app_saying(b"Lap x%d")).text == ["Lap x0"]


def test_icons_are_not_text(tmp_path):
    icon = fonts.glyph("#.#.#.#/.#####./##...##/.#.#.#./##...##/.#####./#.#.#.#", 2)
    font = fonts.Font(11, fonts.SMALL.glyphs | {"\uf0c2": icon})
    canvas = Canvas().text("\uf0c2 Cloudy", font=font).text("\uf0c2", 30, 100, font=font)
    sdk = sdk_with(tmp_path, [font], ["emery"])
    reading = reader_for(canvas.platform, sdk, None, tmp_path / "cache").read(canvas.pixels)
    assert (reading.text, reading.warnings) == (["Cloudy"], [])
    assert reading.says("\uf0c2 Cloudy")


def layer(text, box=(20, 50, 120, 80), problem=None, scrolls=False):
    return HeldText(text, "text layer made at a.c:7", Box(*box), scrolls, problem)


def test_a_text_layer_settles_the_spelling(read_alike):
    reading = read_alike(Canvas().text("5OK", font=ALIKE).text("-", 30, 100, font=ALIKE))
    assert reading.text == ["50K"]
    checked = reconciled(reading, [layer("-", (20, 95, 120, 120)), layer("5OK")])
    assert (checked.text, checked.warnings) == (["5OK", "-"], [])


def test_a_text_layer_that_holds_more_than_it_shows(read):
    reading = read(Canvas().text("housands"))
    assert reconciled(reading, [layer("thousands")]).warnings == [
        "The text layer made at a.c:7 holds 'thousands', but shows only 'housands': "
        "it is too small, or covered."
    ]
    assert reconciled(reading, [layer("thousands", scrolls=True)]).warnings == []
    assert reconciled(reading, [layer("Beneath another layer")]) == reading
    away = layer("Later", (0, 0, 0, 0), "is outside the screen")
    assert "'Later', and is outside the screen" in reconciled(reading, [away]).warnings[0]


def test_a_letter_that_is_another_without_its_tail(read):
    reading = read(Canvas().text("thousands"))
    x, y, width, height = reading.lines[0].box

    def warnings(text, room):
        held = layer(text, (x, y, x + width, y + height + room))
        return reconciled(reading, [held]).warnings

    assert "'thoysands', and is clipped" in warnings("thoysands", room=1)[0]
    assert warnings("thoysands", room=height) == warnings("thorsands", room=1) == []


def test_an_ellipsis_is_not_blamed_on_where_its_layer_lies(read):
    held = [layer("thousands", problem="is cut off by its parent")]
    assert "too small" in reconciled(read(Canvas().text("thous…")), held).warnings[0]
    assert "its parent" in reconciled(read(Canvas().text("thous")), held).warnings[0]


def test_a_layer_under_the_bezel_is_not_called_too_small(read):
    cut = ["'housands' (and 1 more) is cut by the round bezel."]
    reading = replace(read(Canvas().text("housands")), warnings=cut)
    told = reconciled(reading, [layer("thousands")]).warnings[-1]
    assert told.endswith("'housands': it is cut by the round bezel.")

import pytest

from pebble_mcp import bundle
from tests.devloop.text.canvas import BLACK, LARGE, MEDIUM, RED, WHITE, YELLOW, Canvas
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
    assert reading.warnings == ["'23:45' is clipped: unless it scrolls, its layer is too short."]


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

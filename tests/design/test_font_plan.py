import re
from pathlib import Path

import pytest

from pebble_mcp.design import manifest
from pebble_mcp.design.fonts import coverage, custom, faces, layout, plan, roles
from pebble_mcp.design.fonts.fitting import Space
from pebble_mcp.errors import InputError
from pebble_mcp.platforms import PLATFORMS
from tests.design import samples
from tests.fakes import projects

TIMES = [f"{hour:02}:{minute:02}" for hour in range(24) for minute in range(60)]
SENTENCE = "Next train to Kings Cross in 4 min"
BDF = """STARTFONT 2.1
FONT dots
SIZE 12 72 72
FONTBOUNDINGBOX 4 2 0 0
STARTPROPERTIES 5
PIXEL_SIZE 12
FONT_ASCENT 10
FONT_DESCENT 2
CHARSET_REGISTRY "ISO10646"
CHARSET_ENCODING "1"
ENDPROPERTIES
CHARS 1
STARTCHAR A
ENCODING 65
SWIDTH 500 0
DWIDTH 6 0
BBX 4 2 0 0
BITMAP
F0
90
ENDCHAR
ENDFONT
"""


@pytest.fixture
def ask(tools):
    return lambda text, **options: tools.ok("font_plan", role_or_text=text, **options)


@pytest.fixture
def ttf():
    return samples.written(projects.ttf(), "Aileron 1976.TTF")


def best(answer):
    return answer["fonts"][0]


def test_the_largest_font_that_fits_comes_first(ask):
    assert best(ask("15:37"))["font"] == "FONT_KEY_LECO_60_BOLD_NUMBERS_AM_PM"
    assert best(ask("15:37", platform="basalt"))["font"] == "FONT_KEY_ROBOTO_BOLD_SUBSET_49"
    assert best(ask("15:37", box="70x20"))["font"] == "FONT_KEY_LECO_20_BOLD_NUMBERS"


@pytest.mark.parametrize("width", [80, 100, 120])
def test_a_clock_that_fits_does_so_at_every_time_of_day(ask, width):
    row = best(ask("11:11", box=f"{width}x50"))
    font = faces.system_font(row["font"], PLATFORMS["emery"])
    widest = max(layout.lay_out(time, font, (999, 99)).size[0] for time in TIMES)
    assert widest == row.get("max_width", row["content_size"][0]) <= width


def test_one_font_is_measured_with_its_lines_and_ink(ask):
    (row,) = ask("Wed 28 Sep", font="bitham 42 light", box="144x168", align="left")["fonts"]
    assert row == {
        "font": "FONT_KEY_BITHAM_42_LIGHT",
        "content_size": [126, 84],
        "fits": True,
        "missing": [],
        "ink": [1, 11, 125, 80],
        "lines": ["Wed", "28 Sep"],
    }


@pytest.mark.parametrize(
    ("text", "box", "why"),
    [
        ("Sunny", "100x24", "needs height 28 for descenders"),
        ("Wednesday", "40x200", "a word is wider than the box"),
        ("a\\nb\\nc\\nd", "100x30", "cut short; needs height 96"),
        ("Привет", "100x30", "lacks glyphs"),
    ],
)
def test_a_font_that_does_not_fit_says_why(ask, text, box, why):
    row = best(ask(text, font="FONT_KEY_GOTHIC_24", box=box))
    assert (row["fits"], row["why"]) == (False, why)


def test_an_ellipsis_shows_where_the_text_ends(ask):
    row = best(ask("Wed 28 Sep", font="BITHAM_42_BOLD", box="144x42", overflow="trailing_ellipsis"))
    assert (row["lines"], row["fits"]) == (["Wed…"], False)


@pytest.mark.parametrize("name", ["chalk", "gabbro"])
@pytest.mark.parametrize("align", ["left", "center", "right"])
def test_on_a_round_screen_every_glyph_is_under_the_glass(ask, name, align):
    platform = PLATFORMS[name]
    fitting = [row for row in ask(SENTENCE, platform=name, align=align)["fonts"] if row["fits"]]
    assert fitting
    for row in fitting:
        x, y, *box = row["frame"]
        result = layout.lay_out(
            SENTENCE, faces.system_font(row["font"], platform), box, align=align
        )
        assert not result.truncated
        for _, glyph in result.glyphs:
            hidden = max(platform.hidden(y + glyph.y), platform.hidden(y + glyph.bottom - 1))
            assert hidden <= x + glyph.x <= platform.width - hidden - glyph.width


def test_a_box_in_the_corners_of_a_round_screen_does_not_fit(ask):
    row = best(ask("mmm " * 20, font="GOTHIC_24", platform="chalk", box="180x180"))
    assert row["why"] == "the round bezel hides a part"


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_role_has_a_font_on_every_platform(ask, platform):
    for role in roles.ROLES:
        answer = ask(role.name, platform=platform)
        assert (answer["role"], best(answer)["fits"]) == (role.name, True)
        assert (
            best(answer)["font"].removeprefix("FONT_KEY_")
            in role.fonts + role.first_on_large_screens
        )


@pytest.mark.parametrize(
    ("words", "role"),
    [
        ("Clock Face Numerals", "clock"),
        ("button label", "button"),
        ("body_label", "body"),
        ("large title", "title"),
        ("countdown", "timer"),
        ("'Timer'", None),
        ("Timer done", None),
    ],
)
def test_roles_are_told_from_text(ask, words, role):
    assert ask(words).get("role") == role


def test_style_filters_and_size_hint_orders(ask):
    assert best(ask("Rain", size_hint=17, style="Bold"))["font"] == "FONT_KEY_GOTHIC_18_BOLD"
    answer = ask("Rain", style="italic")
    assert best(answer)["fits"]
    assert "No system font is 'italic'" in answer["notes"][0]


def test_a_font_that_older_watches_cannot_use_is_marked(ask):
    answer = ask("9:41 PM", font="LECO_42_NUMBERS")
    assert best(answer)["current_only"] is True
    assert "firmware" in answer["notes"][0]
    assert best(ask("9:41 PM", font="LECO_42_NUMBERS", platform="basalt"))["missing"] == ["P", "M"]
    assert "current_only" not in best(ask("9:41", font="LECO_42_NUMBERS"))


def test_when_nothing_fits_the_nearest_miss_comes_first(ask):
    answer = ask("Привет")
    assert "GOTHIC" in best(answer)["font"]
    assert "Give a font file" in answer["notes"][0]
    answer = ask("word " * 800)
    assert best(answer)["font"] == "FONT_KEY_GOTHIC_09"
    assert "cut" not in answer


def test_separate_accents_are_pointed_out(ask):
    assert "accents" in ask("Cafe\u0301")["notes"][0]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"role_or_text": ""}, "no text"),
        ({"role_or_text": "x" * 4001}, "limit is 4,000"),
        ({"box": "wide"}, "WxH"),
        ({"font": "GOTHIC_24_BLOD"}, "Did you mean FONT_KEY_GOTHIC_24_BOLD?"),
        ({"font": "LECO_60_NUMBERS_AM_PM", "platform": "basalt"}, "Only emery, flint, gabbro"),
        ({"font": "absent.ttf"}, "does not exist"),
    ],
)
def test_a_bad_request_is_explained(tools, options, said):
    assert said in tools.fails("font_plan", **{"role_or_text": "Hi"} | options).raw


@pytest.mark.parametrize(
    ("text", "later"),
    [
        ("15:37", TIMES),
        ("9:41 am", ["12:05 pm"]),
        ("7°", ["-30°"]),
        ("WED 28 Sep", ["FRI 1 Jul", "SAT 15 May"]),
        ("a]^\\-[", ["[-\\^]"]),
    ],
)
def test_the_regex_covers_what_the_text_will_become(ask, text, later):
    pattern = re.compile(ask(text)["character_regex"])
    assert all(map(pattern.match, text + "".join(later)))
    assert not any(map(pattern.match, "_?Z"))


def test_a_regex_matches_exactly_its_characters():
    alphabet = [chr(point) for point in range(0x20, 0x100)]
    for step in (1, 2, 3, 7):
        for start in range(0, len(alphabet), 9):
            wanted = alphabet[start : start + 40 : step]
            pattern = re.compile(coverage.as_regex("".join(wanted)))
            assert list(filter(pattern.match, alphabet)) == wanted


def test_a_font_file_gets_a_safe_name_a_size_and_a_preview(ask, ttf):
    answer = ask("15:37", font=ttf, size_hint=40)
    assert answer["resource"] == {
        "type": "font",
        "name": "FONT_AILERON_40",
        "file": f"fonts/{ttf}",
        "characterRegex": "[0-9:]",
    }
    assert best(answer)["content_size"][1] == 40
    ink = samples.output(answer).convert("L").point(lambda value: 255 - value).getbbox()
    assert [ink[2] - ink[0], ink[3] - ink[1]] == pytest.approx(best(answer)["ink"][2:], abs=2)


@pytest.mark.parametrize("stem", ["LECO 1976-Regular", "04b_03", "Ｍ１ x²", "明朝"])
def test_the_only_digits_in_a_font_name_are_its_size(stem):
    assert re.fullmatch(r"FONT(_[A-Z]+)*_42", manifest.font_name(stem, 42))


def test_the_largest_size_is_the_last_whose_glyphs_are_under_the_limit(ask, ttf):
    answer = ask("15:37", font=ttf, size_hint=250)
    assert f"Planned {answer['max_size']}" in answer["notes"][0]
    assert "only for emery and gabbro" in answer["notes"][1]
    with custom.opened(Path(ttf), "[0-9:]") as file:
        for key, limit in (("max_size", 512), ("max_size_on_every_platform", 256)):
            under, over = (
                max(
                    glyph.width * glyph.height
                    for glyph in file.face_at(size, "0123456789").glyphs.values()
                )
                for size in (answer[key], answer[key] + 1)
            )
            assert under <= limit * 8 < over


def test_without_a_hint_a_font_file_fills_the_box_but_stays_legible(ask, ttf):
    row = best(ask("15:37", font=ttf, box="100x60"))
    size = row["content_size"][1]
    assert row["fits"]
    assert not best(ask("15:37", font=ttf, box="100x60", size_hint=size + 1))["fits"]
    row = best(ask(SENTENCE, font=ttf, box="60x10"))
    assert (row["font"], row["fits"]) == ("FONT_AILERON_9", False)
    assert best(ask("body", font=ttf, platform="basalt"))["font"] == "FONT_AILERON_24"


def test_glyphs_that_a_file_lacks_are_listed(ask, ttf):
    assert best(ask("Hi Я", font=ttf))["missing"] == ["Я"]


@pytest.mark.parametrize("size_hint", [None, 8, 30])
def test_a_bitmap_font_has_its_one_size(ask, size_hint):
    name = samples.written(BDF.replace("\n", "\r\n").encode(), "dots.bdf")
    row = best(ask("AA", font=name, size_hint=size_hint))
    assert (row["font"], row["content_size"]) == ("FONT_DOTS_12", [12, 12])


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("a.ttf", b"", "It is empty"),
        ("a.ttf", b"<!DOCTYPE html>", "web page"),
        ("a.ttf", projects.ttf()[:500], "damaged or incomplete"),
        ("a.ttf", b"PK\x03\x04" + bytes(99), "zip archive"),
        ("a.bdf", BDF.strip().encode(), "line break"),
        ("a.woff2", b"wOF2", "Convert a web font"),
    ],
    ids=["empty", "html", "cut", "zip", "bdf", "woff2"],
)
def test_a_file_that_is_no_font_is_explained(tools, name, data, said):
    assert said in tools.fails("font_plan", role_or_text="A", font=samples.written(data, name)).raw


def test_a_damaged_font_is_planned_or_refused():
    intact, refused = projects.ttf(), 0
    for seed in range(40):
        path = Path(samples.written(samples.damaged(intact, seed), "a.ttf"))
        try:
            result = plan.plan("Hi", Space(PLATFORMS["basalt"]), font=path)
        except InputError:
            refused += 1
        else:
            assert 0 < result.max_size <= 255
    assert refused

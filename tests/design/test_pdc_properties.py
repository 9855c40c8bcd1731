import re
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp import platforms
from pebble_mcp.design.pdc import format, preview
from pebble_mcp.design.pdc.format import Command, Drawing, Frame, Kind
from pebble_mcp.errors import InputError
from tests.design.drawings import FEATURES, converted, svg

EXTREMES = ["0", "-0", "-7", ".001", "1e-320", "1e9", "-1e9", "1e999", "40000", "NaN", "50%", ""]
ATTRIBUTES = [
    'stroke="red" stroke-width="{}"',
    'stroke="blue" stroke-dasharray="3 {}"',
    'transform="scale({} 1)"',
    'transform="rotate({})"',
    'transform="skewX({})"',
    'transform="translate({})"',
    'opacity="{}"',
    'style="fill:rgb({} 0 0)"',
    'style="fill:hsl({} 50% 50%)"',
    'viewBox="0 0 {} 9"',
]
numbers = st.sampled_from(EXTREMES) | st.floats(-60, 60).map("{:.3f}".format)
options = st.fixed_dictionaries(
    {
        "size": st.none() | st.tuples(st.integers(1, 60), st.integers(1, 60)),
        "precise": st.booleans(),
        "platform": st.sampled_from([platforms.DEFAULT, platforms.find("flint")]),
    }
)
byte, short = st.integers(0, 255), st.integers(-32768, 32767)
dots = st.tuples(short, short)
paints = {"fill": byte, "stroke": byte, "width": byte, "hidden": st.booleans()}
commands = st.builds(
    Command,
    st.sampled_from([Kind.PATH, Kind.PRECISE_PATH]),
    st.lists(dots, min_size=2, max_size=5).map(tuple),
    open=st.booleans(),
    **paints,
) | st.builds(Command, st.just(Kind.CIRCLE), st.tuples(dots), radius=byte, **paints)
lists = st.lists(commands, min_size=1, max_size=3).map(tuple)
drawings = st.builds(
    Drawing, st.tuples(byte, byte), st.tuples(st.builds(Frame, lists, st.just(0))), st.none()
) | st.builds(
    Drawing,
    st.tuples(byte, byte),
    st.lists(st.builds(Frame, lists, byte), min_size=1, max_size=3).map(tuple),
    byte,
)


@st.composite
def odd_svgs(draw):
    """Valid SVGs with some numbers changed and some attributes added."""
    bodies = draw(st.lists(st.sampled_from(list(FEATURES.values())), min_size=1, max_size=2))
    parts = re.split(r"(-?\d+\.?\d*|/>)", "".join(bodies))
    for _ in range(draw(st.integers(0, 4))):
        at, number = draw(st.sampled_from(range(1, len(parts), 2))), draw(numbers)
        added = draw(st.sampled_from(ATTRIBUTES)).format(number)
        parts[at] = f" {added}/>" if parts[at].endswith("/>") else number
    around = draw(st.sampled_from(["", *ATTRIBUTES])).format(draw(numbers))
    return svg(f"<g {around}>{''.join(parts)}</g>")


@st.composite
def damaged(draw, data):
    data = draw(data)
    at = draw(st.integers(0, len(data)))
    return data[:at] + draw(st.binary(max_size=3)) + data[at + draw(st.integers(0, 3)) :]


def loads_or_is_refused(source, options):
    try:
        data = converted(source, **options).data
    except InputError as error:
        assert error.what and error.why and error.next
        return
    drawing = format.decode(data)
    assert format.encode(drawing) == data
    assert preview.ink(drawing)
    colors = {color for item in drawing.frames[0].commands for color in (item.fill, item.stroke)}
    assert all(color == format.CLEAR or color >> 6 == 3 for color in colors)


@given(odd_svgs(), options)
def test_every_pdc_written_parses_back(source, options):
    loads_or_is_refused(source, options)


@given(damaged(st.sampled_from([svg(body).encode() for body in FEATURES.values()])), options)
def test_a_damaged_svg_converts_or_is_refused(source, options):
    loads_or_is_refused(source, options)


@given(drawings)
def test_a_drawing_survives_the_file_format(drawing):
    assert format.decode(format.encode(drawing)) == drawing


@given(damaged(drawings.map(format.encode)))
def test_a_damaged_pdc_is_read_whole_or_refused(data):
    try:
        drawing = format.decode(data)
    except InputError as error:
        assert error.what == "A watch would not load this PDC."
    else:
        assert len(format.encode(drawing)) == len(data)


@pytest.mark.parametrize(
    ("body", "why"),
    [
        (struct.pack("<H", 0), "no commands"),
        (struct.pack("<H5BHH2h", 1, 1, 0, 0, 0, 0, 0, 1, 0, 0), "1 points"),
        (struct.pack("<H5BHH4h", 1, 2, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0), "2 points"),
        (struct.pack("<H5BHH4h", 1, 9, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0), "unknown type"),
        (struct.pack("<H5BHH4h", 2, 1, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0), "cut short"),
        (struct.pack("<H5BHH5h", 1, 1, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0), "after its last"),
    ],
    ids=range(6),
)
def test_what_the_firmware_rejects_is_rejected(body, why):
    with pytest.raises(InputError, match=why):
        format.decode(b"PDCI" + struct.pack("<IBBhh", 6 + len(body), 1, 0, 9, 9) + body)

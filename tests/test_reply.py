import base64
import io
import json
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pebble_mcp.errors import BuildError
from pebble_mcp.tools.reply import Reply, build
from pebble_mcp.workspace import Workspace


@pytest.fixture
def built(machine):
    return lambda reply, *secrets: build(reply, Workspace(machine, machine / "out"), secrets)


def test_a_failure_comes_first_and_keeps_its_own_keys(built):
    failure = BuildError("No.", "Because.", "Fix it.", errors=[1])
    result = built(Reply({"success": False, "pbw": None, "next": "Install."}, failure=failure))
    assert result.is_error
    assert result.text == (
        '{"error":"No.","code":"build_failed","why":"Because.","next":"Fix it.",'
        '"success":false,"errors":[1]}'
    )


def test_what_json_cannot_hold_is_replaced(built):
    odd = "caf\udce9"
    result = built(Reply({odd: [float("nan"), Path(odd)]}, failure=BuildError(odd, odd, odd)))
    assert json.loads(result.text.encode())["caf?"] == [None, "caf?"]


def test_a_secret_is_hidden_in_text_alone(built):
    result = built(Reply({"bytes": 123456789, "log": "a 12345678-b c"}), "12345678", "12345678-b")
    assert json.loads(result.text) == {"bytes": 123456789, "log": "a [hidden] c"}


def test_a_cut_keeps_the_end_of_a_log_and_a_page_that_can_be_continued(built):
    rows = [f"line {number} of many, each rather long" for number in range(300)]
    page = {"results": rows, "returned": 300, "has_more": False, "logs": rows}
    body = json.loads(built(Reply(page)).text)
    assert (body["results"][0], body["logs"][-1]) == (rows[0], rows[-1])
    assert (body["returned"], body["has_more"]) == (len(body["results"]), True)


def test_a_cut_says_so_if_the_whole_could_not_be_saved(built, machine):
    (machine / "out").write_text("a file in the folder's place")
    assert set(json.loads(built(Reply({"text": "x" * 9000})).text)["cut"]) == {"keys", "unsaved"}


LONG = st.builds(str.__mul__, st.text(min_size=1, max_size=3), st.integers(1, 3000))
VALUES = LONG | st.lists(LONG | st.fixed_dictionaries({"text": LONG}), max_size=6)


@given(st.dictionaries(st.sampled_from(["logs", "results", "text"]), VALUES))
def test_any_result_fits_its_budget_and_keeps_its_keys(built, data):
    text = built(Reply(data)).text
    assert len(text.encode()) <= 4000
    assert set(json.loads(text)) - {"cut"} == set(data)


@pytest.mark.parametrize(
    ("size", "shown"),
    [((200, 228), (400, 456)), ((25, 25), (400, 400)), ((720, 320),) * 2, ((3000, 1), (1500, 1))],
)
def test_a_picture_is_shown_at_a_size_that_a_model_reads(built, size, shown):
    (png,) = built(Reply({}, [Image.new("RGB", size)])).images
    assert Image.open(io.BytesIO(png)).size == shown


@pytest.mark.parametrize(("count", "side"), [(1, 1400), (5, 400)])
def test_the_pictures_of_a_result_stay_well_under_a_megabyte(built, count, side):
    noise = Image.frombytes("RGB", (side, side), random.Random(1).randbytes(side * side * 3))
    images = built(Reply({}, [noise] * count)).images
    assert sum(len(base64.b64encode(image)) for image in images) <= 600_000
    assert [Image.open(io.BytesIO(image)).width >= 250 for image in images] == [True] * count


def test_a_sheet_of_dithered_screens_is_squeezed_without_loss(built):
    levels = bytes(value % 4 * 85 for value in random.Random(1).randbytes(700 * 700 * 3))
    sheet = Image.frombytes("RGB", (700, 700), levels)
    (image,) = built(Reply({}, [sheet])).images
    assert len(image) <= 450_000
    assert (
        Image.open(io.BytesIO(image)).convert("RGBA").tobytes() == sheet.convert("RGBA").tobytes()
    )

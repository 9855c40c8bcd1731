"""Each failure has the code that a program would branch on."""

import re

import pytest

from tests.fakes.accounts import TOKEN, Accounts
from tests.fakes.projects import make_project, png
from tests.fakes.store import FakeStore, Response
from tests.places import REPO

APP_ID = "a" * 24
SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><path d="M1 1H8V8Z"/></svg>'

# Nothing listens at the store's address.
FAILURES = [
    ("capabilities", {"colour": 1}, "invalid_input"),
    ("no_such_tool", {}, "not_found"),
    ("store_app", {"app_id": "Tide"}, "invalid_input"),
    ("store_search", {"max_results": 51}, "invalid_input"),
    ("store_collection", {}, "network_error"),
    ("store_category", {"category_slug": "chess"}, "invalid_input"),
    ("store_developer", {"developer_id": " "}, "invalid_input"),
    ("store_compare", {"app_ids": [f"{n:024}" for n in range(21)]}, "limit_exceeded"),
    ("store_download_pbw", {"app_id": APP_ID}, "network_error"),
    ("color_nearest", {"color": "plaid"}, "invalid_input"),
    ("palette_swatch", {"colors": ["red"] * 999}, "limit_exceeded"),
    ("image_quantize", {"source": "absent.png"}, "not_found"),
    ("image_prep", {"source": "a.png", "out_path": "a.png/b.png"}, "file_error"),
    ("font_plan", {"role_or_text": "A", "font": "FONT_KEY_COMIC_9"}, "not_found"),
    ("pdc_convert", {"svg_text": SVG, "size": "99999x9"}, "limit_exceeded"),
    ("pebble_project", {"action": "check", "path": "absent"}, "not_found"),
    ("pebble_api", {"query": " "}, "invalid_input"),
    ("pebble_build", {"project_dir": "broken"}, "build_failed"),
    ("pebble_build", {"job": "job-0"}, "not_found"),
    ("pebble_install", {"target": "broken"}, "build_failed"),
    ("emu_start", {"platform": "rolex"}, "invalid_input"),
    ("emu_stop", {"wipe": "perhaps"}, "invalid_input"),
    ("emu_screenshot", {}, "watch_error"),
    ("emu_input", {"action": "press"}, "invalid_input"),
    ("emu_logs", {}, "watch_error"),
    ("flow_validate", {"flow_text": "absent.flow"}, "not_found"),
    ("flow_run", {"flow_text": "jump\njump"}, "invalid_input"),
    ("pebble_audit", {"target": "broken"}, "build_failed"),
    ("store_heart", {"app_id": APP_ID}, "network_error"),
    ("pebble_publish", {"project_dir": "broken"}, "build_failed"),
    ("timeline_pin", {"action": "delete", "pin_id": "tea"}, "locked"),
]


@pytest.mark.parametrize(("tool", "arguments", "code"), FAILURES)
def test_each_tool_gives_a_fitting_code(
    tools, fake_sdk, machine, monkeypatch, tool, arguments, code
):
    monkeypatch.setenv("PEBBLE_API_TOKEN", TOKEN)
    (machine / "a.png").write_bytes(png())
    make_project(machine / "broken", {"src/c/main.c": "#error no\n"})
    assert tools.fails(tool, **arguments)["code"] == code


@pytest.mark.parametrize(
    ("status", "code"), [(401, "unauthorized"), (429, "rate_limited"), (400, "network_error")]
)
def test_a_services_refusals_are_told_apart(tools, monkeypatch, status, code):
    monkeypatch.setenv("PEBBLE_API_TOKEN", TOKEN)
    with FakeStore("rebble").use(monkeypatch) as store:
        Accounts(store)
        store.fail(Response(status), path="heart")
        assert tools.fails("store_heart", app_id=store.add("Tide").id, confirm=True)["code"] == code


def test_a_store_that_asks_for_a_pause_is_rate_limited_until_it_ends(tools, monkeypatch):
    with FakeStore().use(monkeypatch) as store:
        store.fail(Response(429, headers={"Retry-After": "600"}))
        codes = [tools.fails("store_app", app_id=APP_ID)["code"] for _ in range(2)]
    assert (codes, len(store.requests)) == (["rate_limited"] * 2, 1)


def test_the_reference_lists_every_code_that_the_source_sets_and_no_other():
    page = (REPO / "TOOL-SURFACE.md").read_text(encoding="utf-8")
    listed = set(
        re.findall(r"^\| `(\w+)`", page.split("## Error codes")[1].split("\n## ")[0], re.M)
    )
    source = "".join(it.read_text(encoding="utf-8") for it in (REPO / "pebble_mcp").rglob("*.py"))
    assert set(re.findall(r'\bcode ?= ?"([a-z_]+)"', source)) - listed == set()
    assert {code for code in listed if f'"{code}"' not in source} == set()

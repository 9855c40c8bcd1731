"""An argument that has no effect is named in the result, and one that has is not."""

import pytest

from tests.account.listings import new_face, pbw, publish
from tests.fakes.accounts import TOKEN, Accounts
from tests.fakes.projects import png, ttf
from tests.fakes.store import FakeStore
from tests.fakes.timeline import FakeTimeline

SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><path d="M1 1H8V8Z"/></svg>'
GOTHIC = "FONT_KEY_GOTHIC_18"


def unused(answer):
    return {it.split()[0] for it in answer.get("notes", ()) if " was not used: " in it}


@pytest.mark.parametrize(
    ("tool", "used", "ignored"),
    [
        ("image_prep", {"source": "a.png"}, {"platform": "aplite"}),
        ("image_prep", {"source": "a.png", "target": "flint", "platform": "flint"}, {}),
        ("image_prep", {"source": "a.png", "target": "9x9", "platform": "aplite"}, {}),
        (
            "image_prep",
            {"source": "a.png", "target": "appstore-icon-small", "background": "red"},
            {"platform": "flint", "dither": "ordered", "corrected": True, "max_colors": 4},
        ),
        ("image_quantize", {"source": "a.png", "platform": "flint"}, {"corrected": True}),
        ("image_quantize", {"source": "a.png", "corrected": True, "frame": 1}, {}),
        ("image_quantize", {"source": "frames/1.svg"}, {"frame": 2}),
        ("font_plan", {"role_or_text": "A", "font": GOTHIC}, {"style": "bold", "size_hint": 9}),
        ("font_plan", {"role_or_text": "A", "font": "a.ttf", "size_hint": 9}, {"style": "bold"}),
        ("font_plan", {"role_or_text": "A", "style": "bold", "size_hint": 9, "font": None}, {}),
        ("pdc_convert", {"svg_text": SVG}, {"frame_ms": 50, "loop": True}),
        ("pdc_convert", {"svg_text": "frames/1.svg"}, {"loop": True}),
        ("pdc_convert", {"svg_text": "frames", "frame_ms": 50, "loop": True}, {}),
    ],
)
def test_the_design_tools(tools, machine, tool, used, ignored):
    (machine / "a.png").write_bytes(png())
    (machine / "a.ttf").write_bytes(ttf())
    (machine / "frames").mkdir()
    for number in (1, 2):
        (machine / "frames" / f"{number}.svg").write_text(SVG)
    answer = tools.ok(tool, **used, **ignored)
    assert unused(answer) == set(ignored)
    assert answer.pngs == tools.ok(tool, **used).pngs


def test_the_store_and_account_tools(tools, monkeypatch):
    monkeypatch.setenv("PEBBLE_API_TOKEN", TOKEN)
    with FakeStore("core").use(monkeypatch) as store, FakeTimeline() as timeline:
        Accounts(store)
        timeline.use(monkeypatch)
        assert unused(tools.ok("store_search", sort="relevance")) == {"sort"}
        assert unused(tools.ok("store_search")) == set()

        face = new_face(category="games", replace_screenshots=True)
        assert unused(tools.ok("pebble_publish", **face)) == {"category", "replace_screenshots"}
        publish(tools, **new_face())
        release = new_face(project_dir=pbw(version="1.1"), replace_screenshots=True)
        assert unused(tools.ok("pebble_publish", **release)) == {"description"}

        layout = {"type": "calendarPin", "title": "Tea"}
        pin = {"id": "tea", "time": "2026-03-08T10:09:00Z", "layout": layout}
        assert unused(tools.ok("timeline_pin", action="delete", pin=pin, pin_id="tea")) == {"pin"}
        assert unused(tools.ok("timeline_pin", action="delete", pin=pin)) == set()

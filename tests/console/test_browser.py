"""Each page's main job in a real browser, at a desk in the light and on a phone in the dark.

With PEBBLE_TEST_PICTURES naming a folder, each page is saved there as a picture.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from pebble_mcp.ring.budget import Budget
from tests import probe
from tests.console.browser import PROGRAM, launched
from tests.places import FIXTURES

PICTURES = os.environ.get("PEBBLE_TEST_PICTURES")
DEVICES = {
    "desk": {"viewport": {"width": 1280, "height": 860}, "color_scheme": "light"},
    "phone": {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark", "has_touch": True},
}
MARKUP = '<img src=x onerror="document.title=1"> & {{ 7*7 }}'

pytestmark = pytest.mark.skipif(not PROGRAM, reason="needs Chromium or Chrome on PATH")
# A click may wait for a real emulator to boot and run a flow.
PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright holds this thread's event loop."""
    with launched() as browser:
        yield browser


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture
def page(browser, device, console):
    """Signed in by keyboard. It must load nothing from elsewhere, and hit no fault or policy."""
    problems = []
    with browser.new_context(**DEVICES[device]) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", problems.append)
        page.on("console", lambda it: "Security Policy" in it.text and problems.append(it.text))
        page.on("request", lambda it: it.url.startswith(console.url) or problems.append(it.url))
        page.goto(f"{console.url}/journal")
        page.get_by_label("Token").fill(console.token())
        page.keyboard.press("Enter")
        expect(page.get_by_role("navigation", name="Pages")).to_be_visible()
        yield page
    assert problems == []


@pytest.fixture
def look(page, device):
    def look(name):
        if PICTURES:
            page.screenshot(path=Path(PICTURES, f"{name}-{device}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    return look


def go(page, name):
    page.get_by_role("navigation", name="Pages").get_by_role("link", name=name).click()
    expect(page).to_have_title(re.compile(f"^{name}"))


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def test_journal(page, look, journal):
    journal.add(f"{MARKUP} {'x' * 90}")
    journal.add_answer(
        "How tall is Fuji?", "It is 3,776 m. (peaks.example)", "https://peaks.example/"
    )
    journal.add("The minute hand flickers on chalk")
    go(page, "Journal")
    page.get_by_label("New note").fill("Call Ada about the strap")
    page.get_by_label("Remind at").fill("2099-07-01T09:30")
    press(page, "Add")
    entries = page.locator(".entry")
    expect(entries.first).to_contain_text("Due Wed 1 Jul 2099 at 09:30")
    expect(entries.last).to_contain_text(MARKUP)
    expect(entries.nth(2)).to_contain_text("It is 3,776 m.")
    look("journal")

    press(entries.first, "Complete")
    expect(entries.first).to_contain_text("Done")
    page.get_by_label("Search").fill("flickering")
    page.keyboard.press("Enter")
    expect(entries).to_have_count(1)
    entries.get_by_role("link", name="Edit").click()
    entries.get_by_label("Text").fill("The hour hand flickers")
    press(page, "Save")
    expect(entries.locator(".text")).to_have_text("The hour hand flickers")
    press(entries, "Delete")
    press(entries, "Delete for good")
    expect(page.get_by_text("No entry has those words")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export JSON").click()
    rows = json.loads(download.value.path().read_bytes())
    assert [(row["id"], row.get("done")) for row in rows] == [(1, None), (2, None), (4, True)]


def test_tokens_and_status(page, look, console, journal):
    go(page, "Tokens")
    page.get_by_label("Name").fill("My phone")
    page.get_by_label("Calendar").check()
    press(page, "Make token")
    address = page.locator(".secret").inner_text()
    look("tokens")
    assert page.request.get(address).text().startswith("BEGIN:VCALENDAR")
    page.reload()
    row = page.get_by_role("listitem").filter(has_text="My phone")
    expect(row).to_contain_text("Last used today")
    expect(page.locator(".secret")).to_have_count(0)
    press(row, "Revoke")
    press(row, "Revoke for good")
    expect(row).to_have_count(0)
    assert page.request.get(address).status == 404

    Budget(journal, 50_000).reserve(12_345)
    go(page, "Status")
    expect(page.get_by_role("main")).to_contain_text("12,345 of 50,000 tokens, in 1 call")
    expect(page.get_by_role("listitem").filter(has_text="pebble_build")).to_contain_text("Locked")
    look("status")
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()


@pytest.fixture
def watch_page(any_emulator, page):
    """The emulator's settings must be there before the console starts."""
    return page


def test_watch_and_runs(watch_page, any_emulator, device, look, tools):
    # Not every real SDK has a round watch.
    page, platform = (
        watch_page,
        "gabbro" if (any_emulator, device) == ("fake", "phone") else "emery",
    )
    screen = page.get_by_role("img", name="The screen", exact=True)
    expect(page.get_by_text("No emulator is running")).to_be_visible()
    app = probe.make(platforms=[platform])
    tools.ok("pebble_install", target=app, platform=platform)
    expect(screen).to_have_attribute("data-frame", re.compile("."))
    tools.ok("emu_input", button="up")
    logs, steps = page.locator("#logs"), page.locator("#steps code")
    expect(logs).to_contain_text("count=1")

    press(page, "Erase and restart app")
    expect(steps).to_have_count(1)
    before = screen.get_attribute("data-frame")
    press(page, "Down")
    page.keyboard.press("ArrowDown")
    expect(steps).to_have_count(3)
    expect(screen).not_to_have_attribute("data-frame", before)
    assert "Count -2" in tools.ok("emu_screenshot")["text"]
    page.get_by_label("Any step").fill("pres up")
    page.keyboard.press("Enter")
    expect(page.locator("#said")).to_contain_text("Did you mean `press")
    press(page, "Expect this text")
    expect(steps).to_have_count(6)
    page.get_by_role("button", name=re.compile("Remove .*Ready")).click()
    expect(steps).to_have_count(5)
    look("watch")
    page.get_by_label("The flow's name").fill("count down")
    press(page, "Save and run")
    expect(page.get_by_text("Passed")).to_be_visible()
    flow = app / "flows" / "count-down.flow"
    assert flow.read_text().splitlines()[:4] == [
        f"platforms {platform}",
        'app ".."',
        *["press down"] * 2,
    ]
    page.locator("label", has_text="press down").first.click()
    step = page.locator(".step:visible")
    expect(step).to_contain_text(re.compile("Count -1.*count=-1", re.DOTALL))
    page.keyboard.press("ArrowDown")
    expect(step).to_contain_text("Count -2")
    heap = "bytes in use" if any_emulator == "real" else "Not known"
    expect(step.locator(".tight", has_text="Heap")).to_contain_text(heap)

    flow.write_text("app ..\nexpect shot first within 0")
    tools.ok("flow_run", flow_text=flow, update_baselines=True)
    flow.write_text("app ..\npress up\nexpect shot first within 0")
    tools.fails("flow_run", flow_text=flow)
    go(page, "Runs")
    look("runs")
    page.get_by_role("link").filter(has_text="differs from its baseline").click()
    pictures = [page.get_by_alt_text(it) for it in ("Expected", "Actual", "Difference")]
    page.wait_for_load_state()
    assert all(it.evaluate("it => it.naturalWidth") >= 200 for it in pictures)
    assert len({it.bounding_box()["y"] for it in pictures}) == 1
    look("trace")
    press(page, "Accept as the baseline")
    expect(page.get_by_text("Accepted")).to_be_visible()
    press(page, "Run again")
    expect(page.get_by_text("Passed")).to_be_visible()

    go(page, "Watch")
    page.get_by_role("button", name="Select").click(modifiers=["Shift"])
    expect(page.locator("#crash")).to_contain_text(f"probe.c:{probe.CRASH_LINE}")
    look("crash")


@pytest.mark.parametrize("device", ["phone"])
def test_touch_and_the_watchs_state(watch_page, tools):
    page, app = watch_page, probe.make()
    shutil.copy(FIXTURES / "inputs.c", app / probe.C_FILE)
    tools.ok("pebble_install", target=app)
    screen = page.get_by_role("img", name="The screen", exact=True)
    expect(screen).to_have_attribute("data-frame", re.compile("."))
    box = screen.bounding_box()
    scale = box["width"] / 200
    page.touchscreen.tap(box["x"] + 150.5 * scale, box["y"] + 40.5 * scale)
    expect(page.locator("#logs")).to_contain_text("tapped 150,40")
    screen.drag_to(screen, source_position={"x": 150, "y": 90}, target_position={"x": 20, "y": 99})
    expect(page.locator("#logs")).to_contain_text("swiped left")
    page.get_by_label("Time", exact=True).fill("2020-03-08T10:09")
    press(page, "Set the time")
    page.get_by_label("Battery %").fill("20")
    page.get_by_label("Charging").check()
    press(page, "Set the battery")
    press(page, "Quick View on")
    done = ["time 2020-03-08T10:09", "battery 20 charging", "quickview on"]
    expect(page.locator("#steps code")).to_have_text(["touch 150 40", "swipe left", *done])
    expect(page.locator("#said")).to_contain_text("only on a watchface")

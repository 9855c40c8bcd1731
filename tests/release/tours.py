"""Calls that between them draw out each tool's result keys, made alike on a release and today."""

import json
import shutil
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pebble_mcp.tools.context import Scope
from tests import probe
from tests.account import listings
from tests.clients import Caller
from tests.fakes import projects
from tests.fakes.accounts import TOKEN, Accounts
from tests.fakes.store import App, FakeStore
from tests.fakes.timeline import FakeTimeline

SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 9 9"><path d="M1 1H8V8Z"/>{}</svg>'
_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}


def keys_of(value, path=""):
    """Every key with its JSON type, as in `results[].hearts: number`."""
    found = {f"{path}: {_TYPES.get(type(value), 'number')}"} if path else set()
    if isinstance(value, dict):
        found.update(*(keys_of(item, f"{path}.{key}".lstrip(".")) for key, item in value.items()))
    elif isinstance(value, list):
        found.update(*(keys_of(item, f"{path}[]") for item in value))
    return found


class Tour(Caller):
    """Calls tools, and gathers the keys of each one's successes and of its failures."""

    def __init__(self, request):
        self.fixture = request.getfixturevalue
        self.keys = defaultdict(set)

    def call(self, tool, /, **arguments):
        answer = self.fixture("tools").call(tool, **arguments)
        self.keys[f"{tool} (failed)" if answer.is_error else tool] |= keys_of(dict(answer))
        return answer


def status(tour):
    tour.ok("capabilities", project_dir="nowhere")
    tour.fixture("fake_sdk")
    tour.ok("capabilities", project_dir=projects.make_project(Path("app")))
    tour.fails("capabilities", unknown=1)


def store(tour):
    links = {"website": "https://example.org", "source": "https://example.org/tide.git"}
    tide = App("Tide", 7, builds=("basalt",), overrides=links | {"capabilities": ["location"]})
    game = App("Tide Run", 2, type="watchapp", category="Games", description="word " * 900)
    with FakeStore("rebble", [tide, game]) as server:
        server.use(tour.fixture("monkeypatch"))
        for offline in (False, True):
            tour.ok("store_search", query="tide", refresh=offline)
            tour.ok("store_search", query="xylophone")
            tour.ok("store_collection", refresh=offline)
            tour.ok("store_category", category_slug="games", refresh=offline)
            tour.ok("store_developer", developer_id=tide.developer_id, refresh=offline)
            tour.ok("store_app", app_id=tide.id, screenshots=not offline, refresh=offline)
            tour.ok("store_app", app_id=game.id)
            tour.ok("store_compare", app_ids=[tide.id, game.id, "Tide"], refresh=offline)
            tour.ok("store_download_pbw", app_id=tide.id)
            server.stop()


def design(tour):
    Path("photo.png").write_bytes(projects.png(32, 32, None))
    Path("sans.ttf").write_bytes(projects.ttf())
    Path("frames").mkdir()
    for name in "ab":
        Path("frames", f"{name}.svg").write_text(SVG.format(""))
    tour.ok("color_nearest", color="#7a6a20", background="#555555")
    tour.ok("color_nearest", color="#ff000080", background="white")
    tour.ok("palette_swatch", colors=["red", "#123456"], labels=["Alarm", "Night"])
    tour.ok("image_quantize", source="photo.png", max_colors=4)
    for target in ("diorite", "menu-icon", "appstore-icon-small"):
        tour.ok("image_prep", source="photo.png", target=target)
    tour.ok("font_plan", role_or_text="clock")
    tour.ok("font_plan", role_or_text="Light rain later", box="120x60")
    tour.ok("font_plan", role_or_text="Rain 時", font="FONT_KEY_LECO_42_NUMBERS", box="20x20")
    tour.ok("font_plan", role_or_text="10:09", font="sans.ttf")
    tour.ok("pdc_convert", svg_text=SVG.format("<text>A</text>"), size="20x20")
    tour.ok("pdc_convert", svg_text="frames", loop=True)


def project(tour):
    projects.install_headers(tour.fixture("fake_sdk"))
    Path("logo.png").write_bytes(projects.png())
    tour.ok("pebble_project", action="create", path="face", name="Face", phone="settings")
    tour.ok("pebble_project", action="update", path="face", changes={"+messageKeys": ["RAIN"]})
    tour.ok("pebble_project", action="add_resource", path="face", source="logo.png", name="LOGO")
    for query in ("window_stack_push", "GPoint", "GCornerMask", "draw", "xylophone"):
        tour.ok("pebble_api", query=query)

    app = projects.make_project(Path("app"), {"src/c/more.c": "#warning unfinished\n"})
    built = tour.ok("pebble_build", project_dir=app, clean=True)
    tour.ok("pebble_project", action="check", path=built["pbw"])
    (app / "src/c/more.c").write_text("#error unfinished\n")
    tour.fails("pebble_build", project_dir=app)
    media = [{"type": "bitmap", "name": "GONE", "file": "gone.png"}]
    projects.make_project(app, resources={"media": media})
    tour.ok("pebble_project", action="check", path=app)


def job(tour):
    tour.fixture("fake_sdk")
    tour.fixture("monkeypatch").setenv("PEBBLE_MCP_CALL_SECONDS", "0.1")
    projects.make_project(Path("held"), {".hold": ""})
    running = tour.ok("pebble_build", project_dir="held")
    probe.wait_for(lambda: "progress" in tour.ok("pebble_build", job=running["job"]))
    tour.ok("pebble_build", job=running["job"], cancel=True)


def emulator(tour):
    tour.fixture("fake_emulator")
    app = probe.make()
    tour.ok("emu_start")
    tour.ok("pebble_install", target=app)
    tour.ok("capabilities")
    tour.ok("emu_screenshot", detail=True)
    tour.ok("emu_input", button="up")
    tour.ok("emu_input", steps="# SAFETY RULES\n# - Never hold select.\n\nshot a\nrecord b 0.1")
    tour.ok("emu_logs", seconds=0, until_pattern="never said", max_bytes=100)
    tour.fails("emu_input", steps='message THROW=1\nexpect log "never said" within 60')
    tour.ok("emu_input", steps='longpress down\npress back\nexpect log "Heap" within 60')
    tour.ok("emu_logs", seconds=0, cursor=0)
    probe.define(app, CRASH_AT_LAUNCH=1)
    tour.fails("pebble_install", target=app)
    tour.ok("emu_logs", seconds=0)
    tour.ok("emu_stop", platform="emery", wipe=True)


def flow(tour):
    tour.fixture("fake_emulator")
    app = probe.make()
    rules = "# SAFETY RULES\n# - Never hold select.\n\n"
    tour.ok("flow_validate", flow_text=f"{rules}platforms emery\npress sideways")
    steps = f"{rules}app probe\nexpect shot first\nrecord clip 0.1"
    tour.ok("flow_run", flow_text=steps, update_baselines=True, store_dir="store")
    shutil.copy(next(Path().glob("baselines/*/emery/first.png")), "baselines/inline/emery/up.png")
    steps = f"app {app.name}\npress up\nexpect shot up within 0\nlongpress select\nwait 60"
    tour.fails("flow_run", flow_text=steps)


def account(tour):
    patch = tour.fixture("monkeypatch")
    patch.setenv("PEBBLE_API_TOKEN", TOKEN)
    patch.setenv("PEBBLE_MCP_LOGIN_URL", "http://127.0.0.1:9")
    with FakeStore("core") as server, FakeTimeline() as timeline:
        Accounts(server.use(patch))
        timeline.use(patch)
        icon = listings.picture("icon.png", (144, 144))
        extras = {"icon_large": icon, "source": "https://example.org", "release_notes": "First."}
        tour.fails("pebble_publish", project_dir=listings.pbw())
        listings.publish(tour, **listings.new_face(**extras))
        listings.publish(tour, project_dir=listings.pbw(version="1.1"))
        tour.fails("pebble_publish", confirm=True, plan="unknown")
        soon = (datetime.now(UTC) + timedelta(hours=2)).isoformat()
        pin = {"id": "tea", "time": soon, "layout": {"type": "calendarPin", "title": "Tea"}}
        for confirm in (False, True):
            tour.ok("store_heart", app_id=server.apps[0].id, confirm=confirm)
            tour.ok("timeline_pin", action="put", pin=pin, topics=["tea"], confirm=confirm)
            tour.ok("timeline_pin", action="delete", pin_id="tea", topics=["tea"], confirm=confirm)
        tour.fails("timeline_pin", action="put", pin=json.dumps({"id": "tea"}))


def ring(tour):
    tour.fixture("patient")
    for tool, text in (
        ("capture", "a tide face"),
        ("ask", "what did I say about the tide"),
        ("schedule", "tea tomorrow at 9"),
        ("do", "what is due"),
        ("do", "publish it"),
    ):
        result = tour.fixture("tools").pipeline.call(tool, {"text": text}, Scope("ring"))
        envelope = {"structuredContent": result.structured, "_meta": result.meta}
        tour.keys[f"{tool} (failed)" if result.is_error else tool] |= keys_of(envelope)


TOURS = {
    tour.__name__: tour
    for tour in (status, store, design, project, job, emulator, flow, account, ring)
}


def result_keys(name, request):
    tour = Tour(request)
    TOURS[name](tour)
    return {tool: sorted(keys) for tool, keys in tour.keys.items()}

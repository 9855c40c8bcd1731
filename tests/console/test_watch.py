"""Sharing a watch with an agent, and the history of runs."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

from PIL import Image

from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.flow import history, report
from pebble_mcp.flow.record import Baseline, Part, Problem, Record
from pebble_mcp.platforms import PLATFORMS
from tests import probe
from tests.fakes import phone

MARKUP = "<script>alert(1)</script>"
ESCAPED = "&lt;script&gt;alert(1)&lt;/script&gt;"


def test_the_picture_moves_and_a_step_waits_while_the_agent_drives(fake_emulator, console, tools):
    def panels():
        return json.loads(person.read("/watch/state?platform=emery"))["panels"]

    person, app = console.person(), probe.make(ANIMATED=1)
    source = app / probe.C_FILE
    source.write_text(f"{source.read_text()}// logs: {MARKUP}\n")
    assert person.get("/watch/frame?platform=emery").status == 404
    tools.ok("emu_start")
    panels()
    frame = person.get("/watch/frame?platform=emery")
    with ThreadPoolExecutor() as others:
        steps = 'app probe\nexpect no log "count=" within 1'
        agent = others.submit(tools.ok, "emu_input", steps=steps)
        probe.wait_for(lambda: ESCAPED in panels()["logs"])
        click = others.submit(person.post, "/watch/step", platform="emery", step="press up")
        seen = set()
        while not agent.done():
            frame = person.get(f"/watch/frame?platform=emery&after={frame.headers['X-Frame']}")
            seen.add(frame.body)
        agent.result()
        assert click.result().json["failed"] is False
    assert len(seen) > 3 and Image.open(io.BytesIO(frame.body)).size == (200, 228)
    assert "count=1" in panels()["logs"]
    assert probe.said(tools.ok("emu_screenshot"), "count=1")

    save = {"platform": "emery", "name": "../../mine"}
    assert person.post("/watch/save", **save).status == 303
    saved = app / "flows" / "mine.flow"
    saved.write_text("# edited")
    assert person.post("/watch/save", **save).status == 400
    assert saved.read_text() == "# edited"


def test_requests_show_live_and_in_their_step_with_keys_hidden(any_phone, console, tools):
    def live():
        return json.loads(person.read("/watch/state?platform=emery"))["panels"]["requests"]

    person = console.person()
    probe.with_script("""Pebble.addEventListener("ready", function () {
        var request = new XMLHttpRequest();
        request.open("GET", "http://127.0.0.1:9/rain?apikey=0123456789abcdef0123");
        request.send();
    });""")
    tools.ok("emu_start")
    live()
    tools.ok("flow_run", flow_text='http * 418\napp probe\nexpect request "rain"\npress up')
    probe.wait_for(lambda: "(418)" in live())
    cache_dir = console.pipeline.settings.cache_dir
    (run,) = history.summaries(cache_dir)
    rule, launch, check, press = history.load(cache_dir, run.id).parts[0].steps
    (request,) = launch.requests + check.requests
    assert rule.requests == press.requests == []
    for shown in (request, live(), person.read(f"/runs/{run.id}")):
        assert "/rain?apikey=" in shown and "(418)" in shown and "abcdef0123" not in shown


def test_the_live_picture_has_the_watchs_own_pixels(any_emulator, console, tools):
    # Both have rows whose length in the display's memory must be found out.
    platform = "emery" if any_emulator == "real" else "flint"
    phone.set_quirks("new-board")

    def black(image):
        # The older boards' picture is dimmed, and has QEMU's own rim.
        return image.convert("RGBA").convert("L").crop((30, 30, 130, 140)).point(bool).tobytes()

    shot = tools.ok("pebble_install", target=probe.make(platforms=[platform]), platform=platform)
    frame = console.person().get(f"/watch/frame?platform={platform}")
    with Image.open(shot["path"]) as truth:
        assert black(Image.open(io.BytesIO(frame.body))) == black(truth)
        assert set(black(truth)) == {0, 1}


def screen(color):
    return Frame(PLATFORMS["emery"], bytes([color]) * 200 * 228)


def mismatch(console, path):
    record = Record(MARKUP)
    baseline = Baseline(str(path), record.add_frame(screen(3)), record.add_frame(screen(0)))
    record.parts.append(Part("emery", "failed", problems=[Problem([MARKUP], [], baseline)]))
    return f"/runs/{history.save(console.pipeline.settings.cache_dir, record)}"


def test_a_mismatch_is_accepted_only_over_the_baseline_that_it_was_with(console, machine):
    def accept(run, problem=0):
        return person.post(f"{run}/accept", part=0, problem=problem).status

    person, path = console.person(), screen(12).save(machine / "first.png")
    newer, run = path.read_bytes(), mismatch(console, path)
    assert ESCAPED in person.read("/runs") and MARKUP not in person.read(run)
    assert (accept(run), accept(run, 1), path.read_bytes()) == (400, 404, newer)
    screen(0).save(path)
    assert accept(run) == 303
    assert path.read_bytes() == screen(3).save(machine / "actual.png").read_bytes()
    outside = machine.parent / "outside.png"
    assert (accept(mismatch(console, outside)), outside.exists()) == (403, False)


def test_the_history_is_bounded_and_survives_a_damaged_run(console, machine):
    person, cache_dir = console.person(), console.pipeline.settings.cache_dir
    ids = [history.save(cache_dir, Record("a", at=1.8e9 + n)) for n in range(history.MAX_RUNS + 1)]
    (cache_dir / "runs" / f"{ids[-1]}.zip").write_bytes(b"cut short")
    assert [run.id for run in history.summaries(cache_dir)] == ids[-2:0:-1]
    for path in (ids[0], ids[-1], "..", f"{ids[1]}/record.json", f"{ids[1]}/..%2Frecord.json"):
        assert person.get(f"/runs/{path}").status == 404


def test_a_report_is_the_consoles_page_in_one_file(console, machine):
    run = mismatch(console, machine / "first.png")
    record = history.load(console.pipeline.settings.cache_dir, run.removeprefix("/runs/"))
    page = report.write_record(record, machine / "report.html").read_text(encoding="utf-8")
    section = page[page.index("<section") : page.index("</b>")]
    assert ESCAPED in section and section in console.person().read(run)
    assert "<form" not in page and "<script" not in page

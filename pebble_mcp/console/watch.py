"""The Watch page."""

import time
from pathlib import Path

from starlette.responses import JSONResponse, Response

from pebble_mcp import pages, platforms
from pebble_mcp.capabilities import Tier
from pebble_mcp.console import runs
from pebble_mcp.console.live import LiveWatch, Watches
from pebble_mcp.console.visit import Routes, Visit
from pebble_mcp.devloop.emulator.viewer import FRAME_SECONDS
from pebble_mcp.devloop.watch.device import no_app
from pebble_mcp.errors import InputError, LockedError, NotFoundError
from pebble_mcp.files import safe_name, write_atomic
from pebble_mcp.flow.results import PlatformRun
from pebble_mcp.flow.session import Setup
from pebble_mcp.flow.steps.basics import App, Pbw
from pebble_mcp.flow.steps.checks import ExpectText
from pebble_mcp.platforms import Platform

_SHOWN_LOGS = 300
_SHOWN_REQUESTS = 50
_POLL_SECONDS = 2.0
_SCRIPT = Path(__file__).with_name("watch.js")


def show(visit: Visit) -> Response:
    running = list(_watches(visit).running())
    wanted = platforms.lookup(visit.text("platform"))
    platform = wanted if wanted in running else next(iter(running), None)
    return visit.page(
        "watch.html",
        running=running,
        platform=platform,
        platforms=platforms.PLATFORMS.values(),
        default=platforms.DEFAULT,
        gate=visit.pipeline.locked().get(Tier.DEVLOOP),
    )


def script(visit: Visit) -> Response:
    return Response(_SCRIPT.read_bytes(), media_type="text/javascript")


def state(visit: Visit) -> Response:
    """Which emulators run, and the panels of one of them."""
    watches, panels = _watches(visit), {}
    running = watches.running()
    for platform in running:
        watches.of(platform).listen()
    if (shown := platforms.lookup(visit.text("platform"))) in running and shown:
        watch = watches.of(shown)
        logs = watch.backend.logs
        values = {"visit": visit, "watch": watch, "logs": logs.since(logs.end - _SHOWN_LOGS)}
        values["requests"] = watch.requests(_SHOWN_REQUESTS)
        panels = {
            name: pages.render("panels.html", __package__, panel=name, **values).decode()
            for name in ("logs", "requests", "crash", "steps")
        }
    return JSONResponse({"running": " ".join(map(str, running)), "panels": panels})


def frame(visit: Visit) -> Response:
    """The next picture that differs from `after`. A poll, since tunnels hold streams back."""
    platform = _platform(visit)
    if not (emulator := _watches(visit).running().get(platform)):
        raise NotFoundError(f"No {platform} emulator is running.", "It was stopped.", "Start one.")
    viewer, deadline = _watch(visit).viewer(emulator), time.monotonic() + _POLL_SECONDS
    while (view := viewer.look()) and view.id == visit.text("after"):
        if time.monotonic() > deadline:
            return Response(status_code=204)
        time.sleep(FRAME_SECONDS / 3)
    if not view:
        return Response(status_code=503)
    return Response(view.png, headers={"X-Frame": view.id}, media_type="image/png")


def start(visit: Visit) -> Response:
    if gate := visit.pipeline.locked().get(Tier.DEVLOOP):
        raise LockedError("No emulator can be started.", gate.why, gate.fix)
    platform = _platform(visit)
    with _watches(visit).emulators.session(platform, start=True) as session:
        session.do(lambda device: None, repeatable=True)
    return visit.redirect(f"/watch?platform={platform}")


def step(visit: Visit) -> Response:
    return _outcome(_watch(visit).play(visit.text("step"), _setup(visit)))


def restart(visit: Visit) -> Response:
    watch = _watch(visit)
    return _outcome(watch.play(_launch(watch.app), _setup(visit), afresh=True))


def expect_text(visit: Visit) -> Response:
    watch = _watch(visit)
    if not (lines := watch.text(_setup(visit))):
        raise NotFoundError("No text was read.", "The screen may show none.", "Type a step.")
    return _outcome(watch.play("\n".join(str(ExpectText(it)) for it in lines), _setup(visit)))


def remove(visit: Visit) -> Response:
    steps = _watch(visit).steps
    if visit.text("index"):
        del steps[(index := visit.number("index")) : index + 1]
    else:
        steps.clear()
    return JSONResponse({})


def save(visit: Visit) -> Response:
    """Into the project's folder `flows`, with a path to the app that holds in any checkout."""
    watch, workspace = _watch(visit), visit.call.workspace
    steps, app = list(watch.steps), watch.app
    if not steps:
        raise InputError("There is nothing to save.", "No step was taken.", "Press a button.")
    home = app if app and app.is_dir() else workspace.root
    file = workspace.resolve(home / "flows" / f"{_file_name(visit)}.flow")
    if file.exists():
        raise InputError(f"{file} exists.", "It was left as it is.", "Choose another name.")
    if not any(line.lower().startswith(("app ", "pbw ")) for line in steps):
        steps.insert(0, _launch(app))
    if home == app:
        steps = [_launch(Path("..")) if it == _launch(app) else it for it in steps]
    write_atomic(file, "\n".join([f"platforms {_platform(visit)}", *steps, ""]))
    if visit.text("run"):
        return runs.run_file(visit, file)
    return visit.redirect(f"/watch?platform={_platform(visit)}", f"Saved {file}")


def _file_name(visit: Visit) -> str:
    return safe_name(visit.text("name").removesuffix(".flow"), "recorded")


def _launch(app: Path | None) -> str:
    if not app:
        raise no_app()
    return str(Pbw(app) if app.suffix == ".pbw" else App(app))


def _outcome(run: PlatformRun) -> Response:
    # A crash has a panel of its own for the rest.
    errors = (failure.error for failure in run.failures)
    said = [it.what if run.incidents.fault else f"{it.what} {it.why}" for it in errors]
    said += run.recovery
    said += [note.partition(": ")[2] for note in run.notes]
    return JSONResponse({"message": " ".join(said), "failed": bool(run.failures)})


def _watches(visit: Visit) -> Watches:
    return visit.call.services.get(Watches)


def _platform(visit: Visit) -> Platform:
    return platforms.find(visit.text("platform"))


def _watch(visit: Visit) -> LiveWatch:
    return _watches(visit).of(_platform(visit))


def _setup(visit: Visit) -> Setup:
    return Setup(visit.call.settings, visit.call.workspace)


ROUTES: Routes = {
    "GET /watch": show,
    "GET /watch/script.js": script,
    "GET /watch/state": state,
    "GET /watch/frame": frame,
    "POST /watch/start": start,
    "POST /watch/step": step,
    "POST /watch/restart": restart,
    "POST /watch/expect": expect_text,
    "POST /watch/remove": remove,
    "POST /watch/save": save,
}

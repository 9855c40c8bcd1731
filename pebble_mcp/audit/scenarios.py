"""The flows that an audit runs. Each is written as it goes, from what the app has done so far."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from pebble_mcp.audit.extremes import extremes
from pebble_mcp.audit.probe import Probe
from pebble_mcp.audit.samples import Run, Sample
from pebble_mcp.audit.settings_page import (
    browser_fields,
    clay_fields,
    has_settings,
    saving,
    saving_in_browser,
)
from pebble_mcp.devloop.clock.advance import spelt

START = "2026-09-30T10:09"
"""A Wednesday in September: in English no date is wider."""
NARROWEST = "2026-05-01T01:11"
"""A Friday in May, at a time of three narrow digits in 12-hour style."""
HOURS = {"24h": [*range(0, 24, 2), 23], "12h": [*range(1, 24, 2), 0, 12]}

_RETRY_MINUTES = (5, 30, 30, 120)
_POSITION = "location 48.2 16.4"
_WALK_STEPS = 24
_WALK = {"press select": 6, "press down": 6, "press up": 3, "press back": 3, "longpress select": 1}
_OPENERS = (
    ["press select"],
    ["press down", "press select"],
    ["press down 2", "press select"],
    ["press up"],
    ["press down"],
)
# Skipped time costs what happens in it.
_WAKEUPS_PER_PERIOD, _WAKEUPS_PER_RETRY = 180, 2400
_NO_ADVANCE = "This emulator's clock cannot be driven, so timers were not lived through."
_BAD_ANSWERS = {
    "when the phone is offline": "http * fail",
    "when the server answers 503 with a web page": 'http * 503 "<h1>Service Unavailable</h1>"',
    "when the server's answer is empty": 'http * 200 ""',
    # The phone's system gives up on a request in the end, whether or not the app does.
    "when a request times out": "http * fail after 60",
}


@dataclass(frozen=True)
class Scenario:
    name: str
    rules: str
    """Those that read it."""
    play: Callable[[Probe, str], None]


SCENARIOS: list[Scenario] = []


def scenario(rules: str) -> Callable[[Callable[[Probe, str], None]], None]:
    return lambda play: SCENARIOS.append(Scenario(play.__name__.replace("_", " "), rules, play))


@scenario("crash leak heap stack layout contrast energy vibration network settings storage")
def launch(probe: Probe, rules: str) -> None:
    """With nothing stored, and again with what it has stored."""
    probe.launches = False
    with probe.running(Run("launch", when="at the first launch"), rules) as run:
        _start(probe)
        settled = _pass(probe, 10, tag="settled")
        probe.launches = True
        probe.online, probe.locates = bool(settled.hosts), settled.asked_position
        run.when = "when it is closed"
        probe.do("exit")
        run.rule, run.when = "storage", "at the second launch, with its own data"
        probe.do("relaunch")
    asked = any(it.by == "offline" for it in probe.requests())
    if not probe.launches and run.fault and not run.fault.kind and asked:
        # The phone code's fault may be its answer to being offline. The rest can do without one.
        run.rule, run.when = "network", "when the phone is offline"
        probe.network = "http * timeout"
        _launch_again(probe, rules)
    if probe.launches and not any(it.heap for _, it in probe.runs.samples()):
        probe.skip("leak heap stack energy vibration", probe.backend.debugger.missing.why)
    if probe.runs.alloy:
        probe.skip("leak heap", "What JavaScript holds inside Alloy's engine is not followed.")
        probe.skip("energy", "Alloy's engine has a timer of its own, so only redraws were judged.")


def _launch_again(probe: Probe, rules: str) -> None:
    with probe.running(Run("launch", when="at the first launch"), rules):
        _start(probe)
        probe.locates = _pass(probe, 10, tag="settled").asked_position
        probe.launches = probe.online = True


@scenario("energy leak network")
def idle(probe: Probe, rules: str) -> None:
    """Left alone, once an opening animation has had its time."""
    with probe.running(Run("idle", when="when it is left alone"), "energy"):
        _start(probe)
        _pass(probe, 10)
        probe.do("inspect energy", "mark")
        activity = _pass(probe, 10, tag="counted", wait=10).activity
        wakeups = sum(activity.counts.wakeups.values()) if activity else 0
        if probe.can_advance and wakeups <= 30:
            # A face may show seconds for a while after each launch.
            probe.do("advance 1m", "mark")
            activity = probe.do("advance 1m", tag="counted").activity or activity
        if activity:
            probe.wakeups_per_second = sum(activity.counts.wakeups.values()) / activity.seconds


@scenario("crash layout contrast heap stack")
def calendar(probe: Probe, rules: str) -> None:
    """Every hour once; every month and weekday, midnight and noon in both styles. It starts with
    the narrowest text, for a face that measures only at launch."""
    for style, some in HOURS.items():
        with probe.running(Run("calendar"), rules):
            _start(probe, *(["clock 12h"] if style == "12h" else []), at=NARROWEST)
            probe.do(*(f"time {moment(*it):%Y-%m-%dT%H:%M}" for it in enumerate(some)))


@scenario("crash layout contrast")
def states(probe: Probe, rules: str) -> None:
    with probe.running(Run("states"), rules):
        _start(probe)
        _pass(probe, 10, tag="uncovered")
        if probe.runs.face and probe.runs.platform.quick_view_height:
            probe.do("quickview on", tag="covered")
            probe.do("quickview off")
        probe.do("battery 0", "battery 100 charging", "tap")


@scenario("crash leak heap")
def hours(probe: Probe, rules: str) -> None:
    """Three equal spans across midnight. The first is for what is allocated only once."""
    rate = max(probe.wakeups_per_second, 1 / 60)
    period = next((it for it in (3600, 600, 120, 60) if it * rate <= _WAKEUPS_PER_PERIOD), 5)
    step = f"advance {spelt(period)}" if probe.can_advance else "time +61m"
    if not probe.can_advance:
        probe.skip("leak", _NO_ADVANCE)
    elif period < 3600:
        probe.skip("leak", f"It wakes so often that only {spelt(3 * period)} were lived through.")
    with probe.running(Run("hours", period=period if probe.can_advance else 0), rules):
        _start(probe, at="2026-12-31T23:58")
        _cycles(probe, step)


@scenario("crash layout contrast heap stack")
def walk(probe: Probe, rules: str) -> None:
    if probe.runs.face:
        return
    with probe.running(Run("walk"), rules):
        _start(probe)
        for step in random.Random(0).choices([*_WALK], [*_WALK.values()], k=_WALK_STEPS):
            if probe.do(step).exited:
                probe.do("relaunch")


@scenario("leak")
def screens(probe: Probe, rules: str) -> None:
    """Whatever a button opens from the first screen, opened and closed three times."""
    for *lead, opener in () if probe.runs.face else _OPENERS:
        when = f"each time that {opener.split()[1].title()} opens a screen"
        with probe.running(Run("screens", when=when), rules):
            _start(probe, then=lead)
            _cycles(probe, opener, "press back")


@scenario("network")
def network(probe: Probe, rules: str) -> None:
    cases = _BAD_ANSWERS if probe.online else {}
    cases = cases | ({"when the position is denied": "location denied"} if probe.locates else {})
    if not cases and b"XMLHttpRequest" in probe.app.member("pebble-js-app.js"):
        probe.skip(rules, "The phone code made no request by itself in the first 10 s.")
    if cases and not probe.can_advance:
        probe.skip(rules, f"{_NO_ADVANCE} Retries and stuck screens were not looked for.")
    for when, step in cases.items():
        with probe.running(Run("network", "network", when), rules):
            _start(probe, step)
            failed = _pass(probe, 70, tag="failed" if probe.can_advance else "")
            if probe.runs.face and failed.hosts and failed.tag and "503" in step:
                _await_retry(probe)


@scenario("settings")
def settings_page(probe: Probe, rules: str) -> None:
    if not has_settings(probe):
        return
    with probe.running(Run("settings", "settings", "when settings are saved"), rules):
        # Some faces take a setting in only at their next tick.
        redraw = f"time {START}{' hold' if probe.can_advance else ''}"
        _start(probe)
        if fields := clay_fields(probe):
            changed, other = ([saving(it)] for it in extremes(fields))
        elif fields := browser_fields(probe, rules):
            changed, other = map(saving_in_browser, extremes(fields))
        else:
            return
        _pass(probe, 10)
        probe.do(redraw, tag="default")
        probe.do(*changed)
        _pass(probe, 10)
        probe.do(redraw, "shot saved", tag="saved")
        probe.do("relaunch")
        _pass(probe, 10)
        probe.do(redraw, tag="relaunched")
        probe.do(*other)


@scenario("leak")
def saving_again(probe: Probe, rules: str) -> None:
    if has_settings(probe):
        with probe.running(Run("saving", "settings", "each time that settings are saved"), rules):
            _start(probe)
            if clay_fields(probe):
                _cycles(probe, saving({}))


@scenario("vibration")
def quiet_time(probe: Probe, rules: str) -> None:
    """A face at the full hour of a night, with its optional chimes turned on."""
    if not probe.runs.face:
        return
    with probe.running(Run("quiet", when="in Quiet Time"), rules):
        _start(probe, at="2026-09-30T02:58")
        fields = clay_fields(probe) if has_settings(probe) else []
        if chimes := [it for it in fields if "quiet" not in f"{it.key} {it.label}".lower()]:
            on = {str(it.key): True for it in chimes if it.type == "toggle"}
            probe.do(saving(extremes(chimes)[0] | on))
        probe.do("quiettime on")
        if any(note.startswith(("No effect", "Not applied")) for note in probe.session.notes):
            probe.skip(rules, f"Quiet Time could not be turned on. {probe.session.notes[-1]}")
            return
        probe.do("time 2026-09-30T02:59:55", tag="quiet")
        _pass(probe, 10, tag="quiet", wait=6)


@scenario("storage")
def upgrade(probe: Probe, rules: str) -> None:
    if not probe.previous:
        probe.skip(rules, "No previous version was given, so its stored data was not tried.")
        return
    with probe.running(Run("upgrade", "previous", "in its previous version"), rules) as run:
        _start(probe, install=probe.previous)
        _pass(probe, 10)
        if fields := clay_fields(probe):
            probe.do(saving(extremes(fields)[0]))
        probe.do("exit")
        run.rule, run.when = "storage", "on the data that its previous version stored"
        probe.do(f"{probe.install} keep")
        _pass(probe, 70)


def moment(number: int, hour: int) -> datetime:
    """The next month and weekday, with wide digits, and a minute that is not the last one's."""
    month, minute = (number + 8) % 12 + 1, (48, 0, 58, 44)[number % 4]
    days = (datetime(2026, month, day, hour, minute) for day in range(22, 29))
    return next(it for it in days if it.weekday() == (number + 2) % 7)


def _start(
    probe: Probe, *first: str, at: str = START, install: str = "", then: list[str] | None = None
) -> Sample:
    phone = [probe.network, _POSITION] if probe.app.has_javascript else []
    return probe.do(*phone, *first, f"time {at}", install or probe.install, *then or ())


def _pass(probe: Probe, seconds: int, tag: str = "", wait: int = 2) -> Sample:
    """Where time cannot be skipped, `wait` real seconds have to do."""
    return probe.do(f"advance {spelt(seconds)}" if probe.can_advance else f"wait {wait}", tag=tag)


def _cycles(probe: Probe, *steps: str) -> None:
    for number in range(3):
        for step in steps[:-1]:
            if probe.do(step).exited:
                return
        if probe.do(steps[-1], tag="cycle").exited:
            return
        if not number:
            probe.do("mark")


def _await_retry(probe: Probe) -> None:
    probe.do("mark")
    lived = 0
    for minutes in _RETRY_MINUTES:
        if (lived + minutes) * 60 * probe.wakeups_per_second > _WAKEUPS_PER_RETRY:
            why = f"It did not retry in {lived} minutes, and wakes too often to wait for longer."
            return probe.skip("network", why)
        lived += minutes
        last = lived == sum(_RETRY_MINUTES)
        if probe.do(f"advance {minutes}m", tag="waited" if last else "").hosts:
            break
    return None

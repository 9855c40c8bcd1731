"""Rules and shrinking, which are pure functions, on samples like those of the real emulator."""

from collections import Counter
from types import SimpleNamespace

import pytest

from pebble_mcp import platforms
from pebble_mcp.audit import RULES, replay, scenarios
from pebble_mcp.audit.extremes import AWKWARD_TEXT, extremes
from pebble_mcp.audit.rules import suspects
from pebble_mcp.audit.samples import Run, Runs, Sample
from pebble_mcp.devloop.debug.commands.calls import Activity, Source, VibrationRow
from pebble_mcp.devloop.debug.commands.memory import HeapReport, StackReport
from pebble_mcp.devloop.debug.trace.events import Counts
from pebble_mcp.devloop.debug.trace.run import Site
from pebble_mcp.devloop.phone.fields import Field
from pebble_mcp.devloop.session.incidents import Crash
from pebble_mcp.devloop.text import Line
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.flow import parser

EMERY = platforms.DEFAULT
CUT = "'Wednesday' is cut by the round bezel."
PALE = "'Rain' has poor contrast: Yellow on White is 1.1:1 on the display, under 3:1."
DROPPED = "The watch dropped a message with A. The message has 90 bytes, and the inbox only 64."
BUZZ = [VibrationRow("short", "main.c", 7)]
MENU = [SimpleNamespace(kind="menu")]


def run(scenario, *samples, **options):
    return Run(scenario, samples=[Sample("app a"), *samples], **options)


def at(tag="", **seen):
    return Sample("advance 1m", tag, **seen)


def said(text, y=10, height=20):
    return [Line(text, (10, y, 80, height), "GOTHIC_24", "Black", "White")]


def heap(count=1, peak=1000):
    return HeapReport(
        10_000, 1000, peak, 0, [Site("main.c", 9, "malloc", count, 100 * count)], None, None
    )


def cycles(scenario, *counts, texts="aaa", **options):
    seen = zip(counts, texts, strict=True)
    return run(scenario, *(at("cycle", heap=heap(n), lines=said(t)) for n, t in seen), **options)


def idle(ticks, changes, hosts=()):
    counts = Counts(
        0, wakeups=Counter(tick=ticks), redraws=ticks, unchanged_redraws=ticks - changes
    )
    seen = Activity("", 60, counts, [Source("tick_timer_service_subscribe", "main.c", 5)], [])
    return run("idle", at("counted"), at("counted", activity=seen, hosts=hosts))


def saved(*screens, hosts=()):
    moments = zip(("default", "saved", "relaunched"), screens, strict=True)
    return run("settings", *(at(tag, frame=Frame(EMERY, it), hosts=hosts) for tag, it in moments))


def network(text="No data", later=None):
    waited = [] if later is None else [at("waited", hosts=later)]
    return run("network", at("failed", hosts=["a.example"], lines=said(text)), *waited)


def covered(after):
    return run("states", at("uncovered", lines=said("10:09", 180, 40)), at("covered", lines=after))


def judged(*runs, face=True, rules=RULES):
    found = suspects(Runs(EMERY, face, list(runs)), rules)
    for it in found:
        assert not parser.parse("\n".join([*it.steps, it.check or ""])).errors
    return [f"{it.rule} {it.severity}" for it in found]


@pytest.mark.parametrize(
    ("finding", "face", "faulty", "twin"),
    [
        (
            "crash error",
            True,
            run("walk", at(fault=Crash("Boom", kind="other"))),
            run("walk", at()),
        ),
        (
            "leak error",
            True,
            cycles("hours", 1, 2, 3, period=60),
            cycles("hours", 1, 2, 2, period=60),
        ),
        ("leak warning", True, cycles("hours", 1, 2, 3, period=3600), cycles("hours", 1, 1, 2)),
        (
            "leak warning",
            False,
            cycles("screens", 1, 2, 3),
            cycles("screens", 1, 2, 3, texts="abc"),
        ),
        (
            "heap warning",
            True,
            run("walk", at(heap=heap(peak=9001))),
            run("walk", at(heap=heap(peak=9000))),
        ),
        (
            "stack warning",
            True,
            run("walk", at(stack=StackReport(2048, 1900, None))),
            run("walk", at(stack=StackReport(4096, 1900, None))),
        ),
        (
            "layout warning",
            True,
            run("calendar", at(warnings=[CUT])),
            run("calendar", at(warnings=[CUT], still=False)),
        ),
        (
            "layout note",
            False,
            run("walk", at(warnings=[CUT])),
            run("walk", at(warnings=[CUT], layers=MENU)),
        ),
        ("layout warning", True, covered([]), covered(said("10:09", 120, 40))),
        (
            "contrast warning",
            True,
            run("launch", at(warnings=[PALE])),
            run("settings", at(warnings=[PALE])),
        ),
        ("energy warning", True, idle(60, 1), idle(60, 60)),
        ("energy note", False, idle(60, 0), idle(1, 0)),
        ("energy warning", True, idle(1, 1, ["a"] * 6), idle(1, 1, ["a"])),
        (
            "vibration warning",
            True,
            run("launch", at(vibrations=BUZZ)),
            run("calendar", at(vibrations=BUZZ)),
        ),
        (
            "vibration warning",
            True,
            run("quiet", at("quiet", vibrations=BUZZ)),
            run("quiet", at(vibrations=BUZZ)),
        ),
        ("network warning", True, network(later=[]), network(later=["a.example"])),
        ("network warning", False, network("Loading…"), network("Unloading dock")),
        (
            "settings error",
            True,
            run("settings", at(dropped=[DROPPED])),
            run("settings", at(dropped=["busy"])),
        ),
        ("settings warning", True, saved(b"ab", b"cd", b"ab"), saved(b"ab", b"cd", b"cd")),
        (
            "settings warning",
            True,
            saved(b"ab", b"cd", b"cb"),
            saved(b"ab", b"cd", b"cb", hosts=["a"]),
        ),
        (
            "storage error",
            True,
            run("upgrade", at(fault=Crash("Boom")), rule="storage"),
            run("upgrade", at(fault=Crash("Boom")), rule="previous"),
        ),
        (
            "storage error",
            True,
            run("launch", at(fault=Crash("cannot read 'a' of null"))),
            run("launch", at()),
        ),
    ],
)
def test_a_rule_tells_a_fault_from_what_only_resembles_it(finding, face, faulty, twin):
    assert judged(faulty, face=face) == [finding]
    assert judged(twin, face=face) == []


def test_one_cause_is_one_finding_under_the_rule_that_was_asked_for():
    thrown = [run("network", at(fault=Crash(it, "index.js", 4)), rule="network") for it in "ab"]
    assert judged(*thrown) == ["network error"]
    assert judged(*thrown, rules=["crash"]) == ["crash error"]
    cuts = [at(warnings=[CUT]), at(warnings=[CUT.replace("'Wednesday'", "'May' (and 2 more)")])]
    assert judged(run("calendar", *cuts)) == ["layout warning"]


def test_a_line_under_the_bezel_is_one_finding_with_its_layers_line():
    held = "The text layer made at a.c:7 holds 'a b', but shows only 'b': it " + CUT[12:]
    (found,) = suspects(Runs(EMERY, True, [run("launch", at(warnings=[CUT, held]))]), RULES)
    assert (found.file, found.line, found.check) == ("a.c", 7, 'expect no warning "is cut by the"')


def test_an_alloy_face_is_judged_by_its_redraws_and_not_by_its_engines_timer():
    def checks(redraws):
        counts = Counts(
            0, wakeups=Counter(timer=1800), redraws=redraws, unchanged_redraws=redraws - 1
        )
        counted = run("idle", at("counted", activity=Activity("", 60, counts, [], [])))
        return [it.check for it in suspects(Runs(EMERY, True, [counted], alloy=True), RULES)]

    assert checks(redraws=1) == []
    assert checks(redraws=60) == ["expect energy redraws below 20"]


def test_a_leak_says_when_memory_runs_out():
    (found,) = suspects(Runs(EMERY, True, [cycles("hours", 1, 2, 3, period=3600)]), RULES)
    assert found.message == "malloc leaks 100 bytes every 1h. Memory runs out in about 3d."
    assert (found.file, found.line) == ("main.c", 9)


def test_a_flow_shrinks_to_the_steps_and_settings_that_matter():
    walk = [
        "press down",
        "press select",
        "press down",
        "tap",
        'settings {"a": 1, "b": 2}',
        "press up",
    ]

    def fails(steps):
        return "press select" in steps and '"b"' in "".join(steps) and steps[-1] == "press up"

    assert replay.shrunk(["time 10:09", "app a", *walk], fails) == [
        *("time 10:09", "app a"),
        *("press select", 'settings {"b": 2}', "press up"),
    ]
    assert replay.shrunk(["app a", *walk], lambda steps: False) is None


def test_the_calendar_has_every_month_weekday_and_hour():
    hours = set()
    for style_hours in scenarios.HOURS.values():
        moments = [scenarios.moment(*it) for it in enumerate(style_hours)]
        assert len({it.month for it in moments}) == 12
        assert len({it.weekday() for it in moments}) == 7
        assert {0, 12, 23} <= {it.hour for it in moments}
        hours |= {it.hour for it in moments}
    assert len(hours) == 24


def test_each_setting_goes_to_both_ends_and_first_away_from_its_default():
    fields = [
        Field("on", "", "toggle", True),
        Field("pick", "", "select", "c", {"a": "", "b": "", "c": ""}),
        Field("size", "", "slider", 4, min=1, max=10, step=2),
        Field("name", "", "input", "Ada"),
        Field("mail", "", "input", "", input_type="email"),
    ]
    assert extremes(fields) == (
        {"on": False, "pick": "a", "size": 9, "name": AWKWARD_TEXT},
        {"on": True, "pick": "c", "size": 1, "name": ""},
    )

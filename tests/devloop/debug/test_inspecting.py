import re

import pytest

from tests.devloop.debug.faults import FILE, choose, doing, launched, line, place


def inspect(tools, what, **more):
    return tools.ok("emu_inspect", what=what, **more)[what]


def test_the_heap_its_leaks_and_the_stack(tools, app):
    tools.ok("emu_input", steps=launched("replace") + "expect no leak\nexpect heap below 5000")
    failed = tools.fails("emu_input", steps=doing("leak") + "press up\nexpect no leak within 0")
    leak = {"file": FILE, "line": line("leak"), "call": "gbitmap_create_blank", "count": 1}
    assert leak.items() < failed["leaks"][0].items() and place("leak") in failed["error"]

    heap = inspect(tools, "heap")
    assert heap["sites"][0] == failed["leaks"][0]
    assert sum(site["bytes"] for site in heap["sites"]) == heap["used_bytes"] <= heap["peak_bytes"]
    assert 100_000 < heap["largest_free_bytes"] < heap["total_bytes"] - heap["used_bytes"]
    assert (
        "not below"
        in tools.fails("emu_input", steps=f"expect heap below {heap['peak_bytes']}")["error"]
    )
    tools.ok("emu_input", steps="mark\nexpect no leak")

    stack = inspect(tools, "stack")
    assert 0 < stack["peak_bytes"] < stack["total_bytes"] <= 4096
    tools.ok("emu_input", steps=f"expect stack below {stack['total_bytes']}")
    tools.fails("emu_input", steps=f"expect stack below {stack['peak_bytes']}")

    assert tools.ok("pebble_install", target=app)["previous_run"]["leaks"] == failed["leaks"][:1]


REFUSED = {
    "s_stop": "Did you mean s_stops?",
    "s_stops[2]": "outside an array of 2",
    "s_stops[0].nam": "Did you mean name?",
    "find(42)": "no global or static",
    "s_callback()": "never runs code",
    "s_left = 0": "not understood",
    "*s_rows[0]": "NULL",
    "*s_title": "do not say what a TextLayer holds",
    "s_stops[": "ends too soon",
    "(" * 300: "too long",
}


def test_variables(tools, app):
    tools.ok("pebble_install", target=app)
    listed = inspect(tools, "variables")
    harbour = {"id": 1, "name": "Harbour", "mode": "ModeIdle", "open": True, "delay": -3}
    assert (listed["s_stops"][0], listed["s_left"], listed["s_callback"]) == (harbour, 3, "NULL")
    assert f"text_layer_create at {place('title')}" in listed["s_title"]
    assert listed["s_picture"] == "<optimised out>"
    assert inspect(tools, "variables", expression="s_stops[ModeRiding].name") == "Old Town"
    assert inspect(tools, "variables", expression="s_next")["delay"] == 7
    assert inspect(tools, "variables", expression="buzz::durations[s_next->id]") == 300
    for expression, words in REFUSED.items():
        assert words in tools.fails("emu_inspect", what="variables", expression=expression).raw

    holds = ['s_next->name "Old Town"', "s_next->mode ModeRiding", "s_next->mode 1", "s_left 0x3"]
    holds += ["s_next->open false", "s_callback NULL", "s_stops[0].delay -3"]
    tools.ok("emu_input", steps="".join(f"expect value {it}\n" for it in holds))
    for wrong in ("s_left 4", "s_next->name Old", "s_picture NULL", "s_stops 1", "s_left true"):
        tools.fails("emu_input", steps=f"expect value {wrong} within 0")


def test_layers_tell_where_text_has_gone(tools, app):
    tools.ok("pebble_install", target=app)
    window, title = inspect(tools, "layers")
    assert (window["kind"], window["line"]) == ("window", line("window"))
    made = {"file": FILE, "line": line("title")}
    assert title == {"depth": 1, "kind": "text", "frame": [30, 70, 140, 40], "text": "Ready"} | made

    failed = tools.fails("emu_input", steps=doing("outside") + "expect text Ready within 0")
    assert f"made at {place('title')} holds it, but is outside the screen" in failed["why"]
    assert "outside the screen" in failed["warnings"][0]
    assert inspect(tools, "layers")[1]["problem"] == "is outside the screen"

    for mistake, words in (("no_resource", "gave NULL"), ("local_text", "gave the text layer")):
        warnings = tools.ok("emu_input", steps=doing(mistake))["warnings"]
        assert f"{place(mistake)} {words}" in warnings[0]


def test_vibrations_and_refused_calls(tools, app):
    buzzed = tools.ok("emu_input", steps=launched("buzz") + "expect vibration")
    assert buzzed["vibrations"] == [
        {"pattern": "100 50 300", "file": FILE, "line": line("custom")},
        {"pattern": "short", "file": FILE, "line": line("buzz")},
    ]
    assert place("custom") in tools.fails("emu_input", steps="expect no vibration")["error"]
    assert "vibrations" not in tools.ok("emu_input", steps="press up\nexpect no vibration")
    tools.fails("emu_input", steps="expect vibration within 0")

    tools.ok("emu_input", steps=doing("wakeups"))
    unasked = inspect(tools, "calls")
    assert unasked["calls"][0]["line"] == line("refused")
    assert "within a minute" in unasked["calls"][0]["refused"]
    assert "repeat the step" in unasked["note"]
    tools.ok("emu_input", steps=doing("repaint"))
    assert inspect(tools, "calls", expression="dirty") == {
        "calls": [{"call": "layer_mark_dirty", "file": FILE, "line": line("redraw"), "count": 1}]
    }


def test_energy_counts_redraws_that_change_nothing(tools, app):
    flow = f"app faults\n{choose('ticking')}press select\nmark\nwait 2.1\ninspect energy"
    (inspected,) = tools.ok("flow_run", flow_text=flow)["inspected"]
    energy = inspected["energy"]
    assert energy["counts"]["unchanged_redraws"] == energy["counts"]["redraws"] >= 1
    assert energy["per_hour"]["wakeups"] == pytest.approx(3600, rel=0.6)
    (subscription,) = energy["subscriptions"]
    assert (subscription["line"], subscription["every"]) == (line("ticking"), "second")


def test_persisted_keys_and_a_clipped_word(tools, real_app):
    tools.ok("emu_input", steps=launched("store") + "wait 1")
    keys = inspect(tools, "storage")["persist"]
    shown = {it["key"]: it.get("text") or it.get("number") or it["hex"][:8] for it in keys}
    assert shown == {1: -7, 2: "Harbour", 3: "0102ff00", 4: 1}
    assert keys[2]["bytes"] == 170

    (warning,) = tools.ok("emu_input", steps=doing("clipped"))["warnings"]
    # How much of the h is left depends on the SDK's font.
    assert re.search("holds 'thousands', but shows only 'h?ousands'", warning)

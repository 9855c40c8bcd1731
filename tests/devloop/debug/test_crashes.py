from pebble_mcp.devloop.debug.diagnosis import hangs
from pebble_mcp.devloop.watch import timeouts
from tests.devloop.debug.faults import CRASHES, FILE, choose, doing, launched, line, place
from tests.fakes.phone import set_quirks


def test_each_kind_of_crash_gives_its_cause_and_line_in_the_call_that_caused_it(tools, app):
    seen = {}
    for action, (_, words) in CRASHES.items():
        crash = tools.fails("emu_input", steps=launched(action))["crash"]
        seen[action] = (crash["kind"], crash["file"], crash["line"])
        assert words in crash["message"]
    expected = {it: (kind, FILE, line(it)) for it, (kind, _) in CRASHES.items()}
    # The older processor has no stack limit, so it faults only where the frame is first used.
    at_first_use = {"big_local": ("stack_overflow", FILE, line("page_used"))}
    assert seen in (expected, expected | at_first_use)


def test_a_null_pointer_has_its_callers_and_is_reported_once(tools, app):
    crash = tools.fails("emu_input", steps=launched("null_pointer"))["crash"]
    assert crash["kind"] == "bad_pointer"
    rows = [(row["function"], row["line"]) for row in crash["backtrace"]]
    assert rows[:2] == [("show", line("show")), ("null_pointer", line("null_pointer"))]
    assert rows[-1][0] == "main"
    assert crash["backtrace"][1]["variables"]["ref"] == "<optimised out>"
    assert "crash" not in tools.ok("emu_screenshot")

    tools.ok("pebble_install", target=app)
    failed = tools.fails("emu_input", steps="message 2=1")
    assert place("no_tuple") in failed["error"]

    tools.fails("emu_input", steps=launched("failed_check"))
    assert "crash" not in tools.ok("emu_input", steps="wait 0.3")


def test_the_older_emulator_survives_a_diagnosis(tools, fake_app):
    set_quirks("old-stub")
    for action in ("null_callback", "recursion"):
        failed = tools.fails("emu_input", steps=launched(action))
        assert (failed["crash"]["kind"], failed["crash"]["line"]) == (
            CRASHES[action][0],
            line(action),
        )
        assert "recovery" not in failed


def test_a_hang_gives_its_loop(tools, app):
    crash = tools.fails("emu_input", steps=launched("hang"))["crash"]
    assert (crash["kind"], crash["function"], crash["line"]) == ("hang", "hang", line("hang"))


def test_on_a_busy_machine_a_hang_is_told_before_the_firmware_resets(tools, real_app, monkeypatch):
    tools.ok("emu_input", steps=f"app faults\n{choose('hang')}")
    monkeypatch.setattr(timeouts, "crowding", lambda: timeouts.MOST_STRETCH)
    failed = tools.fails("emu_input", steps="press select")
    assert (failed["crash"]["kind"], failed["crash"]["line"]) == ("hang", line("hang"))
    assert "recovery" not in failed


def test_a_null_callback_has_its_line_when_it_is_a_functions_last_call(tools, real_app):
    for action in ("last_call", "inner_last_call"):
        crash = tools.fails("emu_input", steps=launched(action))["crash"]
        assert (crash["function"], crash["line"]) == ("notify", line("last_call"))
        assert "a NULL function pointer" in crash["message"]
    assert crash["called_from"] == place("inner_last_call")


def test_an_app_that_sleeps_in_a_handler_hangs_too(tools, app):
    crash = tools.fails("emu_input", steps=launched("blocked"))["crash"]
    assert (crash["kind"], crash["line"]) == ("hang", line("blocked"))
    assert "inside psleep" in crash["message"]


def test_a_bundle_without_symbols_gives_the_kind_and_no_line(tools, app):
    pbw = tools.ok("pebble_build", project_dir=app)["pbw"]
    bare = app.with_name("bare.pbw")
    bare.write_bytes((app / pbw).read_bytes())
    tools.ok("pebble_install", target=bare)
    crash = tools.fails("emu_input", steps=doing("failed_check"))["crash"]
    assert crash["kind"] == "assert" and "line" not in crash
    assert "project folder" in crash["hint"]
    assert tools.fails("emu_inspect", what="variables")["code"] == "debug_unavailable"


def test_a_loops_head_is_found_when_only_its_body_repeats():
    source = [
        "for (;;) {",
        "  for (i = 0; i < 3; i++) {",
        "  }",
        "  if (a) {",
        "    b();",
        "  }",
        "}",
    ]
    assert [hangs.loop_start(source, number) for number in (1, 2, 5)] == [1, 2, 1]
    assert hangs.loop_start(["while (a)", "  b();"], 2) == 1
    assert hangs.loop_start([], 9) == 9

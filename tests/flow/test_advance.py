"""`advance` runs code of ours inside the firmware, so most of it needs a real one."""

import time

import pytest

from pebble_mcp import Watch, work
from pebble_mcp.errors import InputError
from pebble_mcp.flow import parser
from tests import probe, timekeeper
from tests.timekeeper import start


@pytest.fixture
def new_boards(real_emulator):
    if real_emulator.version == "4.9.148":
        pytest.skip("needs an SDK after 4.9.148")
    timekeeper.make()


def counts(**values):
    return "".join(f"expect value s_{name} {it} within 0\n" for name, it in values.items())


@pytest.mark.timeout(1800)
def test_a_day_brings_every_tick_timer_and_wakeup_once_and_on_time(new_boards):
    with Watch() as watch:
        watch.run(start("2026-05-04T10:08:30") + "advance 1d")
        watch.run(counts(ticks=1440, hours=24, days=1, weather=48, wrong=0))
        # These come every 7, 100 and 13 minutes.
        watch.run(counts(timers=205, wakeups=14, phone_timers=110))
        watch.run('expect requests 48 "weather"\nexpect text "10:08" within 0')


@pytest.mark.timeout(1800)
def test_what_time_brings_can_be_expected(new_boards, tools):
    flows = {
        "the hour": f"""{start("10:58")}time 10:58
            advance 1m
            expect no vibration
            advance 1m
            expect vibration""",
        "a wakeup": f"""{start("10:00", timekeeper.SLEEPS)}exit
            advance 19m
            expect no log "by wakeup: 1"
            advance 2m
            expect log "by wakeup: 1" within 0
            expect text "10:21" within 0""",
        "summer time": f"""{start("2026-03-29T01:20 Europe/Berlin")}advance 50m
            expect text "03:10" within 0
            expect text "UTC 01:10" within 0
            expect request "at=1:30" within 0
            expect request "at=3:0" within 0
            {counts(ticks=50, hours=1, wrong=0)}""",
        "seconds": f"""{start("10:09:30", timekeeper.SECONDS)}advance 90s
            advance 30s
            wait 2
            expect text "10:11:30" within 0
            {counts(ticks=120, wrong=0)}
            time 10:12
            expect no text "10:12:00" within 10""",
    }
    for name, flow in flows.items():
        tools.ok("flow_run", flow_text=f"# {name}\n{flow}")


@pytest.mark.timeout(1800)
def test_the_faults_of_a_long_run_are_found(new_boards):
    weather = 'http * 503 once\nadvance 1h\nexpect request "10:30"\nexpect request "11:0" within 0'
    with Watch() as watch:
        watch.run(start("10:08") + weather)
        with pytest.raises(AssertionError, match="11:0"):
            watch.run(start("10:08", timekeeper.GIVES_UP) + weather)
        with pytest.raises(AssertionError, match=rf"main.c:{timekeeper.line('the leak')}\b"):
            watch.run(start("10:08", timekeeper.LEAKS) + "mark\nadvance 10m\nexpect no leak")
        crash = rf"main.c:{timekeeper.line('the crash')}\b.* 2026-05-04 03:07:00, after 7m\."
        with pytest.raises(AssertionError, match=crash):
            watch.run(start("2026-05-04T03:00", timekeeper.CRASHES) + "advance 1d")
        with pytest.raises(AssertionError, match=r"main.c:\d+.* 10:07:0\d"):
            watch.run(start("10:05", timekeeper.HANGS) + "advance 1d")


@pytest.mark.timeout(600)
def test_an_app_that_takes_up_the_accelerometer_gets_its_samples(new_boards):
    with Watch() as watch:
        watch.run(start("10:00", timekeeper.SAMPLES) + "advance 8m")
        assert 25 * 60 <= watch.inspect("variables", "s_samples") <= 25 * 75


@pytest.mark.timeout(600)
def test_after_a_cancelled_advance_the_watch_keeps_real_time(new_boards):
    def heard(progress):
        if progress.message.startswith("Advanced") and progress.done > 120:
            job.cancelled.set()

    job = work.Work(on_progress=heard)
    with Watch() as watch:
        watch.run(start("10:01", timekeeper.SECONDS) + "time 10:02")
        with pytest.raises(work.Cancelled):
            job.run(lambda: watch.advance("1d"))
        before, began = watch.inspect("variables", "s_last"), time.monotonic()
        watch.wait(4)
        passed = watch.inspect("variables", "s_last") - before
        assert 2 <= passed <= time.monotonic() - began + 1


def test_older_boards_refuse_and_say_why(any_emulator, tools, request):
    if any_emulator == "real" and request.getfixturevalue("real_sdk").version != "4.9.148":
        pytest.skip("needs SDK 4.9.148")
    tools.ok("emu_start")
    for step in ("advance 1h", "time 10:09 hold"):
        answer = tools.fails("emu_input", steps=step)
        assert "cannot be driven" in answer["error"] and "after SDK 4.9.148" in answer["why"]


def test_the_phones_timers_fire_in_order_at_their_moments(any_phone):
    probe.with_script("""
        function say(what) { return function () { console.log(what + ' ' + Date.now()); }; }
        Pebble.addEventListener('appmessage', function () {
          setInterval(say('often'), 400000);
          setTimeout(function () { setTimeout(say('once'), 100001); }, 500000);
        });
    """)
    with Watch() as watch:
        watch.app("probe")
        phone, date = watch._session.device.watch.phone, 1_600_000_000
        phone.call("step_to", date=date, seconds=1)
        watch.message({"THROW": 1})
        for _ in range(6):
            while not (reply := phone.call("step_to", date=date, seconds=1))["rested"]:
                continue
            date += reply["due_ms"] / 1000
        phone.call("stop_stepping")
        said = [line.removeprefix("pkjs> ") for line in watch.look().logs if "pkjs" in line]
    assert said == [
        "often 1600000400000",
        "once 1600000600001",
        "often 1600000800000",
        "often 1600001200000",
    ]


@pytest.mark.parametrize(
    ("written", "meant"), [("90s", "1m 30s"), ("1H30M", "1h 30m"), ("+48 hours", "2d")]
)
def test_a_duration_is_read_as_it_was_meant(written, meant):
    assert parser.parse_step(f"advance {written}").duration == meant


@pytest.mark.parametrize("written", ["", "5", "1.5h", "-1h", "0s", "32d", "500ms", "1 month"])
def test_a_doubtful_duration_is_refused(written):
    with pytest.raises(InputError, match="duration"):
        parser.parse_step(f"advance {written}")

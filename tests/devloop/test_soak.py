"""Mixed calls from concurrent clients, while emulators are frozen or killed and calls cancelled.

PEBBLE_TEST_SOAK_CALLS sets the length. Run it with `-s` to see the figures.
"""

import itertools
import os
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psutil

from pebble_mcp.devloop.emulator import state_file
from tests import probe
from tests.clients import StdioClient

CALLS = int(os.environ.get("PEBBLE_TEST_SOAK_CALLS", "0"))
CALLS_PER_FAULT = 40 if CALLS else 16
# A short run is still loading modules and fonts in its second half.
GROWTH_MB = 2 if CALLS >= 2000 else 25
# Above the limit of 50 s only by what a busy machine adds.
HUNG_SECONDS = 60


ASKS_FOR_WORDS = """
Pebble.addEventListener('ready', function () {
  navigator.geolocation.getCurrentPosition(function (at) {
    var request = new XMLHttpRequest();
    request.onload = function () { Pebble.sendAppMessage({ WORDS: request.responseText }); };
    request.open('GET', 'http://127.0.0.1:9/words?lat=' + at.coords.latitude);
    request.send();
  }, function () {});
});
"""


def plain_calls(number):
    """Rows of weight, kind, tool and arguments."""
    # Any other input between the two marks would show in the logs.
    marked = f"message {number + 1}=1\npress up\npress down\nmessage {number + 1}=2"
    counted = "app probe\npress up\nexpect text 'Count 1'\nshot one"
    return [
        (35, "ok", "emu_screenshot", {}),
        (15, "ok", "emu_logs", {"seconds": 0.05}),
        (10, "ok", "capabilities", {}),
        (28, "input", "emu_input", {"steps": marked}),
        (8, "ok", "pebble_install", {"target": "probe"}),
        (4, "ok", "flow_run", {"flow_text": counted}),
    ]


def real_calls(number):
    """The stand-in has no firmware to debug, and its phone takes no rules."""
    mocked = f'location {number % 90} 0\nhttp * 200 "No {number}"\nrelaunch\nexpect text "No"'
    inspected = f'message WORDS="At {number}"\ninspect variables s_words'
    return [
        (8, "phone", "emu_input", {"steps": mocked}),
        (8, "variable", "emu_input", {"steps": inspected}),
        (8, "heap", "emu_inspect", {"what": "heap"}),
        (3, "crash", "emu_input", {"steps": "relaunch\nlongpress select 700"}),
    ]


def inputs_between_marks(logs, number):
    events = re.findall(r"key=\d+|count=-?\d+", "\n".join(logs))
    start, end = (at for at, event in enumerate(events) if event == f"key={number + 1}")
    return events[start + 1 : end]


def do_damage(chance, seen):
    for row in state_file.running():
        part, fault = chance.choice(["qemu", "phone"]), chance.choice(["suspend", "kill"])
        with suppress(psutil.Error):
            getattr(psutil.Process(getattr(row, f"{part}_pid")), fault)()
            seen.append(f"{fault} {part}")


def check(kind, answer, number):
    if kind == "input":
        up, down = (int(event[6:]) for event in inputs_between_marks(answer["logs"], number))
        assert up == down + 1, answer.raw
    elif kind == "phone":
        assert f"No {number}" in answer["text"], answer.raw
        assert answer["requests"][-1]["url"].endswith(f"lat={number % 90}"), answer.raw
    elif kind == "variable":
        assert f"At {number}" in str(answer["inspected"]), answer.raw
    elif kind == "heap":
        assert 0 < answer["heap"]["used_bytes"] < answer["heap"]["total_bytes"], answer.raw
    elif kind == "crash":
        assert answer["crash"]["line"] == probe.CRASH_LINE, answer.raw


def make_call(server, number, seen, real):
    chance = random.Random(number)
    if number % CALLS_PER_FAULT == CALLS_PER_FAULT // 2:
        do_damage(chance, seen)
    calls = plain_calls(number) + (real_calls(number) if real else [])
    ((_, kind, tool, arguments),) = chance.choices(calls, [row[0] for row in calls])
    pending = server.start(tool, **arguments)
    if chance.random() < 0.06:
        time.sleep(chance.random())
        if pending.cancel():
            return seen.append("cancelled")
    answer = pending.result(HUNG_SECONDS)
    while "job" in answer:
        answer = server.start(tool, job=answer["job"]).result(HUNG_SECONDS)
    if answer.is_error and not (kind == "crash" and "crash" in answer):
        assert "fault of its own" not in answer["error"] and answer["next"], answer.raw
        seen.append(re.sub(r"^Line.*?: ", "", answer["error"]))
    else:
        check(kind, answer, number)
        seen.append(kind)
    if kind == "crash" or (answer.is_error and tool == "emu_input"):
        server.start("pebble_install", target="probe").result(HUNG_SECONDS)
    return None


def footprint(servers):
    return [(it.memory_info().rss >> 20, it.num_fds(), it.num_threads()) for it in servers]


def test_nothing_hangs_interleaves_leaks_or_is_orphaned(any_emulator, monkeypatch):
    monkeypatch.delenv("PEBBLE_MCP_CALL_SECONDS")
    real = any_emulator == "real"
    probe.with_script(ASKS_FOR_WORDS) if real else probe.make()
    calls = CALLS or (120 if real else 32)
    seen, footprints = [], []
    with StdioClient() as one, StdioClient(protocol="old") as other, ThreadPoolExecutor(4) as pool:
        servers = probe.servers()
        clients = itertools.cycle([one, other])
        for numbers in ([], range(calls // 2), range(calls // 2, calls)):
            for call in [pool.submit(make_call, next(clients), it, seen, real) for it in numbers]:
                call.result()
            for client in (one, other):
                assert client.finish("flow_run", flow_text="app probe\nshot one")["passed"]
            footprints.append(footprint(servers))
        # QEMU, the phone, and on the real emulator the debugger's guard.
        assert len(probe.started_here()) == len(servers) + 2 + real
    print(dict(Counter(seen)), "MB, files, threads:", footprints)
    assert probe.started_here() == []
    assert {row[1] for row in plain_calls(0) + (real_calls(0) if real else [])} <= set(seen)
    for (memory, files, _), (later_memory, later_files, _) in zip(*footprints[1:], strict=True):
        assert later_memory <= memory + GROWTH_MB and later_files <= files + 2

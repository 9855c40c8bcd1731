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

CALLS = int(os.environ.get("PEBBLE_TEST_SOAK_CALLS", "32"))
CALLS_PER_FAULT = min(40, CALLS // 2)
# A short run is still loading modules and fonts in its second half.
GROWTH_MB = 2 if CALLS >= 2000 else 25
# Above the limit of 50 s only by what a busy machine adds.
HUNG_SECONDS = 60


def some_call(chance, number):
    # Any other input between the two marks would show in the logs.
    marked = f"message {number + 1}=1\npress up\npress down\nmessage {number + 1}=2"
    return chance.choices(
        [
            ("emu_screenshot", {}),
            ("emu_logs", {"seconds": 0.05}),
            ("capabilities", {}),
            ("emu_input", {"steps": marked}),
            ("pebble_install", {"target": "probe"}),
            ("flow_run", {"flow_text": "app probe\npress up\nexpect text 'Count 1'\nshot one"}),
        ],
        weights=[35, 15, 10, 28, 8, 4],
    )[0]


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


def make_call(server, number, seen):
    chance = random.Random(number)
    if number % CALLS_PER_FAULT == CALLS_PER_FAULT // 2:
        do_damage(chance, seen)
    tool, arguments = some_call(chance, number)
    pending = server.start(tool, **arguments)
    if chance.random() < 0.06:
        time.sleep(chance.random())
        if pending.cancel():
            return seen.append("cancelled")
    answer = pending.result(HUNG_SECONDS)
    while "job" in answer:
        answer = server.start(tool, job=answer["job"]).result(HUNG_SECONDS)
    if answer.is_error:
        assert "fault of its own" not in answer["error"] and answer["next"], answer.raw
        seen.append(re.sub(r"^Line.*?: ", "", answer["error"]))
        if tool == "emu_input":
            server.start("pebble_install", target="probe").result(HUNG_SECONDS)
    elif tool == "emu_input":
        up, down = (int(event[6:]) for event in inputs_between_marks(answer["logs"], number))
        assert up == down + 1, answer.raw
        seen.append("input checked")
    else:
        seen.append("ok")
    return None


def footprint(servers):
    return [(it.memory_info().rss >> 20, it.num_fds(), it.num_threads()) for it in servers]


def test_nothing_hangs_interleaves_leaks_or_is_orphaned(any_emulator, monkeypatch):
    monkeypatch.delenv("PEBBLE_MCP_CALL_SECONDS")
    probe.make()
    seen, footprints = [], []
    with StdioClient() as one, StdioClient(protocol="old") as other, ThreadPoolExecutor(4) as pool:
        servers = probe.servers()
        clients = itertools.cycle([one, other])
        for numbers in ([], range(CALLS // 2), range(CALLS // 2, CALLS)):
            for call in [pool.submit(make_call, next(clients), it, seen) for it in numbers]:
                call.result()
            for client in (one, other):
                assert client.finish("flow_run", flow_text="app probe\nshot one")["passed"]
            footprints.append(footprint(servers))
        assert len(probe.started_here()) == len(servers) + 2
    print(dict(Counter(seen)), "MB, files, threads:", footprints)
    assert probe.started_here() == []
    for (memory, files, _), (later_memory, later_files, _) in zip(*footprints[1:], strict=True):
        assert later_memory <= memory + GROWTH_MB and later_files <= files + 2

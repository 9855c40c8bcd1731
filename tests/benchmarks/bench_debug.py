"""What the debugger costs on a real emery emulator, beside a server that leaves it off."""

import shutil
import statistics
from functools import partial

from tests import places
from tests.benchmarks.bench_devloop import own_emulators
from tests.benchmarks.harness import Row, median_ms, times_ms
from tests.clients import StdioClient, run_command
from tests.devloop.debug.faults import CRASHES, PROJECT, choose

ROUNDS, PRESSES = 3, 6
TOPICS = ("heap", "stack", "variables", "layers", "calls", "energy", "storage")
# Each with its PEBBLE_MCP_DEBUG, whether it traces every call, and its goal.
LEVELS = {
    "off": ("off", False, None),
    "crashes only": ("crashes", False, 1 / 1.05),
    "the heap followed, as by default": ("memory", False, 1 / 1.5),
    "every call traced": ("memory", True, 1 / 1.5),
}


def run(folder):
    if not places.REAL_SDK:
        yield "needs the pebble CLI and an installed SDK"
        return
    project = shutil.copytree(PROJECT, folder / "faults")
    with own_emulators(folder):
        run_command("call", "pebble_install", f"target={project}")
        times = {name: [] for name in LEVELS}
        # A shared machine's speed drifts by the minute, so the levels alternate.
        for _ in range(ROUNDS):
            for name, (level, traced, _) in LEVELS.items():
                times[name] += _presses(project, level, traced)
        off = statistics.median(times.pop("off"))
        for name, taken in times.items():
            title = f"A press that frees, allocates and redraws: {name}"
            yield Row(title, statistics.median(taken), "ms", off, "off", LEVELS[name][2])
        with StdioClient() as server:
            server.finish("pebble_install", target=project)
            ask = partial(server.ok, "emu_inspect")
            slowest, topic = max((median_ms(partial(ask, what=it), 5), it) for it in TOPICS)
            yield Row(f"emu_inspect, the slowest topic ({topic})", slowest, goal=200)
        with StdioClient() as server:
            slowest, kind = max((_crash(server, project, it), it) for it in CRASHES)
            yield Row(f"From a press to its crash's line, the slowest ({kind})", slowest, goal=3000)


def _presses(project, level, traced):
    with StdioClient(env={"PEBBLE_MCP_DEBUG": level}) as server:
        server.finish("pebble_install", target=project)
        if traced:
            server.ok("emu_inspect", what="calls")
        return times_ms(lambda: server.ok("emu_input", button="select"), PRESSES)


def _crash(server, project, action):
    server.finish("pebble_install", target=project)
    server.ok("emu_input", steps=choose(action))
    return median_ms(lambda: server.call("emu_input", button="select")["crash"]["line"], 1)

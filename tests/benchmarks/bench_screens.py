"""Pictures and flows on round and 1-bit screens, beside emery, on the real emulators."""

import contextlib

from pebble_mcp.devloop.sdk import process
from pebble_mcp.platforms import PLATFORMS
from tests import places, probe
from tests.benchmarks.bench_devloop import own_emulators
from tests.benchmarks.harness import Row, median_ms
from tests.clients import StdioClient

SHOTS = 5
FLOW = "app probe\n" + "".join(f"press up\nshot n{number}\n" for number in range(5))


def run(folder):
    if not places.REAL_SDK:
        yield "needs the pebble CLI and an installed SDK"
        return
    names = [
        name
        for name in ("emery", "gabbro", "chalk", "diorite", "flint")
        if (places.REAL_SDK.platform_dir(PLATFORMS[name]) / "qemu").is_dir()
    ]
    with contextlib.chdir(folder):
        probe.make(platforms=names)
    with own_emulators(folder), StdioClient() as client:

        def flow_ms(platforms):
            text = f"platforms {' '.join(platforms)}\n{FLOW}"
            return median_ms(lambda: client.finish("flow_run", flow_text=text), 1)

        flow_ms(names)
        shots = {name: _screenshot_ms(client, name) for name in names}
        in_turn, together = sum(flow_ms([name]) for name in names), flow_ms(names)
    for name in names[1:]:
        title = f"Screenshot of a changed screen on {name}"
        yield Row(title, shots[name], other=shots["emery"], against="emery", goal=0.5)
    title = f"A flow on {len(names)} platforms"
    yield Row(title, together, other=in_turn, against="one after another")


def _screenshot_ms(client, name):
    def change_behind_its_back():
        ended = process.run_pebble(["emu-button", "click", "up", f"--emulator={name}"], seconds=60)
        assert ended.exit_code == 0, ended.output

    return median_ms(
        lambda: client.ok("emu_screenshot", platform=name), SHOTS, change_behind_its_back
    )

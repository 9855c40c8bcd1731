"""Requests that a rule answers, on the real emery emulator. The phone code times them itself."""

import contextlib
import re
from pathlib import Path

from tests import places, probe
from tests.benchmarks.bench_devloop import IDENTICAL_RUNS, own_emulators
from tests.benchmarks.harness import Row
from tests.clients import StdioClient

REQUESTS = 101
SCRIPT = """
function ask(times) {
  var xhr = new XMLHttpRequest(), began = performance.now();
  xhr.onload = function () {
    times.push(performance.now() - began);
    if (times.length < Number(localStorage.getItem('requests'))) return ask(times);
    console.log('median ' + times.sort(function (a, b) { return a - b; })[times.length >> 1]);
    Pebble.sendAppMessage({WORDS: JSON.parse(this.responseText).sky + ' ' + new Date().getHours()});
  };
  xhr.open('GET', 'https://api.example/now');
  xhr.send();
}
Pebble.addEventListener('ready', function () {
  navigator.geolocation.getCurrentPosition(function () { ask([]); });
});
"""
# In 2020 the app would show its clock, but only from its first tick, up to a second after launch.
FLOW = """time 2026-03-08T10:09
location 52.5 13.4
http https://api.example/* 200 {"sky": "Rain"}
"""


def run(folder):
    if not places.REAL_SDK:
        yield "needs the pebble CLI and an installed SDK"
        return
    with contextlib.chdir(folder), own_emulators(folder), StdioClient() as ours:
        probe.with_script(SCRIPT)
        steps = f'{FLOW}storage requests={REQUESTS}\napp probe\nexpect text "Rain 10" within 60'
        logs = ours.finish("emu_input", steps=steps)["logs"]
        pictures = set()
        for _ in range(IDENTICAL_RUNS):
            (shot,) = ours.finish("flow_run", flow_text=f"{FLOW}app probe\nshot rain")["shots"]
            assert "Rain 10" in shot["text"]
            pictures.add(Path(shot["path"]).read_bytes())
    median = re.search(r"median ([\d.]+)", " ".join(logs))[1]
    yield Row("A mocked request, from `send` to `onload`", float(median), goal=20)
    yield Row(
        f"Different shots in {IDENTICAL_RUNS} runs with no `expect`", len(pictures), "", goal=1
    )

"""Whole installs of a 240 kB app on the real emulator. PEBBLE_BENCH_INSTALLS sets how many."""

import itertools
import os
import statistics

from tests import places
from tests.benchmarks.bench_devloop import own_emulators
from tests.benchmarks.harness import Row, times_ms
from tests.clients import StdioClient
from tests.fakes.projects import main_with, make_project, noise

INSTALLS = int(os.environ.get("PEBBLE_BENCH_INSTALLS", "30"))


def run(folder):
    if not places.REAL_SDK:
        yield "needs the pebble CLI and an installed SDK"
        return
    files = {
        "resources/large.bin": noise(235_000),
        "src/c/main.c": main_with("window_stack_push(window_create(), false);"),
    }
    resources = {"media": [{"type": "raw", "name": "LARGE", "file": "large.bin"}]}
    # One app under two names, so that no install can be an update in place.
    apps = [make_project(folder / it, files, displayName=it, resources=resources) for it in "ab"]
    targets, hangs = itertools.cycle(apps), []
    with own_emulators(folder), StdioClient() as client:

        def install():
            answer = client.call("pebble_install", target=next(targets))
            while "job" in answer:
                answer = client.call("pebble_install", job=answer["job"])
            if answer.is_error or "recovery" in answer:
                hangs.append(answer.raw)

        for app in apps:
            client.finish("pebble_build", project_dir=app)
        client.finish("emu_start")
        times = times_ms(install, INSTALLS)
    yield Row("A whole install of 240 kB", statistics.median(times))
    yield Row(f"Hangs in {INSTALLS} of them", len(hangs), "", goal=0)
    yield from hangs[:3]

"""A whole audit of a face on one platform, with its boot, on the real emulator."""

import contextlib

from tests import audited, places
from tests.benchmarks.bench_devloop import own_emulators
from tests.benchmarks.harness import Row, times_ms
from tests.clients import StdioClient


def run(folder):
    if not places.REAL_SDK:
        yield "needs the pebble CLI and an installed SDK"
        return
    with contextlib.chdir(folder):
        face = audited.make("face", "NARROW_DATE", "BUZZ_AT_LAUNCH")
    answers = []
    with own_emulators(folder), StdioClient() as ours:
        ours.finish("pebble_build", project_dir=face)
        times = times_ms(lambda: answers.append(ours.finish("pebble_audit", target=face)), 2)
    first, second = ([{**it, "path": None} for it in answer["findings"]] for answer in answers)
    assert first == second and len(first) == 2, (first, second)
    name = "Audit of a face with requests, settings and two findings"
    yield Row(name, max(times) / 1000, "s", goal=90)

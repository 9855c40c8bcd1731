"""An install over another running app, beside one over the same app, on the real emulator."""

import contextlib
import statistics

from tests import places, probe
from tests.benchmarks.bench_devloop import own_emulators
from tests.benchmarks.harness import Row, times_ms
from tests.clients import StdioClient

ROUNDS = 7


def run(folder):
    if not places.REAL_SDK:
        yield "needs the pebble CLI and an installed SDK"
        return
    with contextlib.chdir(folder):
        app, other = probe.make(), probe.make("other", uuid=probe.UUID[:-1] + "0")
    with own_emulators(folder), StdioClient() as ours:

        def install(target=app):
            assert "recovery" not in ours.finish("pebble_install", target=target)

        install()
        over_other, over_same = [], []
        for _ in range(ROUNDS):
            over_other += times_ms(install, 1, before=lambda: install(other))
            over_same += times_ms(install, 1)
    mine, beside = map(statistics.median, (over_other, over_same))
    yield Row("Install over another app", mine, other=beside, against="over itself", goal=1 / 1.2)

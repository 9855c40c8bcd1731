"""How much faster than real time `advance` is, on the real emery emulator."""

from pebble_mcp import Watch
from tests import places, timekeeper
from tests.benchmarks.bench_devloop import own_emulators
from tests.benchmarks.harness import Row, median_ms

# Name, the face's parts, minutes to advance, and the goal.
_CASES = (
    ("A minute face with timers, wakeups and weather", timekeeper.COUNT, 12 * 60, 200),
    ("The same, drawing each second", timekeeper.SECONDS, 20, None),
)


def run(folder):
    if not places.REAL_SDK or places.REAL_SDK.version == "4.9.148":
        yield "needs the pebble CLI and an SDK after 4.9.148"
        return
    timekeeper.make(folder)
    with own_emulators(folder), Watch("emery") as watch:
        for name, parts, minutes, goal in _CASES:
            watch.run(timekeeper.start("2026-05-04T10:08:30", parts))
            seconds = median_ms(lambda: watch.advance(f"{minutes}m"), runs=1) / 1000  # noqa: B023
            watch.expect_value("s_ticks", minutes * (60 if parts == timekeeper.SECONDS else 1))
            watch.expect_value("s_wrong", 0)
            yield Row(name, seconds, "s", other=60 * minutes, against="real time", goal=goal)

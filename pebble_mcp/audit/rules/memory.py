"""Leaks, and the headroom of heap and stack."""

from collections.abc import Iterator

from pebble_mcp.audit.findings import Severity
from pebble_mcp.audit.rules.table import Suspect, rule
from pebble_mcp.audit.samples import Run, Runs, Sample
from pebble_mcp.devloop.clock.advance import spelt
from pebble_mcp.devloop.debug.diagnosis.faults import SAVE_HEAP
from pebble_mcp.devloop.debug.trace.run import FIRMWARE, UNTRACED

_FULL_HEAP, _FULL_STACK = 0.9, 0.9
_DAY = 86400


@rule
def leak(runs: Runs) -> Iterator[Suspect]:
    """A line holds more objects after each of two repeats. One that fills a cache does so once."""
    for run in runs.of("hours", "screens", "saving"):
        cycles = run.tagged("cycle")
        if len(cycles) < 3 or not (heap := cycles[2].heap):
            continue
        # A button that adds to a list is meant to take memory, and the screen then shows it.
        if run.scenario == "screens" and cycles[1].text != cycles[2].text:
            continue
        first, second, third = map(_held, cycles)
        growth = {
            site: size - second[site][1]
            for site, (count, size) in third.items()
            if first.get(site, (0, 0))[0] < second.get(site, (0, 0))[0] < count
        }
        if not growth or (total := sum(growth.values())) <= 0:
            continue
        repeats = (heap.total_bytes - heap.used_bytes) // total
        soon = run.period and repeats * run.period < _DAY
        for (file, line, call), size in growth.items():
            yield Suspect(
                "leak",
                Severity.ERROR if soon else Severity.WARNING,
                ("leak", file, line, call),
                f"{call} leaks {size:,} bytes {_pace(run, repeats)}.",
                "Give it its *_destroy or free, or create it once and keep it.",
                run.steps_to(cycles[1]),
                "expect no leak",
                file=file,
                line=line,
            )


@rule
def heap(runs: Runs) -> Iterator[Suspect]:
    for run, sample in runs.samples():
        if (seen := sample.heap) and seen.peak_bytes > seen.total_bytes * _FULL_HEAP:
            largest = next((it for it in seen.sites if it.file), None)
            yield Suspect(
                "heap",
                Severity.WARNING,
                ("heap",),
                f"The heap's peak is {seen.peak_bytes:,} of {seen.total_bytes:,} bytes."
                + (f" The most is held by {largest}." if largest else ""),
                SAVE_HEAP,
                run.steps_to(sample),
                f"expect heap below {int(seen.total_bytes * _FULL_HEAP)}",
                shrinks=True,
                file=largest.file if largest else None,
                line=largest.line if largest else None,
            )
            return


@rule
def stack(runs: Runs) -> Iterator[Suspect]:
    for run, sample in runs.samples():
        if (seen := sample.stack) and seen.peak_bytes > seen.total_bytes * _FULL_STACK:
            yield Suspect(
                "stack",
                Severity.WARNING,
                ("stack",),
                f"The stack's peak is {seen.peak_bytes:,} of {seen.total_bytes:,} bytes.",
                "Make large locals static. SDK calls such as drawing text use the stack too.",
                run.steps_to(sample),
                f"expect stack below {int(seen.total_bytes * _FULL_STACK)}",
                shrinks=True,
            )
            return


def _held(sample: Sample) -> dict[tuple[str | None, int | None, str], tuple[int, int]]:
    sites = sample.heap.sites if sample.heap else []
    own = (it for it in sites if it.call not in (FIRMWARE, UNTRACED))
    return {(it.file, it.line, it.call): (it.count, it.bytes) for it in own}


def _pace(run: Run, repeats: int) -> str:
    if not run.period:
        when = run.when or "each time that the clock moves"
        return f"{when}. Memory runs out after about {float(f'{repeats:.2g}'):,.0f} times"
    seconds = repeats * run.period
    unit = next((it for it in (_DAY, 3600, 60) if seconds >= 2 * it), 1)
    return f"every {spelt(run.period)}. Memory runs out in about {spelt(seconds // unit * unit)}"

"""The heap, its leaks, and the stack."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from pebble_mcp.devloop.debug.debugger import Debugger
from pebble_mcp.devloop.debug.probe.memory import Memory
from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable
from pebble_mcp.devloop.debug.process import INSTALL_PROJECT
from pebble_mcp.devloop.debug.trace.allocations import Block
from pebble_mcp.devloop.debug.trace.events import Counts
from pebble_mcp.devloop.debug.trace.run import Mark, Run, Site, site_key, sites_in, sites_of

# What FreeRTOS fills a new stack with.
_UNUSED = b"\xa5"
_TIGHT = 0.85
_FOLLOW_IT = "Put the step `mark` before the steps to check: the heap is then followed at any cost."


@dataclass(frozen=True)
class HeapReport:
    total_bytes: int
    used_bytes: int
    peak_bytes: int
    largest_free_bytes: int
    sites: list[Site]
    failed: Site | None
    """The last allocation that gave NULL."""
    note: str | None


@dataclass(frozen=True)
class StackReport:
    total_bytes: int
    peak_bytes: int
    warning: str | None


def heap(debugger: Debugger) -> HeapReport:
    with debugger.inside() as (run, halt):
        blocks = run.heap.blocks(halt.memory)
        used, peak = run.heap.used(halt.memory), run.heap.peak(halt.memory)
        live = dict(run.allocations.live) if run.allocations else {}
        failure = run.allocations.failure if run.allocations else None
    notes = [run.untraced, None if run.process.program else f"For lines: {INSTALL_PROJECT}"]
    if blocks.damaged_at:
        notes.append(
            f"The heap is damaged at {blocks.damaged_at:#x}; blocks past that are missing."
        )
    return HeapReport(
        len(run.heap.span),
        used,
        peak,
        blocks.largest_free,
        sites_in(blocks.allocated, live),
        Site(*site_key(failure.call), 1, failure.requested) if failure else None,
        " ".join(filter(None, notes)) or None,
    )


def stack(debugger: Debugger) -> StackReport:
    with debugger.inside() as (run, halt):
        total = len(run.process.stack)
        peak = len(halt.memory.read(run.process.stack.start, total).lstrip(_UNUSED))
    tight = f"Only {total - peak:,} bytes have never been used. Make large locals static."
    return StackReport(total, peak, tight if peak > total * _TIGHT else None)


def mark(debugger: Debugger) -> None:
    """Leaks and what spends energy are counted from now."""
    with debugger.inside() as (run, halt):
        if run.allocations:
            live = set(run.allocations.live.values())
            run.mark = Mark(live, _holders(run, halt.memory), _untraced(run, halt.memory))
        if run.events:
            run.events.counts = Counts(run.events.seconds(halt.memory))


def mark_launch(debugger: Debugger) -> None:
    """The app has drawn its first screen."""
    if debugger.tracer:
        with suppress(DebugUnavailable):
            mark(debugger)


def leaks(debugger: Debugger) -> list[Site]:
    """What the app has allocated since the mark and still holds, but for replacements: a new block
    from the line, or in the variable, of one that it has freed."""
    with debugger.inside() as (run, halt):
        if not run.allocations or not run.mark:
            raise DebugUnavailable(run.untraced or "The heap has not been followed.", _FOLLOW_IT)
        before, now = run.mark, set(run.allocations.live.values())
        holders, unknown = _holders(run, halt.memory), before.untraced - _untraced(run, halt.memory)
    gone = {it.call for it in before.blocks - now if it.owned} - {it.call for it in now}
    new = sorted((it for it in now - before.blocks if it.owned), key=lambda it: it.address)
    calls = dict.fromkeys(it.call for it in new)
    for variable, old in before.holders.items():
        if old.call in gone and variable in holders and holders[variable].call in calls:
            gone.remove(old.call)
            del calls[holders[variable].call]
    spare = Counter(map(site_key, gone))
    for call in list(calls):
        if spare[site_key(call)] > 0:
            spare[site_key(call)] -= 1
            del calls[call]
    found = sites_of(it for it in new if it.call in calls)
    if found and unknown:
        raise DebugUnavailable(
            f"The app holds {found[0]}, which may replace a block from before the trace.",
            "Launch the app in the same flow.",
        )
    return found


def _untraced(run: Run, memory: Memory) -> set[int]:
    if not run.untraced or not run.allocations:
        return set()
    return run.heap.blocks(memory).allocated.keys() - run.allocations.live.keys()


def _holders(run: Run, memory: Memory) -> dict[int, Block]:
    live, process = run.allocations.live if run.allocations else {}, run.process
    data = process.program.image.section_address(".data") if process.program else 0
    start = process.code.start + (data & ~3)
    words = enumerate(memory.words(start, process.code.stop))
    return {start + 4 * at: live[word] for at, word in words if word in live}

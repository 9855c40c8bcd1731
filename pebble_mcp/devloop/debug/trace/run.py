"""One launch of an app, and what is known of its heap."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from pebble_mcp.devloop.debug.heap import AppHeap
from pebble_mcp.devloop.debug.process import Process
from pebble_mcp.devloop.debug.stack.origin import Call
from pebble_mcp.devloop.debug.trace.allocations import AllocationTracer, Block
from pebble_mcp.devloop.debug.trace.events import EventTracer
from pebble_mcp.devloop.debug.trace.ledger import Ledger

FIRMWARE = "(the firmware)"
UNTRACED = "(not traced)"


@dataclass(frozen=True)
class Site:
    file: str | None
    line: int | None
    call: str
    count: int
    bytes: int

    def __str__(self) -> str:
        where = f" at {self.file}:{self.line}" if self.file else ""
        return f"{self.count} {self.call}{where} ({self.bytes:,} bytes)"


@dataclass(frozen=True)
class Mark:
    """The moment from which leaks are counted."""

    blocks: set[Block]
    holders: dict[int, Block]
    """The app's variables that pointed to those, by address."""
    untraced: set[int]
    """The addresses of the blocks that are older than the trace."""


@dataclass(eq=False)
class Run:
    process: Process
    heap: AppHeap
    ledger: Ledger
    allocations: AllocationTracer | None = None
    events: EventTracer | None = None
    untraced: str | None = None
    """Why the heap's trace is not whole, if it is not."""
    mark: Mark | None = None
    bad_nesting: Call | None = None
    """A call that made a window's root layer, or a layer's own ancestor, its child."""
    local_texts: dict[int, Call] = field(default_factory=dict)
    """The calls that gave a text layer a buffer on the stack, by its address."""

    def describe(self, address: int) -> str:
        """What a pointer points to, where that is known."""
        if address in self.process.code and (function := self.process.function_at(address & ~1)):
            return function.name
        block = self.allocations.block_at(address) if self.allocations else None
        if block and block.freed_by:
            return f"freed by {block.freed_by}"
        return str(block.call) if block and block.call else ""


def sites_in(allocated: dict[int, int], live: dict[int, Block]) -> list[Site]:
    """`allocated` is from a walk of the heap, and `live` from the trace."""
    found = sites_of(live[address] for address in allocated if address in live)
    if unknown := [size for address, size in allocated.items() if address not in live]:
        found.append(Site(None, None, UNTRACED, len(unknown), sum(unknown)))
    return sorted(found, key=lambda site: -site.bytes)


def sites_of(blocks: Iterable[Block]) -> list[Site]:
    """Largest first. An SDK object counts once, however many blocks it is made of."""
    groups: dict[tuple[str | None, int | None, str], list[Block]] = defaultdict(list)
    for block in blocks:
        groups[site_key(block.call)].append(block)
    found = [
        Site(*key, len({it.call or it for it in group}), sum(it.size for it in group))
        for key, group in groups.items()
    ]
    return sorted(found, key=lambda site: -site.bytes)


def site_key(call: Call | None) -> tuple[str | None, int | None, str]:
    if not call:
        return None, None, FIRMWARE
    # Where tail calls leave a doubt, the name lists the lines that it may be.
    return call.place.file, call.place.line, call.name if call.place.file else str(call)

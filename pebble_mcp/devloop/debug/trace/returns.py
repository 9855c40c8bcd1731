"""Passing a watchpoint cheaply.

QEMU discards all its translated code at a breakpoint or a single step, but not at a watchpoint. So
tracing uses watchpoints, and passes one by lifting it until the function's return address is read.
"""

from collections.abc import Callable

from pebble_mcp.devloop.debug.probe.target import Halt, Target, Trap, Trigger


def on_return(target: Target, slot: int, handler: Callable[[Halt], None]) -> Trap:
    """Call `handler` once, as the function that keeps its return address at `slot` returns."""

    def returning(halt: Halt) -> None:
        target.clear(trap)
        handler(halt)

    trap = Trap(Trigger.READ, slot, 4, returning)
    return target.set(trap)

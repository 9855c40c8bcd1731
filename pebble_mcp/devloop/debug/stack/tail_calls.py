"""Putting back the frames that tail calls leave off the stack.

The SDK builds with -Os, which turns a function's last call into a jump. A handler that ends in
`text_layer_destroy(...)` is then nowhere on the stack while that runs. Its place is found from
the tail calls that DWARF lists, and from the callback pointers that the firmware has at hand.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from pebble_mcp.devloop.debug.elf.program import Program, TailCall
from pebble_mcp.devloop.debug.probe.memory import Memory, Unreadable
from pebble_mcp.devloop.debug.process import Process
from pebble_mcp.devloop.debug.stack.unwind import CALLEE_SAVED, Frame

Chain = tuple[TailCall, ...]
"""Innermost first."""

_MAX_CHAIN = 4
_OBJECT_BYTES, _EVENT_BYTES = 96, 12
_RAM = range(0x2000_0000, 0x4000_0000)


def callbacks(process: Process, memory: Memory, frame: Frame) -> list[set[int]]:
    """The app's functions that a frame may have called through a pointer, likeliest first: those in
    its registers, and those in the objects that these point to or among its locals."""
    # Registers that it has not saved hold its callers' values, not its own.
    held = [frame.registers[number] or 0 for number in CALLEE_SAVED if number in frame.saved]
    objects = [(frame.sp, frame.address or frame.sp)] + [
        (it & ~3, (it & ~3) + (_EVENT_BYTES if it in process.stack else _OBJECT_BYTES))
        for it in held
        if it in _RAM
    ]
    memory.prefetch(*objects)
    nearby: list[int] = []
    for start, end in objects:
        with suppress(Unreadable):
            nearby += memory.words(start, end)
    return [
        {word - 1 - process.code.start for word in words if word & 1 and word in process.code}
        for words in (held, nearby)
    ]


def chains(
    program: Program, starts: Iterable[Iterable[int]], ends: Callable[[TailCall], bool]
) -> list[Chain]:
    """The ways to a tail call that `ends`, from the first group of functions that has any."""
    for group in starts:
        if found := [chain for start in group for chain in _from(program, start, ends, ())]:
            return found
    return []


def certain(found: list[Chain]) -> Chain:
    """The innermost calls that all the chains share."""
    shared = 0
    for calls in zip(*found, strict=False):
        if len(set(calls)) > 1:
            break
        shared += 1
    return found[0][:shared] if found else ()


def _from(
    program: Program, function: int, ends: Callable[[TailCall], bool], so_far: Chain
) -> Iterator[Chain]:
    for call in program.tail_calls.get(function, ()):
        if ends(call):
            yield (call, *so_far)
        elif call.target is not None and len(so_far) < _MAX_CHAIN:
            yield from _from(program, call.target, ends, (call, *so_far))

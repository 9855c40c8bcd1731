"""Each allocation and free in the app's heap, with the SDK call that made it."""

import re
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from pebble_mcp.devloop.debug.heap import AppHeap
from pebble_mcp.devloop.debug.probe.memory import Memory
from pebble_mcp.devloop.debug.probe.target import LR, PC, Halt, Target, Trap, Trigger
from pebble_mcp.devloop.debug.process import Process
from pebble_mcp.devloop.debug.stack import unwind
from pebble_mcp.devloop.debug.stack.backtrace import sdk_callee
from pebble_mcp.devloop.debug.stack.origin import Call
from pebble_mcp.devloop.debug.trace.returns import on_return

CREATES = re.compile(r"_create|_clone$|alloc$|^fonts_load_custom_font")
"""The calls whose result the app has to give back."""
DESTROYS = re.compile(r"_destroy$|free$|^fonts_unload_custom_font")

DRAWING = "layer_render_tree"

# Each watchpoint slows every access to its page.
_MAX_WATCHED = 48
_MAX_REMEMBERED = 256
_MAX_EXCUSED = 4
_STACK_BYTES = 768
_BEYOND_BYTES = 1024


@dataclass(eq=False)
class Block:
    address: int
    size: int
    """With its header."""
    requested: int
    call: Call | None
    """None for the firmware's own."""
    freed_by: Call | None = None
    excused: int = 0
    trap: Trap | None = None
    """On what follows it while it is allocated, and on itself once it is freed."""

    @property
    def owned(self) -> bool:
        return bool(self.call and CREATES.search(self.call.name))

    @property
    def kind(self) -> str:
        """How the SDK's functions for it begin, such as `text_layer`."""
        return self.call.name.partition("_create")[0] if self.call else ""

    def holds(self, address: int) -> bool:
        return self.address <= address < self.address + self.requested


@dataclass(frozen=True)
class Failure:
    requested: int
    call: Call | None
    at: float


class AllocationTracer:
    def __init__(
        self,
        target: Target,
        process: Process,
        heap: AppHeap,
        on_misuse: Callable[[Halt, str, Block], None],
        *,
        from_launch: bool,
    ) -> None:
        """`on_misuse` hears of an "overrun", a "use_after_free" or a "double_free"."""
        self.live: dict[int, Block] = {}
        self.freed: dict[int, Block] = {}
        """Those that the app owned, until their memory is given out again."""
        self._destroyed: dict[int, dict[str, Block]] = defaultdict(dict)
        """The last of each kind at each address, whatever lies there now."""
        self.empty_handed: dict[Call | None, None] = {}
        """The calls that were to load a resource and kept no memory, and so gave NULL."""
        self.failure: Failure | None = None
        self._target, self._process, self._heap = target, process, heap
        self._on_misuse = on_misuse
        self._calls: list[Call] = []
        self._watched: list[Block] = []
        self._lifted: list[Block] = []
        self._returning: Trap | None = None
        self._beyond: Trap | None = None
        self._used_before_drawing: int | None = None
        with target.halted() as halt:
            self._is_whole = from_launch or not heap.used(halt.memory)
            if from_launch:
                # Newer firmware has taken some before the app's main.
                for address, size in heap.blocks(halt.memory).allocated.items():
                    self.live[address] = Block(address, size, 0, None)
        # The first thing that heap_malloc and heap_free do is to read this field.
        begin = heap.address + process.firmware.layout("Heap").offset("begin")
        self._entry = target.set(Trap(Trigger.READ, begin, 4, self._entered))

    def stop(self) -> None:
        self._target.clear(self._entry, *filter(None, [self._returning, self._beyond]))
        for block in list(self._watched):
            self.unwatch(block)

    def called(self, halt: Halt, call: Call) -> None:
        """Told of each call that creates or destroys."""
        if self._used_before_drawing is not None:
            self._drawn(halt)
        self._calls = [it for it in self._calls if it.frame.sp > call.frame.sp] + [call]
        if call.name.endswith("_with_resource") and len(self.empty_handed) < _MAX_WATCHED:
            self.empty_handed[call] = None
        if DESTROYS.search(call.name) and (block := self.freed.get(call.arguments[0])):
            self._on_misuse(halt, "double_free", block)

    def _call_in_progress(self, memory: Memory, top: unwind.Frame) -> Call | None:
        """The innermost SDK call on the stack, but for the event loop."""
        for frame in unwind.unwind(self._process, memory, top):
            for call in self._calls:
                if (call.frame.pc, call.frame.sp) == (frame.pc, frame.sp):
                    return call
            if frame.at in self._process.code:
                name = sdk_callee(self._process, frame)
                return (
                    Call(self._process, name, frame) if name and name != "app_event_loop" else None
                )
        return None

    def destroyed(self, address: int, function: str) -> Block | None:
        """The object, of the kind that an SDK function takes, that once lay there."""
        earlier = self._destroyed.get(address, {}).values()
        return next((block for block in earlier if function.startswith(block.kind)), None)

    def stale(self, address: int, function: str) -> Block | None:
        """The same, unless an object that the function can take lies there now."""
        old = self.destroyed(address, function)
        # Every kind of layer, and a window, holds a Layer.
        holders = (it.kind for it in self.live.values() if it.holds(address))
        if old and any(old.kind in it.replace("window", "window layer") for it in holders):
            return None
        return old

    def block_at(self, address: int) -> Block | None:
        blocks = (*self.live.values(), *self.freed.values())
        return next((block for block in blocks if block.holds(address)), None)

    def unwatch(self, block: Block) -> None:
        if block.trap:
            self._target.clear(block.trap)
            self._watched.remove(block)
            block.trap = None

    def excuse(self, block: Block) -> None:
        """Let an access pass. Each takes a single step, so only a few are worth it."""
        block.excused += 1
        if block.excused > _MAX_EXCUSED:
            self.unwatch(block)

    def _entered(self, halt: Halt) -> None:
        registers, memory = halt.registers, halt.memory
        top = unwind.top(registers)
        memory.prefetch((top.sp, top.sp + _STACK_BYTES))
        frame, firmware = next(unwind.unwind(self._process, memory, top)), self._process.firmware
        function, argument = firmware.name_at(registers[PC]), registers[1]
        saved = firmware.image.frames.saved_at(top.pc, LR)
        if saved is None or frame.address is None or (function == "heap_free" and not argument):
            halt.skip_load()
            return
        call = self._call_in_progress(memory, top)
        if function == "heap_free" and argument in self.freed:
            self._on_misuse(halt, "double_free", self.freed[argument])

        def returned(halt: Halt) -> None:
            if function == "heap_malloc":
                self._allocated(halt, argument, call)
            elif function == "heap_free":
                self._released(argument, call)
            self._watch_again()

        self._target.clear(self._entry, *filter(None, [self._beyond]))
        scratch = function == "heap_malloc" and not (call and CREATES.search(call.name))
        if scratch and (slot := self._end_of_drawing(memory, top)):
            self._used_before_drawing = self._heap.used(memory)
            self._returning = on_return(self._target, slot, self._drawn)
        else:
            self._returning = on_return(self._target, frame.address + saved, returned)

    def _end_of_drawing(self, memory: Memory, top: unwind.Frame) -> int | None:
        """Each path that is filled takes scratch memory. To follow all that would stall an
        animation, so the rest of such a frame is not followed."""
        frames = unwind.unwind(self._process, memory, top)
        name_at = self._process.firmware.name_at
        return next((it.return_slot for it in frames if name_at(it.at) == DRAWING), None)

    def _drawn(self, halt: Halt) -> None:
        before, self._used_before_drawing = self._used_before_drawing, None
        if self._heap.used(halt.memory) != before:
            # The firmware has kept something after all, perhaps in memory that the app had freed.
            allocated = self._heap.blocks(halt.memory).allocated
            gone = [self.live.pop(address) for address in self.live.keys() - allocated.keys()]
            for block in (*gone, *self.freed.values()):
                self.unwatch(block)
            self.freed.clear()
            for address in allocated.keys() - self.live.keys() if self._is_whole else ():
                self.live[address] = Block(address, allocated[address], 0, None)
        self._watch_again()

    def _watch_again(self) -> None:
        self._target.clear(*filter(None, [self._returning]))
        self._returning = None
        for trap in (self._entry, *(block.trap for block in self._lifted)):
            if trap and not self._target.is_set(trap):
                self._target.set(trap)
        self._lifted.clear()

    def _allocated(self, halt: Halt, requested: int, call: Call | None) -> None:
        address, header = halt.registers[0], self._heap.header_bytes
        if not address:
            self.failure = Failure(requested, call, time.monotonic()) if requested else self.failure
            return
        block = Block(address, self._heap.size_of(halt.memory, address), requested, call)
        self.live[address] = block
        self.empty_handed.pop(call, None)
        end = address + block.size
        for old in list(self.freed.values()):
            # Splitting a free block also writes a header on each side of the new one.
            if old.address < end + header and address - 2 * header < old.address + old.requested:
                self.unwatch(self.freed.pop(old.address))
        if call and call.name.endswith("alloc") and end - header in self._heap.span:
            self._watch(block, Trigger.WRITE, end - header, header, "overrun")
            if self._is_whole and self._heap.is_free(halt.memory, end):
                self._watch_beyond(block, self._heap.size_of(halt.memory, end) - header)

    def _watch_beyond(self, block: Block, free_bytes: int) -> None:
        """A struct in too small a block is written field by field, which may skip the header that
        follows. Until the heap is next used, the free memory behind that is nobody's."""
        start = block.address + block.size
        stop = start + min(free_bytes, _BEYOND_BYTES)
        # Where the app has had an object, a write may come through a stale pointer instead.
        for old in (it for kinds in self._destroyed.values() for it in kinds.values()):
            if old.address + old.requested > start:
                stop = min(stop, old.address)

        def written(halt: Halt) -> None:
            self._target.clear(trap)
            if any(map(block.holds, halt.registers)):
                self._on_misuse(halt, "overrun", block)

        if start < stop:
            trap = self._beyond = self._target.set(
                Trap(Trigger.WRITE, start, stop - start, written)
            )

    def _released(self, address: int, call: Call | None) -> None:
        block = self.live.pop(address, None)
        if not block:
            return
        self.unwatch(block)
        if call and call is block.call:
            # It was the call's own scratch space, or the call has failed and is tidying up.
            kept = any(it.call is call for it in self.live.values())
            if call.name.endswith("_with_resource") and not kept:
                self.empty_handed[call] = None
        elif block.owned and call:
            block.freed_by = call
            self.freed[address] = self._destroyed[address][block.kind] = block
            self._watch(block, Trigger.ACCESS, address, block.requested, "use_after_free")
            if len(self.freed) > _MAX_REMEMBERED:
                self.unwatch(self.freed.pop(next(iter(self.freed))))

    def _watch(self, block: Block, trigger: Trigger, start: int, size: int, misuse: str) -> None:
        def touched(halt: Halt) -> None:
            if self._returning:
                # It is the heap's own code, or scratch memory, at work.
                self._target.clear(trap)
                self._lifted.append(block)
            else:
                self._on_misuse(halt, misuse, block)

        trap = block.trap = self._target.set(Trap(trigger, start, size, touched))
        self._watched.append(block)
        if len(self._watched) > _MAX_WATCHED:
            self.unwatch(self._watched[0])

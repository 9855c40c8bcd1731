"""Seeing an app or a worker start and end.

Breakpoints here would make an install several times slower. So three watchpoints take turns, each
on a variable that the firmware writes at one stage, and each sets the next.
"""

from collections.abc import Callable

from pebble_mcp.devloop.debug.elf.firmware import Firmware
from pebble_mcp.devloop.debug.probe.target import Halt, Target, Trap, Trigger
from pebble_mcp.devloop.debug.process import Kind, Process


class Lifecycle:
    def __init__(
        self,
        target: Target,
        firmware: Firmware,
        kind: Kind,
        read: Callable[[Halt], Process | None],
        on_change: Callable[[Halt, Process | None], None],
    ) -> None:
        """`on_change` is given a process that is about to enter its main, or None at its end."""
        self._target, self._read, self._on_change = target, read, on_change
        layout, context = firmware.layout("ProcessContext"), f"s_{kind}_task_context"
        at = firmware.address(context)
        load_address = firmware.address(f"g_{kind}_load_address")
        self._load = Trap(Trigger.WRITE, load_address, 1, self._loading)
        self._start = Trap(Trigger.WRITE, at + layout.offset("safe_to_kill"), 1, self._starting)
        self._end = Trap(Trigger.WRITE, at + layout.offset("task_handle"), 1, self._ending)

    def join(self, halt: Halt) -> Process | None:
        """Begin to follow, and give what runs already."""
        process = self._read(halt)
        self._target.set(self._load)
        self._target.set(self._end if process else self._start)
        return process

    def _loading(self, _halt: Halt) -> None:
        self._target.clear(self._load)
        self._target.set(self._start)

    def _starting(self, halt: Halt) -> None:
        self._target.clear(self._start)
        self._target.set(self._load)
        process = self._read(halt)
        if process and process.is_current(halt.memory):
            self._target.set(self._end)
            self._on_change(halt, process)

    def _ending(self, halt: Halt) -> None:
        self._target.clear(self._end)
        self._on_change(halt, None)

"""The app's SDK calls, seen as it reads their addresses from the firmware's table."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby

from pebble_mcp.devloop.debug.elf.thumb import TRAMPOLINE_PUSH
from pebble_mcp.devloop.debug.probe.target import LR, PC, SP, Halt, Target, Trap, Trigger
from pebble_mcp.devloop.debug.process import Process
from pebble_mcp.devloop.debug.stack import unwind
from pebble_mcp.devloop.debug.stack.origin import Call


class CallTracer:
    def __init__(self, target: Target, on_call: Callable[[Halt, Call], None]) -> None:
        self._target, self._on_call = target, on_call
        self._processes: list[Process] = []
        self._traps: list[Trap] = []

    def trace(self, processes: Iterable[Process], wanted: Callable[[str], bool]) -> None:
        """In place of what was traced before."""
        self._target.clear(*self._traps)
        self._processes = list(processes)
        self._traps = [self._target.set(trap) for trap in self._watchpoints(wanted)]

    def _watchpoints(self, wanted: Callable[[str], bool]) -> Iterator[Trap]:
        if not self._processes:
            return
        table = self._processes[0].firmware.address("g_pbl_system_tbl")
        names = sorted({row for process in self._processes for row in process.sdk_names.items()})
        # One watchpoint covers neighbours, and the entries between them that nothing calls.
        for traced, group in groupby(names, lambda row: wanted(row[1])):
            indexes = [index for index, _ in group]
            if traced:
                size = 4 * (indexes[-1] - indexes[0] + 1)
                yield Trap(Trigger.READ, table + 4 * indexes[0], size, self._called)

    def _called(self, halt: Halt) -> None:
        registers, memory = halt.registers, halt.memory
        process = next((it for it in self._processes if registers[PC] in it.code), None)
        if not process:
            return
        sp, pc = registers[SP], registers[PC]
        memory.prefetch((sp, sp + TRAMPOLINE_PUSH), (pc, pc + 2), (registers[0], registers[0] + 4))
        index = (registers[0] - process.firmware.address("g_pbl_system_tbl")) // 4
        if index not in process.sdk_names:
            return
        halt.skip_load()
        frame = unwind.caller(registers[LR], sp + TRAMPOLINE_PUSH, registers)
        arguments = tuple(memory.words(sp, sp + TRAMPOLINE_PUSH))
        self._on_call(
            halt, Call.record(process, memory, process.sdk_names[index], frame, arguments)
        )

"""An Alloy app's `console.log`, exceptions and end, each with its line.

The firmware tells these only to a connected xsbug, which needs a debug build of the app.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path

from pebble_mcp.devloop.debug.alloy import bytecode, endings
from pebble_mcp.devloop.debug.alloy.machine import MAX_TEXT, Frame, Machine, Module
from pebble_mcp.devloop.debug.diagnosis.scene import Diagnosis, Row
from pebble_mcp.devloop.debug.elf import thumb
from pebble_mcp.devloop.debug.probe.memory import Unreadable
from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable
from pebble_mcp.devloop.debug.probe.target import LR, Halt, Target
from pebble_mcp.devloop.debug.process import INSTALL_PROJECT, Process
from pebble_mcp.devloop.debug.records import Records
from pebble_mcp.errors import PebbleError

ENTRY = "moddable_createMachine"

_MAX_ROWS = 8
_GREETING = "Found mod "
_TIMER = "modTimerEventedExecute"


class AlloyTracer:
    def __init__(self, target: Target, process: Process, records: Records, compiler: Path) -> None:
        self._process, self._firmware, self._records = process, process.firmware, records
        self._target, self._compiler = target, compiler
        self._modules: list[Module] = []
        self._line = ""
        self._thrown: tuple[int, str] = (0, "")
        self._thrown_at: list[Frame] = []
        handlers = {"fxReport": self._reported, "fxDebugThrow": self._threw, "fxAbort": self._ended}
        self._traps = [
            target.break_at(self._firmware.address(name), partial(self._handle, handler))
            for name, handler in handlers.items()
            if self._firmware.has(name)
        ]

    def stop(self) -> None:
        self._target.clear(*self._traps)

    def _handle(self, handler: Callable[[Halt, Machine], None], halt: Halt) -> None:
        # An engine that is laid out otherwise leaves only what the firmware logs.
        with suppress(Unreadable, DebugUnavailable):
            machine = Machine(self._firmware, halt.memory, halt.registers[0])
            self._modules = self._modules or machine.modules()
            handler(halt, machine)

    def _reported(self, halt: Halt, machine: Machine) -> None:
        """`console.log` comes here once for each argument, and once for the line's end."""
        if halt.memory.string(halt.registers[1], 3) != b"%s":
            return
        self._line += halt.memory.string(halt.registers[2], MAX_TEXT).decode(errors="replace")
        if not self._line.endswith("\n") and len(self._line) < MAX_TEXT:
            return
        text, self._line = self._line, ""
        frames = machine.frames(self._modules)
        if not frames and (failure := endings.LOADING_FAILED.match(text)):
            error = failure[1].strip()
            self._crashed(endings.while_loading(error), self._thrown_at)
        elif not self._firmware_logs and not text.startswith(_GREETING):
            self._log("", frames, text)

    def _threw(self, halt: Halt, machine: Machine) -> None:
        """The first throw counts, not those that pass the exception on."""
        if (thrown := machine.exception()) != self._thrown:
            self._thrown, self._thrown_at = thrown, machine.frames(self._modules)
            if self._thrown_at:
                self._log("WARNING ", self._thrown_at, f"Thrown: {thrown[1]}")

    def _ended(self, halt: Halt, machine: Machine) -> None:
        memory, status = halt.memory, halt.registers[1]
        if not status:
            return
        if self._firmware.has(_TIMER):
            # The firmware deletes the engine but not its timer, which then restarts the watch.
            self._traps.append(
                self._target.break_at(self._firmware.address(_TIMER), Halt.skip_function)
            )
        reasons = self._firmware.address("gXSAbortStrings")
        reason = memory.string(memory.word(reasons + 4 * status), 80).decode()
        if reason.startswith("unhandled"):
            thrown = machine.exception()
            frames = self._thrown_at if thrown == self._thrown else []
            self._crashed(endings.aborted(reason, thrown[1]), frames)
        else:
            caller = self._firmware.name_at(halt.registers[LR] & ~1)
            self._crashed(endings.aborted(reason, caller=caller), machine.frames(self._modules))

    def _crashed(self, ending: Diagnosis, frames: list[Frame]) -> None:
        def explain() -> Diagnosis:
            groups = [(frame, len(list(same))) for frame, same in groupby(frames)][:_MAX_ROWS]
            rows = [
                replace(self._row(frame), repeats=count if count > 1 else None)
                for frame, count in groups
            ]
            if rows and rows[0].file:
                where = f", in {rows[0].function} at {rows[0].file}:{rows[0].line}"
                return replace(ending, message=ending.message + where, backtrace=rows)
            advice = f" For the line: {INSTALL_PROJECT}" if rows else ""
            return replace(ending, hint=f"{ending.hint}{advice}")

        if not self._process.faulted:
            self._process.faulted = True
            self._records.add_finding(self._process, explain, None)

    def _log(self, level: str, frames: list[Frame], text: str) -> None:
        # A tail call, as in `() => console.log(n)`, leaves no frame.
        row = self._row(frames[0]) if frames else None
        place = f"{Path(row.file).name}:{row.line}" if row and row.file else "alloy"
        self._records.add_line(self._process, level + place, text)

    def _row(self, frame: Frame) -> Row:
        program, (name, _, code) = self._process.program, frame.module
        with suppress(PebbleError, OSError):
            root = program.root if program else None
            return bytecode.locate(self._engine, root, name, code, frame.offset)
        return Row(f"(in {name})", None, None)

    @cached_property
    def _engine(self) -> bytecode.Engine:
        firmware, opcodes = self._firmware, self._firmware.layout("XS_NO_CODE").constants
        sizes = firmware.image.read(firmware.address("gxCodeSizes"), opcodes["XS_CODE_COUNT"])
        return bytecode.Engine.of(self._compiler, opcodes, sizes)

    @cached_property
    def _firmware_logs(self) -> bool:
        """Some builds of the engine do pass `console.log` on to the watch's log."""
        firmware = self._firmware
        callers = filter(firmware.has, ("fx_trace", "fxReport", "fxVReport"))
        called = set[int]()
        for function in (firmware.image.symbols[name] for name in callers):
            called |= thumb.calls(firmware.image, function)
        return "modLog_transmit" in map(firmware.name_at, called)

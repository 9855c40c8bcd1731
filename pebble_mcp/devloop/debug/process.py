"""An app or a worker as the firmware has loaded it."""

import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pebble_mcp.devloop.debug.elf.firmware import Firmware
from pebble_mcp.devloop.debug.elf.image import Image, Symbol
from pebble_mcp.devloop.debug.elf.program import Program
from pebble_mcp.devloop.debug.probe.memory import Memory, Unreadable
from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable

Kind = Literal["app", "worker"]

INSTALL_PROJECT = "Install the project folder, whose build has the symbols."


@dataclass(eq=False)
class Process:
    kind: Kind
    uuid: str
    code: range
    """Its code and its variables."""
    stack: range
    task: int
    """The address of its task control block."""
    firmware: Firmware
    program: Program | None = None
    faulted: bool = False

    @classmethod
    def read(
        cls, kind: Kind, memory: Memory, firmware: Firmware, programs: Iterable[Program]
    ) -> "Process | None":
        """None if nothing is loaded, or one of the firmware's own apps runs."""
        context, at = firmware.layout("ProcessContext"), firmware.address(f"s_{kind}_task_context")
        task, about, start, end = (
            context.read(memory, at, name)
            for name in ("task_handle", "app_md", "load_start", "load_end")
        )
        if not task or not about or start == end:
            return None
        identity = memory.read(about + firmware.layout("PebbleProcessMd").offset("uuid"), 16)
        # The stack lies just below the code.
        stack = range(firmware.layout("TCB_t").read(memory, task, "pxStack"), start)
        process = cls(
            kind, str(uuid.UUID(bytes=identity)), range(start, end), stack, task, firmware
        )
        process.identify(memory, programs)
        return process

    def identify(self, memory: Memory, programs: Iterable[Program]) -> None:
        """Take the program that has the build id which is in memory."""
        for program in programs:
            offset, note = program.build_id
            with suppress(Unreadable):
                if note and memory.read(self.code.start + offset, len(note)) == note:
                    self.program = program
                    for cached in ("sdk_names", "sdk_functions"):
                        vars(self).pop(cached, None)

    def require_program(self) -> Program:
        if not self.program:
            raise DebugUnavailable("There are no symbols for the build that runs.", INSTALL_PROJECT)
        return self.program

    def is_current(self, memory: Memory) -> bool:
        return memory.word(self.firmware.address("pxCurrentTCB")) == self.task

    def image_at(self, address: int) -> tuple[Image | None, int]:
        """The file that describes an address, and where that file is loaded."""
        if address not in self.code:
            return self.firmware.image, 0
        return self.program.image if self.program else None, self.code.start

    def function_at(self, address: int) -> Symbol | None:
        image, base = self.image_at(address)
        found = image.function_at(address - base) if image else None
        return found._replace(address=found.address + base) if found else None

    def code_before(self, address: int) -> bytes:
        """The four bytes that hold the call which returns to `address`."""
        image, base = self.image_at(address - 1)
        return image.read(address - 4 - base, 4) if image else b""

    @cached_property
    def sdk_names(self) -> dict[int, str]:
        """The SDK functions that it can call, by their index in the firmware's table."""
        table = self.firmware.table
        if self.program:
            return {at: name for at, name in self.program.imports.items() if at < len(table)}
        return dict(enumerate(map(self.firmware.name_at, table)))

    @cached_property
    def sdk_functions(self) -> dict[str, int]:
        """The address of each in the firmware."""
        return {name: self.firmware.table[index] for index, name in self.sdk_names.items()}

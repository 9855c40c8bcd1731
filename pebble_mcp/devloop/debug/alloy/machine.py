"""The XS engine's state during one halt: where the app's JavaScript is, and what it has thrown."""

from collections.abc import Iterator
from typing import NamedTuple

from pebble_mcp.devloop.debug.alloy.bytecode import atoms
from pebble_mcp.devloop.debug.elf.firmware import Firmware
from pebble_mcp.devloop.debug.probe.memory import Memory

MAX_TEXT = 1000

_MAX_FRAMES = 64
_HEADER = 8


class Module(NamedTuple):
    name: str
    address: int
    code: bytes


class Frame(NamedTuple):
    module: Module
    offset: int


class Machine:
    def __init__(self, firmware: Firmware, memory: Memory, address: int) -> None:
        self._firmware, self._memory, self._address = firmware, memory, address
        self._kinds = firmware.layout("XS_UNINITIALIZED_KIND").constants

    def modules(self) -> list[Module]:
        """The app's own, once they are loaded."""
        if not (archive := self._field("archive")):
            return []
        size = int.from_bytes(self._memory.read(archive, 4), "big")
        start = archive + _HEADER
        found, name = [], ""
        for tag, at, content in atoms(self._memory.read(start, size - _HEADER)):
            for inner, offset, data in atoms(content) if tag == b"MODS" else ():
                if inner == b"PATH":
                    name = data.rstrip(b"\0").decode(errors="replace").removesuffix(".xsb")
                else:
                    found.append(Module(name, start + at + offset, data))
        return found

    def frames(self, modules: list[Module]) -> list[Frame]:
        """Those in `modules`, innermost first."""
        # The engine has mostly moved past an instruction by the time that it calls or throws.
        return [
            Frame(module, address - 1 - module.address)
            for address in self._positions()
            for module in modules
            if module.address < address <= module.address + len(module.code)
        ]

    def exception(self) -> tuple[int, str]:
        """What tells it from others, and its text."""
        index = self._firmware.layout("mxGlobalStackIndex").constants["mxExceptionStackIndex"]
        slot = self._field("stackTop") - (1 + index) * self._firmware.layout("txSlot").size
        value = self._slot(slot, "value.reference")
        if self._is(slot, "REFERENCE") and self._is(error := self._slot(value, "next"), "ERROR"):
            which, kinds = (
                self._slot(error, "value.error.which"),
                self._firmware.layout("XS_NO_ERROR"),
            )
            kind = next((name for name, it in kinds.constants.items() if it == which), "")
            name = kind.removeprefix("XS_").replace("UNKNOWN", "").title().replace("_", "")
            message = self._text(self._slot(error, "next"))
            return value, f"{name}: {message}" if message else name
        return value, self._text(slot) or "a value that is no Error"

    def _positions(self) -> Iterator[int]:
        yield self._field("code")
        frame = self._field("frame")
        for _ in range(_MAX_FRAMES):
            if not frame:
                return
            yield self._slot(frame, "value.frame.code")
            frame = self._slot(frame, "next")

    def _text(self, slot: int) -> str:
        if not self._is(slot, "STRING", "STRING_X"):
            return ""
        return self._memory.string(self._slot(slot, "value.string"), MAX_TEXT).decode(
            errors="replace"
        )

    def _is(self, slot: int, *kinds: str) -> bool:
        return bool(slot) and self._slot(slot, "kind") in (
            self._kinds[f"XS_{it}_KIND"] for it in kinds
        )

    def _field(self, name: str) -> int:
        return self._firmware.layout("txMachine").read(self._memory, self._address, name)

    def _slot(self, address: int, name: str) -> int:
        return self._firmware.layout("txSlot").read(self._memory, address, name)

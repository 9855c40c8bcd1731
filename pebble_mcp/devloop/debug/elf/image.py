"""An ELF file's symbols and code, which need no debug information."""

import struct
from bisect import bisect_right
from functools import cached_property
from typing import BinaryIO, NamedTuple

from elftools.dwarf.dwarfinfo import DWARFInfo
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from pebble_mcp.devloop.debug.elf.cfi import CallFrames

# pyelftools takes seconds over a firmware's symbols.
_SYMBOL = struct.Struct("<IIIBxH")
_OBJECT, _FUNCTION = 1, 2


class Symbol(NamedTuple):
    address: int
    size: int
    name: str


class Image:
    def __init__(self, stream: BinaryIO) -> None:
        self._elf = ELFFile(stream)
        self.symbols: dict[str, Symbol] = {}
        self.markers: dict[str, int] = {}
        """What the linker script defines."""
        functions = []
        names = self.section(".strtab")
        for at, address, size, info, section in _SYMBOL.iter_unpack(self.section(".symtab")):
            if section and info & 15 in (_OBJECT, _FUNCTION):
                # The compiler names its variants of a function `name.part.0` and the like.
                name, _, variant = names[at : names.index(0, at)].decode().partition(".")
                is_function = info & 15 == _FUNCTION
                symbol = Symbol(address & ~is_function, size, name)
                if not variant or name not in self.symbols:
                    self.symbols[name] = symbol
                if is_function:
                    functions.append(symbol)
            elif names.startswith(b"__", at):
                self.markers[names[at : names.index(0, at)].decode()] = address
        self.functions = sorted(functions)
        self._starts = [function.address for function in self.functions]
        self._loaded = [
            (section["sh_addr"], section.data())
            for section in self._elf.iter_sections("SHT_PROGBITS")
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC
        ]
        self.frames = CallFrames(self.section(".debug_frame"))

    @cached_property
    def dwarf(self) -> DWARFInfo:
        return self._elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)

    def section(self, name: str) -> bytes:
        section = self._elf.get_section_by_name(name)
        return bytes(section.data()) if section else b""

    def section_address(self, name: str) -> int:
        section = self._elf.get_section_by_name(name)
        return int(section["sh_addr"]) if section else 0

    def function_at(self, address: int) -> Symbol | None:
        at = bisect_right(self._starts, address) - 1
        if at < 0:
            return None
        found = self.functions[at]
        # Functions in assembly have no size, and reach to the next.
        inside = address < found.address + found.size if found.size else at + 1 < len(self._starts)
        return found if inside else None

    def read(self, address: int, size: int) -> bytes:
        """Code or constants, as linked. Short where there are none."""
        for start, data in self._loaded:
            if start <= address < start + len(data):
                return bytes(data[address - start : address - start + size])
        return b""

"""Call frame information: where, at each instruction, a function keeps its caller's registers."""

import io
import struct
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache

from elftools.dwarf.callframe import FDE, CallFrameInfo, RegisterRule
from elftools.dwarf.structs import DWARFStructs

_HEAD = struct.Struct("<II")
_CIE = 0xFFFFFFFF


@dataclass(frozen=True)
class Rule:
    """The frame's address is `register` plus `offset`, and was the caller's stack pointer."""

    register: int
    offset: int
    saved: dict[int, int]
    """Registers on the stack, by their distance from the frame's address."""


class CallFrames:
    """Entries are decoded as needed, since a firmware has over ten thousand."""

    def __init__(self, section: bytes) -> None:
        self._section = section
        self._entries: list[tuple[int, int, int]] = []
        at = 0
        while at + _HEAD.size <= len(section):
            length, parent = _HEAD.unpack_from(section, at)
            if length and parent != _CIE:
                start, size = _HEAD.unpack_from(section, at + _HEAD.size)
                # The linker leaves the entries of discarded functions at 0.
                if start:
                    self._entries.append((start & ~1, size, at))
            at += 4 + length
        self._entries.sort()
        self._rows = lru_cache(maxsize=None)(self._decode)

    def rule_at(self, address: int) -> Rule | None:
        return next((rule for pc, rule in self._rows_around(address) if pc <= address), None)

    def frame_bytes(self, address: int) -> int:
        """The most stack that the function there takes."""
        return max((rule.offset for _, rule in self._rows_around(address)), default=0)

    def saved_at(self, address: int, register: int) -> int | None:
        """Where the function there keeps a register, or will, from its frame's address."""
        rules = (rule.saved for _, rule in self._rows_around(address))
        return next((saved[register] for saved in rules if register in saved), None)

    def _rows_around(self, address: int) -> list[tuple[int, Rule]]:
        index = bisect_right(self._entries, address, key=lambda entry: entry[0]) - 1
        if index < 0:
            return []
        start, size, at = self._entries[index]
        return self._rows(at) if address < start + size else []

    def _decode(self, at: int) -> list[tuple[int, Rule]]:
        """Last row first."""
        entry = self._entry(at)
        # Its parent, then itself with the pointer to that parent set to 0.
        data = self._entry(_HEAD.unpack_from(entry)[1]) + entry[:4] + bytes(4) + entry[8:]
        structs = DWARFStructs(little_endian=True, dwarf_format=32, address_size=4)
        decoded = CallFrameInfo(io.BytesIO(data), len(data), 0, structs).get_entries()[-1]
        assert isinstance(decoded, FDE)
        rows = []
        for row in reversed(decoded.get_decoded().table):
            saved = {
                number: rule.arg
                for number, rule in row.items()
                if isinstance(number, int) and rule.type == RegisterRule.OFFSET
            }
            if row["cfa"].reg is not None:
                rows.append((row["pc"] & ~1, Rule(row["cfa"].reg, row["cfa"].offset, saved)))
        return rows

    def _entry(self, at: int) -> bytes:
        return self._section[at : at + 4 + _HEAD.unpack_from(self._section, at)[0]]

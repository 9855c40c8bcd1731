"""C types, from DWARF."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Literal

from elftools.dwarf.die import DIE

from pebble_mcp.devloop.debug.elf.dies import children, name_of, own, referred

Kind = Literal["int", "bool", "float", "enum", "pointer", "array", "struct", "function", "void"]

_KINDS: dict[object, Kind] = {
    "DW_TAG_enumeration_type": "enum",
    "DW_TAG_pointer_type": "pointer",
    "DW_TAG_array_type": "array",
    "DW_TAG_structure_type": "struct",
    "DW_TAG_union_type": "struct",
    "DW_TAG_subroutine_type": "function",
    "DW_TAG_base_type": "int",
}
_ENCODINGS: dict[int, Kind] = {2: "bool", 4: "float"}
_SIGNED = (5, 6)


@dataclass(frozen=True)
class Member:
    name: str
    type: "Type"
    offset: int
    shift: int
    bits: int
    """Of a bit field, else 0."""


class Type:
    """Seen through typedefs and qualifiers. `indexed` counts the dimensions that are used up."""

    def __init__(self, die: DIE | None, indexed: int = 0) -> None:
        self.name = ""
        while die is not None and die.tag not in _KINDS:
            self.name = self.name or name_of(die)
            die = referred(die, "type")
        self._die, self._indexed = die, indexed
        self.kind: Kind = "void"
        self.is_char = False
        if die is not None:
            self.name = self.name or name_of(die)
            self.kind = _KINDS[die.tag]
            if self.kind == "int":
                self.kind = _ENCODINGS.get(own(die, "encoding"), "int")
                self.is_char = name_of(die) == "char"

    @cached_property
    def size(self) -> int:
        """0 if it is unknown, as for the SDK's opaque structs."""
        if self.kind == "array":
            return self.length * self.target.size
        return int(own(self._die, "byte_size", 0)) if self._die else 0

    @cached_property
    def signed(self) -> bool:
        if self.kind == "enum":
            return any(value < 0 for value in self.constants.values())
        return self._die is not None and own(self._die, "encoding") in _SIGNED

    @cached_property
    def target(self) -> "Type":
        """What a pointer points to, or an array holds."""
        if self._lengths[1:]:
            return Type(self._die, self._indexed + 1)
        return Type(referred(self._die, "type") if self._die else None)

    @property
    def length(self) -> int:
        return prod(self._lengths[:1])

    @cached_property
    def constants(self) -> dict[str, int]:
        return {name_of(it): own(it, "const_value") for it in self._children("enumerator")}

    @cached_property
    def members(self) -> dict[str, Member]:
        """Those of unnamed structs and unions too."""
        found = {}
        for member in map(_member, self._children("member")):
            if member.name:
                found[member.name] = member
            for it in () if member.name else member.type.members.values():
                offset = member.offset + it.offset
                found[it.name] = Member(it.name, it.type, offset, it.shift, it.bits)
        return found

    @cached_property
    def _lengths(self) -> list[int]:
        lengths = []
        for it in self._children("subrange_type"):
            # A variable-length array refers to its bound, and a flexible one has none.
            bound = it.attributes.get("DW_AT_upper_bound")
            constant = bound is not None and "data" in bound.form
            lengths.append(own(it, "upper_bound") + 1 if constant else own(it, "count", 0))
        return lengths[self._indexed :]

    def _children(self, tag: str) -> Iterator[DIE]:
        return children(self._die, tag) if self._die else iter(())


def type_of(die: DIE) -> Type:
    return Type(referred(die, "type"))


def _member(die: DIE) -> Member:
    offset = own(die, "data_member_location", 0)
    if isinstance(offset, list):
        # DWARF 2: DW_OP_plus_uconst and its operand.
        offset = sum((byte & 0x7F) << 7 * at for at, byte in enumerate(offset[1:]))
    bits, first = own(die, "bit_size", 0), 8 * offset + own(die, "data_bit_offset", 0)
    if (from_top := own(die, "bit_offset")) is not None:
        first += 8 * own(die, "byte_size") - from_top - bits
    return Member(name_of(die), type_of(die), first // 8, first % 8, bits)

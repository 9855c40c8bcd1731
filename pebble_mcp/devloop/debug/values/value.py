"""A C value, and how it is shown."""

import math
import struct
from collections.abc import Callable
from dataclasses import dataclass

from pebble_mcp.devloop.debug.elf.locations import OptimisedOut
from pebble_mcp.devloop.debug.elf.types import Member, Type
from pebble_mcp.devloop.debug.probe.memory import Memory, Unreadable

OPTIMISED_OUT = "<optimised out>"

Shown = int | float | bool | str | list["Shown"] | dict[str, "Shown"]

# Below this lie only the vector table, and fields of a struct at NULL.
NULL_PAGE = 0x400


@dataclass(frozen=True)
class Value:
    type: Type
    where: int | bytes
    """Its address, or its content if it is not in memory."""
    memory: Memory
    shift: int = 0
    bits: int = 0

    def content(self, size: int) -> bytes:
        if isinstance(self.where, int):
            if self.where < NULL_PAGE:
                raise Unreadable(self.where)
            return self.memory.read(self.where, size)
        if len(self.where) < size:
            raise OptimisedOut
        return self.where[:size]

    def number(self) -> int:
        bits = self.bits or 8 * self.type.size
        raw = int.from_bytes(self.content(-(-(self.shift + bits) // 8)), "little")
        value = raw >> self.shift & (1 << bits) - 1
        return value - (1 << bits) if self.type.signed and value >> bits - 1 else value

    def member(self, member: Member) -> "Value":
        return Value(member.type, self._at(member.offset), self.memory, member.shift, member.bits)

    def element(self, index: int) -> "Value":
        """Of an array, or through a pointer."""
        target = self.type.target
        if self.type.kind == "array":
            return Value(target, self._at(index * target.size), self.memory)
        return Value(target, self.number() + index * target.size, self.memory)

    def _at(self, offset: int) -> int | bytes:
        return self.where + offset if isinstance(self.where, int) else self.where[offset:]


@dataclass(frozen=True)
class Printer:
    describe: Callable[[int], str]
    """What lies at an address, if that is known."""
    depth: int = 3
    items: int = 12
    characters: int = 80

    def show(self, value: Value, level: int = 0) -> Shown:
        try:
            return self._show(value, level)
        except OptimisedOut:
            return OPTIMISED_OUT
        except Unreadable as error:
            return f"<{error}>"

    def _show(self, value: Value, level: int) -> Shown:
        kind = value.type.kind
        if kind == "pointer":
            return self._pointer(value)
        if kind == "array" and value.type.target.is_char:
            return self._text(value.content(min(value.type.length, self.characters + 1)))
        if kind in ("array", "struct") and level >= self.depth:
            return "[…]" if kind == "array" else "{…}"
        if kind == "array":
            count = min(value.type.length, self.items)
            more: list[Shown] = [f"… {value.type.length - count} more"]
            shown = [self.show(value.element(index), level + 1) for index in range(count)]
            return shown + (more if count < value.type.length else [])
        if kind == "struct":
            members = value.type.members.items()
            return {name: self.show(value.member(it), level + 1) for name, it in members}
        if kind == "float":
            code = "<f" if value.type.size == 4 else "<d"
            real = float(f"{struct.unpack(code, value.content(struct.calcsize(code)))[0]:.7g}")
            return real if math.isfinite(real) else str(real)
        if not value.type.size:
            return f"<{value.type.name or kind}>"
        number = value.number()
        if kind == "enum":
            return next((name for name, it in value.type.constants.items() if it == number), number)
        return bool(number) if kind == "bool" else number

    def _pointer(self, value: Value) -> str:
        address = value.number()
        if not address:
            return "NULL"
        about = self.describe(address)
        if value.type.target.is_char and address >= NULL_PAGE and not about.startswith("freed"):
            return self._text(value.memory.string(address, self.characters + 1))
        return f"{address:#x} ({about})" if about else f"{address:#x}"

    def _text(self, data: bytes) -> str:
        text = data.partition(b"\0")[0]
        cut = "…" if len(text) > self.characters else ""
        return text[: self.characters].decode(errors="replace") + cut

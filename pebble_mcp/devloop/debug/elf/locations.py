"""Where a variable is, by DWARF's location expressions."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from elftools.dwarf.die import DIE
from elftools.dwarf.dwarf_expr import DWARFExprOp, DWARFExprParser
from elftools.dwarf.locationlists import (
    BaseAddressEntry,
    LocationEntry,
    LocationExpr,
    LocationParser,
)

from pebble_mcp.devloop.debug.elf import dies
from pebble_mcp.devloop.debug.probe.memory import Memory

_WORD = 0xFFFFFFFF
_BINARY: dict[str, Callable[[int, int], int]] = {
    "plus": operator.add,
    "minus": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda value, by: value << min(by, 32),
    "shr": operator.rshift,
}


class OptimisedOut(Exception):
    """The value is kept nowhere at this point of the code."""


@dataclass(frozen=True)
class Context:
    memory: Memory
    base: int
    """Where the program is loaded."""
    pc: int = 0
    """From `base`."""
    registers: Sequence[int | None] = ()
    frame: int | None = None
    """The canonical frame address, which GCC takes for every function's frame base."""

    def register(self, number: int) -> int:
        value = self.registers[number] if number < len(self.registers) else None
        if value is None:
            raise OptimisedOut
        return value


def locate(variable: DIE, context: Context) -> int | bytes:
    """The variable's address, or its content if it is not in memory."""
    if holder := dies.declaring(variable, "const_value"):
        value = dies.own(holder, "const_value")
        if isinstance(value, int):
            return (value & (1 << 64) - 1).to_bytes(8, "little")
        return bytes(value) + b"\0"
    pieces = b""
    pending: list[DWARFExprOp] = []
    for step in _expression(variable, context.pc):
        if step.op_name == "DW_OP_piece":
            where, pending = _evaluate(pending, context), []
            size = step.args[0]
            pieces += context.memory.read(where, size) if isinstance(where, int) else where[:size]
        else:
            pending.append(step)
    return pieces or _evaluate(pending, context)


def _expression(variable: DIE, pc: int) -> list[DWARFExprOp]:
    holder = dies.declaring(variable, "location")
    if holder is None:
        raise OptimisedOut
    unit = holder.cu
    parse = DWARFExprParser(unit.structs).parse_expr
    location = LocationParser(holder.dwarfinfo.location_lists()).parse_from_attribute(
        holder.attributes["DW_AT_location"], unit["version"], holder
    )
    if isinstance(location, LocationExpr):
        return parse(location.loc_expr)
    base = dies.base_address(holder)
    for entry in location:
        if isinstance(entry, BaseAddressEntry):
            base = entry.base_address
        elif isinstance(entry, LocationEntry):
            offset = pc if entry.is_absolute else pc - base
            if entry.begin_offset <= offset < entry.end_offset:
                return parse(entry.loc_expr)
    raise OptimisedOut


def _evaluate(steps: list[DWARFExprOp], context: Context) -> int | bytes:
    stack: list[int] = []
    for step in steps:
        full = step.op_name.removeprefix("DW_OP_")
        name = full.rstrip("0123456789")
        if name == "reg":
            return context.register(int(full[3:])).to_bytes(4, "little")
        if name == "stack_value":
            return (stack[-1] & _WORD).to_bytes(4, "little")
        if name == "implicit_value":
            return bytes(step.args[0])
        # A variable that the linker discarded is left at 0.
        if name == "addr" and step.args[0]:
            stack.append(context.base + step.args[0])
        elif name == "lit":
            stack.append(int(full[3:]))
        elif name.startswith("const") and name != "const_type":
            stack.append(step.args[0])
        elif name == "breg":
            stack.append(context.register(int(full[4:])) + step.args[0])
        elif name == "fbreg" and context.frame is not None:
            stack.append(context.frame + step.args[0])
        elif name == "plus_uconst":
            stack.append(stack.pop() + step.args[0])
        elif name == "deref":
            stack.append(context.memory.word(stack.pop() & _WORD))
        elif name in _BINARY:
            right, left = stack.pop(), stack.pop()
            stack.append(_BINARY[name](left & _WORD, right & _WORD))
        else:
            raise OptimisedOut
    if not stack:
        raise OptimisedOut
    return stack[-1] & _WORD

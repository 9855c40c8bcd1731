"""The variables that a name can mean: a frame's own, then globals and statics."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import PurePath

from elftools.dwarf.die import DIE

from pebble_mcp.devloop.debug.elf import dies
from pebble_mcp.devloop.debug.elf.locations import Context, OptimisedOut, locate
from pebble_mcp.devloop.debug.elf.program import Program
from pebble_mcp.devloop.debug.elf.types import Type, type_of
from pebble_mcp.devloop.debug.probe.memory import Unreadable
from pebble_mcp.devloop.debug.values.value import Value
from pebble_mcp.errors import InputError, NotFoundError, closest, quoted

_SDK_OWN = ("__pbl_app_info", "MESSAGE_KEY_", "RESOURCE_ID_", "__func__")


class Names:
    def __init__(self, program: Program, context: Context, blocks: Sequence[DIE] = ()) -> None:
        """`blocks` are those of a frame's scope."""
        self._program, self._context = program, context
        self._unit = blocks[0].cu if blocks else None
        self.locals = {
            dies.name_of(die): die
            for block in blocks
            for die in dies.children(block, "formal_parameter", "variable")
            if dies.name_of(die) and not dies.name_of(die).startswith("__")
        }

    @property
    def globals(self) -> dict[str, DIE]:
        """A name that several files or functions use is qualified: `menu.c::s_window`."""
        rows = [it for it in _statics(self._program) if not it[1].startswith(_SDK_OWN)]
        uses = Counter(name for _, name, _ in rows)
        return {name if uses[name] == 1 else f"{owner}::{name}": die for owner, name, die in rows}

    def value(self, die: DIE) -> Value:
        try:
            where = locate(die, self._context)
        except (OptimisedOut, Unreadable):
            where = b""
        return Value(type_of(die), where, self._context.memory)

    def find(self, word: str) -> Value | int:
        """An enum's constant gives its number."""
        if word in self.locals:
            return self.value(self.locals[word])
        within, _, name = word.rpartition("::")
        rows = [it for it in _statics(self._program) if it[1] == name and within in ("", it[0])]
        rows = [it for it in rows if it[2].cu is self._unit] or rows
        if len(rows) == 1:
            return self.value(rows[0][2])
        if rows:
            raise InputError(
                f"{quoted(word)} names {len(rows)} variables.",
                "Several files or functions have a static of that name.",
                f"Use one of: {', '.join(f'{owner}::{name}' for owner, _, _ in rows)}.",
            )
        if word in _constants(self._program):
            return _constants(self._program)[word]
        guess = closest(word, self.globals)
        raise NotFoundError(
            f"The app has no global or static called {quoted(word)}.",
            "Locals exist only while their function runs, and macros not at all.",
            f"Did you mean {guess}?" if guess else "Leave the expression out to list them.",
        )


@lru_cache(maxsize=4)
def _statics(program: Program) -> list[tuple[str, str, DIE]]:
    """Each with the file or the function that it belongs to."""
    rows: dict[object, tuple[str, str, DIE]] = {}
    for unit in program.units:
        file = PurePath(dies.name_of(unit)).name
        for die in dies.children(unit, "variable"):
            if not dies.own(die, "declaration"):
                # With -fcommon, each file that mentions a global defines it.
                key = dies.name_of(die) if dies.declaring(die, "external") else die.offset
                rows[key] = (file, dies.name_of(die), die)
        for function in dies.children(unit, "subprogram"):
            for die in _static_locals(function):
                rows[tuple(dies.own(die, "location"))] = (
                    dies.name_of(function),
                    dies.name_of(die),
                    die,
                )
    return list(rows.values())


def _static_locals(block: DIE) -> Iterator[DIE]:
    yield from filter(dies.is_static, dies.children(block, "variable"))
    for inner in dies.children(block, "lexical_block"):
        yield from _static_locals(inner)


@lru_cache(maxsize=4)
def _constants(program: Program) -> dict[str, int]:
    enums = (die for unit in program.units for die in dies.children(unit, "enumeration_type"))
    return {name: value for die in enums for name, value in Type(die).constants.items()}

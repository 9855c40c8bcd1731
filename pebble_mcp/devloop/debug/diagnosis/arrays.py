"""Which array was overrun. Nothing marks an array's end, so this goes by what lies behind it."""

import re
from dataclasses import replace

from elftools.dwarf.die import DIE

from pebble_mcp.devloop.debug.diagnosis.scene import Diagnosis, Scene
from pebble_mcp.devloop.debug.elf import dies
from pebble_mcp.devloop.debug.elf.program import Program
from pebble_mcp.devloop.debug.elf.types import type_of
from pebble_mcp.devloop.debug.values.expressions import evaluate

# How far behind an array a damaged variable is still put down to it.
_REACH = 256


def smashed_return(scene: Scene, address: int) -> Diagnosis:
    """The scene's first frame is the last call that the function made."""
    kind = scene.process.kind
    if not scene.app_frames:
        return scene.report("bad_pointer", f"The {kind} crashed: it returned to {address:#x}.")
    program, first = scene.process.require_program(), scene.app_frames[0]
    scope = [it for it in scene.app_frames if it.frame is first.frame][-1].scope
    head = f"The {kind} crashed as {scope.function} returned: its return address was {address:#x}"
    arrays = [
        (die, [it for it in _writers(program, die) if it <= (scope.line or 0)])
        for die in dies.variables_within(scope.blocks[0])
        if type_of(die).kind == "array" and not dies.is_static(die)
    ]
    written = [(die, lines) for die, lines in arrays if lines]
    if len(written) != 1:
        hint = "Something wrote past the end of one of its local arrays. The line is its last call."
        return scene.report("bad_pointer", f"{head}.", hint)
    die, lines = written[0]
    found = scene.report(
        "bad_pointer",
        f"{head}. Its one local array is {_about(program, die, lines)}.",
        "Something wrote past that array's end: make it larger, or write less.",
    )
    return replace(
        found, backtrace=[replace(found.backtrace[0], line=lines[0]), *found.backtrace[1:]]
    )


def before_variable(scene: Scene, expression: str) -> str | None:
    """A hint, if a static that holds nonsense lies just behind an array."""
    program, names = scene.process.require_program(), scene.names(scene.app_frames[0])
    at = evaluate(expression, names).where
    if not isinstance(at, int) or at not in scene.process.code:
        return None
    candidates = []
    for die in names.globals.values():
        array = names.value(die)
        if array.type.kind == "array" and isinstance(array.where, int):
            gap = at - array.where - array.type.size
            if 0 <= gap < _REACH and (lines := _writers(program, die)):
                candidates.append((gap, _about(program, die, lines)))
    if not candidates:
        return None
    return (
        f"{expression} lies behind the array {min(candidates)[1]}: look for an index past its end."
    )


def _about(program: Program, die: DIE, lines: list[int]) -> str:
    where = f"{_file(program, die)}:{', '.join(map(str, lines[:4]))}"
    return f"{dies.name_of(die)}[{type_of(die).length}], written at {where}"


def _writers(program: Program, die: DIE) -> list[int]:
    """The lines after its declaration that assign to an element, or pass it first to a function."""
    name, declared = re.escape(dies.name_of(die)), dies.own(_declaration(die), "decl_line", 0)
    writes = re.compile(rf"\b{name}\s*\[.*\][\w.]*\s*[-+|]?=[^=]|\w\s*\(\s*&?{name}\b[^,()]*,")
    source = enumerate(program.source(_file(program, die)), 1)
    return [number for number, text in source if number > declared and writes.search(text)]


def _file(program: Program, die: DIE) -> str | None:
    holder = _declaration(die)
    return program.shown(program.lines(holder.cu).files.get(dies.own(holder, "decl_file")))


def _declaration(die: DIE) -> DIE:
    return dies.declaring(die, "decl_file") or die

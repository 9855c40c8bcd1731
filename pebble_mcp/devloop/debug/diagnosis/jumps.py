"""Which line jumped to where there is no code."""

import re
from contextlib import suppress
from dataclasses import replace

from pebble_mcp.devloop.debug.diagnosis.capture import Fault
from pebble_mcp.devloop.debug.diagnosis.scene import Diagnosis, Row
from pebble_mcp.devloop.debug.elf import thumb
from pebble_mcp.devloop.debug.elf.locations import Context, OptimisedOut
from pebble_mcp.devloop.debug.elf.program import Program, Scope
from pebble_mcp.devloop.debug.probe.memory import Unreadable
from pebble_mcp.devloop.debug.stack import tail_calls, unwind
from pebble_mcp.devloop.debug.values.expressions import evaluate
from pebble_mcp.devloop.debug.values.names import Names
from pebble_mcp.errors import PebbleError

_CALLEE = re.compile(r"([\w.>\[\]-]+)\)?\s*\(")


def target_of(fault: Fault) -> str:
    return f"{fault.jump:#x}, which is no function" if fault.jump else "a NULL function pointer"


def by_tail_call(fault: Fault) -> Diagnosis | None:
    """A function that ends by calling through a pointer has left the stack by then, and the link
    register holds its caller's line. But the register that it jumped by still has the address."""
    scene, process = fault.scene, fault.scene.process
    if not process.program or not scene.frames or not (places := _places(fault)):
        return None
    caller = scene.frames[0]
    doubtful = caller.at in process.code and _holds_target(
        fault, thumb.call_register(process.code_before(caller.pc))
    )
    if doubtful:
        places.insert(0, scene.app_frames[0].scope)
    where = " or ".join(f"in {it.function} at {it.file}:{it.line}" for it in places[:4])
    where += " or elsewhere" if places[4:] else ""
    found = scene.report(
        "bad_pointer", f"The {process.kind} crashed {where}: it called {target_of(fault)}."
    )
    if len(places) > 1:
        return found
    row = Row(places[0].function, places[0].file, places[0].line)
    return replace(found, backtrace=[row, *found.backtrace])


def _places(fault: Fault) -> list[Scope]:
    scene, process, caller = fault.scene, fault.scene.process, fault.scene.frames[0]
    program = process.require_program()
    functions = filter(None, (program.image.function_at(it.start) for it, _ in program.functions))
    jumps = {it.address: thumb.indirect_jumps(program.image, it) for it in functions}
    if called := unwind.call_target(process, caller):
        starts = {called - process.code.start}
    else:
        starts = set().union(*tail_calls.callbacks(process, scene.memory, caller))
    reached = _reached(program, starts)
    if called and not any(map(jumps.get, reached)):
        return []
    places = {
        program.scopes(at)[0]: function
        for function, registers in jumps.items()
        for at, number in registers.items()
        if _holds_target(fault, number)
    }
    shown = [it for it, function in places.items() if function in reached and _calls_it(fault, it)]
    return shown or list(places)


def _reached(program: Program, starts: set[int]) -> set[int]:
    """Those functions, and all that they lead to by direct tail calls."""
    found = set[int]()
    while starts := starts - found:
        found |= starts
        functions = filter(None, map(program.image.function_at, starts))
        starts = {it for each in functions for it in thumb.tail_calls(program.image, each)}
    return found


def _holds_target(fault: Fault, register: int | None) -> bool:
    return register is not None and fault.registers[register] & ~1 == fault.jump


def _calls_it(fault: Fault, place: Scope) -> bool:
    """Whether the line calls through a static that holds the address."""
    process = fault.scene.process
    program = process.require_program()
    names = Names(program, Context(fault.scene.memory, process.code.start), place.blocks)
    for text in _CALLEE.findall(program.statement(place.file, place.line)):
        with suppress(OptimisedOut, Unreadable, PebbleError):
            value = evaluate(text, names)
            if value.type.kind == "pointer" and value.number() & ~1 == fault.jump:
                return True
    return False

"""Globals and statics."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from pebble_mcp.devloop.debug.debugger import Debugger
from pebble_mcp.devloop.debug.elf.locations import Context, OptimisedOut
from pebble_mcp.devloop.debug.elf.program import READING
from pebble_mcp.devloop.debug.probe.memory import Unreadable
from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable
from pebble_mcp.devloop.debug.values.expressions import evaluate
from pebble_mcp.devloop.debug.values.names import Names
from pebble_mcp.devloop.debug.values.value import OPTIMISED_OUT, Printer, Shown, Value
from pebble_mcp.errors import InputError, quoted

_ROOM = 3400
# Depth, items and characters, tried in turn until the answer fits.
_DETAIL = ((4, 64, 1000), (3, 12, 80), (2, 6, 48), (1, 4, 32), (0, 0, 16))


def listing(debugger: Debugger) -> dict[str, Shown]:
    with _names(debugger) as (names, printer):
        values = {name: names.value(die) for name, die in names.globals.items()}
        for depth, items, characters in _DETAIL[1:]:
            printer = replace(printer, depth=depth, items=items, characters=characters)
            shown = {name: printer.show(value) for name, value in values.items()}
            if _fits(shown):
                return shown
    while not _fits(shown):
        shown.popitem()
    return shown | {"…": f"{len(values) - len(shown)} more; give one as the expression"}


def value(debugger: Debugger, expression: str) -> Shown:
    """A pointer to one of the app's own structs gives that struct."""
    with _names(debugger) as (names, printer):
        try:
            found = _followed(evaluate(expression, names), printer)
        except OptimisedOut:
            return OPTIMISED_OUT
        except Unreadable as error:
            return f"<{error}>"
        for depth, items, characters in _DETAIL:
            shown = replace(printer, depth=depth, items=items, characters=characters).show(found)
            if _fits(shown):
                break
        return shown


def spellings(debugger: Debugger, expression: str) -> list[Shown]:
    """The ways in which a flow may write one number's or one string's value, the usual first."""
    with _names(debugger) as (names, printer):
        try:
            found = evaluate(expression, names)
            kind = found.type.kind
            is_text = kind in ("array", "pointer") and found.type.target.is_char
            if kind in ("array", "struct") and not is_text:
                raise InputError(
                    f"{quoted(expression)} is a whole {kind}.",
                    "Only a number, a pointer or a string can be compared.",
                    "Name one member or element of it.",
                )
            found.content(1)
            shown = replace(printer, characters=_DETAIL[0][2]).show(found)
            if is_text or kind == "float":
                return [shown]
            return [json.dumps(shown) if kind == "bool" else shown, found.number()]
        except (OptimisedOut, Unreadable) as error:
            raise DebugUnavailable(
                f"{quoted(expression)} has no value: {str(error) or 'it was optimised out'}.",
                "Check a variable that the app both writes and reads, or check a log line.",
            ) from error


def _followed(found: Value, printer: Printer) -> Value:
    target = found.type.target
    if found.type.kind != "pointer" or target.kind != "struct" or not target.size:
        return found
    usable = found.number() and not printer.describe(found.number()).startswith("freed")
    return found.element(0) if usable else found


@contextmanager
def _names(debugger: Debugger) -> Iterator[tuple[Names, Printer]]:
    with debugger.inside() as (run, halt), READING:
        process = run.process
        context = Context(halt.memory, process.code.start)
        yield Names(process.require_program(), context), Printer(run.describe)


def _fits(shown: Shown) -> bool:
    return len(json.dumps(shown, ensure_ascii=False).encode()) <= _ROOM

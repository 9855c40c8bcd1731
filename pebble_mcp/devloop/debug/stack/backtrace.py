"""The app's own frames of a call stack, with their source lines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pebble_mcp.devloop.debug.elf.locations import Context
from pebble_mcp.devloop.debug.elf.program import Scope, TailCall
from pebble_mcp.devloop.debug.probe.memory import Memory
from pebble_mcp.devloop.debug.process import Process
from pebble_mcp.devloop.debug.stack import tail_calls
from pebble_mcp.devloop.debug.stack.unwind import Frame, call_target

_TRAMPOLINE_REGISTER = 12


@dataclass(frozen=True)
class AppFrame:
    scope: Scope
    context: Context
    frame: Frame | None
    """None if it made a tail call, and so is gone."""
    sdk_call: str | None
    """The SDK function that it is in the middle of."""

    def __str__(self) -> str:
        return f"{self.scope.file}:{self.scope.line}"


def app_frames(process: Process, memory: Memory, frames: list[Frame]) -> list[AppFrame]:
    """Innermost first."""
    return list(_app_frames(process, memory, frames)) if process.program else []


def _app_frames(process: Process, memory: Memory, frames: list[Frame]) -> Iterator[AppFrame]:
    program, base = process.require_program(), process.code.start
    for inner, frame in zip([None, *frames], frames, strict=False):
        chain = _between(process, memory, inner, frame, frames[0]) if inner else ()
        for call in chain:
            sdk_call = call.callee if call.target is None else None
            for scope in program.scopes(call.address):
                yield AppFrame(scope, Context(memory, base, call.address), None, sdk_call)
                sdk_call = None
        if frame.at in process.code:
            context = Context(memory, base, frame.at - base, frame.registers, frame.address)
            sdk_call = sdk_callee(process, frame)
            for scope in program.scopes(frame.at - base):
                yield AppFrame(scope, context, frame, sdk_call)
                sdk_call = None


def sdk_callee(process: Process, frame: Frame) -> str | None:
    target = call_target(process, frame) if frame.calling else None
    called = process.function_at(target) if target else None
    return called.name if called and called.name in process.sdk_functions else None


def _between(
    process: Process, memory: Memory, inner: Frame, outer: Frame, top: Frame
) -> tail_calls.Chain:
    """The tail calls by which the outer frame's call came to the inner frame."""
    program, firmware, base = process.require_program(), process.firmware, process.code.start
    reached, target = process.function_at(inner.at), call_target(process, outer)
    last = (top.registers[_TRAMPOLINE_REGISTER] or 0) & ~1
    if reached and reached.name == "jump_to_pbl_function":
        # It is looking the function up, by the offset in r1.
        offset = (inner.registers[1] or 0) // 4
        last = firmware.table[offset] if offset in process.sdk_names else 0
        reached = process.function_at(last)
    if not reached or target == reached.address:
        return ()
    if target is not None and target in process.code:
        starts = [{target - base}]
    elif target is not None and reached.address in firmware.reaches(target):
        return ()
    else:
        starts = tail_calls.callbacks(process, memory, outer)

    def through(ends: Callable[[TailCall], bool], *more: set[int]) -> list[tail_calls.Chain]:
        return tail_calls.chains(program, [*starts, *more], ends)

    if reached.address in process.code and reached.name not in process.sdk_functions:
        own = reached.address - base
        called_itself = any(own in group for group in starts)
        return () if called_itself else tail_calls.certain(through(lambda it: it.target == own))
    entries = {
        name: address
        for name, address in process.sdk_functions.items()
        if name == reached.name or reached.address in firmware.reaches(address)
    }
    # The trampoline jumps through r12, which little else uses: it proves a call from the app.
    if proven := [name for name, address in entries.items() if address == last]:
        anywhere = set() if target in process.code else set(program.tail_calls)
        return tail_calls.certain(through(lambda it: it.callee in proven, anywhere))
    return tail_calls.certain(through(lambda it: it.callee in entries))

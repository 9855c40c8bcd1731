"""Catching a fault as the firmware begins to handle it, while the app's stack is whole."""

from dataclasses import dataclass
from enum import IntFlag

from pebble_mcp.devloop.debug.diagnosis.scene import Scene
from pebble_mcp.devloop.debug.elf import thumb
from pebble_mcp.devloop.debug.probe.memory import Unreadable
from pebble_mcp.devloop.debug.probe.target import LR, PC, SP, Halt
from pebble_mcp.devloop.debug.process import Process
from pebble_mcp.devloop.debug.stack import unwind
from pebble_mcp.devloop.debug.stack.unwind import Frame
from pebble_mcp.devloop.debug.trace.run import Run

HANDLERS = (
    "mem_manage_handler_c",
    "busfault_handler_c",
    "usagefault_handler_c",
    "hard_fault_handler_c",
)
"""Each is entered with the exception's frame in r0."""
CHECKS = (
    "passert_failed",
    "passert_failed_no_message",
    "passert_failed_hashed",
    "passert_failed_hashed_no_message",
    "syscall_failed",
    "croak_oom",
    "trigger_fault",
    "trigger_oom_fault",
)
"""Where the firmware gives up on an app. The first of them still has the callers' registers."""

# Arm's architecture fixes these.
_STATUS, _MEMORY_ADDRESS, _BUS_ADDRESS = 0xE000ED28, 0xE000ED34, 0xE000ED38
_BASIC_FRAME, _FLOATING_POINT_FRAME = 32, 104
_NO_FLOATING_POINT, _REALIGNED = 1 << 4, 1 << 9
_LARGEST_PUSH = 64


class Status(IntFlag):
    """The configurable fault status register."""

    FETCH = 1 | 1 << 8 | 1 << 17
    STACKING = 1 << 4 | 1 << 12
    MEMORY_ADDRESS = 1 << 7
    BUS_ADDRESS = 1 << 15
    UNDEFINED = 1 << 16
    STACK_LIMIT = 1 << 20
    UNALIGNED = 1 << 24


@dataclass(frozen=True)
class Fault:
    scene: Scene
    check: str | None = None
    """The firmware's function that gave up, if the processor did not fault."""
    status: int = 0
    address: int | None = None
    """The data that could not be reached."""
    jump: int | None = None
    """The code that could not be reached."""
    returned: bool = False
    """Whether that jump was a return."""
    overflow: bool = False
    registers: tuple[int, ...] = ()


def failed_check(halt: Halt, process: Process, run: Run | None) -> Fault:
    frames = unwind.backtrace(process, halt.memory, unwind.top(halt.registers))
    check = process.firmware.name_at(halt.registers[PC])
    return Fault(Scene(process, run, halt.memory, frames), check)


def exception(halt: Halt, process: Process, run: Run | None) -> Fault:
    memory, stacked = halt.memory, halt.registers[0]
    status, address = halt.system_register(_STATUS), None
    if status is None:
        return _inferred(halt, process, run)
    if status & (Status.MEMORY_ADDRESS | Status.BUS_ADDRESS):
        memory_fault = status & Status.MEMORY_ADDRESS
        address = halt.system_register(_MEMORY_ADDRESS if memory_fault else _BUS_ADDRESS)
    bottom = process.stack.start
    overflow = bool(
        status & (Status.STACK_LIMIT | Status.STACKING)
        or (stacked < bottom and not _in_system_call(process, stacked))
        or (address is not None and bottom - _LARGEST_PUSH <= address < bottom)
    )
    if overflow and (stacked == bottom or status & Status.STACKING):
        # There was no room for the exception's frame.
        frames = _with_callee(process, unwind.scan(process, memory, bottom))
        return Fault(Scene(process, run, memory, frames), overflow=True)
    return _at(halt, process, run, status, address, overflow)


def _inferred(halt: Halt, process: Process, run: Run | None) -> Fault:
    """Without the status registers, the stack pointer and the instruction have to tell."""
    stacked, bottom = halt.registers[0], process.stack.start
    overflow = stacked < bottom + _BASIC_FRAME
    try:
        registers = _registers_before(halt, stacked)
    except Unreadable:
        frames = _with_callee(process, unwind.scan(process, halt.memory, bottom))
        return Fault(Scene(process, run, halt.memory, frames), overflow=overflow)
    code = process.code_before(registers[PC] + 4)
    base = thumb.base_register(code)
    status = Status.UNDEFINED if thumb.is_undefined(code) else 0
    return _at(halt, process, run, status, None if base is None else registers[base], overflow)


def _at(
    halt: Halt, process: Process, run: Run | None, status: int, address: int | None, overflow: bool
) -> Fault:
    memory, registers = halt.memory, _registers_before(halt, halt.registers[0])
    top, jump, returned = unwind.top(registers), None, False
    if status & Status.FETCH or not (process.function_at(top.pc) or top.pc in process.code):
        jump = top.pc
        top = unwind.caller(registers[LR], registers[SP], registers)
        returned = not _called_through_pointer(process, top) and top.at in process.code
    frames = unwind.backtrace(process, memory, top)
    if returned:
        # The function's frame is gone, and the link register holds the last call that it made.
        frames = [Frame(top.pc, top.sp, [None] * 16, True), *unwind.scan(process, memory, top.sp)]
    scene = Scene(process, run, memory, frames)
    return Fault(scene, None, status, address, jump, returned, overflow, tuple(registers))


def _registers_before(halt: Halt, stacked: int) -> list[int]:
    r0, r1, r2, r3, r12, lr, pc, xpsr = halt.memory.words(stacked, stacked + _BASIC_FRAME)
    basic = halt.registers[LR] & _NO_FLOATING_POINT
    sp = stacked + (_BASIC_FRAME if basic else _FLOATING_POINT_FRAME) + 4 * bool(xpsr & _REALIGNED)
    return [r0, r1, r2, r3, *halt.registers[4:12], r12, sp, lr, pc]


def _in_system_call(process: Process, sp: int) -> bool:
    stack = process.firmware.image.symbols.get(f"s_{process.kind}_syscall_stack")
    return bool(stack and stack.address <= sp <= stack.address + stack.size)


def _called_through_pointer(process: Process, frame: Frame) -> bool:
    return unwind.is_return_address(process, frame.pc | 1) and not unwind.call_target(
        process, frame
    )


def _with_callee(process: Process, frames: list[Frame]) -> list[Frame]:
    """The function that was being entered, unless it is the one that already fills the stack."""
    target = unwind.call_target(process, frames[0]) if frames else None
    if not target or process.function_at(target) == process.function_at(frames[0].at):
        return frames
    return [Frame(target, frames[0].sp, [None] * 16, calling=False), *frames]

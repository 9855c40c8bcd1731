"""From registers to the chain of calls, through the firmware and the app."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

from pebble_mcp.devloop.debug.elf import thumb
from pebble_mcp.devloop.debug.elf.cfi import Rule
from pebble_mcp.devloop.debug.elf.program import READING
from pebble_mcp.devloop.debug.probe.memory import Memory, Unreadable
from pebble_mcp.devloop.debug.probe.target import LR, PC, SP
from pebble_mcp.devloop.debug.process import Process

CALLEE_SAVED = range(4, 12)

_LEAF = Rule(SP, 0, {})
_TRAMPOLINE = Rule(SP, thumb.TRAMPOLINE_PUSH, {})
_MAX_FRAMES = 1100
_ROOTS = ("prv_app_task_main", "prv_worker_task_main")
# A system call returns here, and the true return address and stack pointer wait in the task.
_SYSTEM_CALL_EXITS = ("prv_drop_privilege", "prv_drop_privilege_wrapper")


@dataclass
class Frame:
    pc: int
    sp: int
    registers: Sequence[int | None]
    calling: bool
    """Whether `pc` is a return address."""
    address: int | None = None
    """The canonical frame address."""
    saved: Collection[int] = ()
    """The registers that it keeps for its caller."""
    return_slot: int | None = None
    """Where on the stack it keeps its return address."""

    @property
    def at(self) -> int:
        """Within the instruction that it is at."""
        return self.pc - self.calling


def top(registers: Sequence[int]) -> Frame:
    return Frame(registers[PC], registers[SP], registers, calling=False)


def caller(pc: int, sp: int, registers: Sequence[int | None] = ()) -> Frame:
    """The frame that a function returns to. Only callee-saved registers are still the caller's."""
    kept = [value if at in CALLEE_SAVED else None for at, value in enumerate(registers)]
    return Frame(pc & ~1, sp, [*(kept or [None] * SP)[:SP], sp, None, pc & ~1], calling=True)


def unwind(process: Process, memory: Memory, start: Frame) -> Iterator[Frame]:
    """As far as the call frame information leads."""
    frame: Frame | None = start
    for _ in range(_MAX_FRAMES):
        if frame is None:
            return
        following = None
        with suppress(Unreadable):
            following = _caller_of(process, memory, frame)
        yield frame
        frame = following


def backtrace(process: Process, memory: Memory, start: Frame) -> list[Frame]:
    """Where unwinding gets lost, the stack is searched for the rest."""
    frames = list(unwind(process, memory, start))
    if _is_whole(process, frames):
        return frames
    return frames + scan(process, memory, frames[-1].sp)


def scan(process: Process, memory: Memory, sp: int) -> list[Frame]:
    """From the lowest return address above `sp` that leads, call by call, to the task's start."""
    start = sp & ~3 if sp in process.stack else process.stack.start
    for index, word in enumerate(memory.words(start, process.stack.stop)):
        if is_return_address(process, word):
            frames = list(unwind(process, memory, caller(word, start + 4 * index + 4)))
            if _is_whole(process, frames) and all(_leads(process, *it) for it in pairwise(frames)):
                return frames
    return []


def of_waiting(process: Process, memory: Memory) -> list[Frame]:
    """The stack of a task that does not have the processor."""
    sp = process.firmware.layout("TCB_t").read(memory, process.task, "pxTopOfStack")
    returns_to, callers_sp = _system_caller(process, memory)
    # Newer firmware runs system calls on a stack of their own. Older firmware runs them on this
    # one, and their exit there shows that the task is in one.
    if sp in process.stack:
        below = memory.words(sp, callers_sp) if callers_sp in process.stack else []
        if not any(process.firmware.name_at(it & ~1) in _SYSTEM_CALL_EXITS for it in below):
            return scan(process, memory, sp)
    return backtrace(process, memory, caller(returns_to, callers_sp))


def is_return_address(process: Process, word: int) -> bool:
    if not word & 1 or not process.function_at(word - 2):
        return False
    code = process.code_before(word - 1)
    return thumb.is_indirect_call(code) or thumb.direct_call(code, word - 1) is not None


def call_target(process: Process, frame: Frame) -> int | None:
    """What a frame called; None if it called through a pointer."""
    return thumb.direct_call(process.code_before(frame.pc), frame.pc)


def _is_whole(process: Process, frames: list[Frame]) -> bool:
    return process.firmware.name_at(frames[-1].at) in _ROOTS


def _leads(process: Process, inner: Frame, outer: Frame) -> bool:
    """Whether the outer frame's call can have led to the inner. Calls that returned long ago
    leave their addresses on the stack too."""
    target, reached = call_target(process, outer), process.function_at(inner.at)
    called = process.function_at(target) if target else None
    if not called or not reached or called == reached or called.address not in process.code:
        return True
    if called.name in process.sdk_functions:
        return reached.address not in process.code
    program = process.require_program()
    with READING:
        return bool(program.tail_calls.get(called.address - process.code.start))


def _caller_of(process: Process, memory: Memory, frame: Frame) -> Frame | None:
    image, base = process.image_at(frame.at)
    rule = image.frames.rule_at(frame.at - base) if image else None
    if not rule and not frame.calling:
        rule = _TRAMPOLINE if _has_pushed_arguments(process, frame.pc) else _LEAF
    anchor = frame.registers[rule.register] if rule and rule.register <= PC else None
    if rule is None or anchor is None or _is_whole(process, [frame]):
        return None
    frame.address, frame.saved = anchor + rule.offset, rule.saved
    registers = list(frame.registers)
    for number, offset in rule.saved.items():
        if number <= LR:
            registers[number] = memory.word(frame.address + offset)
    if LR in rule.saved:
        frame.return_slot = frame.address + rule.saved[LR]
    returns_to, sp = registers[LR], frame.address
    if returns_to is None:
        return None
    if process.firmware.name_at(returns_to & ~1) in _SYSTEM_CALL_EXITS:
        returns_to, sp = _system_caller(process, memory)
    if returns_to - 1 in process.code and not process.program:
        return caller(returns_to, sp, registers)
    return caller(returns_to, sp, registers) if is_return_address(process, returns_to) else None


def _has_pushed_arguments(process: Process, pc: int) -> bool:
    """The SDK's trampolines have no call frame information."""
    function = process.function_at(pc)
    if not function or pc not in process.code:
        return False
    if function.name == "jump_to_pbl_function":
        return process.code_before(pc)[2:] != thumb.POP_ARGUMENTS
    return function.name in process.sdk_functions and pc > function.address


def _system_caller(process: Process, memory: Memory) -> tuple[int, int]:
    at = process.task + process.firmware.layout("TCB_t").offset("pvThreadLocalStoragePointers")
    return memory.word(at), memory.word(at + 4)

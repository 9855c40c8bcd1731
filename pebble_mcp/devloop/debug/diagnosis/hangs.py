"""Where an app that has stopped answering spends its time."""

import re
import threading
import time
from dataclasses import replace
from itertools import takewhile

from pebble_mcp import work
from pebble_mcp.devloop.debug.diagnosis.scene import Diagnosis, Row, Scene
from pebble_mcp.devloop.debug.elf.program import READING, Scope
from pebble_mcp.devloop.debug.probe.target import PC, SP, Halt, Target
from pebble_mcp.devloop.debug.stack import unwind
from pebble_mcp.devloop.debug.stack.backtrace import sdk_callee
from pebble_mcp.devloop.debug.stack.unwind import Frame
from pebble_mcp.devloop.debug.trace.run import Run

_TRIES, _AWAKE_SAMPLES = 15, 3
_BETWEEN_TRIES_SECONDS = 0.005
# A function that has not returned in this long holds the loop.
_RETURN_SECONDS = 0.25
_LOOP = re.compile(r"\s*(while|for|do)\b")
_RETURN = "A handler must return: use app_timer_register to wait, or to work in pieces."


def explain(target: Target, run: Run) -> Diagnosis | None:
    """None if the app is waiting for events, as it should."""
    scene, spinning = _sample(target, run)
    if not spinning and not scene.app_frames:
        return None
    process = run.process
    if not spinning:
        return scene.report("hang", f"The app is blocked {scene.where}.", _RETURN)
    own = [frame for frame in scene.frames if frame.at in process.code]
    stuck = next((it for it in own if process.program and _stays(target, scene, it)), None)
    addresses = _executed(target, run, stuck) if stuck else []
    if not stuck or not addresses:
        return scene.report("hang", f"The app hangs {scene.where}.", _firmware_hint(scene))
    program = process.require_program()
    with READING:
        chains = [program.scopes(address)[::-1] for address in addresses]
    # Inlined functions that only a part of the loop is in are called by it.
    levels = ({it.function for it in level} for level in zip(*chains, strict=False))
    depth = len(list(takewhile(lambda names: len(names) == 1, levels))) - 1
    lines = sorted({chain[depth].line or 0 for chain in chains})
    loop = chains[0][depth]
    first = loop_start(program.source(loop.file), lines[0])
    span = f"{loop.file}:{first}" + (f" to line {lines[-1]}" if lines[-1] > first else "")
    del scene.app_frames[: _index_of(scene, stuck, loop)]
    found = scene.report(
        "hang", f"The app hangs in a loop in {loop.function}, from {span}.", _RETURN
    )
    rows: list[Row] = [replace(found.backtrace[0], line=first), *found.backtrace[1:]]
    return replace(found, backtrace=rows)


def sleeps(target: Target, run: Run, seconds: float) -> bool:
    """Whether the app stays in psleep for that long. It then leaves the processor to others, so
    only this can tell that it does not answer."""
    process, deadline, awake = run.process, time.monotonic() + seconds, 0
    while "psleep" in process.sdk_functions and awake < _AWAKE_SAMPLES:
        with target.halted() as halt:
            running = process.is_current(halt.memory)
            frames = [] if running else unwind.of_waiting(process, halt.memory)
        callees = (sdk_callee(process, it) for it in frames if it.at in process.code)
        if frames and next(callees, None) != "psleep":
            return False
        if frames and time.monotonic() >= deadline:
            return True
        awake = 0 if frames else awake + 1
        work.sleep(work.POLL_SECONDS)
    return False


def _sample(target: Target, run: Run) -> tuple[Scene, bool]:
    """The app's stack, and whether the app has the processor."""
    process = run.process
    for _ in range(_TRIES):
        with target.halted() as halt:
            if process.is_current(halt.memory) and halt.registers[SP] in process.stack:
                frames = unwind.backtrace(process, halt.memory, unwind.top(halt.registers))
                return Scene(process, run, halt.memory, frames), True
        work.sleep(_BETWEEN_TRIES_SECONDS)
    with target.halted() as halt:
        return Scene(process, run, halt.memory, unwind.of_waiting(process, halt.memory)), False


def _stays(target: Target, scene: Scene, frame: Frame) -> bool:
    following = scene.frames[scene.frames.index(frame) + 1 :]
    if not following:
        return True
    returned = threading.Event()

    def arrived(_halt: Halt) -> None:
        target.clear(trap)
        returned.set()

    with target.halted():
        trap = target.break_at(following[0].pc, arrived)
    try:
        return not returned.wait(_RETURN_SECONDS)
    finally:
        with target.halted():
            target.clear(trap)


def _executed(target: Target, run: Run, frame: Frame) -> list[int]:
    """The starts of the lines that a function goes through, as addresses in the program."""
    program, base = run.process.require_program(), run.process.code.start
    with READING:
        function, symbol = program.function_at(frame.at - base), run.process.function_at(frame.at)
        if not function or not symbol:
            return []
        rows = program.lines(function.cu).rows
    starts = {it.address for it in rows if 0 <= base + it.address - symbol.address < symbol.size}
    seen: list[int] = []

    def arrived(halt: Halt) -> None:
        seen.append(halt.registers[PC] - base)
        target.clear(traps[seen[-1]])

    with target.halted():
        traps = {address: target.break_at(base + address, arrived) for address in starts}
    try:
        count = -1
        while count < len(seen):
            count = len(seen)
            work.sleep(_RETURN_SECONDS)
    finally:
        with target.halted():
            target.clear(*traps.values())
    return seen


def loop_start(source: list[str], line: int) -> int:
    """A loop's head may have no code that repeats, as with `while (true)`."""
    depth = outermost = 0
    for number in range(min(line, len(source)), 0, -1):
        text = source[number - 1]
        if number < line:
            depth += text.count("}") - text.count("{")
        encloses = depth < outermost or (line - number < 2 and depth == 0 and "}" not in text)
        if encloses and _LOOP.match(text):
            return number
        outermost = min(depth, outermost)
        if text.startswith("}"):
            break
    return line


def _index_of(scene: Scene, frame: Frame, loop: Scope) -> int:
    same = [at for at, it in enumerate(scene.app_frames) if it.frame is frame]
    named = (at for at in same if scene.app_frames[at].scope.function == loop.function)
    return next(named, same[-1])


def _firmware_hint(scene: Scene) -> str:
    if any(name.startswith("layer_") for name in scene.firmware_functions):
        return "The firmware may be going round the layers: look for one added to its own child."
    return _RETURN

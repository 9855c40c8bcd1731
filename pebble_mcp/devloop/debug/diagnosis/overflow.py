"""What filled the stack."""

from collections import Counter

from pebble_mcp.devloop.debug.diagnosis.scene import Diagnosis, Scene
from pebble_mcp.devloop.debug.elf import dies
from pebble_mcp.devloop.debug.elf.types import type_of
from pebble_mcp.devloop.debug.stack.backtrace import AppFrame

_RECURSION = 4


def explain(scene: Scene) -> Diagnosis:
    total = len(scene.process.stack)
    head = f"The {scene.process.kind} overflowed its stack of {total:,} bytes"
    frames = scene.app_frames
    if not frames:
        return scene.report("stack_overflow", f"{head} {scene.where}.")
    times = Counter(it.scope for it in frames)
    cycle = [scope for scope, count in times.items() if count >= _RECURSION]
    if cycle:
        # What the deepest call was doing when the stack ran out is chance.
        del frames[: [it.scope for it in frames].index(cycle[0])]
        through = "".join(f", through {it.function} at {it.file}:{it.line}" for it in cycle[1:3])
        return scene.report(
            "stack_overflow",
            f"{head}: {cycle[0].function} recursed {times[cycle[0]]} deep at {frames[0]}{through}.",
            "Give the recursion an end that it reaches, or make it a loop.",
        )
    # Of an inlined function and its host, the host has the frame.
    largest = max(reversed(frames), key=lambda it: _frame_bytes(scene, it))
    size = _frame_bytes(scene, largest)
    variables = dies.variables_within(largest.scope.blocks[0])
    message = f"{head} {scene.where}. {largest.scope.function} takes {size:,} bytes"
    biggest = max(variables, key=lambda die: type_of(die).size, default=None)
    if biggest and 4 * type_of(biggest).size > size:
        line = dies.own(dies.declaring(biggest, "decl_line") or biggest, "decl_line")
        message += f", {type_of(biggest).size:,} of them for {dies.name_of(biggest)} (line {line})"
    return scene.report(
        "stack_overflow", f"{message}.", "Make large locals static, or take them from the heap."
    )


def _frame_bytes(scene: Scene, frame: AppFrame) -> int:
    program = scene.process.require_program()
    return program.image.frames.frame_bytes(frame.context.pc) if frame.frame else 0

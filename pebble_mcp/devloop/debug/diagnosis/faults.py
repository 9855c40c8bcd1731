"""Why the app crashed."""

import re

from pebble_mcp.devloop.debug.diagnosis import arrays, jumps, misuse, overflow
from pebble_mcp.devloop.debug.diagnosis.capture import Fault, Status
from pebble_mcp.devloop.debug.diagnosis.pointers import first_argument, suspect
from pebble_mcp.devloop.debug.diagnosis.scene import Diagnosis, Scene
from pebble_mcp.devloop.debug.trace.allocations import DESTROYS, Failure
from pebble_mcp.devloop.debug.trace.run import sites_in
from pebble_mcp.devloop.debug.values.value import NULL_PAGE

SAVE_HEAP = (
    "Use smaller bitmaps or fewer colours (image_prep with max_colors), smaller AppMessage "
    "buffers, and destroy what is not on screen. Check each *_create and malloc for NULL."
)

# How far into an object, or an array at NULL, an access is still put down to its pointer.
_REACH = 0x1000
_JUST_FAILED_SECONDS = 1.0
_WILD = "Look for an index out of range, or a pointer that was never set."
_SMALL = "Look for a number passed as a pointer, as to %s, or a member of a struct at NULL."


def explain(fault: Fault, at: float) -> Diagnosis:
    """`at` is when it happened, by `time.monotonic`."""
    scene = fault.scene
    crashed = f"The {scene.process.kind} crashed {scene.where}"
    if fault.overflow:
        return overflow.explain(scene)
    if stale := _stale_object(scene):
        return stale
    if fault.jump is not None:
        return _wild_jump(fault, crashed)
    if fault.check and (found := _heap_check(fault, crashed)):
        return found

    def is_bad(pointer: int) -> bool:
        if fault.address is not None and 0 <= fault.address - pointer < _REACH:
            return True
        null = pointer < NULL_PAGE and (fault.address or 0) < NULL_PAGE
        return null or scene.describe(pointer).startswith("freed")

    name, value = suspect(scene, is_bad) or (None, None)
    tracer = scene.run.allocations if scene.run else None
    if tracer and value and (block := tracer.block_at(value)) and block.freed_by:
        return misuse.explain(scene, "use_after_free", block)
    # The compiler puts an undefined instruction where it has proved that a pointer is NULL.
    proved = bool(fault.status & Status.UNDEFINED)
    null = value == 0 or proved or (fault.address is not None and fault.address < NULL_PAGE)
    failure = tracer.failure if tracer else None
    if failure and (null or fault.check) and _follows_from(scene, failure, name, at):
        return _out_of_memory(scene, failure, crashed, name)
    if fault.check == "syscall_failed":
        return scene.report("bad_pointer", f"{crashed}: it was given memory that is not the app's.")
    if fault.check:
        inside = next((it for it in scene.firmware_functions if not _gives_up(it)), "the firmware")
        why = f", as {name} is NULL" if name and null else ""
        return scene.report("assert", f"{crashed}: a check in {inside} failed{why}.")
    if null and name and value:
        return _small_pointer(scene, crashed, name, value)
    if null:
        what = f"{name} is NULL" if name else "it followed a NULL pointer"
        return scene.report("bad_pointer", f"{crashed}: {what}.", _no_line_hint(scene))
    if fault.status & Status.UNALIGNED:
        return scene.report(
            "bad_pointer",
            f"{crashed}: it read or wrote several words at an address that is no multiple of 4.",
            "Use memcpy to take a value out of a byte buffer, rather than a cast.",
        )
    if fault.address is None:
        return scene.report("other", f"{crashed} (fault status {fault.status:#x}).")
    through = f" through {name}" if name else ""
    overrun = arrays.before_variable(scene, name) if name and value else None
    return scene.report(
        "bad_pointer",
        f"{crashed}: it reached{through} for {fault.address:#x}, which is not its memory.",
        overrun or _no_line_hint(scene) or _WILD,
    )


def _small_pointer(scene: Scene, crashed: str, name: str, value: int) -> Diagnosis:
    head = f"{crashed}: {name} is {value:#x}"
    local = name in scene.names(scene.app_frames[0]).locals
    if local and (source := suspect(scene, lambda pointer: not pointer, depth=1)):
        passed = f"a member of a struct at NULL: {source[0]} at {scene.app_frames[1]}"
        return scene.report("bad_pointer", f"{head}, {passed}.")
    hint = arrays.before_variable(scene, name) or _SMALL
    return scene.report("bad_pointer", f"{head}, which is no address.", hint)


def _stale_object(scene: Scene) -> Diagnosis | None:
    """An SDK call's object was destroyed, and its memory now holds something of another kind."""
    tracer = scene.run.allocations if scene.run else None
    call = scene.app_frames[0].sdk_call if scene.app_frames else None
    pointer = first_argument(scene)
    if not tracer or not call or not pointer or not (old := tracer.stale(pointer, call)):
        return None
    return misuse.explain(scene, "double_free" if DESTROYS.search(call) else "use_after_free", old)


def _wild_jump(fault: Fault, crashed: str) -> Diagnosis:
    scene = fault.scene
    if found := jumps.by_tail_call(fault):
        return found
    if fault.returned:
        return arrays.smashed_return(scene, fault.jump or 0)
    what = jumps.target_of(fault)
    return scene.report("bad_pointer", f"{crashed}: it called {what}.", _no_line_hint(scene))


def _heap_check(fault: Fault, crashed: str) -> Diagnosis | None:
    scene, inside = fault.scene, fault.scene.firmware_functions
    if "prv_croak_on_double_free" in inside:
        return scene.report("double_free", f"{crashed}: that memory was already free.")
    if "prv_croak_on_heap_corruption" in inside:
        return scene.report(
            "other",
            f"{crashed}, which found the heap damaged.",
            "This line only noticed it. Look for an earlier write past the end of a block.",
        )
    if "heap_free" in inside:
        return scene.report(
            "bad_pointer",
            f"{crashed}: what it frees is not on the heap.",
            "Free only what malloc or a *_create gave: not a static, a local or a system font.",
        )
    if fault.check and fault.check.endswith(("_oom", "_oom_fault")):
        failure = scene.run.allocations.failure if scene.run and scene.run.allocations else None
        return _out_of_memory(scene, failure, crashed, None)
    return None


def _follows_from(scene: Scene, failure: Failure, name: str | None, at: float) -> bool:
    """A failure that the app coped with long ago does not explain this NULL."""
    if not name or not failure.call:
        return at - failure.at < _JUST_FAILED_SECONDS
    place = failure.call.place
    assigned = scene.process.require_program().statement(place.file, place.line).partition("=")[0]
    last_word = re.findall(r"\w+", re.sub(r"\[.*?\]|\(.*\)", "", name))[-1]
    return last_word in re.findall(r"\w+", assigned) or at - failure.at < _JUST_FAILED_SECONDS


def _out_of_memory(
    scene: Scene, failure: Failure | None, crashed: str, name: str | None
) -> Diagnosis:
    message = f"{crashed}: the heap is full."
    if failure:
        null = f"{name} is NULL, because " if name else ""
        who = failure.call or "the firmware"
        message = f"{crashed}: {null}{who} could not get {failure.requested:,} bytes."
    if run := scene.run:
        blocks = run.heap.blocks(scene.memory)
        message += (
            f" {scene.heap_used:,} of the heap's {len(run.heap.span):,} bytes are in use, and the "
            f"largest free block has {blocks.largest_free:,}."
        )
        live = run.allocations.live if run.allocations else {}
        if sites := [it for it in sites_in(blocks.allocated, live) if it.file][:3]:
            message += f" Most is held by {'; '.join(map(str, sites))}."
    return scene.report("out_of_memory", message, SAVE_HEAP)


def _gives_up(function: str) -> bool:
    return bool(re.search(r"assert|croak|trigger_|^wtf$", function))


def _no_line_hint(scene: Scene) -> str | None:
    if scene.app_frames or not scene.process.program:
        return None
    return (
        "The line cannot be told: no function of the app's is on the stack. Look at the last call "
        "in its handler, and at what it gave the SDK earlier: a window, a layer's text, font or "
        "bitmap, a callback, or an animation that outlived its layer."
    )

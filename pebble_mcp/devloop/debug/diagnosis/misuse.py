"""Misuse of the heap, which the watch itself lets pass until something breaks elsewhere."""

import re
from itertools import takewhile

from pebble_mcp.devloop.debug.diagnosis.pointers import first_argument, object_of
from pebble_mcp.devloop.debug.diagnosis.scene import Diagnosis, Scene
from pebble_mcp.devloop.debug.elf.locations import Context
from pebble_mcp.devloop.debug.process import Process
from pebble_mcp.devloop.debug.stack.backtrace import AppFrame
from pebble_mcp.devloop.debug.stack.origin import Call
from pebble_mcp.devloop.debug.stack.unwind import Frame
from pebble_mcp.devloop.debug.trace.allocations import DRAWING, Block

# Apps destroy parents before their children and windows before their layers, and the firmware then
# unlinks one from the other. It is too common, and too harmless, to fail an app for.
_TEARDOWN = re.compile(r"_deinit$|_destroy$|remove|unload|unschedule")


def is_teardown(process: Process, frames: list[Frame]) -> bool:
    firmware = takewhile(lambda frame: frame.at not in process.code, frames)
    return any(_TEARDOWN.search(process.firmware.name_at(frame.at)) for frame in firmware)


def is_the_apps_doing(scene: Scene) -> bool:
    inside = scene.firmware_functions
    return not inside or DRAWING in inside or bool(scene.app_frames)


def explain(scene: Scene, misuse: str, block: Block, call: Call | None = None) -> Diagnosis:
    """`call` is the one that was given the block, if that is how it was noticed."""
    if call and not scene.app_frames:
        _find_caller(scene, call, block)
    if misuse == "overrun":
        return scene.report(
            "bad_pointer",
            f"The app wrote past the end of the {block.requested:,} bytes from {block.call}, "
            f"{scene.where}.",
            "Allocate more, or write less. A string needs one more byte than its length, and "
            "sizeof a pointer is not the size of its struct.",
        )
    block = _meant(scene, block)
    history = f"It came from {block.call}, and {block.freed_by} freed it."
    if misuse == "double_free":
        return scene.report(
            "double_free",
            f"The app freed memory twice, the second time {scene.where}. {history}",
            "Set the pointer to NULL when you free it.",
        )
    if not scene.app_frames and DRAWING in scene.firmware_functions:
        return scene.report(
            "use_after_free",
            f"A layer was drawn from freed memory. {history}",
            "A layer keeps the pointer to its text, font or bitmap, not a copy. Keep that alive, "
            "or give the layer another first.",
        )
    return scene.report(
        "use_after_free",
        f"The app used freed memory {scene.where}. {history}",
        "Before you free it, stop the timer, animation or handler that uses it. Then set the "
        "pointer to NULL.",
    )


def _find_caller(scene: Scene, call: Call, block: Block) -> None:
    """Of the tail calls that it may have been, the one whose variable holds the block."""
    context = Context(scene.memory, scene.process.code.start, 0)
    frames = (AppFrame(place, context, None, call.name) for place in call.places)
    found = [frame for frame in frames if object_of(scene, frame) == block.address]
    if len(found) == 1:
        scene.app_frames.extend(found)


def _meant(scene: Scene, block: Block) -> Block:
    """Other objects may have come and gone where the one that the app means once lay."""
    tracer, pointer = scene.run.allocations if scene.run else None, first_argument(scene)
    call = scene.app_frames[0].sdk_call if scene.app_frames else None
    if not tracer or not call or not pointer or not block.holds(pointer):
        return block
    return tracer.destroyed(pointer, call) or block

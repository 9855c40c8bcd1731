"""Arguments that the SDK accepts, and trips over when the app's line has long returned."""

import re
from contextlib import suppress

from pebble_mcp.devloop.debug.probe.memory import Memory, Unreadable
from pebble_mcp.devloop.debug.stack.origin import Call
from pebble_mcp.devloop.debug.trace.run import Run

CHECKED = re.compile(r"^(text_layer_set_text|layer_add_child|window_stack_push)$")

_DEEPEST = 16


def check(run: Run, memory: Memory, call: Call) -> None:
    first, second = call.arguments[:2]
    if call.name == "text_layer_set_text" and second in run.process.stack:
        run.local_texts[second] = call
    elif call.name == "layer_add_child" and _cannot_nest(run, memory, first, second):
        run.bad_nesting = call


def _cannot_nest(run: Run, memory: Memory, parent: int, child: int) -> bool:
    block = run.allocations.live.get(child) if run.allocations else None
    if block and block.call and block.call.name == "window_create":
        return True
    layer = run.process.firmware.layout("Layer")
    with suppress(Unreadable):
        for _ in range(_DEEPEST):
            if not parent or parent == child:
                return bool(parent)
            parent = layer.read(memory, parent, "parent")
    return False

"""Mistakes that do not crash the app, but show on its screen."""

from collections.abc import Iterator

from pebble_mcp.devloop.debug.commands.layers import Layer
from pebble_mcp.devloop.debug.debugger import Debugger
from pebble_mcp.devloop.debug.probe.memory import Memory
from pebble_mcp.devloop.debug.stack import unwind
from pebble_mcp.devloop.debug.stack.backtrace import sdk_callee
from pebble_mcp.devloop.debug.trace.run import Run

_MAX_WARNINGS = 3


def warnings(debugger: Debugger, layers: list[Layer]) -> list[str]:
    with debugger.inside() as (run, halt):
        found = [*_dangling_texts(run, halt.memory, layers), *_missing_resources(run, halt.memory)]
    return list(dict.fromkeys(found))[:_MAX_WARNINGS]


def _dangling_texts(run: Run, memory: Memory, layers: list[Layer]) -> Iterator[str]:
    for layer in layers:
        # The locals of main last as long as the app.
        if layer.text_at in run.process.stack and layer.text_at < (_waiting_at(run, memory) or 0):
            call = run.local_texts.get(layer.text_at) or "text_layer_set_text"
            yield (
                f"{call} gave the {layer.name} a local buffer, which is gone when the layer is "
                "drawn. Make the buffer static."
            )


def _missing_resources(run: Run, memory: Memory) -> Iterator[str]:
    empty = run.allocations.empty_handed if run.allocations else {}
    for call in empty if empty and _waiting_at(run, memory) else ():
        yield f"{call} gave NULL: that resource is missing, of another type, or too large."


def _waiting_at(run: Run, memory: Memory) -> int | None:
    """The app's stack pointer, if it is in its event loop and in no handler."""
    process = run.process
    frames = [] if process.is_current(memory) else unwind.of_waiting(process, memory)
    own = next((it for it in frames if it.at in process.code), None)
    return own.sp if own and sdk_callee(process, own) == "app_event_loop" else None

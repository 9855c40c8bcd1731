"""The app at the moment that something went wrong, and the report made from it."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from pebble_mcp.devloop.debug.elf.program import READING
from pebble_mcp.devloop.debug.probe.memory import Memory
from pebble_mcp.devloop.debug.process import INSTALL_PROJECT, Process
from pebble_mcp.devloop.debug.stack import tail_calls
from pebble_mcp.devloop.debug.stack.backtrace import AppFrame, app_frames
from pebble_mcp.devloop.debug.stack.unwind import Frame
from pebble_mcp.devloop.debug.trace.allocations import DRAWING
from pebble_mcp.devloop.debug.trace.run import Run
from pebble_mcp.devloop.debug.values.names import Names
from pebble_mcp.devloop.debug.values.value import Printer, Shown

Kind = Literal[
    "bad_pointer",
    "stack_overflow",
    "double_free",
    "use_after_free",
    "out_of_memory",
    "hang",
    "assert",
    "other",
]

# A result has 4 KB for everything.
_MAX_ROWS = 8
_VARIABLES_BYTES = 700
_EVENT_LOOP = "app_event_loop"


@dataclass(frozen=True)
class Row:
    function: str
    file: str | None
    line: int | None
    variables: dict[str, Shown] = field(default_factory=dict)
    repeats: int | None = None


@dataclass(frozen=True)
class Diagnosis:
    kind: Kind
    message: str
    hint: str | None
    backtrace: list[Row]


class Scene:
    """Made while the watch is halted, and interpreted after it has resumed."""

    def __init__(
        self, process: Process, run: Run | None, memory: Memory, frames: list[Frame]
    ) -> None:
        """`run` is None for a worker, whose heap is not followed."""
        self.process, self.run, self.memory, self.frames = process, run, memory, frames
        memory.prefetch((process.stack.start, run.heap.span.stop if run else process.code.stop))
        for frame in frames:
            tail_calls.callbacks(process, memory, frame)
        self._app_frames: list[AppFrame] | None = None
        self.heap_used = run.heap.used(memory) if run else 0

    @property
    def app_frames(self) -> list[AppFrame]:
        """Empty if the firmware was at work for no call of the app's."""
        with READING:
            if self._app_frames is None:
                found = app_frames(self.process, self.memory, self.frames)
                self._app_frames = [] if found and found[0].sdk_call == _EVENT_LOOP else found
        return self._app_frames

    @cached_property
    def firmware_functions(self) -> list[str]:
        """Those that run above the app's innermost frame, innermost first."""
        names = []
        for frame in self.frames:
            if frame.at in self.process.code:
                break
            names.append(self.process.firmware.name_at(frame.at))
        return list(filter(None, names))

    @property
    def where(self) -> str:
        """To follow a verb."""
        if self.app_frames:
            first = self.app_frames[0]
            if first.sdk_call:
                return f"inside {first.sdk_call}, called from {first.scope.function} at {first}"
            return f"in {first.scope.function} at {first}"
        inside = " < ".join(self.firmware_functions[:4])
        return f"in the firmware ({inside})" if inside else "in its own code"

    def names(self, frame: AppFrame) -> Names:
        return Names(self.process.require_program(), frame.context, frame.scope.blocks)

    def describe(self, address: int) -> str:
        return self.run.describe(address) if self.run else ""

    def report(self, kind: Kind, message: str, hint: str | None = None) -> Diagnosis:
        if not self.process.program:
            hint = f"{hint or ''} For the line: {INSTALL_PROJECT}".strip()
        nesting = self.run.bad_nesting if self.run else None
        if nesting and not self.app_frames and DRAWING in self.firmware_functions:
            place = nesting.place
            return Diagnosis(
                kind,
                f"Drawing failed: {nesting} put a window's root layer, or a parent, under a child.",
                "The arguments of layer_add_child are the parent, then the child.",
                [Row(place.function, place.file, place.line)] if place.file else [],
            )
        with READING:
            return Diagnosis(kind, message, hint, self._rows())

    def _rows(self) -> list[Row]:
        rows, room = [], _VARIABLES_BYTES
        times = Counter(frame.scope for frame in self.app_frames)
        for scope, count in times.items():
            first = next(frame for frame in self.app_frames if frame.scope == scope)
            row = Row(scope.function, scope.file, scope.line, repeats=count if count > 1 else None)
            names, variables = self.names(first), dict[str, Shown]()
            printer = Printer(self.describe, depth=1, items=4, characters=32)
            for name, die in names.locals.items():
                shown = printer.show(names.value(die))
                room -= len(name) + len(json.dumps(shown)) + 4
                if room < 0:
                    variables["…"] = "left out for space"
                    break
                variables[name] = shown
            rows.append(replace(row, variables=variables))
            if len(rows) == _MAX_ROWS:
                break
        return rows

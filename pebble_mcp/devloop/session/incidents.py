"""What the logs reveal: crashes and JavaScript errors with their source line, and heap use."""

import re
from dataclasses import dataclass, replace

from pebble_mcp.devloop.debug import symbols
from pebble_mcp.devloop.phone.client import UNCAUGHT
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.logs import LogLine

_FAULT = re.compile(r"(App|Worker) fault! \{?[\da-f-]{36}\}? PC: (\S+) LR: (\S+)")
_HEAP = re.compile(
    r"Heap Usage for App[^:]*: Total Size <(\d+)B> Used <(\d+)B> Still allocated <(\d+)B>"
)
_ALLOY_ABORT = re.compile(r"fxAbort (.*)", re.DOTALL)
_NO_MEMORY = re.compile(r"memory allocation failed|not enough memory|insufficient memory", re.I)
_HEAP_DAMAGE = re.compile(r"Double free detected|Heap corrupt")
# An uncaught error is its message and its stack; `console.log(error)` gives only the message.
_UNCAUGHT = re.compile(r"([^\n]*(?:Error|Exception)\b[^\n]*)\n(?:.*\n)?\s+at ")
_JS_PLACE = re.compile(r"^\s+at .*?:(\d+):(\d+)\)?$", re.MULTILINE)
_JS_FAILED = ("JS failed.", "Error running asynchronous JavaScript")
_FULL_HEAP = 0.9
# The firmware keeps a few small blocks of its own in the app's heap.
_FIRMWARE_OWN_BYTES = 128

_SAVE_HEAP = (
    "Use smaller bitmaps or fewer colours (image_prep with max_colors), smaller AppMessage "
    "buffers, and destroy what is not on screen. Check each *_create and malloc for NULL."
)
_ALLOY_HEAP = (
    "Alloy's JavaScript has a heap of its own, of fixed size, which fills while the C heap is "
    "free. Keep fewer objects, strings and modules alive, or enlarge it through the creation "
    "record that src/c passes to moddable_createMachine."
)


@dataclass(frozen=True)
class Crash:
    message: str
    file: str | None = None
    line: int | None = None
    function: str | None = None
    called_from: str | None = None
    hint: str | None = None

    def __str__(self) -> str:
        return self.message + (f" at {self.file}:{self.line}" if self.file else "")


@dataclass(frozen=True)
class Heap:
    """The firmware logs these figures when an app exits."""

    total_bytes: int | None = None
    peak_bytes: int | None = None
    leaked_bytes: int | None = None
    warning: str | None = None


@dataclass(frozen=True)
class Incidents:
    crash: Crash | None = None
    js_error: Crash | None = None
    heap: Heap | None = None

    @property
    def fault(self) -> Crash | None:
        return self.crash or self.js_error


def find(lines: list[LogLine], device: Device) -> Incidents:
    watch = [line.message for line in lines if line.source == "watch"]
    phone = [line for line in lines if line.source == "phone"]
    heap = _heap(watch)
    return Incidents(_crash(watch, heap, device), _js_error(phone, device), heap)


def of_previous_run(lines: list[LogLine]) -> Incidents | None:
    """A crash has no line here, since the build that it belongs to may have been replaced."""
    watch = [line.message for line in lines if line.source == "watch"]
    hint = "For its line, end the app with the step `exit`."
    crash = Crash("The app crashed", hint=hint) if any(map(is_crash, lines)) else None
    heap = _heap(watch)
    return Incidents(crash, None, heap) if crash or heap else None


def is_crash(line: LogLine) -> bool:
    return line.source == "watch" and any(it.match(line.message) for it in (_FAULT, _ALLOY_ABORT))


def _crash(messages: list[str], heap: Heap | None, device: Device) -> Crash | None:
    for message in messages:
        if abort := _ALLOY_ABORT.match(message):
            full = "memory" in abort[1].lower() or "overflow" in abort[1].lower()
            return Crash(f"The Alloy app stopped: {abort[1]}", hint=_ALLOY_HEAP if full else None)
    fault = next(filter(None, map(_FAULT.match, reversed(messages))), None)
    if not fault:
        return None
    crash = Crash(f"The {fault[1].lower()} crashed (PC {fault[2]}, LR {fault[3]})")
    here, caller = symbols.of_fault(device, fault[1].lower(), fault[2], fault[3])
    if place := here or caller:
        called_from = f"{caller.file}:{caller.line}" if here and caller else None
        crash = replace(crash, **vars(place), called_from=called_from)
    if damage := next(filter(_HEAP_DAMAGE.search, messages), None):
        hint = f"{damage}. Look for something destroyed twice, or a write past a buffer's end."
    elif heap and heap.warning and _SAVE_HEAP in heap.warning:
        hint = heap.warning
    elif here:
        hint = "Look for a NULL or freed pointer. A *_create or malloc gives NULL on a full heap."
    elif caller:
        hint = "It was inside the SDK call on this line; look for a NULL or destroyed argument."
    else:
        hint = (
            "The addresses lie in the firmware, so look for a layer, window or text buffer that "
            "was freed while in use, or for a stack overflow."
            if symbols.available(device)
            else "For the line, install the project folder, whose build has the symbols."
        )
    return replace(crash, hint=hint)


def _js_error(lines: list[LogLine], device: Device) -> Crash | None:
    # The hook marks the errors. Without it, only their text tells.
    guess = not device.watch.phone.hooked
    for line in lines:
        if line.place == UNCAUGHT or (guess and _UNCAUGHT.match(line.message)):
            frames = [(int(row), int(column)) for row, column in _JS_PLACE.findall(line.message)]
            place = symbols.of_javascript(device, frames)
            return Crash(line.message.partition("\n")[0], **(vars(place) if place else {}))
    if guess and any(line.message.startswith(_JS_FAILED) for line in lines):
        return Crash("The phone-side JavaScript failed; see the logs")
    return None


def _heap(messages: list[str]) -> Heap | None:
    refused = next(filter(_NO_MEMORY.search, messages), None)
    out_of_memory = f"Out of memory: {refused}. {_SAVE_HEAP}" if refused else None
    usage = next(filter(None, map(_HEAP.match, reversed(messages))), None)
    if not usage:
        return Heap(warning=out_of_memory) if refused else None
    total, peak, leaked = map(int, usage.groups())
    warning = out_of_memory
    if not warning and peak > total * _FULL_HEAP:
        warning = f"The heap was nearly full. {_SAVE_HEAP}"
    elif not warning and leaked > _FIRMWARE_OWN_BYTES and not any(map(_FAULT.match, messages)):
        warning = "Memory was still allocated at exit: each *_create needs its *_destroy."
    return Heap(total, peak, leaked, warning)

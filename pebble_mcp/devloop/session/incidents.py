"""What the logs reveal: crashes and JavaScript errors with their source line, and heap use."""

import re
from dataclasses import dataclass, replace

from pebble_mcp.devloop.debug import records, symbols
from pebble_mcp.devloop.debug.alloy import endings
from pebble_mcp.devloop.debug.diagnosis.faults import SAVE_HEAP
from pebble_mcp.devloop.debug.diagnosis.scene import Diagnosis, Kind, Row
from pebble_mcp.devloop.debug.process import INSTALL_PROJECT
from pebble_mcp.devloop.debug.trace.run import Site
from pebble_mcp.devloop.phone.client import PAGE_ERROR, UNCAUGHT
from pebble_mcp.devloop.phone.hook.protocol import DOES_NOT_RETURN
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.logs import LogLine

_FAULT = re.compile(r"(App|Worker) fault! \{?[\da-f-]{36}\}? PC: (\S+) LR: (\S+)")
# The firmware cuts the line at 88 bytes, which a long name reaches.
_HEAP = re.compile(
    r"Heap Usage for App.*: Total Size <(\d+)B> Used <(\d+)B> Still allocated <(\d*)(B?)"
)
_NO_MEMORY = re.compile(r"memory allocation failed|not enough memory|insufficient memory", re.I)
_HEAP_DAMAGE = re.compile(r"Double free detected|Heap corrupt")
# An uncaught error is its message and its stack; `console.log(error)` gives only the message.
_UNCAUGHT = re.compile(r"([^\n]*(?:Error|Exception)\b[^\n]*)\n(?:.*\n)?\s+at ")
_JS_PLACE = re.compile(r"^\s+at .*?:(\d+):(\d+)\)?$", re.MULTILINE)
_JS_LOOP = "Look for an endless loop. Split work that is only long with setTimeout."
_JS_FAILED = ("JS failed.", "Error running asynchronous JavaScript")
_MAX_LEAKS = 6
_FULL_HEAP = 0.9
# The firmware keeps a few small blocks of its own in the app's heap.
_FIRMWARE_OWN_BYTES = 128


@dataclass(frozen=True)
class Crash:
    message: str
    file: str | None = None
    line: int | None = None
    function: str | None = None
    called_from: str | None = None
    hint: str | None = None
    kind: Kind | None = None
    backtrace: list[Row] | None = None

    @classmethod
    def of(cls, found: Diagnosis) -> "Crash":
        rows = found.backtrace
        crash = cls(found.message.removesuffix("."), hint=found.hint, kind=found.kind)
        if not rows:
            return crash
        return replace(
            crash,
            file=rows[0].file,
            line=rows[0].line,
            function=rows[0].function,
            called_from=f"{rows[1].file}:{rows[1].line}" if rows[1:] else None,
            backtrace=rows,
        )

    def __str__(self) -> str:
        # The debugger's message names the place itself.
        place = f" at {self.file}:{self.line}" if self.file and not self.backtrace else ""
        return self.message + place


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
    leaks: list[Site] | None = None
    """What an app that has ended had not given back."""

    @property
    def fault(self) -> Crash | None:
        return self.crash or self.js_error


def find(lines: list[LogLine], device: Device) -> Incidents:
    phone = [line for line in lines if line.source == "phone"]
    heap = _heap([line.message for line in lines if line.source == "watch"])
    crash = _diagnosed(lines, device) or _logged(lines, heap, device) or _hang(device)
    return Incidents(crash, _js_error(phone, device), heap, _leaks(lines, device))


def of_previous_run(lines: list[LogLine], device: Device) -> Incidents | None:
    """The log's addresses give no line here, since their build may have been replaced."""
    crash = _diagnosed(lines, device)
    if not crash and any(is_crash(it) and not device.debugger.records.repeats(it) for it in lines):
        crash = Crash("The app crashed", hint="For its line, end the app with the step `exit`.")
    heap = _heap([line.message for line in lines if line.source == "watch"])
    return Incidents(crash, None, heap, _leaks(lines, device)) if crash or heap else None


def is_crash(line: LogLine) -> bool:
    logged = any(it.match(line.message) for it in (_FAULT, endings.ABORTED, endings.LOADING_FAILED))
    return line.source == "watch" and (logged or line.place == records.PLACE)


def _diagnosed(lines: list[LogLine], device: Device) -> Crash | None:
    """The first thing that the debugger saw go wrong, of which the rest may be consequences."""
    crashes = filter(is_crash, lines)
    found = next(filter(None, map(device.debugger.records.diagnosis, crashes)), None)
    return Crash.of(found) if found else None


def _logged(lines: list[LogLine], heap: Heap | None, device: Device) -> Crash | None:
    """What the firmware's log alone tells."""
    messages = [line.message for line in lines if line.source == "watch"]
    if ending := next(filter(None, map(endings.logged, messages)), None):
        return Crash.of(ending)
    faults = [it for it in lines if it.source == "watch" and _FAULT.match(it.message)]
    unseen_faults = [it.message for it in faults if not device.debugger.records.repeats(it)]
    fault = _FAULT.match(unseen_faults[-1]) if unseen_faults else None
    if not fault:
        return None
    crash = Crash(f"The {fault[1].lower()} crashed (PC {fault[2]}, LR {fault[3]})", kind="other")
    here, caller = symbols.of_fault(device, fault[1].lower(), fault[2], fault[3])
    if place := here or caller:
        called_from = f"{caller.file}:{caller.line}" if here and caller else None
        crash = replace(crash, **vars(place), called_from=called_from)
    if damage := next(filter(_HEAP_DAMAGE.search, messages), None):
        crash = replace(crash, kind="double_free") if "Double" in damage else crash
        hint = f"{damage}. Look for something destroyed twice, or a write past a buffer's end."
    elif heap and heap.warning and SAVE_HEAP in heap.warning:
        hint = heap.warning
    elif here:
        hint = "Look for a NULL or freed pointer. A *_create or malloc gives NULL on a full heap."
    elif caller:
        hint = "The line is the caller: the fault was inside this SDK call, or just after it."
    elif symbols.available(device):
        hint = "The log does not say where."
    else:
        return replace(crash, hint=f"For the line: {INSTALL_PROJECT}")
    debugger = device.debugger
    unseen = (
        "The debugger was not attached at the time." if debugger.tracer else debugger.missing.why
    )
    return replace(crash, hint=f"{hint} {unseen}")


def _leaks(lines: list[LogLine], device: Device) -> list[Site] | None:
    for line in reversed(lines):
        if line.source == "watch" and (usage := _HEAP.match(line.message)):
            return device.debugger.records.leaks_at_exit(line, usage[3])[:_MAX_LEAKS] or None
    return None


def _hang(device: Device) -> Crash | None:
    if not device.logs.launch.hung:
        return None
    if found := device.debugger.explain_hang():
        return Crash.of(found)
    hint = "Look for a loop that never ends, or work of many seconds, in the app or its worker."
    return Crash("The app hangs: it has kept the processor for seconds", hint=hint, kind="hang")


def _js_error(lines: list[LogLine], device: Device) -> Crash | None:
    # The hook marks the errors. Without it, only their text tells.
    guess = not device.watch.phone.hooked
    for line in lines:
        if line.place in (UNCAUGHT, PAGE_ERROR) or (guess and _UNCAUGHT.match(line.message)):
            frames = [(int(row), int(column)) for row, column in _JS_PLACE.findall(line.message)]
            place = symbols.of_javascript(device, frames)
            message = line.message.partition("\n")[0]
            hint = _JS_LOOP if message.startswith(DOES_NOT_RETURN) else None
            return Crash(message, hint=hint, **(vars(place) if place else {}))
    if guess and any(line.message.startswith(_JS_FAILED) for line in lines):
        return Crash("The phone-side JavaScript failed; see the logs")
    return None


def _heap(messages: list[str]) -> Heap | None:
    refused = next(filter(_NO_MEMORY.search, messages), None)
    out_of_memory = f"Out of memory: {refused}. {SAVE_HEAP}" if refused else None
    usage = next(filter(None, map(_HEAP.match, reversed(messages))), None)
    if not usage:
        return Heap(warning=out_of_memory) if refused else None
    total, peak, leaked = (int(number or 0) for number in usage.groups()[:3])
    warning = out_of_memory
    if not warning and peak > total * _FULL_HEAP:
        warning = f"The heap was nearly full. {SAVE_HEAP}"
    elif not warning and leaked > _FIRMWARE_OWN_BYTES and not any(map(_FAULT.match, messages)):
        warning = "Memory was still allocated at exit: each *_create needs its *_destroy."
    return Heap(total, peak, leaked if usage[4] else None, warning)

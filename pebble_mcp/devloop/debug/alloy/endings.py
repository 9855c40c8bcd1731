"""Why Alloy's engine gave up, and what cures it."""

import re

from pebble_mcp.devloop.debug.diagnosis.scene import Diagnosis, Kind

ABORTED = re.compile(r"fxAbort ([^:]*):? ?(.*)", re.DOTALL)
LOADING_FAILED = re.compile(r"Exception loading main: (.*)", re.DOTALL)

_RECORD = (
    "In src/c/mdbl.c, pass moddable_createMachine a &(ModdableCreationRecord){{.recordSize = "
    "sizeof(ModdableCreationRecord), .stack = {stack}, .slot = {slot}, .chunk = {chunk}}}. All "
    "three sizes must be given, in bytes, and they come out of the app's 120 kB."
)
_UNCAUGHT = "The watch's JavaScript threw this, and nothing caught it."


def logged(message: str) -> Diagnosis | None:
    """What a line of the firmware's log says, if it is about an end."""
    if abort := ABORTED.match(message):
        return aborted(abort[1], abort[2])
    failure = LOADING_FAILED.match(message)
    return while_loading(failure[1]) if failure else None


def while_loading(error: str) -> Diagnosis:
    return Diagnosis("other", f"The Alloy app did not start: {error}", _UNCAUGHT, [])


def aborted(reason: str, error: str = "", caller: str = "") -> Diagnosis:
    """`caller` is the engine's function that gave up."""
    message = f"The Alloy app stopped: {reason}" + (f": {error}" if error else "")
    if "memory" in reason:
        full = " Its `slot` heap, for objects, is full." if "Slot" in caller else ""
        full = " Its `chunk` heap, for strings and arrays, is full." if "Chunk" in caller else full
        hint = (
            f"The JavaScript engine has a fixed amount of its own, by default 32 kB.{full} Keep "
            f"less alive, or give it more. {_RECORD.format(stack=6144, slot=49152, chunk=32768)}"
        )
        return Diagnosis("out_of_memory", f"The Alloy app ran out of memory ({reason})", hint, [])
    if reason == "JavaScript stack overflow":
        cure = _RECORD.format(stack=16384, slot=32768, chunk=16384)
        hint = f"Look for endless recursion, or enlarge the stack from its 6 kB. {cure}"
        return Diagnosis("stack_overflow", message, hint, [])
    if reason == "dead strip":
        hint = "It used a part of JavaScript that the watch leaves out, such as Proxy or eval."
        return Diagnosis("other", message, hint, [])
    kind: Kind = "stack_overflow" if "overflow" in reason else "other"
    return Diagnosis(kind, message, _UNCAUGHT if error else "See the logs.", [])

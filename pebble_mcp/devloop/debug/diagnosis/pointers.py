"""Naming the pointer that a line went wrong with."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from pebble_mcp.devloop.debug.diagnosis.scene import Scene
from pebble_mcp.devloop.debug.elf.locations import OptimisedOut
from pebble_mcp.devloop.debug.probe.memory import Unreadable
from pebble_mcp.devloop.debug.stack.backtrace import AppFrame
from pebble_mcp.devloop.debug.values.expressions import evaluate
from pebble_mcp.errors import PebbleError

_STEP = r"\s*(?:(?:->|\.)\s*\w+|\[[^\[\]]*\])"
_PATH = re.compile(rf"([A-Za-z_]\w*)(\([^()]*\))?((?:{_STEP})*)")
_NAME = re.compile(r"(?<![\w.>])[A-Za-z_]")


def suspect(
    scene: Scene, is_bad: Callable[[int], bool], depth: int = 0
) -> tuple[str, int | None] | None:
    """The pointer that a frame's line follows or hands to the SDK, with its value, if that is
    bad. Failing that, the only one whose value is unknown."""
    if depth >= len(scene.app_frames):
        return None
    frame = scene.app_frames[depth]
    statement = scene.process.require_program().statement(frame.scope.file, frame.scope.line)
    names, unknown = scene.names(frame), []
    for text in dict.fromkeys(_pointers(statement, frame.sdk_call)):
        try:
            value = evaluate(text, names)
            if value.type.kind == "pointer" and is_bad(value.number()):
                return text, value.number()
        except (OptimisedOut, Unreadable, PebbleError):
            unknown.append(text)
    return (unknown[0], None) if len(unknown) == 1 and not frame.sdk_call else None


def first_argument(scene: Scene) -> int | None:
    """The object of the SDK call that the innermost frame is in, if a variable holds it."""
    frame = scene.app_frames[0] if scene.app_frames else None
    if not frame or not frame.sdk_call:
        return None
    return object_of(scene, frame)


def object_of(scene: Scene, frame: AppFrame) -> int | None:
    """What the first argument of that frame's SDK call comes to now."""
    statement = scene.process.require_program().statement(frame.scope.file, frame.scope.line)
    with suppress(OptimisedOut, Unreadable, PebbleError):
        if argument := re.search(rf"\b{frame.sdk_call}\s*\(([^,()]+)[,)]", statement):
            value = evaluate(argument[1], scene.names(frame))
            return value.number() if value.type.kind == "pointer" else None
    return None


def _pointers(statement: str, sdk_call: str | None) -> Iterator[str]:
    arguments_from = statement.find(sdk_call) + len(sdk_call) if sdk_call else len(statement)
    for start in _NAME.finditer(statement):
        before = statement[: start.start()]
        path = _PATH.match(statement, start.start())
        assert path
        text = path[1] + (path[2] or "")
        for step in re.findall(_STEP, path[3]):
            if not sdk_call and not step.strip().startswith("."):
                yield text
            text += step.strip()
        passed = len(before) >= arguments_from and not before.endswith("&")
        # After a word, a star declares or multiplies.
        starred = before.endswith("*") and not re.search(r"\w\s*\*$", before.replace("return", ""))
        if passed if sdk_call else starred:
            yield text

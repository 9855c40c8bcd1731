"""What differs between pypkjs's two JavaScript engines."""

import ctypes
import re
import sys
from collections.abc import Callable
from typing import Any

from pypkjs.javascript import events
from pypkjs.javascript.runtime import JSRuntime

from pebble_mcp.devloop.phone.hook.patching import Function, around

_APP_FILE = "pebble-js-app.js"
# QuickJS names every script `<input>`, so those that are not the app's start at this line.
_FOREIGN_LINE = 100_000
_FRAME = re.compile(r"\s+at .*?(?::(\d+):\d+)?\)?")
_ALWAYS = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda *_: 1)


class QuickJS:
    """pypkjs 3."""

    def __init__(self, runtime: Any, prelude: str, host: Callable[[str], str]) -> None:
        self.runtime, self.host = runtime, host
        runtime.context.expose("__hook", self, ["host"])
        runtime.run_js(f"{prelude}(__hook.host)")
        guard = runtime.context.eval("__phone.guard")

        @around(runtime, "call_js")
        def call_js(original: Function, function: Any, *args: Any) -> Any:
            if isinstance(function, type(guard)):
                return original(guard, function, *args)
            return original(function, *args)

    @staticmethod
    def install() -> None:
        @around(JSRuntime, "run_js")
        def run_js(original: Function, runtime: Any, source: str) -> None:
            original(runtime, "\n" * _FOREIGN_LINE + source)

    def call(self, function: Any, *args: Any) -> Any:
        return self.runtime.call_js(function, *args)

    def interrupt(self) -> None:
        """From another thread. The binding's own time limit forbids calls into Python."""
        context = self.runtime.context._ctx
        # Its C structure starts with the JSRuntime.
        runtime = ctypes.c_void_p.from_address(id(context) + object.__basicsize__)
        ctypes.CDLL(sys.modules["_quickjs"].__file__).JS_SetInterruptHandler(runtime, _ALWAYS, None)

    def describe(self, error: BaseException) -> tuple[str, list[str]]:
        message, frames = _split(str(error).removesuffix("\nundefined"))
        lines = {frame: int(_line(frame) or _FOREIGN_LINE) for frame in frames}
        own = [frame for frame in frames if lines[frame] < _FOREIGN_LINE]
        # Line 1 also holds pypkjs's wrappers, and the text that JSON.parse refused.
        return message, [frame for frame in own if lines[frame] > 1] or own


class V8:
    """pypkjs 2. Interrupting anything but an `eval` aborts the process, so all calls are one."""

    def __init__(self, runtime: Any, prelude: str, host: Callable[[str], str]) -> None:
        self.runtime, self.v8 = runtime, sys.modules["STPyV8"]
        self._isolate = self.v8.JSIsolate.current
        with runtime.context:
            runtime.context.eval(prelude)(host)

    @staticmethod
    def install() -> None:
        # pypkjs names this class, which is gone, and so loses any error at launch.
        vars(sys.modules["STPyV8"]).setdefault("JSSyntaxError", ())

        class Listener:
            def __init__(self, runtime: Any, function: Any) -> None:
                self.runtime, self.function = runtime, function

            def __eq__(self, other: object) -> bool:
                return bool(self.function == other)

            def call(self, this: Any, *args: Any) -> None:
                self.runtime.script.engine.apply(self.function, this, args)

        @around(events.EventSourceMixin, "addEventListener")
        def add(original: Function, source: Any, name: str, function: Any, *more: Any) -> None:
            original(source, name, Listener(source._EventSourceMixin__runtime, function), *more)

        @around(events.EventSourceMixin, "triggerEvent")
        def trigger(original: Function, source: Any, name: str, *args: Any) -> None:
            # A handler such as `onload` is read when the event's turn comes.
            runtime, attribute = source._EventSourceMixin__runtime, f"on{name}"

            def wrap() -> None:
                if (function := getattr(source, attribute, None)) is not None:
                    setattr(source, attribute, Listener(runtime, function))

            def unwrap() -> None:
                if isinstance(listener := getattr(source, attribute, None), Listener):
                    setattr(source, attribute, listener.function)

            runtime.enqueue(wrap)
            original(source, name, *args)
            runtime.enqueue(unwrap)

    def call(self, function: Any, *args: Any) -> Any:
        if isinstance(function, self.v8.JSFunction):
            return self.apply(function, None, args)
        return function(*args)

    def apply(self, function: Any, this: Any, args: tuple[Any, ...]) -> Any:
        if self.runtime.script.interrupted:
            return None
        context = self.runtime.context
        # Bound anew, as STPyV8 hands a function back intact only once.
        context.locals["__phone"].task = function.bind(this, *args)
        return context.eval("__phone.guard(__phone.task)")

    def interrupt(self) -> None:
        """From another thread."""
        self._isolate.enter()
        self.v8.JSEngine.terminateAllThreads()
        self._isolate.leave()

    def describe(self, error: BaseException) -> tuple[str, list[str]]:
        text = getattr(error, "stackTrace", None) or str(error)
        # With no stack, STPyV8 puts a class name before the thrown text and the place after it.
        found = re.fullmatch(r"(?:JSError: )?(.*?) \( (\S*) @ (\d+) : (\d+) \) .*", text, re.S)
        message, frames = _split(found[1] if found else text)
        frames += [f"    at {found[2]}:{found[3]}:{found[4]}"] if found else []
        return message, [frame for frame in frames if _APP_FILE in frame]


def _split(text: str) -> tuple[str, list[str]]:
    lines = text.rstrip().split("\n")
    frames = [line for line in lines[1:] if _FRAME.fullmatch(line)]
    return "\n".join(line for line in lines if line not in frames), frames


def _line(frame: str) -> str | None:
    found = _FRAME.fullmatch(frame)
    return found[1] if found else None


Engine = V8 if "STPyV8" in sys.modules else QuickJS

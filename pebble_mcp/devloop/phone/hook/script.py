"""One run of an app's JavaScript: its log, its errors, and the prelude's calls into Python."""

import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import gevent
from gevent.event import AsyncResult
from pypkjs.javascript import timers
from pypkjs.javascript.runtime import JSRuntime

from pebble_mcp.devloop.phone.hook import channel, watchdog
from pebble_mcp.devloop.phone.hook.clock import clock
from pebble_mcp.devloop.phone.hook.engines import Engine
from pebble_mcp.devloop.phone.hook.patching import Function, around
from pebble_mcp.devloop.phone.hook.protocol import DOES_NOT_RETURN

_PRELUDE = Path(__file__).with_name("prelude.js").read_text(encoding="utf-8")
_ACK_SECONDS = 1
_EVALUATE_SECONDS = 5

host_calls: dict[str, Function] = {
    "now": lambda _: clock.now() * 1000,
    "elapsed": lambda _: clock.elapsed() * 1000,
    "zone": lambda _: clock.zone and getattr(clock.zone, "key", ""),
    "offset": lambda _, ms: clock.offset_seconds(ms / 1000) * 1000,
    "rejected": lambda script: script.later("__phone.reportRejections()"),
}
"""What the prelude may ask. Each function gets the script first."""
_tasks_done = 0


class Script:
    def __init__(self, runtime: Any) -> None:
        self.runtime = runtime
        self.app = str(runtime.pbw.uuid)
        self.engine: Any = None
        self.interrupted = self.ended = False
        self._waiting = 1
        """Tasks that have not ended. The first is the file itself."""
        self._held = 0
        """Answers that wait for the watch."""
        self._reported: BaseException | None = None
        self._sent: dict[int, float] = {}

    def begin(self) -> None:
        self.runtime.log_output = self._log
        try:
            self.engine = Engine(self.runtime, _PRELUDE, self._host)
        except Exception as error:
            text = f"pebble-mcp does not fit this pypkjs, so no phone code ran: {error}"
            channel.log(text, self.app, uncaught=True)
            raise
        watchdog.task = (self, gevent.getcurrent())

    def enqueue(self, function: Any, *args: Any) -> None:
        self._waiting += 1
        self.runtime.queue.put((self._run, (function, args), {}))

    def later(self, source: str) -> None:
        self.enqueue(self.runtime.context.eval, source)

    def evaluate(self, source: str) -> Any:
        """An expression's value, as JSON gives it. Only the app's greenlet may enter the engine."""
        result = AsyncResult()

        def work() -> None:
            try:
                result.set(json.loads(self.runtime.context.eval(f"__phone.json({source})")))
            except Exception as error:
                result.set_exception(ValueError(self.engine.describe(error)[0]))

        self.enqueue(work)
        return result.wait(_EVALUATE_SECONDS) or result.get(block=False)

    def has_tasks(self) -> bool:
        return bool(self._waiting)

    def is_idle(self) -> bool:
        """With nothing to run, and no fresh message that the watch has yet to answer."""
        return self.ended or (not self._waiting and not self._held and self._is_answered())

    def await_quiet(self) -> None:
        # A synchronous request waits inside its own task.
        own_task = bool(watchdog.task and watchdog.task[1] is gevent.getcurrent())
        deadline = time.monotonic() + _ACK_SECONDS
        self._held += 1
        try:
            while (self._waiting and not own_task) or not self._is_answered():
                if self.ended or time.monotonic() > deadline:
                    return
                gevent.sleep(0.002)
        finally:
            self._held -= 1

    def _is_answered(self) -> bool:
        now = time.monotonic()
        self._sent = {it: self._sent.get(it, now) for it in self.runtime.pjs.pebble.pending_acks}
        return all(now - sent > _ACK_SECONDS for sent in self._sent.values())

    def task_ended(self) -> None:
        global _tasks_done
        _tasks_done += 1
        self._waiting -= 1
        watchdog.task = None
        if self.interrupted and not self.ended:
            self._report(None)

    def _run(self, function: Any, args: tuple[Any, ...]) -> None:
        watchdog.task = (self, gevent.getcurrent())
        try:
            if not self.interrupted:
                self.engine.call(function, *args)
        except Exception as error:
            self._report(error)
        finally:
            self.task_ended()

    def _host(self, request: str) -> str:
        name, *args = json.loads(request)
        return json.dumps(host_calls[name](self, *args))

    def _log(self, text: str) -> None:
        # pypkjs logs what the app did not catch from inside its `except` clauses.
        if error := sys.exc_info()[1]:
            self._report(error)
        else:
            channel.log(text, self.app)

    def _report(self, error: BaseException | None) -> None:
        if self.ended or (error and error is self._reported):
            return
        self._reported = error
        message, frames = self.engine.describe(error) if error else ("", [])
        if self.interrupted:
            message = f"{DOES_NOT_RETURN}: it was stopped after {watchdog.CPU_SECONDS} s"
            self.ended = True
            self.runtime.stop()
        elif not re.match(r"\w*(Error|Exception)\b|Uncaught ", message):
            message = f"Uncaught {message}"
        frames = frames or self._throw_statement(message.removeprefix("Uncaught "))
        channel.log("\n".join([message, *frames]), self.app, uncaught=True)

    def _throw_statement(self, text: str) -> list[str]:
        """Thrown text has no stack, but often only one statement can have thrown it."""
        source = self.runtime.pbw.src
        throws = re.finditer(r"""\bthrow\s*\(?\s*(['"])((?:(?!\1).)+)\1""", source)
        found = [it.start() for it in throws if text.startswith(it[2])]
        line = source.count("\n", 0, found[0]) + 1 if len(found) == 1 else None
        return [f"    at pebble-js-app.js:{line}:1"] if line else []


def current() -> Script | None:
    script = getattr(channel.runner.js, "script", None)
    return script if script and not script.ended else None


def wait_for_the_watch() -> None:
    """Real services are slower than the watch's answer to a message, and apps count on that: the
    watch drops a message that comes on the heels of another."""
    if script := current():
        script.await_quiet()


@channel.call
def settle(seconds: float) -> int:
    """Wait until the app's JavaScript is idle. The result grows whenever it has done anything."""
    deadline, idle_turns = time.monotonic() + seconds, 0
    # Twice, since a request that has just been made starts in the next turn.
    while idle_turns < 2 and time.monotonic() < deadline and (script := current()):
        idle_turns = idle_turns + 1 if script.is_idle() else 0
        gevent.sleep(0.001 if idle_turns else 0.005)
    return _tasks_done


@channel.call
def evaluate(source: str) -> Any:
    if script := current():
        return script.evaluate(source)
    raise ValueError("no app's JavaScript is running")


def install() -> None:
    Engine.install()
    timers.gevent = SimpleNamespace(sleep=clock.sleep)

    def for_apps(name: str) -> Callable[[Function], Function]:
        """A plugin's runtime is a subclass, and is left alone."""

        def patch(function: Function) -> Function:
            @around(JSRuntime, name)
            def choose(original: Function, runtime: Any, *args: Any, **kwargs: Any) -> Any:
                if type(runtime) is not JSRuntime:
                    return original(runtime, *args, **kwargs)
                return function(lambda: original(runtime, *args, **kwargs), runtime, *args)

            return function

        return patch

    @for_apps("__init__")
    def create(proceed: Function, runtime: Any, *_: Any) -> None:
        proceed()
        runtime.script = Script(runtime)
        runtime.enqueue = runtime.script.enqueue

    @for_apps("setup")
    def setup(proceed: Function, runtime: Any) -> None:
        proceed()
        runtime.script.begin()

    @for_apps("event_loop")
    def event_loop(proceed: Function, runtime: Any) -> None:
        runtime.script.task_ended()
        proceed()

    @for_apps("run")
    def run(proceed: Function, runtime: Any, *_: Any) -> None:
        try:
            proceed()
        finally:
            runtime.script.ended = True
            if watchdog.task and watchdog.task[0] is runtime.script:
                watchdog.task = None

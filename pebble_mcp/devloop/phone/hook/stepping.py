"""The phone's part of `advance`: its clock stands, and is moved to each moment at which the watch
has stopped. In between, the app's JavaScript waits, so that it never runs at a stale time."""

import math
import time
from typing import Any

import gevent
import requests
from gevent.event import Event
from libpebble2.protocol.system import GetTimeRequest, TimeMessage
from pypkjs.javascript.runtime import JSRuntime
from pypkjs.runner.websocket import WebsocketRunner

from pebble_mcp.devloop.phone.hook import channel, script, watchdog
from pebble_mcp.devloop.phone.hook.clock import clock
from pebble_mcp.devloop.phone.hook.patching import Function, around

# A request that takes longer is a stream or a long poll, and time goes on without it.
_DOWNLOAD_SECONDS = 20
_PAUSE_SECONDS = 0.0005

_running, _watch_idle = Event(), Event()
_downloads: dict[object, float] = {}
_answers: object = None


@channel.call
def step_to(date: float, seconds: float) -> dict[str, Any]:
    """Move to `date`, and wait up to `seconds` until neither phone nor watch has work to do."""
    global _answers
    pebble = channel.runner.pebble.pebble
    if not _answers:
        _answers = pebble.register_endpoint(TimeMessage, lambda _: _watch_idle.set())
        _watch_idle.set()
    clock.stand_at(date)
    _running.set()
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        done = script.settle(0)
        if not _is_idle():
            gevent.sleep(_PAUSE_SECONDS)
            continue
        # The watch tells the time only when its app waits, and after all else that it had to
        # send. Requests must not pile up behind a busy app.
        asked = _watch_idle.is_set()
        if asked:
            _watch_idle.clear()
            pebble.send_packet(TimeMessage(message=GetTimeRequest()))
        answered = _watch_idle.wait(deadline - time.monotonic())
        if asked and answered and _is_idle() and script.settle(0) == done:
            _running.clear()
            due = min(clock.sleepers.values(), default=math.inf) - clock.elapsed()
            due_ms = None if due == math.inf else max(math.ceil(1000 * due - 0.001), 1)
            return {"rested": True, "due_ms": due_ms}
    return {"rested": False, "downloading": _is_downloading()}


@channel.call
def stop_stepping() -> None:
    clock.run_on()
    _running.set()
    _watch_idle.set()


@channel.call
def hold_date(on: bool) -> None:
    clock.hold(on)


def _is_idle() -> bool:
    # Greenlets that have been woken or spawned get their turn first.
    gevent.idle()
    current = script.current()
    in_synchronous_wait = watchdog.task and watchdog.task[1] in clock.asleep
    return not _is_downloading() and bool(
        not current or in_synchronous_wait or not current.has_tasks()
    )


def _is_downloading() -> bool:
    return any(time.monotonic() - began < _DOWNLOAD_SECONDS for began in _downloads.values())


def install() -> None:
    """Before the rules for HTTP, so that only requests to the real network come through here."""
    _running.set()

    def when_running(original: Function, *args: Any, **kwargs: Any) -> Any:
        _running.wait()
        return original(*args, **kwargs)

    around(script.Script, "_run")(when_running)
    around(JSRuntime, "run")(when_running)

    @around(requests.adapters.HTTPAdapter, "send")
    def download(original: Function, adapter: Any, request: Any, **options: Any) -> Any:
        _downloads[request] = time.monotonic()
        try:
            response = original(adapter, request, **options)
            if clock.stands:
                response.content  # noqa: B018 - the body too takes no time on this clock
            return response
        finally:
            del _downloads[request]

    @around(WebsocketRunner, "on_close")
    def leave(original: Function, runner: Any, client: Any) -> None:
        original(runner, client)
        # The server has died, and the clock must not stand for ever.
        if not channel.has_listeners():
            stop_stepping()

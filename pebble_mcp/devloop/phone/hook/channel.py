"""The control channel: the server's calls, and events for the clients that said hello."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import gevent
from gevent.lock import RLock
from geventwebsocket import WebSocketError
from pypkjs.runner.websocket import Websocket, WebsocketRunner

from pebble_mcp.devloop.phone.hook.patching import Function, around
from pebble_mcp.devloop.phone.hook.protocol import OPCODE

_PHONE_LOG = b"\x02"

runner: Any = None
"""pypkjs's own top object."""
_calls: dict[str, Function] = {}
_listeners: set[Any] = set()


def call(function: Function) -> Function:
    """Offer a function to the server, by its name. Arguments and result are JSON values."""
    _calls[function.__name__] = function
    return function


def emit(event: str, **fields: object) -> None:
    for client in _listeners.copy():
        _send(client, {"event": event, **fields})


def log(text: str, app: str | None = None, *, uncaught: bool = False) -> None:
    emit("log", text=text, app=app, uncaught=uncaught)
    for client in [it for it in runner.websockets if it.authed and it not in _listeners]:
        with suppress(WebSocketError):
            client.send(_PHONE_LOG + text.encode(errors="replace"))


def has_listeners() -> bool:
    return bool(_listeners)


def running_app() -> str | None:
    return str(runner.running_uuid) if runner.running_uuid else None


def install() -> None:
    WebsocketRunner.log_output = lambda _, text: log(text)

    @around(WebsocketRunner, "__init__")
    def remember(original: Function, self: Any, *args: Any, **kwargs: Any) -> None:
        global runner
        runner = self
        original(self, *args, **kwargs)

    @around(Websocket, "send")
    def send_whole(original: Function, client: Any, message: bytes) -> None:
        # A large message yields halfway, and another greenlet's must not cut in.
        with vars(client).setdefault("sending", RLock()):
            original(client, message)

    @around(WebsocketRunner, "on_close")
    def forget(original: Function, self: Any, client: Any) -> None:
        _listeners.discard(client)
        original(self, client)

    @around(WebsocketRunner, "on_message")
    def receive(original: Function, self: Any, client: Any, message: Any) -> None:
        if not (isinstance(message, bytearray) and message[0] == OPCODE and client.authed):
            original(self, client, message)
            return
        request = json.loads(message[1:])
        if request["call"] == "hello":
            # At once, so that the reply precedes that of whatever was sent next.
            _listeners.add(client)
            emit("hello")
        else:
            gevent.spawn(
                _answer, client, request["id"], lambda: _calls[request["call"]](**request["with"])
            )


def _answer(client: Any, number: int, work: Callable[[], object]) -> None:
    try:
        _send(client, {"id": number, "result": work()})
    except Exception as error:
        _send(client, {"id": number, "error": f"{type(error).__name__}: {error}"})


def _send(client: Any, message: dict[str, object]) -> None:
    with suppress(WebSocketError):
        client.send(bytes([OPCODE]) + json.dumps(message).encode())

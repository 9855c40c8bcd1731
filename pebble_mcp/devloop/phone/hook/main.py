"""Puts the hook's parts into pypkjs, and holds the small ones."""

import dbm.dumb
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from gevent import pywsgi
from libpebble2.exceptions import PebbleError
from libpebble2.protocol.system import SetUTC, TimeMessage
from pypkjs.javascript.pebble import Pebble
from pypkjs.runner.websocket import WebsocketRunner

from pebble_mcp.devloop.phone.hook import (
    channel,
    engines,
    installs,
    location,
    network,
    protocol,
    script,
    stepping,
    watchdog,
)
from pebble_mcp.devloop.phone.hook.clock import clock
from pebble_mcp.devloop.phone.hook.patching import Function, around

_TIME_ENDPOINT = (11).to_bytes(2, "big")


def install() -> None:
    @around(pywsgi.WSGIServer, "__init__")
    def on_loopback(original: Function, server: Any, address: Any, *args: Any, **more: Any) -> None:
        original(server, ("127.0.0.1", address[1]), *args, **more)

    @around(pywsgi.WSGIServer, "handle")
    def without_delay(original: Function, server: Any, client: Any, address: Any) -> None:
        # Otherwise a reply that follows an event waits 40 ms for the event's acknowledgement.
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        original(server, client, address)

    protocol.decode_leniently()
    for part in (script, stepping, network, location, installs):
        part.install()

    @around(WebsocketRunner, "run")
    def run(original: Function, runner: Any) -> None:
        watchdog.start(runner.persist_dir)
        original(runner)

    @around(WebsocketRunner, "do_relay")
    def follow_the_watch(original: Function, runner: Any, client: Any, data: bytes) -> None:
        for packet in protocol.packets(bytes(data)):
            with suppress(PebbleError, ValueError):
                message = packet[2:4] == _TIME_ENDPOINT and TimeMessage.parse(packet[4:])[0].message
                if isinstance(message, SetUTC):
                    clock.set(message.unix_time, message.utc_offset, message.tz_name)
        original(runner, client, data)

    @around(Pebble, "_handle_config_response")
    def as_text(original: Function, pebble: Any, response: Any) -> None:
        # pypkjs 3.0.0 cannot convert bytes, and that ends the app's JavaScript.
        convert = isinstance(response, bytes) and engines.Engine is engines.QuickJS
        original(pebble, response.decode() if convert else response)

    @around(WebsocketRunner, "open_config_page")
    def open_page(original: Function, runner: Any, url: str, callback: Function) -> None:
        channel.emit("page", url=url)
        original(runner, url, callback)

    # Last, so that a hook that fails above is not announced.
    channel.install()


@channel.call
def reset() -> None:
    network.network.reset()
    location.set_location(None)


@channel.call
def storage(app: str, values: dict[str, str]) -> dict[str, str]:
    """Put `values` in an app's localStorage, and give all that it holds."""
    with _store(app) as store:
        store.update(values)
        return {key.decode(): store[key].decode() for key in store}


@contextmanager
def _store(app: str) -> Iterator[Any]:
    running = script.current()
    if running and running.app == app and running.engine:
        yield running.runtime.pjs.local_storage.storage
        return
    folder = Path(channel.runner.persist_dir, "localstorage")
    folder.mkdir(exist_ok=True)
    with dbm.dumb.open(str(folder / app)) as store:
        yield store

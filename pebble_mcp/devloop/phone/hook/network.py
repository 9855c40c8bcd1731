"""Rules that answer HTTP. They sit under `requests`, which all of pypkjs's HTTP goes through."""

import base64
import io
import itertools
import math
import os
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from http.client import responses
from typing import Any
from urllib.parse import unquote

import gevent
import requests
import urllib3
import websocket
from pypkjs.javascript import xhr
from pypkjs.javascript.navigator.geolocation import Geolocation

from pebble_mcp.devloop.phone.hook import channel, script
from pebble_mcp.devloop.phone.hook.clock import clock
from pebble_mcp.devloop.phone.hook.patching import Function, around
from pebble_mcp.devloop.phone.hook.protocol import OFFLINE, TRANSFER_HEADERS

_PAGE_SECONDS = 20
_ALWAYS_OFFLINE = OFFLINE in os.environ

# Whether this greenlet's requests are pypkjs's own, which no rule may answer.
_own_request = ContextVar("own request", default=False)
_numbers = itertools.count()


@dataclass
class Rule:
    url: str
    status: int | str
    """Or `fail`, or `timeout`."""
    method: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    body: str = ""
    """In base 64."""
    delay: float = 0
    once: bool = False
    app: str | None = None
    """Only this app uses a `once` rule up. "" stands for the one that is installed next."""

    def matches(self, method: str, url: str) -> bool:
        pattern = self.url.replace("[", "[[]").replace("?", "[?]")
        url = url.partition("#")[0]
        bare = url.partition("?")[0]
        spellings = (url, unquote(url), bare, unquote(bare), bare.removesuffix("/"))
        return self.method in (None, method) and any(fnmatchcase(it, pattern) for it in spellings)


@dataclass
class Network:
    rules: list[Rule] = field(default_factory=list)
    offline: bool = _ALWAYS_OFFLINE
    recording: bool = False

    def reset(self) -> None:
        self.rules, self.offline, self.recording = [], _ALWAYS_OFFLINE, False

    def take_rule(self, method: str, url: str) -> Rule | None:
        for index in reversed(range(len(self.rules))):
            if (rule := self.rules[index]).matches(method, url):
                used_up = rule.once and rule.app in (None, channel.running_app())
                return self.rules.pop(index) if used_up else rule
        return None


class _Refused(websocket.WebSocketException, OSError):
    """pypkjs 2 catches only the first kind."""


network = Network()


@channel.call
def add_rules(rules: list[dict[str, Any]], for_next_app: bool) -> None:
    network.rules += [Rule(**rule, app="" if for_next_app else None) for rule in rules]


@channel.call
def installing(app: str) -> None:
    for rule in network.rules:
        rule.app = app if rule.app == "" else rule.app


@channel.call
def set_network(offline: bool = False, recording: bool = False) -> None:
    network.offline = offline or _ALWAYS_OFFLINE
    network.recording = recording or network.recording


@channel.call
def fetch(method: str, url: str, headers: dict[str, str], body: str) -> dict[str, Any] | None:
    """A request of the settings page. None if it fails."""
    with suppress(requests.RequestException):
        data = base64.b64decode(body) or None
        return _described(
            requests.request(method, url, headers=headers, data=data, timeout=_PAGE_SECONDS)
        )
    return None


def install() -> None:
    around(requests.adapters.HTTPAdapter, "send")(_send)
    around(websocket, "create_connection")(_connect)

    @around(Geolocation, "_get_position")
    def look_up(original: Function, *args: Any) -> None:
        _own_request.set(True)
        original(*args)

    if hasattr(xhr, "XMLHttpRequest"):

        @around(xhr.XMLHttpRequest, "_trigger_async_event")
        def fire_error(original: Function, self: Any, name: str, *args: Any) -> None:
            # pypkjs 2 never calls `onerror`.
            if name == "loadend" and self.status == 0:
                original(self, "error", *args)
            original(self, name, *args)

    elif hasattr(xhr.XHRWorker, "_handle_timeline_api_request"):

        @around(xhr.XHRWorker, "_handle_timeline_api_request")
        def timeline(original: Function, self: Any, method: str, url: str, body: Any) -> Any:
            # pypkjs 3 answers these itself, above `requests`.
            result = original(self, method, url, body)
            _report(next(_numbers), method.upper(), url, "phone", result["status"])
            return result


def _send(original: Function, adapter: Any, request: Any, **options: Any) -> Any:
    if _own_request.get():
        if network.offline:
            raise requests.ConnectionError("The phone is offline.")
        return original(adapter, request, **options)
    rule = network.take_rule(request.method, request.url)
    by = "rule" if rule else "offline" if network.offline else "network"
    about = (next(_numbers), request.method, request.url, by)
    _report(*about, "pending", timeout=options.get("timeout"))
    try:
        if by != "network":
            script.wait_for_the_watch()
        if rule:
            response = adapter.build_response(request, _answer(rule, options.get("timeout")))
        elif network.offline:
            raise requests.ConnectionError("The phone is offline.")
        else:
            response = original(adapter, request, **options)
        exchange = _exchange(request, response) if network.recording and not rule else None
    except BaseException as error:
        kinds = {requests.Timeout: "timeout", gevent.GreenletExit: "aborted"}
        _report(
            *about, next((it for kind, it in kinds.items() if isinstance(error, kind)), "failed")
        )
        raise
    _report(*about, response.status_code, exchange=exchange)
    return response


def _answer(rule: Rule, timeout: float | None) -> Any:
    delay = math.inf if rule.status == "timeout" else rule.delay
    clock.sleep(min(delay, timeout or math.inf))
    if timeout and delay >= timeout:
        raise requests.Timeout("The request timed out.")
    if isinstance(rule.status, str):
        raise requests.ConnectionError("The connection failed.")
    return urllib3.HTTPResponse(
        io.BytesIO(base64.b64decode(rule.body)),
        rule.headers,
        rule.status,
        reason=responses.get(rule.status, ""),
        preload_content=False,
    )


def _connect(original: Function, url: str, **options: Any) -> Any:
    """A rule cannot play a WebSocket's server, so one that matches refuses it."""
    ruled = any(rule.matches("GET", url) for rule in network.rules)
    by = "rule" if ruled else "offline" if network.offline else "network"
    about = (next(_numbers), "GET", url, by)
    _report(*about, "pending")
    try:
        if by != "network":
            raise _Refused("The connection was refused.")
        connection = original(url, **options)
    except (websocket.WebSocketException, OSError) as error:
        _report(*about, "failed")
        raise _Refused(str(error)) from error
    _report(*about, 101)
    return connection


def _report(number: int, method: str, url: str, by: str, status: int | str, **more: Any) -> None:
    about = {"method": method, "url": url, "by": by, "status": status}
    channel.emit("request", number=number, app=channel.running_app(), **about, **more)


def _exchange(request: Any, response: Any) -> dict[str, Any]:
    body = request.body.encode() if isinstance(request.body, str) else request.body or b""
    sent = {"headers": dict(request.headers), "body": base64.b64encode(body).decode()}
    return {"request": sent, "response": _described(response)}


def _described(response: Any) -> dict[str, Any]:
    headers = response.headers.items()
    return {
        "status": response.status_code,
        "headers": {name: it for name, it in headers if name.lower() not in TRANSFER_HEADERS},
        "body": base64.b64encode(response.content).decode(),
    }

"""Listening on HTTP: for MCP with the console beside it, or for the console alone."""

import secrets
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import anyio
import uvicorn
from anyio.abc import TaskGroup

from pebble_mcp.errors import InputError
from pebble_mcp.http_access import Access, Grant, grants_of
from pebble_mcp.http_gate import Gate
from pebble_mcp.settings import Settings
from pebble_mcp.tokens import CONSOLE, digest
from pebble_mcp.tools.pipeline import Pipeline

_GRACE_SECONDS = 2


def serve_http(pipeline: Pipeline) -> None:
    """Serve until a signal comes, then stop what the server started."""
    from pebble_mcp.http_mcp import McpApps

    settings = pipeline.settings
    access = Access(settings, grants_of(settings))
    access.require_a_token()

    def announce(origin: str) -> None:
        root = settings.repo_root
        print(f"pebble-mcp serves {origin}/mcp with the root {root}", file=sys.stderr, flush=True)

    _serve(pipeline, lambda tasks: Gate(pipeline, access, McpApps(pipeline, tasks).get), announce)


def serve_console(pipeline: Pipeline) -> None:
    """Like `serve_http`, with a link that signs in for as long as this process runs."""
    secret = secrets.token_urlsafe(24)
    link = Grant(digest(secret), pipeline.scope, CONSOLE)
    access = Access(pipeline.settings, [link, *grants_of(pipeline.settings)])

    def announce(origin: str) -> None:
        print(f"{origin}/console/sign-in?token={secret}", flush=True)
        print("Open this link to sign in. Ctrl-C stops the console.", file=sys.stderr)

    _serve(pipeline, lambda _: Gate(pipeline, access), announce)


def _serve(
    pipeline: Pipeline, make_gate: Callable[[TaskGroup], Gate], announce: Callable[[str], None]
) -> None:
    async def run(listener: socket.socket) -> None:
        async with anyio.create_task_group() as tasks:
            web = _web_server(make_gate(tasks))
            host, port = listener.getsockname()[:2]
            announce(f"http://{f'[{host}]' if ':' in host else host}:{port}")
            await web.serve([listener])
            tasks.cancel_scope.cancel()

    try:
        with _listen(pipeline.settings) as listener:
            anyio.run(run, listener)
    finally:
        pipeline.close()


def _web_server(gate: Gate) -> uvicorn.Server:
    config = uvicorn.Config(
        gate,
        lifespan="off",
        ws="none",
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    web = uvicorn.Server(config)
    # Uvicorn raises a signal again once it has stopped, which by default would skip our clean-up.
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        with suppress(AttributeError):
            signal.signal(getattr(signal, name), web.handle_exit)
    return web


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except (OSError, TypeError) as error:
        raise InputError(
            f"Could not listen on {settings.host}, port {settings.port}.",
            f"{getattr(error, 'strerror', None) or error}.",
            "Choose another --port, or a --host that is an address of this machine.",
        ) from None
    # Connections inherit this. Without it each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

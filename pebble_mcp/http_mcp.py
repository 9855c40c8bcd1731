"""Streamable HTTP at /mcp: stateless, with single JSON replies, which tunnels do not hold back."""

import anyio
from anyio.abc import TaskGroup, TaskStatus
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from pebble_mcp.files import MB
from pebble_mcp.server import PebbleServer
from pebble_mcp.tools.context import Scope
from pebble_mcp.tools.pipeline import Pipeline

MAX_BODY_BYTES = 4 * MB


class McpApps:
    """One server for each scope, started at its first request: a token may be made at any time."""

    def __init__(self, pipeline: Pipeline, tasks: TaskGroup) -> None:
        self._pipeline = pipeline
        self._tasks = tasks
        self._apps: dict[Scope, ASGIApp] = {}
        self._starting = anyio.Lock()

    async def get(self, scope: Scope) -> ASGIApp:
        async with self._starting:
            if scope not in self._apps:
                self._apps[scope] = await self._tasks.start(self._run, scope)
        return self._apps[scope]

    async def _run(self, scope: Scope, task_status: TaskStatus[ASGIApp]) -> None:
        server = PebbleServer(self._pipeline, scope, stateless=True)
        app = server.streamable_http_app(
            json_response=True,
            json_cancel_on_disconnect=True,
            stateless_http=True,
            max_request_body_size=MAX_BODY_BYTES,
            # The gate has checked Host and Origin, before it looked at the token.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        async with server.session_manager.run():
            task_status.started(app)
            await anyio.sleep_forever()

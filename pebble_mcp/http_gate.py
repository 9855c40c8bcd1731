"""What an HTTP request must pass before it is served: Host, Origin, token and rate."""

import re
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property, partial

import anyio
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Send
from starlette.types import Scope as Connection

from pebble_mcp.errors import PebbleError
from pebble_mcp.http_access import MCP, Access, Grant, bearer
from pebble_mcp.tokens import CALENDAR, FACE
from pebble_mcp.tools.context import Scope
from pebble_mcp.tools.pipeline import Pipeline

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")

_REVOCATION_SECONDS = 0.5
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d{1,5})?", re.ASCII)


class Gate:
    """An ASGI app that passes each admitted request to MCP, the console or the calendar feed."""

    def __init__(
        self,
        pipeline: Pipeline,
        access: Access,
        mcp_app: Callable[[Scope], Awaitable[ASGIApp]] | None = None,
    ) -> None:
        settings = pipeline.settings
        self._pipeline = pipeline
        self._access = access
        self._mcp_app = mcp_app
        self._names = {*LOOPBACK_NAMES, settings.host.lower(), *settings.allowed_hosts}

    async def __call__(self, connection: Connection, receive: Receive, send: Send) -> None:
        await self._route(connection)(connection, receive, send)

    def _route(self, connection: Connection) -> ASGIApp:
        headers = Headers(scope=connection)
        # No web page can rebind the address that a request really came to.
        names = self._names | {connection["server"][0]}
        if [_host_name(host) in names for host in headers.getlist("host")] != [True]:
            why = "Its Host header is not a name of this server."
            return _refusal(421, why, "Add a tunnel's or proxy's name to allowed_hosts.")
        if any(_origin_name(origin) not in names for origin in headers.getlist("origin")):
            why = "Its Origin header is that of another site."
            return _refusal(403, why, "Use a client that is not a web page.")
        path = connection["path"].rstrip("/")
        if path == "/healthz":
            return PlainTextResponse("ok")
        if path in ("", "/console"):
            return RedirectResponse("/console/home")
        if path.startswith("/console/"):
            return self._console
        # A calendar app can send no header, so its token is in the address.
        if feed := re.fullmatch(r"/calendar/([^/]+)\.ics", path):
            return self._admit(feed[1], CALENDAR, self._serve_feed)
        face = re.fullmatch(r"/companion/([^/]+)\.json", path)
        if face and self._pipeline.scope.companion:
            return self._admit(face[1], FACE, self._serve_face)
        if path == "/mcp" and self._mcp_app:
            connection["path"] = path
            return self._admit(bearer(headers.getlist("authorization")), MCP, self._serve_mcp)
        advice = "Use /mcp." if self._mcp_app else "MCP is served by `pebble-mcp serve --http`."
        return _refusal(404, "Nothing is at this path. There is no OAuth.", advice)

    def _admit(self, secret: str, opens: str, serve: Callable[..., Awaitable[None]]) -> ASGIApp:
        grant = self._access.admit(secret, opens)
        if wait := self._access.seconds_to_wait(grant):
            advice = f"Try again in {wait} s, or raise requests_per_minute."
            return _refusal(429, "There were too many.", advice, {"Retry-After": str(wait)})
        if grant:
            return partial(serve, grant)
        if opens != MCP:
            advice = f"Make a token with the scope {opens} in the console."
            return _refusal(404, f"No {opens} has this address.", advice)
        advice = "Send the header `Authorization: Bearer TOKEN`, with the word Bearer."
        challenge = {"WWW-Authenticate": 'Bearer realm="pebble-mcp"'}
        return _refusal(401, "Its token is missing or wrong.", advice, challenge)

    @cached_property
    def _console(self) -> ASGIApp:
        from pebble_mcp.console.app import create

        return create(self._pipeline, self._access)

    async def _serve_mcp(
        self, grant: Grant, connection: Connection, receive: Receive, send: Send
    ) -> None:
        """A long call or an event stream ends as if the client hung up, once it is revoked."""

        async def receive_until_revoked() -> Message:
            while self._access.find(grant.digest):
                with anyio.move_on_after(_REVOCATION_SECONDS):
                    return await receive()
            return {"type": "http.disconnect"}

        assert self._mcp_app
        await (await self._mcp_app(grant.scope))(connection, receive_until_revoked, send)

    async def _serve_feed(
        self, grant: Grant, connection: Connection, receive: Receive, send: Send
    ) -> None:
        def feed() -> Response:
            from pebble_mcp.ring import reminders
            from pebble_mcp.ring.voice import Voice

            try:
                body = reminders.feed(self._pipeline.services.get(Voice).journal, time.time())
            except PebbleError as error:
                # Not an empty calendar, for which the phone would drop its alerts.
                return _refusal(503, error.why, error.next)
            return Response(body, headers={"Cache-Control": "no-store"}, media_type="text/calendar")

        await (await anyio.to_thread.run_sync(feed))(connection, receive, send)

    async def _serve_face(
        self, grant: Grant, connection: Connection, receive: Receive, send: Send
    ) -> None:
        def state() -> Response:
            from pebble_mcp.companion.store import Store

            try:
                shown = self._pipeline.services.get(Store).view("state")
            except PebbleError as error:
                return _refusal(503, error.why, error.next)
            body = {key: shown[key] for key in ("name", "mood", "outfit")}
            return JSONResponse(body, headers={"Cache-Control": "no-store"})

        await (await anyio.to_thread.run_sync(state))(connection, receive, send)


def _host_name(authority: str) -> str | None:
    found = _AUTHORITY.fullmatch(authority.lower())
    return found[1] or found[2] if found else None


def _origin_name(origin: str) -> str | None:
    scheme, _, authority = origin.lower().partition("://")
    return _host_name(authority) if scheme in ("http", "https") else None


def _refusal(
    status: int, why: str, advice: str, headers: Mapping[str, str] | None = None
) -> Response:
    body = {"error": "The request was refused.", "why": why, "next": advice}
    return JSONResponse(body, status, headers)

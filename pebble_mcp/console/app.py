"""The console's one entrance: sign-in, the checks on every request, and its errors."""

import hmac
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from functools import partial

import anyio
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from pebble_mcp import pages
from pebble_mcp.console import journal, runs, status, tokens, watch
from pebble_mcp.console.sessions import LIFETIME_SECONDS, Session, Sessions
from pebble_mcp.console.visit import ROOT, Handler, Visit
from pebble_mcp.errors import InputError, LimitError, LockedError, NotFoundError, PebbleError
from pebble_mcp.files import MB
from pebble_mcp.http_access import Access, bearer
from pebble_mcp.tokens import CONSOLE
from pebble_mcp.tools.context import CALL
from pebble_mcp.tools.pipeline import Pipeline, explain

DEV_LOOP_PAGES = (watch, runs)
PAGES = (*DEV_LOOP_PAGES, journal, tokens, status)
# The longest note, with every character of it escaped.
MAX_FORM_BYTES = 2 * MB

_HEADERS = {
    "Content-Security-Policy": f"{pages.POLICY}; img-src 'self' data:; script-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_STATUSES = {NotFoundError: 404, LimitError: 413, InputError: 400, LockedError: 403}

Endpoint = Callable[[Request], Awaitable[Response]]


def create(pipeline: Pipeline, access: Access) -> ASGIApp:
    entrance = _Entrance(pipeline, access)
    # A server for the ring alone offers no way to run code.
    ring = pipeline.scope.ring
    offered = [page for page in PAGES if not (ring and page in DEV_LOOP_PAGES)]
    if pipeline.scope.companion:
        from pebble_mcp.console import companion

        offered.append(companion)
    handlers = {key: handler for page in offered for key, handler in page.ROUTES.items()}
    handlers["GET /home"] = lambda visit: RedirectResponse(
        f"{ROOT}/{'journal' if ring else 'watch'}"
    )
    handlers["POST /sign-out"] = entrance.sign_out
    handlers["GET /{anything:path}"] = _not_found
    routes = [Route(f"{ROOT}/sign-in", _with_headers(entrance.sign_in), methods=["GET", "POST"])]
    for key, handler in handlers.items():
        method, path = key.split()
        endpoint = _with_headers(partial(entrance.serve, handler))
        routes.append(Route(f"{ROOT}{path}", endpoint, methods=[method]))
    return Router(routes)


class _Entrance:
    def __init__(self, pipeline: Pipeline, access: Access) -> None:
        self._pipeline = pipeline
        self._access = access
        self._sessions = Sessions(access)

    async def sign_in(self, request: Request) -> Response:
        try:
            secret = (await _fields(request)).get("token", "").strip()
        except PebbleError:
            secret = ""
        if not secret:
            return _sign_in_page()
        if not (grant := self._access.admit(secret, CONSOLE)):
            return self._wrong_token()
        response = RedirectResponse(f"{ROOT}/home", 303)
        # TLS ends at the tunnel, so only the browser's own word tells of it.
        secure = request.headers.get("origin", "").startswith("https:")
        session_id = self._sessions.begin(grant).id
        response.set_cookie(
            _cookie(request), session_id, LIFETIME_SECONDS, path=ROOT, secure=secure, httponly=True
        )
        return response

    def sign_out(self, visit: Visit) -> Response:
        self._sessions.end(visit.session)
        return RedirectResponse(f"{ROOT}/sign-in", 303)

    async def serve(self, handler: Handler, request: Request) -> Response:
        if secret := bearer(request.headers.getlist("authorization")):
            if not (grant := self._access.admit(secret, CONSOLE)):
                return self._wrong_token()
            # No other site's page can add this header, so it needs no second proof.
            session: Session | None = Session(grant, csrf="")
        else:
            session = self._sessions.find(request.cookies.get(_cookie(request), ""))
        if not session:
            return _sign_in_page()
        call, values = self._pipeline.context(session.grant.scope), dict[str, str]()
        origin = request.headers.get("origin") or f"http://{request.headers['host']}"
        path = request.scope["path"].removeprefix(ROOT)
        visit = Visit(self._pipeline, call, session, origin, path, values)
        try:
            values |= await _fields(request) | request.path_params
            if request.method == "POST":
                _check_change(request, visit, harmless=handler == self.sign_out)
            return await anyio.to_thread.run_sync(
                copy_context().run, _handle, handler, visit, abandon_on_cancel=True
            )
        except Exception as raised:
            return _failure(request, visit, explain(raised, call.settings))

    def _wrong_token(self) -> Response:
        if wait := self._access.seconds_to_wait(None):
            return _sign_in_page(f"There were too many tries. Wait {wait} s.", 429)
        return _sign_in_page("That token does not open the console. It needs the scope console.")


def _handle(handler: Handler, visit: Visit) -> Response:
    CALL.set(visit.call)
    return handler(visit)


def _check_change(request: Request, visit: Visit, harmless: bool) -> None:
    own_page = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
    proof = visit.text("csrf").encode(errors="replace")
    if not (own_page and hmac.compare_digest(proof, visit.session.csrf.encode())):
        raise LockedError(
            "Nothing was changed.",
            "The request did not come from a page of this console, or that page is out of date.",
            "Reload the page, and try again.",
        )
    if visit.call.scope.read_only and not harmless:
        why = "This server or token is read-only."
        raise LockedError("Nothing was changed.", why, "Sign in with a token that may write.")


async def _fields(request: Request) -> dict[str, str]:
    if request.method != "POST":
        return dict(request.query_params)
    length = request.headers.get("content-length", "")
    if not length.isdecimal() or int(length) > MAX_FORM_BYTES:
        why = f"A form states its length, of at most {MAX_FORM_BYTES:,} bytes."
        raise LimitError("That is too much to send.", why, "Send it in parts.")
    try:
        async with request.form(max_files=0, max_part_size=MAX_FORM_BYTES) as form:
            return {name: str(value) for name, value in form.items()}
    except (HTTPException, MultiPartException, ClientDisconnect):
        raise InputError("The form is damaged.", "It was not read.", "Send it again.") from None


def _failure(request: Request, visit: Visit, error: PebbleError) -> Response:
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
    if "text/html" in request.headers.get("accept", ""):
        return visit.page("frame.html", status, error=error)
    body = {"error": error.what, "why": error.why, "next": error.next, "code": error.code}
    return JSONResponse(body, status)


def _cookie(request: Request) -> str:
    """Browsers share cookies among a host's ports."""
    return f"pebble_console_{request.scope['server'][1]}"


def _sign_in_page(problem: str = "", status: int = 401) -> Response:
    return HTMLResponse(pages.render("sign_in.html", __package__, problem=problem), status)


def _not_found(visit: Visit) -> Response:
    raise NotFoundError(
        "There is no such page.", "Its address is wrong.", "Choose one in the menu."
    )


def _with_headers(endpoint: Endpoint) -> Endpoint:
    async def serve(request: Request) -> Response:
        response = await endpoint(request)
        response.headers.update(_HEADERS)
        return response

    return serve

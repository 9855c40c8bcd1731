"""The Tokens page."""

from starlette.responses import Response

from pebble_mcp.console.visit import Routes, Visit
from pebble_mcp.errors import InputError
from pebble_mcp.http_access import MCP, grants_of
from pebble_mcp.tokens import MAX_NAME, Tokens

_SCOPES = {
    "ring": ("Ring", "Adds to the journal, asks, and runs the flows that you listed."),
    "calendar": ("Calendar", "Reads your reminders, as an address to subscribe to."),
    "face": ("Companion's watchface", "Reads its mood and outfit, with --toolset companion."),
    "compact": ("Agent, compact tools", "Builds and runs apps, and so runs code as you."),
    "all": ("Agent, all tools", "The same, with every tool."),
    "console": ("Console", "Signs in here, and so can make any other token."),
}


def show(visit: Visit, status: int = 200, error: InputError | None = None) -> Response:
    settings = visit.call.settings
    fixed = [
        (grant.scope.toolset if grant.opens == MCP else grant.opens, grant.scope.read_only)
        for grant in grants_of(settings)
    ]
    return visit.page(
        "tokens.html",
        status,
        error=error,
        tokens=Tokens(settings).all(),
        fixed=fixed,
        scopes=_SCOPES,
        max_name=MAX_NAME,
    )


def create(visit: Visit) -> Response:
    name, scope = visit.text("name"), visit.text("scope")
    try:
        secret = Tokens(visit.call.settings).create(name, scope, bool(visit.text("read_only")))
    except InputError as error:
        return show(visit, 400, error)
    return visit.redirect("/tokens", secret=secret, name=name, scope=scope, origin=visit.origin)


def revoke(visit: Visit) -> Response:
    Tokens(visit.call.settings).revoke(visit.text("id"))
    return visit.redirect("/tokens", "Revoked.")


ROUTES: Routes = {"GET /tokens": show, "POST /tokens": create, "POST /tokens/revoke": revoke}

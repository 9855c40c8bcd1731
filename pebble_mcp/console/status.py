"""The Status page."""

from starlette.responses import Response

from pebble_mcp.commands.doctor import examine
from pebble_mcp.console.visit import Routes, Visit
from pebble_mcp.errors import PebbleError
from pebble_mcp.ring.budget import Budget
from pebble_mcp.ring.voice import Voice


def show(visit: Visit) -> Response:
    settings = visit.call.settings
    report = examine(visit.pipeline)
    locked = report.pop("locked", {})
    tiers = {name: locked.get(name) for name, value in report.items() if isinstance(value, bool)}
    budget = Budget(visit.call.services.get(Voice).journal, settings.model_daily_tokens)
    # A damaged journal is one of the things that this page is opened to find.
    try:
        spent, error = budget.today(), None
    except PebbleError as raised:
        spent, error = None, raised
    facts = {name: value for name, value in report.items() if name not in tiers}
    return visit.page(
        "status.html", error=error, tiers=tiers, facts=facts, spent=spent, settings=settings
    )


ROUTES: Routes = {"GET /status": show}

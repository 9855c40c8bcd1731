"""The companion's page."""

import json
from importlib.resources import files

from starlette.responses import Response

from pebble_mcp.companion import wardrobe
from pebble_mcp.companion.pet import TREATS
from pebble_mcp.companion.store import Store
from pebble_mcp.console.visit import Routes, Visit
from pebble_mcp.errors import InputError


def show(visit: Visit) -> Response:
    store = visit.call.services.get(Store)
    with store.reading() as moment:
        shown = moment.views()
    art = files("pebble_mcp") / "examples" / "companion" / "art"
    parts = ("body", wardrobe.key(shown["state"]["outfit"]), shown["state"]["mood"])
    layers = [(art / f"{part}.svg").read_text(encoding="utf-8") for part in parts]
    return visit.page("companion.html", pet=store, shown=shown, layers=layers, treats=TREATS)


def care(visit: Visit) -> Response:
    item = visit.text("item")
    call = ("companion_give_item", {"item_id": item}) if item else ("companion_headpat", {})
    if (result := visit.pipeline.call(*call, visit.call.scope)).is_error:
        refusal = json.loads(result.text)
        raise InputError(refusal["error"], refusal["why"], refusal["next"])
    return visit.redirect("/companion")


ROUTES: Routes = {"GET /companion": show, "POST /companion": care}

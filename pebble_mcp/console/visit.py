"""One signed-in request, as a page's function gets it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import tzinfo
from zoneinfo import ZoneInfo

from starlette.responses import HTMLResponse, RedirectResponse, Response

from pebble_mcp import pages
from pebble_mcp.console.sessions import Session
from pebble_mcp.errors import InputError, quoted
from pebble_mcp.ring import times
from pebble_mcp.tools.context import Call
from pebble_mcp.tools.pipeline import Pipeline

ROOT = "/console"


@dataclass(frozen=True)
class Visit:
    pipeline: Pipeline
    call: Call
    session: Session
    origin: str
    """As the browser knows the server, which behind a tunnel only a change's request tells."""
    path: str
    """Below the console's root."""
    values: Mapping[str, str]
    """The fields of the query, the form and the path."""

    def text(self, name: str) -> str:
        return self.values.get(name, "").replace("\r\n", "\n").strip()

    def number(self, name: str, default: int | None = None) -> int:
        text = self.text(name)
        if not text and default is not None:
            return default
        if not (text.isascii() and text.isdigit() and len(text) < 13):
            raise InputError(
                f"{name} cannot be {quoted(text)}.", "It is a whole number.", "Reload the page."
            )
        return int(text)

    @property
    def zone(self) -> tzinfo | None:
        name = self.call.settings.timezone
        return ZoneInfo(name) if name else None

    def when(self, moment: float) -> str:
        return times.spoken(moment, time.time(), self.zone).removeprefix("on ")

    def page(self, template: str, status: int = 200, **values: object) -> Response:
        flash, self.session.flash = self.session.flash, {}
        frame = {"visit": self, "flash": flash, "error": None}
        return HTMLResponse(pages.render(template, __package__, **frame | values), status)

    def redirect(self, path: str, message: str = "", **flash: object) -> Response:
        """After a change, so that reloading the page does not repeat it."""
        self.session.flash = {"message": message, **flash}
        return RedirectResponse(f"{ROOT}{path}", 303)


Handler = Callable[[Visit], Response]
Routes = Mapping[str, Handler]
"""By method and path, such as `GET /journal`."""

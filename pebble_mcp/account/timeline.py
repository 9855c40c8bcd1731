"""Putting and deleting pins through Rebble's timeline service.

A pin with topics is shared with everyone who follows one of them; a pin without is one user's.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from pebble_mcp.account.service import Service
from pebble_mcp.devloop.phone import pins
from pebble_mcp.errors import InputError, LockedError, quoted
from pebble_mcp.settings import VARIABLES, Settings

DEFAULT_URL = "https://timeline-api.rebble.io"
MAX_TOPICS = 100
REACH = (
    "Web pins do not reach watches paired with Core's phone app, only those that sync with "
    "Rebble. For the emulator, use the flow step `pin FILE`."
)


@dataclass(frozen=True)
class _Credential:
    setting: str
    header: str
    source: str


_USER = _Credential(
    "timeline_user_token",
    "X-User-Token",
    "what Pebble.getTimelineToken() gives the app's JavaScript on that user's phone",
)
_SHARED = _Credential(
    "timeline_api_key", "X-API-Key", "the app's timeline key from Rebble's developer portal"
)


@dataclass(frozen=True)
class Change:
    """A put or a delete that has passed every check, and has not been sent."""

    will: str
    request: str
    pin_id: str
    topics: Sequence[str] | None
    pin: Mapping[str, Any] | None
    warnings: Sequence[str] | None
    checked: pins.Pin | None = field(repr=False)


@dataclass(frozen=True)
class Changed:
    done: str
    pin_id: str
    topics: Sequence[str] | None
    warnings: Sequence[str] | None
    note: str = REACH


def prepare(
    settings: Settings,
    action: Literal["put", "delete"],
    source: str | Path | None,
    pin_id: str | None,
    topics: Sequence[str] = (),
) -> Change:
    """`source` is the pin's JSON or its file; a delete needs only its id."""
    pin = pins.read(source, pin_id=pin_id, for_web=action == "put") if source else None
    pin_id = pin.id if pin else pin_id
    if not pin_id or (action == "put" and not pin):
        needed = "pin" if action == "put" else "pin_id"
        raise InputError(
            f"{action} needs {needed}.",
            f"The smallest pin is {pins.example()}" if action == "put" else "It names the pin.",
            f"Call again with {needed}.",
        )
    whose = "the timeline of everyone who follows its topics" if topics else "one user's timeline"
    will = f"Put the pin on {whose}, in place of any with its id."
    if action == "delete":
        will, pin = f"Delete the pin from {whose}. Its id cannot be used again.", None
    path = _path(pin_id, topics)
    request = f"{action.upper()} {_connect(settings, topics).origin}{path}"
    warnings = pin.warnings if pin else None
    return Change(
        will, request, pin_id, topics or None, pin.body if pin else None, warnings or None, pin
    )


def apply(settings: Settings, change: Change) -> Changed:
    if change.checked:
        put(settings, change.checked, change.topics or ())
    else:
        delete(settings, change.pin_id, change.topics or ())
    done = "put" if change.checked else "deleted"
    return Changed(done, change.pin_id, change.topics, change.warnings)


def put(settings: Settings, pin: pins.Pin, topics: Sequence[str] = ()) -> None:
    """Create the pin, or update the one with its id. Read it with `for_web=True`."""
    headers = {"X-Pin-Topics": ",".join(topics)} if topics else {}
    with _connect(settings, topics) as service:
        response = service.send("PUT", _path(pin.id, topics), headers=headers, json=pin.body)
    if not response.ok:
        new_id = "The pin passes every known rule. Try a new id, and check this machine's clock."
        advice = {400: new_id, 409: new_id, 410: service.renew}
        raise service.refusal(response, "put the pin", advice)


def delete(settings: Settings, pin_id: str, topics: Sequence[str] = ()) -> None:
    """Delete a pin. Any topic marks it as shared; it goes from all of them."""
    with _connect(settings, topics) as service:
        response = service.send("DELETE", _path(pin_id, topics))
    if not response.ok:
        unknown = "No pin has that id. Check it; a shared pin needs topics, a user pin has none."
        raise service.refusal(response, "delete the pin", {404: unknown, 410: service.renew})


def _path(pin_id: str, topics: Sequence[str]) -> str:
    if problem := pins.id_problem(pin_id):
        raise InputError(f"{quoted(pin_id)} cannot be a pin's id.", problem, "Correct the id.")
    wrong = [topic for topic in topics if not re.fullmatch(r"[!-+\--~]{1,64}", topic)]
    if wrong or len(topics) > MAX_TOPICS:
        raise InputError(
            f"{quoted(wrong[0])} cannot be a topic." if wrong else "There are too many topics.",
            f"A pin has at most {MAX_TOPICS}, each 1 to 64 ASCII characters, no space or comma.",
            "Use the names that the app passes to Pebble.timelineSubscribe().",
        )
    return f"/v1/{'shared' if topics else 'user'}/pins/{quote(pin_id, safe='')}"


def _connect(settings: Settings, topics: Sequence[str] = ()) -> Service:
    needed = _SHARED if topics else _USER
    variable = VARIABLES[needed.setting]
    renew = f"Set {variable} to {needed.source}, then restart the server."
    credential = getattr(settings, needed.setting)
    if not credential:
        raise LockedError(
            f"A {'shared' if topics else 'user'} pin needs {variable}, which is not set.",
            "The timeline has credentials of its own; the store's token does not serve.",
            renew,
        )
    origin = settings.timeline_url or DEFAULT_URL
    return Service("the timeline service", origin, credential, needed.header, renew)

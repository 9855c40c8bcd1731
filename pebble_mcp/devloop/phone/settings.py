"""Opening the app's settings page, and closing it as the phone app does."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from urllib.request import urlopen

import psutil
from libpebble2.communication.transports.websocket import protocol as phone
from libpebble2.protocol.appmessage import AppMessage

from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.phone import clay, control
from pebble_mcp.devloop.phone.traffic import Message
from pebble_mcp.devloop.watch.device import Device, no_app
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import WatchError

CLOSE_URL = "pebblejs://close"

_OPEN_SECONDS = 5
_MESSAGE_SECONDS = 2
# On an emulator Clay puts its page in a URL's fragment, for a site that fills this in.
_CLAY_RETURN = "$$RETURN_TO$$"
# Where Clay stores its values.
_CLAY_SIGN = b"clay-settings"


@dataclass(frozen=True)
class Opened:
    url: str
    markup: str | None
    """The page, where the URL holds it."""
    served_at: str
    """Where pypkjs has it. That of pypkjs 3 lets a page call `Pebble.sendMessage`."""


def uses_clay(app: Bundle) -> bool:
    return _CLAY_SIGN in app.member("pebble-js-app.js")


def open_page(device: Device) -> Opened:
    """Do what the settings button in the phone app does."""
    device.require_emulator()
    if not device.app:
        raise no_app()
    app, link = device.app.bundle, device.watch.link
    with link.listening(phone.WebSocketPhonesimConfigResponse) as inbox:
        link.send(phone.WebSocketPhonesimAppConfig(config=phone.AppConfigSetup()))
        answer = inbox.poll(stretched(_OPEN_SECONDS)) if app.has_javascript else None
    if not answer:
        raise WatchError(
            f"{app.name} opened no settings page.",
            "Its phone-side JavaScript did not call Pebble.openURL on showConfiguration.",
            "Add that handler, or send the values with the step `message`.",
        )
    url = device.watch.phone.page_url or answer.config.data
    return Opened(url, _markup(url), answer.config.data)


def close_page(device: Device, response: str) -> str | None:
    """`response` is what followed `pebblejs://close#`, which the phone app has decoded once."""
    client, link = device.watch.phone, device.watch.link
    before = client.traffic.end
    with device.settling(), link.listening(AppMessage) as inbox:
        link.send(phone.WebSocketPhonesimAppConfig(config=phone.AppConfigResponse(data=response)))
        control.settle(device)
        answered = not client.hooked and inbox.poll(stretched(_MESSAGE_SECONDS))
    if answered or client.traffic.since(before, Message):
        return None
    return "The JavaScript has not sent the watch anything since."


def apply(device: Device, values: Mapping[str, Any]) -> str | None:
    """Close the page with these values, without a browser."""
    if _loses_settings(device):
        device.watch.phone.require_hook()
    device.watch.phone.close_page()
    opened, notes = open_page(device), []
    if device.watch.phone.hooked and (page := clay.read(device, opened.markup or "")):
        values = page.response(values)
        if page.has_custom_function:
            notes.append("The page's custom function did not run; `settings open` runs it.")
    elif device.app and uses_clay(device.app.bundle):
        values = {key: it if isinstance(it, dict) else {"value": it} for key, it in values.items()}
        notes.append("Clay's config could not be read, so only these values went, unchecked.")
    response = json.dumps(values, ensure_ascii=False, separators=(",", ":"))
    return " ".join(filter(None, [*notes, close_page(device, response)]))


def _markup(url: str) -> str | None:
    markup = unquote(url.partition("#")[2])
    if url.startswith("data:"):
        with suppress(ValueError, OSError), urlopen(url) as page:
            markup = page.read().decode(errors="replace")
    elif _CLAY_RETURN not in markup:
        return None
    return markup.replace(_CLAY_RETURN, f"{CLOSE_URL}#", 1)


def _loses_settings(device: Device) -> bool:
    """pypkjs 3.0.0 needs the hook for them."""
    if device.emulator and not device.watch.phone.hooked:
        with suppress(psutil.Error):
            python, *arguments = psutil.Process(device.emulator.phone_pid).cmdline()
            return "pypkjs" in arguments and sdk.package_version(Path(python), "pypkjs") == "3.0.0"
    return False

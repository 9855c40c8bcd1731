"""Using the app's real settings page."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pebble_mcp.devloop.emulator import hooks
from pebble_mcp.devloop.phone import clay, redact, settings
from pebble_mcp.devloop.phone.browser import Browser
from pebble_mcp.devloop.phone.client import PAGE_ERROR
from pebble_mcp.devloop.phone.fields import Field, choose
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import FlowError, InputError, PebbleError, choose_from, quoted

_REACT_SECONDS = 0.1
_APPEAR_SECONDS = 2
_CLOSE_SECONDS = 3
_SAVES = re.compile(r"\b(save|submit|apply|done|ok)\b", re.IGNORECASE)
# The phone app takes a slash, or a slash and a question mark, in place of the hash.
_RESPONSE = re.compile(re.escape(settings.CLOSE_URL) + r"(?:#|/\??)(.+)", re.DOTALL)


def open_page(device: Device, picture: Path) -> None:
    phone = device.watch.phone
    phone.require_hook()
    phone.close_page()
    app = device.app.bundle.uuid if device.app else None
    phone.page = Browser(
        phone,
        lambda text: device.logs.add("phone", PAGE_ERROR, f"On the settings page: {text}", app),
    )
    try:
        phone.page.open(settings.open_page(device))
    except BaseException:
        phone.close_page()
        raise
    _look(device, picture)


def set_field(device: Device, name: str, value: Any, picture: Path) -> str | None:
    browser = _browser(device)
    # A page may build its form only once a request is answered.
    for _ in range(int(_APPEAR_SECONDS / _REACT_SECONDS)):
        if fields := _fields(browser):
            break
        browser.wait(_REACT_SECONDS)
    field = choose(fields, name)
    if field.locked:
        raise FlowError(
            f"The setting {quoted(name)} is {field.locked}.",
            "A person could not change it now.",
            "First set the field that it depends on.",
        )
    index = next(at for at, it in enumerate(fields) if it is field)
    browser.call("set", index, field.accept(value))
    return _look(device, picture)


def click(device: Device, text: str, picture: Path) -> str | None:
    browser = _browser(device)
    texts = [it["text"] for it in browser.call("buttons")]
    found = [at for at, it in enumerate(texts) if it.casefold() == text.casefold()]
    if not found:
        raise InputError(
            f"The settings page has no button {quoted(text)}.",
            "A button or link goes by its whole text.",
            choose_from(text, filter(None, texts)),
        )
    browser.call("click", found[0])
    return _look(device, picture)


def save(device: Device) -> str | None:
    browser = _browser(device)
    buttons = browser.call("buttons")
    ranks = [(it["submits"], bool(_SAVES.search(it["text"]))) for it in buttons]
    if not any(map(any, ranks)):
        raise FlowError(
            "The settings page has no button that saves.",
            f"It has: {', '.join(it['text'] for it in buttons)[:300] or 'no buttons'}.",
            'Add a submit item, or name the button with `settings click "TEXT"`.',
        )
    browser.call("click", max(range(len(ranks)), key=lambda at: (sum(ranks[at]), ranks[at])))
    browser.wait(stretched(_CLOSE_SECONDS))
    if not browser.closed_with:
        raise FlowError(
            "The settings page did not close.",
            " ".join(browser.call("invalid"))[:300] or f"It did not go to {settings.CLOSE_URL}.",
            "Correct the values, or the page's handler for its button.",
        )
    return _close(device, browser.closed_with)


def topic(device: Device, _expression: str) -> dict[str, object]:
    """The open page as it is, or else the page as it would open."""
    phone, picture = device.watch.phone, hooks.run_folder() / f"settings-{device.platform}.png"
    phone.require_hook()
    if phone.page:
        return _described(phone.page, picture)
    opened, errors = settings.open_page(device), list[str]()
    browser = None
    try:
        browser = Browser(phone, errors.append)
        browser.open(opened)
        browser.wait(_REACT_SECONDS)
        return _described(browser, picture) | ({"errors": errors} if errors else {})
    except PebbleError as error:
        if page := clay.read(device, opened.markup or ""):
            return {"fields": page.fields, "note": f"Read from Clay's config. {error}"}
        url = "data:…" if opened.markup is not None else redact.url(opened.url)[:200]
        return {"url": url, "note": f"Only Clay's fields can be read without a browser. {error}"}
    finally:
        if browser:
            browser.close()


def _described(browser: Browser, picture: Path) -> dict[str, object]:
    return {"picture": browser.save_picture(picture), "fields": _fields(browser)}


def _fields(browser: Browser) -> list[Field]:
    fields = [Field(**row) for row in browser.call("fields")]
    for field in fields:
        if field.type in ("select", "radiogroup"):
            # Pairs, since JavaScript would sort an object's numeric keys.
            field.choices = {pair[0]: pair[1] for pair in field.choices or []}
    return fields


def _look(device: Device, picture: Path) -> str | None:
    browser = _browser(device)
    browser.wait(_REACT_SECONDS)
    if browser.closed_with:
        return _close(device, browser.closed_with)
    device.watch.phone.page_picture = browser.save_picture(picture)
    return None


def _close(device: Device, url: str) -> str | None:
    device.watch.phone.close_page()
    if response := _RESPONSE.fullmatch(url):
        return settings.close_page(device, unquote(response[1]))
    return "The page closed with no response, of which the phone app does not tell the app."


def _browser(device: Device) -> Browser:
    device.watch.phone.require_hook()
    if browser := device.watch.phone.page:
        return browser
    raise InputError(
        "No settings page is open.",
        "Saving closes it, and so does an install.",
        "Put the step `settings open` first.",
    )

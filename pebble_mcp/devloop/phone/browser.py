"""A settings page in a headless browser, which reaches the network only through the phone."""

import base64
import importlib.util
import os
import re
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

from pebble_mcp import work
from pebble_mcp.devloop.phone import redact
from pebble_mcp.devloop.phone.client import PhoneClient
from pebble_mcp.devloop.phone.settings import CLOSE_URL, Opened
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import LockedError, PebbleError, WatchError
from pebble_mcp.files import write_atomic

if TYPE_CHECKING:
    from playwright.sync_api import Page, Route

T = TypeVar("T")

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")

_MAC_CHROME = "/Applications/Google Chrome.app/Contents/MacOS"
_SCRIPT = Path(__file__).with_name("page.js")
_SECONDS = 30
_MOST_PIXELS_HIGH = 6000
# Routes catch a page's requests. These catch the rest: the browser's own, WebSockets and WebRTC.
_CONFINED = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
]


def find_program() -> str:
    found = (
        shutil.which(it, path=path)
        for path in (None, _MAC_CHROME)
        for it in (*PROGRAMS, "Google Chrome")
    )
    if not importlib.util.find_spec("playwright"):
        raise LockedError(
            "The settings page needs Playwright, which is not installed.",
            "It is in the optional extra `browser`.",
            "Install pebble-mcp[browser], or use the step `settings JSON`, which needs no browser.",
        )
    if program := next(filter(None, found), None):
        return program
    raise LockedError(
        "The settings page needs a browser.",
        f"None of these is on PATH: {', '.join(PROGRAMS)}.",
        "Install Chromium or Chrome, or use the step `settings JSON`, which needs no browser.",
    )


class Browser:
    """One page. Playwright belongs to one thread, and calls come from many, so it has its own."""

    _page: "Page"

    def __init__(self, phone: PhoneClient, on_error: Callable[[str], None]) -> None:
        self.closed_with: str | None = None
        """The URL by which the page asked to be closed."""
        self._phone, self._on_error = phone, on_error
        self._program = find_program()
        self._thread = ThreadPoolExecutor(1, "settings page")
        self._stack = ExitStack()
        self._abort: Callable[[], None] = lambda: None
        self._served_by_phone: str | None = None

    def open(self, opened: Opened) -> None:
        self._run(lambda: self._open(opened))

    def call(self, name: str, *arguments: object) -> Any:
        """Call a function of page.js."""
        source = "([name, args]) => window.__settings[name](...args)"
        return self._run(lambda: self._page.evaluate(source, [name, list(arguments)]))

    def wait(self, seconds: float) -> None:
        """Let the page work, until it asks to be closed."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            closing = self.closed_with
            self._run(lambda: self._page.wait_for_timeout(20))
            if closing:
                return

    def save_picture(self, path: Path) -> Path:
        top = {"x": 0, "y": 0, "width": 1000, "height": _MOST_PIXELS_HIGH}
        options: Any = {"full_page": True, "clip": top, "animations": "disabled"}
        return write_atomic(path, self._run(lambda: self._page.screenshot(**options)))

    def close(self) -> None:
        self._abort()
        with suppress(RuntimeError):
            wait([self._thread.submit(self._stack.close)], timeout=_SECONDS)
        self._thread.shutdown(wait=False)

    def _run(self, action: Callable[[], T]) -> T:
        from playwright.sync_api import Error

        running, deadline = self._thread.submit(action), time.monotonic() + stretched(_SECONDS)
        while not wait([running], timeout=work.POLL_SECONDS).done:
            work.checkpoint()
            if time.monotonic() > deadline:
                self._phone.close_page()
                raise _failed("It does not answer; its script may be in a loop.")
        try:
            return running.result()
        except Error as error:
            raise _failed(redact.url(error.message.partition("\n")[0])[:300]) from None

    def _open(self, opened: Opened) -> None:
        from playwright.sync_api import sync_playwright

        browser = self._stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=self._program,
            args=_CONFINED,
            # It makes a socket there, and dies if that path is too long.
            env={name: it for name, it in os.environ.items() if name != "TMPDIR"},
            # Chromium has no sandbox for root.
            chromium_sandbox=os.geteuid() != 0,
        )
        self._stack.callback(browser.close)
        self._abort = _killer(browser)
        context = browser.new_context(
            viewport={"width": 360, "height": 740}, service_workers="block", accept_downloads=False
        )
        context.route("**/*", self._answer)
        context.add_init_script(path=_SCRIPT)
        self._page = context.new_page()
        self._page.on(
            "pageerror",
            lambda error: self._on_error(f"{error.name or 'Uncaught'}: {error.message}"),
        )
        self._page.on("dialog", lambda dialog: dialog.accept())
        # A navigation to an unknown scheme is no request, and only this event has its fragment.
        devtools = context.new_cdp_session(self._page)
        devtools.send("Page.enable")
        devtools.on("Page.frameRequestedNavigation", self._navigated)
        self._page.goto(self._address(opened))

    def _address(self, opened: Opened) -> str:
        served = re.fullmatch(r"http://localhost:\d+/config/[\da-f-]{36}/", opened.served_at)
        if served and (opened.markup is None or "Pebble." in opened.markup):
            self._served_by_phone = opened.served_at
            return opened.served_at
        if opened.markup is not None:
            return f"data:text/html;charset=utf-8,{quote(opened.markup)}"
        if not opened.url.lower().startswith(("http://", "https://")):
            raise _failed("Its URL is neither http, https nor data.")
        return opened.url

    def _navigated(self, event: dict[str, str]) -> None:
        if event["url"].startswith(CLOSE_URL):
            # Of two in one handler the last counts, and custom functions rely on that.
            self.closed_with = event["url"]

    def _answer(self, route: "Route") -> None:
        request, answer = route.request, None
        if request.url == self._served_by_phone:
            route.continue_()
            return
        body = base64.b64encode(request.post_data_buffer or b"").decode()
        sent = {"method": request.method, "url": request.url, "headers": request.headers}
        with suppress(PebbleError):
            answer = self._phone.call("fetch", _SECONDS, **sent, body=body)
        if answer:
            route.fulfill(**answer | {"body": base64.b64decode(answer["body"])})
        else:
            route.abort("internetdisconnected")


def _killer(browser: Any) -> Callable[[], None]:
    """Ends the browser from any thread, which a page that hangs makes necessary."""
    import psutil

    about = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    process = psutil.Process(next(it["id"] for it in about if it["type"] == "browser"))

    def kill() -> None:
        with suppress(psutil.Error):
            process.kill()

    return kill


def _failed(why: str) -> WatchError:
    return WatchError(
        "The settings page failed in the browser.",
        why,
        "See requests and the logs. A hosted page needs the network, or `http` rules.",
        code="settings_page_failed",
    )

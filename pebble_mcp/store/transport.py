"""HTTP with a deadline, a size cap, bounded retries and errors that say what to do."""

import email.utils
import http.cookiejar
import json
import math
import os
import random
import ssl
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx

from pebble_mcp import __version__, work
from pebble_mcp.errors import LimitError, NetworkError
from pebble_mcp.files import MB
from pebble_mcp.store.holds import MAX_SECONDS, Holds
from pebble_mcp.store.text import clean

MAX_REPLY_BYTES = 16 * MB

_CONNECT_SECONDS = 5
_FIRST_PAUSE_SECONDS = 0.1
_WORTH_RETRYING = frozenset([408, 429, 500, 502, 503, 504])
_REDIRECTS = frozenset([301, 302, 303, 307, 308])
_TRY_LATER = "Try again in a minute."


class NoAnswerError(NetworkError):
    """No whole reply came."""

    maybe_received = True
    """False only if the server cannot have acted on the request."""


@dataclass(frozen=True)
class Response:
    url: httpx.URL
    status: int
    headers: httpx.Headers = field(repr=False)
    body: bytes = field(repr=False)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def retry_after(self) -> float | None:
        """The seconds that the server asks to be left alone for."""
        value = self.headers.get("Retry-After", "")
        try:
            seconds = float(value)
        except ValueError:
            try:
                seconds = email.utils.parsedate_to_datetime(value).timestamp() - time.time()
            except (ValueError, OverflowError):
                return None
        return min(max(seconds, 0), MAX_SECONDS) if math.isfinite(seconds) else None

    @property
    def message(self) -> str:
        """The server's own words for a failure, if it gave any as JSON."""
        try:
            body = self.json()
        except NetworkError:
            return ""
        return clean(body.get("error") or body.get("message") or body.get("errorCode"), 200)

    def json(self) -> dict[str, Any]:
        try:
            value = json.loads(self.body)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            page = self.body.lstrip()[:1] == b"<"
            raise NetworkError(
                f"{_host(self.url)} did not answer with a JSON object.",
                "It sent a web page, as a Wi-Fi sign-in or a server under repair does."
                if page
                else "The reply is damaged, or this is not the right server.",
                f"Check the connection and the server's address. {_TRY_LATER}",
            )
        return value

    def require_ok(self) -> "Response":
        if self.ok:
            return self
        reason = httpx.codes.get_reason_phrase(self.status) or "The server gave no reason"
        if self.retry_after:
            advice = f"Try again in {math.ceil(self.retry_after)} s."
        elif self.status in _WORTH_RETRYING:
            advice = _TRY_LATER
        else:
            advice = "Check the request and the server's address."
        raise NetworkError(
            f"{_host(self.url)} answered with HTTP {self.status}.",
            f"{(self.message or reason).rstrip('.')}.",
            advice,
            # No credential was sent, so a 401 or 403 is not the caller's to fix.
            code="rate_limited" if self.status == 429 else NetworkError.code,
        )


class Http:
    """A connection pool for any number of threads. It adds no credential and keeps no cookie.

    For requests that change something, use `Http(retries=0, redirects=0)`.
    """

    def __init__(
        self,
        *,
        retries: int = 2,
        redirects: int = 5,
        seconds: float = 12,
        holds: Holds | None = None,
    ) -> None:
        self._retries = retries
        self._redirects = redirects
        self._seconds = seconds
        self._lock = threading.Lock()
        self._client: httpx.Client | None = None
        self._holds = holds or Holds()

    def send(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        seconds: float | None = None,
        limit: int | None = MAX_REPLY_BYTES,
        **content: Any,
    ) -> Response:
        """The reply, whatever its status, within `seconds` for all attempts together.

        `content` is httpx's `params`, `json`, `data` or `files`. With no `limit` the body is
        left unread. Only a GET follows redirects.
        """
        deadline = time.monotonic() + (seconds or self._seconds)
        request = self._request(method, url, headers, content)
        attempt = 0
        while True:
            self._wait_out_hold(request.url, deadline)
            pause = _FIRST_PAUSE_SECONDS * 3**attempt * random.uniform(1, 1.5)
            attempt += 1
            try:
                response = self._follow(request, deadline, limit)
            except NoAnswerError:
                if attempt > self._retries or time.monotonic() + pause >= deadline:
                    raise
            else:
                if response.status not in _WORTH_RETRYING or not self._retries:
                    return response
                if asked := response.retry_after:
                    self._holds.add(_host(request.url), asked)
                if attempt > self._retries or time.monotonic() + (asked or pause) >= deadline:
                    return response
            work.sleep(pause)

    def close(self) -> None:
        with self._lock:
            client, self._client = self._client, None
        if client:
            client.close()

    def _pool(self) -> httpx.Client:
        with self._lock:
            if self._client is None:
                no_cookies = http.cookiejar.DefaultCookiePolicy(allowed_domains=[])
                try:
                    self._client = httpx.Client(
                        headers={"User-Agent": f"pebble-mcp/{__version__}"},
                        cookies=http.cookiejar.CookieJar(no_cookies),
                        verify=_tls(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR")),
                    )
                except (ImportError, ValueError, OSError, httpx.InvalidURL) as error:
                    raise NetworkError(
                        "The network settings of this machine cannot be used.",
                        f"A proxy or certificate setting was refused ({type(error).__name__}).",
                        "Check HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE. "
                        "A SOCKS proxy needs the package httpx[socks].",
                    ) from error
            return self._client

    def _request(
        self, method: str, url: str, headers: Mapping[str, str] | None, content: Mapping[str, Any]
    ) -> httpx.Request:
        try:
            return self._pool().build_request(method, url, headers=headers, **content)
        except (httpx.InvalidURL, UnicodeError):
            raise _unsendable() from None

    def _wait_out_hold(self, url: httpx.URL, deadline: float) -> None:
        remaining = self._holds.remaining(_host(url))
        if remaining and time.monotonic() + remaining >= deadline:
            raise NetworkError(
                f"{_host(url)} asked for a pause.",
                "It is limiting requests (Retry-After), so none was sent.",
                f"Try again in {math.ceil(remaining)} s.",
                code="rate_limited",
            )
        work.sleep(remaining)

    def _follow(self, request: httpx.Request, deadline: float, limit: int | None) -> Response:
        for _ in range(self._redirects + 1):
            response = self._exchange(request, deadline, limit)
            location = response.headers.get("Location")
            follows = self._redirects and request.method == "GET"
            if not (follows and location and response.status in _REDIRECTS):
                return response
            # Only these describe the file that is wanted; any other might be a credential.
            kept = {k: v for k, v in request.headers.items() if k in ("range", "accept-encoding")}
            request = self._request("GET", resolve(str(request.url), location), kept, {})
        raise NetworkError(
            f"{_host(request.url)} redirects without end.",
            f"At most {self._redirects} redirects are followed.",
            _TRY_LATER,
        )

    def _exchange(self, request: httpx.Request, deadline: float, limit: int | None) -> Response:
        remaining = max(deadline - time.monotonic(), 0.01)
        timeout = httpx.Timeout(remaining, connect=min(remaining, _CONNECT_SECONDS))
        request.extensions["timeout"] = timeout.as_dict()
        try:
            reply = self._pool().send(request, stream=True)
            try:
                body = b"" if limit is None else _read(reply, deadline, limit)
            finally:
                reply.close()
        except (httpx.LocalProtocolError, httpx.InvalidURL, UnicodeError):
            # Its text would quote the header, which may be a token.
            raise _unsendable() from None
        except httpx.HTTPError as error:
            raise _no_answer(request.url, error) from error
        return Response(request.url, reply.status_code, reply.headers, body)


@cache
def _tls(*_variables: str | None) -> ssl.SSLContext:
    """Shared, as loading the certificates takes 50 ms. httpx reads the variables itself."""
    return httpx.create_ssl_context()


def resolve(base: str, link: str) -> str:
    """Where a server's link leads. It must be a web address, and no less secure than `base`."""
    try:
        start = httpx.URL(base)
        url = start.join(link)
        if url.host and not url.userinfo and url.scheme in ("https", start.scheme):
            return str(url)
    except (httpx.InvalidURL, ValueError):
        pass
    raise NetworkError(
        f"The server pointed to {clean(link, 100)!r}, which was not opened.",
        "Only web addresses are followed, and never from HTTPS to plain HTTP.",
        "Tell the store's owners, or choose another app.",
    )


def _read(reply: httpx.Response, deadline: float, limit: int) -> bytes:
    stated = reply.headers.get("Content-Length", "")
    size = int(stated) if stated.isdecimal() else 0
    body = bytearray()
    if size <= limit:
        for chunk in reply.iter_bytes():
            work.checkpoint()
            body += chunk
            if len(body) > limit:
                break
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("The reply trickled past the deadline")
    if max(size, len(body)) > limit:
        raise LimitError(
            f"The reply from {_host(reply.url)} is too large.",
            f"The limit is {limit:,} bytes.",
            "Nothing real is this large: check the address, or choose another app.",
        )
    return bytes(body)


def _no_answer(url: httpx.URL, cause: httpx.HTTPError) -> NoAnswerError:
    unconnected = isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
    detail = clean(str(cause), 160).rstrip(".") or type(cause).__name__
    if unconnected:
        error = NoAnswerError(
            f"Could not reach {_host(url)}.",
            f"{detail}.",
            "Check the network connection and any proxy, then try again.",
        )
    elif isinstance(cause, httpx.TimeoutException):
        error = NoAnswerError(
            f"{_host(url)} did not answer in time.", "It or the connection is slow.", _TRY_LATER
        )
    else:
        error = NoAnswerError(f"The reply from {_host(url)} was cut off.", f"{detail}.", _TRY_LATER)
    error.maybe_received = not unconnected
    return error


def _unsendable() -> NetworkError:
    return NetworkError(
        "The request could not be sent.",
        "Its address or a header, such as a token, holds characters that HTTP does not allow.",
        "Check the settings for line breaks and non-ASCII characters.",
    )


def _host(url: httpx.URL) -> str:
    return url.netloc.decode("ascii", "replace")[:100]

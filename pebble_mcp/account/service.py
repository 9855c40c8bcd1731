"""Requests that carry a credential: to one origin, sent once, and never across a redirect."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from pebble_mcp import work
from pebble_mcp.errors import LockedError, NetworkError
from pebble_mcp.jobs import Job
from pebble_mcp.store.text import clean
from pebble_mcp.store.transport import Http, NoAnswerError, Response

SECONDS = 20.0

_CODES = {401: "unauthorized", 403: "unauthorized", 404: "not_found", 429: "rate_limited"}


class Service:
    """`header` carries the credential; with None, the caller puts it in the body.

    `renew` says what to do when the service does not accept it.
    """

    def __init__(
        self, name: str, origin: str, credential: str, header: str | None, renew: str
    ) -> None:
        if not re.fullmatch(r"[!-~]+", credential):
            raise LockedError(
                f"The credential for {name} cannot be sent.",
                "It holds a space, a line break or a character outside ASCII.",
                renew,
            )
        self.name = name
        self.origin = origin
        self.renew = renew
        self._credential = credential
        scheme = "Bearer " if header == "Authorization" else ""
        self._headers = {header: scheme + credential} if header else {}
        self._http = Http(retries=0, redirects=0, seconds=SECONDS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def send(
        self, method: str, path: str, *, headers: Mapping[str, str] | None = None, **options: Any
    ) -> Response:
        """One request. `options` are those of `Http.send`."""
        work.checkpoint()
        sent = {**(headers or {}), **self._headers}
        # An upload can block for minutes, and a blocked socket does not hear of cancellation.
        job = Job[Response]("request")
        job.start(lambda: self._http.send(method, self.origin + path, headers=sent, **options))
        try:
            return job.wait()
        except NoAnswerError as error:
            # The detail of a garbled reply quotes it, and it may be an echo of the request.
            if error.maybe_received:
                error.why = "The request went out, and no whole reply came back."
                error.next = "It may have taken effect. Call again: repeating it does no harm."
            raise error from None

    def read(self, path: str, doing: str) -> dict[str, Any]:
        """A JSON object that must be there."""
        response = self.send("GET", path)
        if not response.ok:
            raise self.refusal(response, doing)
        return response.json()

    def refusal(
        self, response: Response, doing: str, advice: Mapping[int, str] | None = None
    ) -> NetworkError:
        """The error for a response. `advice` has the next step by status, where it is special."""
        said = self._words(response)
        return NetworkError(
            f"Could not {doing}.",
            f"HTTP {response.status} from {self.name}" + (f': "{said}"' if said else "."),
            (advice or {}).get(response.status) or self._advice(response),
            status=response.status,
            code=_CODES.get(response.status, NetworkError.code),
        )

    def quote(self, said: object, limit: int = 300) -> str:
        """The service's own words, fit for a result: they may echo the credential."""
        return clean(str(said).replace(self._credential, "[hidden]"), limit)

    def _words(self, response: Response) -> str:
        if body := fields_of(response):
            said = (body.get(key) for key in ("error", "message", "errorCode"))
            parts = (item.get("message") if isinstance(item, dict) else item for item in said)
            return self.quote(" ".join(str(part) for part in parts if part))
        text = response.body.decode(errors="replace")
        return "" if text.lstrip().startswith("<") else self.quote(text)

    def _advice(self, response: Response) -> str:
        status = response.status
        if status in (401, 403):
            return self.renew
        if status == 429:
            return f"Too many requests: wait {math.ceil(response.retry_after or 60)} s, then retry."
        if status >= 500:
            return "The service has a fault. Try again in a few minutes."
        if 300 <= status < 400:
            return (
                "That is a redirect, which a credential never follows. If the service has moved "
                f"from {self.origin}, put its new address in the settings."
            )
        if status in (400, 409):
            return "Correct what the service names, then try again."
        return f"Check that {self.origin} is the right address, and that the item still exists."


def fields_of(response: Response) -> dict[str, Any]:
    """The response's JSON object, or an empty one."""
    with suppress(NetworkError):
        return response.json()
    return {}


def dig(value: object, *keys: str | int) -> Any:
    """What lies at `keys` in a service's JSON, or None."""
    found: Any = value
    with suppress(LookupError, TypeError):
        for key in keys:
            found = found[key]
        return found
    return None

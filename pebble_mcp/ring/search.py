"""Web search through a SearXNG server's JSON API. Only snippets are read, never the pages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pebble_mcp.errors import NetworkError
from pebble_mcp.files import MB
from pebble_mcp.store.text import clean
from pebble_mcp.store.transport import Http, NoAnswerError

_TIMEOUT_SECONDS = 15
_MAX_SNIPPETS = 5
_SNIPPET_BYTES = 500
_REFUSALS = {
    403: "refused: its settings must list json under search.formats",
    429: "is limiting requests",
}


@dataclass(frozen=True)
class Snippet:
    text: str
    url: str
    direct: bool = False
    """Whether the search server gave it as the answer, and not as a page that matches."""

    @property
    def site(self) -> str:
        return clean(urlsplit(self.url).hostname, 60).removeprefix("www.")


def search(http: Http, server: str, question: str) -> list[Snippet]:
    """The best few, best first."""
    # SearXNG reads a word that starts with one of these as a command.
    query = re.sub(r"(?<!\S)[!:<?]+", "", question)
    url = f"{server.removesuffix('/search')}/search"
    try:
        response = http.send(
            "POST", url, data={"q": query, "format": "json"}, seconds=_TIMEOUT_SECONDS, limit=4 * MB
        )
    except NoAnswerError as error:
        raise NetworkError("The search server did not answer.", error.what, error.next) from error
    if not response.ok:
        reason = _REFUSALS.get(response.status, f"answered with HTTP {response.status}")
        raise NetworkError(
            f"The search server {reason}.", "It gave no results.", "Ask again later."
        )
    reply = response.json()
    snippets = [it for it in _snippets(reply, server) if it.text and _is_web_address(it.url)]
    if not snippets and reply.get("unresponsive_engines"):
        raise NetworkError(
            "The search server's engines did not answer.", "They may be blocking it.", "Ask later."
        )
    return snippets[:_MAX_SNIPPETS]


def _snippets(reply: dict[str, Any], server: str) -> Iterator[Snippet]:
    for section, text_key, url_key in (
        ("answers", "answer", "url"),
        ("infoboxes", "content", "id"),
        ("results", "content", "url"),
    ):
        direct = section == "answers"
        rows = reply.get(section)
        for row in rows if isinstance(rows, list) else ():
            # Older servers give an answer as bare text.
            fields = row if isinstance(row, dict) else {"answer": row}
            url = clean(fields.get(url_key), 2000) or (server if direct else "")
            yield Snippet(clean(fields.get(text_key), _SNIPPET_BYTES), url, direct)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)

"""Spoken questions about the appstore."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pebble_mcp.errors import NetworkError, NotFoundError
from pebble_mcp.ring import speech

if TYPE_CHECKING:
    from pebble_mcp.store.client import Store
    from pebble_mcp.store.listing import Row
    from pebble_mcp.store.pages import Kind

_CATALOGUE_SECONDS = 180
_KINDS: dict[str, "Kind"] = {"face": "faces", "app": "apps"}

_APP = r"(?:(?:my|the) (?:app|watch ?face|face) |my )?(?P<name>.+?)"
_KIND = r"(?P<kind>watch ?face|face|watch ?app|app)s?"
_HEARTS = "(?:hearts?|likes?)"
_WHERE = r"(?: (?:in|on) the (?:pebble )?(?:app ?)?store)?(?: now| today| so far)?"
_QUESTIONS = {
    "hearts": (
        rf"how many {_HEARTS} (?:are there )?(?:has|have|does|did|do|for|on|are on) {_APP}"
        "(?: have| got| gotten| get| have got)?",
        rf"how many {_HEARTS} {_APP} has",
        rf"(?:what is the |what's the )?(?:number of )?{_HEARTS}(?: count)? (?:for|of|on) {_APP}",
        rf"how(?: is|'s) {_APP} doing",
        rf"how popular is {_APP}",
    ),
    "author": (
        rf"who(?: made| wrote| built| makes| developed| is the (?:author|developer) of) {_APP}",
    ),
    "release": (
        rf"(?:what|which) version (?:is|of) {_APP}(?: is)?(?: on| at| out| live)?",
        rf"what(?: is|'s) the (?:latest |current |newest )?version of {_APP}",
        rf"when was {_APP} (?:last )?(?:updated|released)",
    ),
    "top": (
        rf"(?:what|which)(?: is|'s| are) the (?:most (?:loved|popular|hearted)|top|best) {_KIND}",
        rf"(?:what|which) {_KIND} has the most {_HEARTS}",
    ),
    "find": (
        rf"(?:is there|find(?: me)?) an? {_KIND} (?:for|about|called|with) (?P<name>.+?)",
        rf"(?:is there|find(?: me)?) an? (?P<name>.+?) {_KIND}",
        r"search the (?:app ?)?store for (?P<name>.+?)",
    ),
}


@dataclass(frozen=True)
class Question:
    topic: str
    name: str
    kind: str


def recognise(text: str) -> Question | None:
    for topic, patterns in _QUESTIONS.items():
        if found := speech.match(text, *(pattern + _WHERE for pattern in patterns)):
            parts = found.groupdict()
            return Question(topic, parts.get("name", "").strip("\"'“”"), parts.get("kind", ""))
    return None


def answer(question: Question, store: "Store", *, guess: bool = True) -> str:
    """Without `guess`, only an app of the very name will do."""
    rows, stale = _search(question.name, question, store)
    # Speech splits a made-up name into words: Skyglass is heard as "sky glass".
    if not _named(question.name, rows) and " " in question.name and question.topic != "find":
        joined, _ = _search(question.name.replace(" ", ""), question, store)
        rows = _named(question.name, joined) or rows or joined
    exact = _named(question.name, rows)
    if not (exact or (rows and guess)):
        raise NotFoundError(
            f"The store has nothing for {speech.quote(question.name)}.",
            "No listing matches those words.",
            "Try another name.",
        )
    row = max(exact, key=lambda row: row.hearts) if exact else rows[0]
    sentence = _SENTENCES[question.topic](row, store)
    if not exact and question.topic not in ("find", "top"):
        sentence = f"The closest name is {row.title}. {sentence}"
    return sentence[:-1] + ", as of when the store last answered." if stale else sentence


def _search(words: str, question: Question, store: "Store") -> tuple[list["Row"], bool]:
    from pebble_mcp.store.pages import View

    kind = question.kind.lower()
    # A job can wait for the whole catalogue, and a part of it could give a wrong answer.
    view = View(kind=_KINDS.get(kind.removeprefix("watch").strip()), seconds=_CATALOGUE_SECONDS)
    if (page := store.search(words, view)).partial and not _named(words, page.results):
        raise NetworkError("Only a part of the store was read.", "It is slow.", "Ask again.")
    return page.results, bool(page.stale)


def _named(name: str, rows: list["Row"]) -> list["Row"]:
    spellings = {name, re.sub(rf"^the | {_KIND}$", "", name, flags=re.IGNORECASE)}
    return [row for row in rows if speech.folded(row.title) in map(speech.folded, spellings)]


def _hearts(row: "Row") -> str:
    return speech.count(row.hearts, "heart")


def _release(row: "Row", store: "Store") -> str:
    app = store.app(row.id).value
    when = f", released on {app.updated[:10]}" if app.updated else ""
    return f"{app.title} is at version {app.version or 'unknown'}{when}."


_SENTENCES: dict[str, Callable[["Row", "Store"], str]] = {
    "hearts": lambda row, _: f"{row.title} has {_hearts(row)}.",
    "author": lambda row, _: f"{row.title} is by {row.author}.",
    "release": _release,
    "top": lambda row, _: f"The most loved is {row.title} by {row.author}, with {_hearts(row)}.",
    "find": lambda row, _: f"The best match is {row.title} by {row.author}, with {_hearts(row)}.",
}

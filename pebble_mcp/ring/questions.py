"""`ask`: the journal, then the store, then the web."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from pebble_mcp.errors import NotFoundError, PebbleError
from pebble_mcp.ring import appstore, speech
from pebble_mcp.ring.background import JournaledJobs, Outcome
from pebble_mcp.ring.journal import FROM_JOURNAL, Journal
from pebble_mcp.ring.reports import Reports
from pebble_mcp.ring.schema import JournalError

if TYPE_CHECKING:
    from pebble_mcp.ring.web import Answer, Web
    from pebble_mcp.store.client import Store

GOES_ON = "Ask me “how did it go” later."

_SAVED = "The question is in the journal."
_ABOUT_NOTES = (
    r"\b(?:(?:did|have|had) (?:i|we)|i (?:said|wrote|noted)|my notes?|(?:my|the) journal)\b"
)
_ABOUT_OWNER = r"\b(?:my|our|am i|was i)\b"
_ABOUT_STORE = r"\b(?:(?:app ?)?store|apps?|(?:watch ?)?faces?)\b"


class Question:
    """One question. With `save` off it changes nothing, and so spends nothing on the model."""

    def __init__(
        self, text: str, journal: Journal, reports: Reports, jobs: JournaledJobs, save: bool
    ) -> None:
        self._text = text
        self._journal = journal
        self._reports = reports
        self._jobs = jobs
        self._save = save
        self._entry_id: int | None = None
        self._waiting_for = "The store"
        self._snippet: Answer | None = None

    def answer(self, store: Callable[[], "Store"], web: "Web | None", until: float) -> Outcome:
        text = self._text
        if answer := self._reports.state(text) or self._reports.note(text):
            return self._from_journal(answer)
        if self._mentions(_ABOUT_NOTES):
            web = None
        if about_store := appstore.recognise(text):
            return self._in_background(lambda: self._from_store(about_store, store, web), until)
        # Half of the words in a note are a likely answer only to a question about oneself.
        closest = self._reports.closest_note(text)
        if closest and (not web or self._mentions(_ABOUT_OWNER)):
            return self._from_journal(closest)
        if web:
            return self._in_background(lambda: self._from_web(web), until, closest)
        nothing = f"I found nothing on {speech.quote(text)}."
        if not self._save:
            return Outcome(nothing)
        self._journal.add(text, "question", outcome="No answer was found.")
        return Outcome(f"{nothing} {_SAVED}")

    def _mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._text, re.IGNORECASE))

    def _from_journal(self, answer: str) -> Outcome:
        # The record of an answer is not worth losing the answer for.
        with suppress(JournalError):
            if self._save:
                self._journal.add_answer(self._text, answer, FROM_JOURNAL)
        return Outcome(answer)

    def _from_store(
        self, question: appstore.Question, store: Callable[[], "Store"], web: "Web | None"
    ) -> Outcome:
        # "Who wrote Hamlet?" has the form of a question about an app.
        web = None if self._mentions(_ABOUT_STORE) else web
        try:
            return self._found(appstore.answer(question, store(), guess=not web), "store")
        except PebbleError as error:
            if not web:
                raise
            missed = not isinstance(error, NotFoundError)
        return self._from_web(web, "The store did not answer. " if missed else "")

    def _from_web(self, web: "Web", preface: str = "") -> Outcome:
        def meanwhile(snippet: "Answer") -> None:
            self._waiting_for, self._snippet = "The model", snippet

        self._waiting_for = "The search" if web.searches else "The model"
        answer = web.answer(self._text, self._save, meanwhile)
        text = _second_best(answer.trouble, answer) if answer.trouble else answer.text
        return self._found(preface + text, answer.source)

    def _found(self, answer: str, source: str) -> Outcome:
        if self._entry_id:
            self._journal.mark_answered(self._entry_id, source)
        return Outcome(answer)

    def _in_background(
        self, task: Callable[[], Outcome], until: float, closest: str | None = None
    ) -> Outcome:
        if self._save:
            self._entry_id = self._journal.add(self._text, "question", background=True)
        outcome = self._jobs.run(self._entry_id, task, until)
        if outcome is None:
            slow = f"{self._waiting_for} is slow."
            if self._snippet:
                return Outcome(_second_best(slow, self._snippet))
            then = f"{_SAVED} {GOES_ON}" if self._save else "Ask again in a moment."
            return Outcome(f"{slow} {then}")
        if outcome.succeeded:
            if self._entry_id:
                self._journal.forget_worker(self._entry_id)
            return outcome
        parts = (outcome.text, _SAVED if self._save else None, closest)
        return Outcome(" ".join(filter(None, parts)), succeeded=False)


def _second_best(trouble: str, snippet: "Answer") -> str:
    return f"{trouble} {_SAVED} Best match: {snippet.text}"

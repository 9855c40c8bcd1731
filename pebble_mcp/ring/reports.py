"""Answers from what is on this machine: notes, reminders, jobs, the last build and flow."""

import math
import re
import time
from datetime import datetime, timedelta
from pathlib import Path

from pebble_mcp import outcomes
from pebble_mcp.ring import speech, times
from pebble_mcp.ring.background import MAX_AT_ONCE, JournaledJobs
from pebble_mcp.ring.journal import Entry, Journal
from pebble_mcp.ring.time_words import NUMBER
from pebble_mcp.store.text import clean

_COUNTED_NOTES = 20
_NAMED_REMINDERS = 3

_PERIOD = r"(?: (?:for )?(?P<period>today|tonight|tomorrow|this week|next week|next|now))"
_DUE = (
    rf"(?:(?:say |read )?what(?:'s| is| do i have)?|is (?:there )?anything|anything) "
    rf"(?:is )?(?:due|overdue|scheduled|planned|coming up|on my (?:list|schedule)){_PERIOD}?",
    rf"(?:what are|list|read|show|say|do i have any|any|what)(?: me)?(?: my| the)? reminders"
    rf"(?: do i have| are due)?{_PERIOD}?",
    rf"what(?:'s| is| do i have| do i have to do)(?: on)?{_PERIOD}",
)
_ENDED = "(?:go|(?:pass|fail|finish|work)(?:ed|ing)?|succeed|done|ok|green)"
_PROGRESS = (
    rf"(?:how did|how's|how is|did|is|has) (?:it|that) (?:{_ENDED}|going|still running)(?: yet)?",
    r"(?:what(?:'s| is| was) the )?(?:status|outcome|result|answer)|any news|what happened",
)
_WORK = r"(?:the |my )?(?:last |latest )?(?:[\w-]+ ){0,2}?(?P<kind>build|flow|test)s?(?: run)?"
_LAST_WORK = (
    rf"(?:how did|why did|did|is|are|has|have|was|how was|how is|how's) {_WORK}"
    rf"(?: {_ENDED}| going| broken| successful| still running)?(?: yet)?",
    rf"(?:what(?:'s| is| was| were) the )?(?:status|result|outcome)s? of {_WORK}",
    rf"(?:what(?:'s| is| was| were) )?{_WORK} (?:status|result|outcome)s?",
    rf"what (?:happened (?:to|with|in)|about|broke) {_WORK}",
    r"(?:what was |when was )?(?:the |my )?(?:last|latest) (?P<kind>build|flow|test)",
)


class Reports:
    """Each method gives None if the question is not one for it."""

    def __init__(self, journal: Journal, jobs: JournaledJobs, cache_dir: Path) -> None:
        self._journal = journal
        self._jobs = jobs
        self._cache_dir = cache_dir

    def state(self, text: str) -> str | None:
        """Questions about now, which an old note with the same words must not answer."""
        if found := speech.match(text, *_DUE):
            return self._due((found["period"] or "").lower())
        if speech.match(text, *_PROGRESS):
            return self._last_job() or self._last_outcome("build", "flow")
        if found := speech.match(text, *_LAST_WORK):
            if found["kind"].lower() == "build":
                return self._last_outcome("build")
            return self._last_flow()
        return None

    def note(self, text: str) -> str | None:
        """The newest note with every keyword of the question."""
        words = speech.keywords(text)
        if not words and not re.search(r"\b(note|idea|sa(y|id)|capture)", text, re.IGNORECASE):
            return None
        notes = self._journal.notes_with(words, _COUNTED_NOTES + 1)
        # A note without a figure is about the same thing, but is no answer.
        if speech.match(text, "how many .*"):
            notes = [note for note in notes if re.search(rf"\d|\b{NUMBER}", note.text)]
        if not notes:
            return None
        others = len(notes) - 1 if words else 0
        counted = "Many" if others == _COUNTED_NOTES else others
        more = f" {counted} older {'note matches' if others == 1 else 'notes match'} too."
        return self._retold(notes[0]) + (more if others else "")

    def closest_note(self, text: str) -> str | None:
        note = self._journal.closest_note(speech.keywords(text))
        return f"No note has all of that. {self._retold(note)}" if note else None

    def _retold(self, entry: Entry) -> str:
        if entry.due:
            state = "was done" if entry.done else f"is due {self._when(entry.due)}"
            return f"{speech.quote(times.subject(entry.text))} {state}."
        when = self._when(entry.at)
        return f"{when[0].upper()}{when[1:]} you said {speech.quote(entry.text)}."

    def _due(self, period: str) -> str:
        if period == "next":
            return self._next_after(time.time()) or "No reminder lies ahead."
        today = datetime.fromtimestamp(time.time(), self._journal.zone)
        today = today.replace(hour=0, minute=0, second=0, microsecond=0)
        monday = 7 - today.weekday()
        # No first day: what is overdue is still due.
        first, last = {
            "tomorrow": (1, 2),
            "this week": (None, monday),
            "next week": (monday, monday + 7),
        }.get(period, (None, 1))
        start = (today + timedelta(first)).timestamp() if first else 0
        end = (today + timedelta(last)).timestamp()
        count, entries = self._journal.due(start, end, _NAMED_REMINDERS)
        if not count:
            return f"Nothing is due {period or 'today'}. {self._next_after(end)}".strip()
        rest = f", and {count - len(entries):,} more" if count > len(entries) else ""
        return f"{speech.count(count, 'reminder')} due: {self._listed(entries)}{rest}."

    def _next_after(self, moment: float) -> str:
        _, later = self._journal.due(moment, math.inf, 1)
        return f"Next is {self._listed(later)}." if later else ""

    def _listed(self, entries: list[Entry]) -> str:
        named = (f"{clean(times.subject(it.text), 60)} {self._when(it.due or 0)}" for it in entries)
        return "; ".join(named)

    def _last_job(self, entries: list[Entry] | None = None) -> str | None:
        """One that still runs comes before any that has ended."""
        entries = self._journal.jobs(MAX_AT_ONCE) if entries is None else entries
        states = [(entry, self._jobs.state_of(entry)) for entry in entries]
        for entry, state in states:
            if state is None:
                return f"I am still working on {speech.quote(entry.text)}."
        return f"{speech.quote(entries[0].text)}: {states[0][1]}" if entries else None

    def _last_flow(self) -> str:
        """One asked for by voice may be running, or have failed before it began."""
        last = outcomes.last(self._cache_dir, "flow")
        asked = [entry for entry in self._journal.jobs(MAX_AT_ONCE) if entry.kind == "command"]
        fresh = [it for it in asked if not last or it.at > last.at or not self._jobs.state_of(it)]
        return self._last_job(fresh) or self._last_outcome("flow")

    def _last_outcome(self, *kinds: outcomes.Kind) -> str:
        known = [(last, kind) for kind in kinds if (last := outcomes.last(self._cache_dir, kind))]
        if not known:
            return f"No {' or '.join(kinds)} has run on this machine yet."
        last, kind = max(known, key=lambda pair: pair[0].at)
        verdict = f"{'passed' if last.passed else 'failed'} {self._when(last.at)}"
        detail = f" {clean(last.detail, 160)}" if last.detail else ""
        return f"The last {kind}, {clean(last.subject, 60)}, {verdict}.{detail}"

    def _when(self, moment: float) -> str:
        return times.spoken(moment, time.time(), self._journal.zone)

"""The four things that the ring's owner can do. Words are saved before anything slow is tried."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pebble_mcp.errors import InputError, closest
from pebble_mcp.ring import appstore, speech, times
from pebble_mcp.ring.background import JournaledJobs, Outcome
from pebble_mcp.ring.journal import Journal
from pebble_mcp.ring.reports import Reports
from pebble_mcp.settings import Settings
from pebble_mcp.store.text import clean

if TYPE_CHECKING:
    from pebble_mcp.flow.results import FlowRun
    from pebble_mcp.store.client import Store

# The phone gives up at about 10 s, and the network takes its share.
TIMEOUT_SECONDS = 5.0

_RUN = r"(?:re-?)?(?:run|start|test|play|execute)(?: the| my)?(?: flow| test)? (?P<name>.+)"
_FORBIDDEN = (
    r".*\b(?:(?:un)?publish|release|upload|deploy|ship|submit|post|share|send|tweet|(?:un)?heart"
    r"|delete|erase|wipe|remove|destroy|drop|clear|purge|reset|forget|uninstall|overwrite)\b.*"
)
_DONE = (
    r"(?:mark|tick off|tick|check off) (?P<name>.+?)(?: as)?(?: done| complete| finished| off)?",
    r"(?:i'm |i am )?(?:done with|finished with|finished|complete|completed) (?P<name>.+)",
    r"(?P<name>.+) is (?:done|finished)",
)
_LIST_FLOWS = r"(?:list|what are|which are)(?: my| the)? flows|(?:what|which) flows .*"
_GOES_ON = "Ask me “how did it go” later."


@dataclass(frozen=True)
class Reach:
    """What lies beyond the journal. Each is called only when it is needed."""

    store: Callable[[], "Store"]
    run_flow: Callable[[Path], "FlowRun"]


class Voice:
    def __init__(self, settings: Settings) -> None:
        self.journal = Journal(settings)
        self.timeout = min(TIMEOUT_SECONDS, settings.call_seconds)
        self._settings = settings
        self._jobs = JournaledJobs(self.journal)
        self._reports = Reports(self.journal, self._jobs, settings.cache_dir)

    def wait_for_jobs(self) -> None:
        """For a process that ends with its answer, and would take unfinished work with it."""
        self.timeout = math.inf

    wait_for_errands = wait_for_jobs  # Its released name.

    def close(self) -> None:
        self._jobs.cancel_all()

    def capture(self, text: str) -> Outcome:
        return Outcome(f"Saved as note {self.journal.add(_heard(text))}.")

    def ask(self, text: str, reach: Reach, *, save: bool = True) -> Outcome:
        until = time.monotonic() + self.timeout
        text = _heard(text)
        if answer := self._reports.state(text) or self._reports.note(text):
            return Outcome(answer)
        if question := appstore.recognise(text):
            return self._ask_store(text, question, reach, until, save)
        if answer := self._reports.closest_note(text):
            return Outcome(answer)
        nothing = f"I found nothing on {speech.quote(text)}."
        if not save:
            return Outcome(nothing)
        self.journal.add(text, "question", outcome="No answer was found.")
        return Outcome(f"{nothing} The question is in the journal.")

    def schedule(self, text: str) -> Outcome:
        until, now = time.monotonic() + self.timeout, time.time()
        try:
            when = times.understand(_heard(text), now, self.journal.zone)
        except times.UnclearTime as error:
            return self._only_saved(text, f"No reminder was set. {error.why}")
        pins = self._settings.ring_pins
        entry_id = self.journal.add(text.strip(), "reminder", due=when.at, background=pins)
        zone = datetime.fromtimestamp(when.at, UTC).astimezone(self.journal.zone).tzname()
        due = times.spoken(when.at, now, self.journal.zone).removeprefix("on ")
        saved = f"Saved {speech.quote(when.what or 'Reminder')} for {due} {zone}"
        if not pins:
            return Outcome(f"{saved}. It is only in the journal: no alert will come.")
        pushed = self._jobs.run(entry_id, lambda: self._pin(entry_id, when), until)
        if pushed is None:
            return Outcome(f"{saved}. Its pin is still being sent: ask me “how did it go” later.")
        if not pushed.succeeded:
            return Outcome(f"{saved}, but only in the journal. {pushed.text}", succeeded=False)
        return Outcome(f"{saved}. {pushed.text}")

    def do(self, text: str, reach: Reach) -> Outcome:
        until = time.monotonic() + self.timeout
        text = _heard(text)
        if speech.match(text, r"(?:remind me|set a reminder)\b.*"):
            return self.schedule(text)
        if speech.match(text, r"(?:note|(?:make|take) a note|write down|remember that)\b.*"):
            return self.capture(text)
        run = speech.match(text, _RUN)
        # The owner's own name for a flow may hold any word, such as "release".
        if run and (name := self._flow_named(run["name"], exactly=True)):
            return self._run_flow(text, name, reach, until)
        if answer := self._reports.state(text):
            return Outcome(answer)
        if (done := speech.match(text, *_DONE)) and (ticked := self._tick(text, done["name"])):
            return ticked
        if speech.match(text, _FORBIDDEN):
            return self._only_saved(text, "I do nothing public or destructive by voice.")
        if run and (name := self._flow_named(run["name"], exactly=False)):
            return self._run_flow(text, name, reach, until)
        if speech.match(text, _LIST_FLOWS):
            return Outcome(f"{self._flows()}.")
        if run:
            return self._only_saved(text, f"I know no such flow. {self._flows()}.")
        return self._only_saved(text, "I have no rule for that.")

    def _only_saved(self, text: str, why: str) -> Outcome:
        entry_id = self.journal.add(text.strip(), outcome=why)
        return Outcome(f"{why} Your words are in the journal, as note {entry_id}.", False)

    def _ask_store(
        self, text: str, question: appstore.Question, reach: Reach, until: float, save: bool
    ) -> Outcome:
        entry_id = self.journal.add(text, "question", background=True) if save else None
        outcome = self._jobs.run(
            entry_id, lambda: Outcome(appstore.answer(question, reach.store())), until
        )
        if outcome is None:
            return Outcome(f"The store is slow. {_GOES_ON if save else 'Ask again in a moment.'}")
        if entry_id and not outcome.succeeded:
            return Outcome(f"{outcome.text} The question is in the journal.", succeeded=False)
        if entry_id:
            self.journal.drop(entry_id)
        return outcome

    def _pin(self, entry_id: int, when: times.When) -> Outcome:
        from pebble_mcp.account import timeline
        from pebble_mcp.devloop.phone import pins

        moment = datetime.fromtimestamp(int(when.at), UTC).isoformat()
        look = {
            "title": clean(when.what, 60) or "Reminder",
            "tinyIcon": "system://images/NOTIFICATION_REMINDER",
        }
        pin = {
            # An id is never free again, and a new journal counts from 1.
            "id": f"ring-{entry_id}-{int(time.time())}",
            "time": moment,
            "layout": {"type": "genericPin", **look},
            "reminders": [{"time": moment, "layout": {"type": "genericReminder", **look}}],
        }
        timeline.put(self._settings, pins.read(pin, for_web=True))
        return Outcome("Its pin was sent to the timeline.")

    def _flows(self) -> str:
        names = [name for name, _ in self._settings.ring_flows]
        return f"I can run {', '.join(names)}" if names else "No flow is listed in ring_flows"

    def _flow_named(self, heard: str, *, exactly: bool) -> str | None:
        names = {speech.folded(name): name for name, _ in self._settings.ring_flows}
        bare = speech.match(heard, r"(.+?)(?: (?:flow|test)s?)*(?: again| now)?")
        for spoken in map(speech.folded, (heard, bare[1] if bare else heard)):
            if found := names.get(spoken if exactly else closest(spoken, names, 0.8) or ""):
                return found
        return None

    def _run_flow(self, text: str, name: str, reach: Reach, until: float) -> Outcome:
        def run() -> Outcome:
            result = reach.run_flow(dict(self._settings.ring_flows)[name])
            if result.passed:
                return Outcome(f"The flow {name} passed.")
            why = clean(result.failures[0].as_error().what, 160)
            return Outcome(f"The flow {name} failed. {why}", succeeded=False)

        outcome = self._jobs.run(self.journal.add(text, "command", background=True), run, until)
        if outcome is None:
            return Outcome(f"The flow {name} is running. {_GOES_ON}")
        if outcome.succeeded:
            return outcome
        return Outcome(f"{outcome.text} It is in the journal.", succeeded=False)

    def _tick(self, text: str, heard: str) -> Outcome | None:
        words = [word for word in speech.keywords(heard) if word != "reminder"]
        found = self.journal.open_reminders(words, 2)
        if len(found) > 1:
            return self._only_saved(text, "Several reminders match, so none was marked.")
        for entry in found:
            self.journal.mark_done(entry.id)
            return Outcome(f"Marked {speech.quote(times.subject(entry.text))} as done.")
        return None


def _heard(text: str) -> str:
    if not text.strip():
        raise InputError("I heard nothing.", "The text was empty.", "Say it again.")
    return text.strip()

"""The four things that the ring's owner can do. Words are saved before anything slow is tried."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pebble_mcp.errors import InputError, closest
from pebble_mcp.ring import intents, reminders, speech, times
from pebble_mcp.ring.background import JournaledJobs, Outcome
from pebble_mcp.ring.budget import Budget
from pebble_mcp.ring.journal import Entry, Journal
from pebble_mcp.ring.questions import GOES_ON, Question
from pebble_mcp.ring.reports import Reports
from pebble_mcp.settings import Settings
from pebble_mcp.store.text import clean
from pebble_mcp.tokens import CALENDAR, Tokens

if TYPE_CHECKING:
    from pebble_mcp.flow.results import FlowRun
    from pebble_mcp.ring.web import Web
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
_NEGATED = r".*(?:\b(?:not|no|never|stop|cancel|dont|cannot|without)|n't)\b.*"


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
        if web := vars(self).get("_web"):
            web.close()

    def capture(self, text: str) -> Outcome:
        entry, is_new = self.journal.add_once(_heard(text))
        return Outcome(f"{'Saved' if is_new else 'Already saved'} as note {entry.id}.")

    def ask(self, text: str, reach: Reach, *, save: bool = True) -> Outcome:
        until = time.monotonic() + self.timeout
        question = Question(_heard(text), self.journal, self._reports, self._jobs, save)
        useful = self._settings.web_search_url or (save and self._settings.model_url)
        return question.answer(reach.store, self._web if useful else None, until)

    def schedule(self, text: str) -> Outcome:
        return self._schedule(text, time.monotonic() + self.timeout)

    def _schedule(self, text: str, until: float) -> Outcome:
        now = time.time()
        try:
            when = times.understand(_heard(text), now, self.journal.zone)
        except times.UnclearTime as error:
            return self._only_saved(text, f"No reminder was set. {error.why}")
        pins = self._settings.ring_pins
        entry, is_new = self.journal.add_once(
            text.strip(), "reminder", due=when.at, background=pins
        )
        at = entry.due or when.at
        zone = datetime.fromtimestamp(at, UTC).astimezone(self.journal.zone).tzname()
        due = times.spoken(at, now, self.journal.zone).removeprefix("on ")
        verb = "Saved" if is_new else "Already saved"
        saved = f"{verb} {speech.quote(when.what or 'Reminder')} for {due} {zone}"
        if not pins:
            return Outcome(f"{saved}. {self._alert()}")
        if not is_new:
            return Outcome(f"{saved}. {self._jobs.state_of(entry) or 'Its pin is being sent.'}")
        pushed = self._jobs.run(entry.id, lambda: self._pin(entry.id, when), until)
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
        done = speech.match(text, *_DONE)
        if done and (matches := reminders.named(self.journal, done["name"])):
            return self._complete(text, matches)
        if speech.match(text, _FORBIDDEN):
            return self._only_saved(text, "I do nothing public or destructive by voice.")
        if run and (name := self._flow_named(run["name"], exactly=False)):
            return self._run_flow(text, name, reach, until)
        if speech.match(text, _LIST_FLOWS):
            return Outcome(f"{self._flows()}.")
        why = f"I know no such flow. {self._flows()}." if run else "I have no rule for that."
        # A small model hears "don't run smoke" as "run smoke".
        if self._settings.model_url and not speech.match(text, _NEGATED) and speech.is_short(text):
            return self._let_the_model_choose(text, why, reach, until)
        return self._only_saved(text, why)

    @cached_property
    def _web(self) -> "Web":
        from pebble_mcp.ring.web import Web

        return Web(self._settings, Budget(self.journal, self._settings.model_daily_tokens))

    def _let_the_model_choose(self, text: str, why: str, reach: Reach, until: float) -> Outcome:
        def choose() -> Outcome:
            assert self._web.model
            flows = [name for name, _ in self._settings.ring_flows]
            return Outcome(intents.choose(self._web.model, text, flows) or "")

        # A choice that comes late is dropped: nothing may happen after the answer denied it.
        choice = self._jobs.run(None, choose, until)
        if choice is None or not choice.succeeded:
            return self._only_saved(
                text, f"{why} {choice.text if choice else 'The model is slow.'}"
            )
        match choice.text:
            case name if name in intents.REPORTS:
                return Outcome(self._reports.state(intents.REPORTS[name]) or "")
            case name if name.startswith(intents.RUN):
                return self._run_flow(text, name.removeprefix(intents.RUN), reach, until)
            case "list flows":
                return Outcome(f"{self._flows()}.")
            case "add reminder":
                return self._schedule(text, until)
            case "save note":
                return self.capture(text)
            case "mark done" if matches := reminders.mentioned(self.journal, text):
                return self._complete(text, matches)
        return self._only_saved(text, why)

    def _only_saved(self, text: str, why: str) -> Outcome:
        entry, _ = self.journal.add_once(text.strip(), outcome=why)
        return Outcome(f"{why} Your words are in the journal, as note {entry.id}.", False)

    def _alert(self) -> str:
        """The server cannot know when a calendar will next fetch the feed, only that one did."""
        if any(it.scope == CALENDAR and it.last_used for it in Tokens(self._settings).all()):
            return "Your calendar can alert once it has refreshed."
        return "It is only in the journal: no alert will come."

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
            return Outcome(f"The flow {name} is running. {GOES_ON}")
        if outcome.succeeded:
            return outcome
        return Outcome(f"{outcome.text} It is in the journal.", succeeded=False)

    def _complete(self, text: str, matches: list[Entry]) -> Outcome:
        if marked := reminders.complete(self.journal, matches, time.time()):
            return Outcome(marked)
        return self._only_saved(text, "Several reminders match, so none was marked.")


def _heard(text: str) -> str:
    if not text.strip():
        raise InputError("I heard nothing.", "The text was empty.", "Say it again.")
    return text.strip()

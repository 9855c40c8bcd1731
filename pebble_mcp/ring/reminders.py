"""Marking reminders done by voice, and the iCalendar feed that lets a phone alert."""

import math
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from pebble_mcp import __version__
from pebble_mcp.ring import speech, times
from pebble_mcp.ring.journal import RETRY_SECONDS, Entry, Journal
from pebble_mcp.store.text import clean

_MAX_CANDIDATES = 50
_MAX_WORDS = 12
_MAX_IN_FEED = 5000
_FEED_KEEPS_SECONDS = 30 * 86400
_EVENT_LENGTH = timedelta(minutes=15)
_REFRESH = timedelta(minutes=5)


def named(journal: Journal, name: str) -> list[Entry]:
    """The open reminders with all the words of `name`. One that has no others comes first."""
    words = [word for word in speech.keywords(name) if word != "reminder"]
    found = journal.open_reminders(words, _MAX_CANDIDATES)
    return [entry for entry in found if _words(entry) == words] or found


def mentioned(journal: Journal, text: str) -> list[Entry]:
    """The open reminders that `text` covers best, and by more than half of their words."""
    hits = Counter(
        entry
        for word in speech.keywords(text)[:_MAX_WORDS]
        for entry in journal.open_reminders([word], _MAX_CANDIDATES)
    )
    covered = {entry: count for entry, count in hits.items() if count * 2 > len(_words(entry))}
    return [entry for entry, count in covered.items() if count == max(covered.values())]


def complete(journal: Journal, matches: Sequence[Entry], now: float) -> str | None:
    """Mark the first that is due, with its twins. None if they are about different things."""
    if len({tuple(_words(entry)) for entry in matches}) != 1:
        return None
    first = min(matches, key=lambda entry: entry.due or 0)
    due = first.due or 0
    twins = [entry for entry in matches if (entry.due or 0) - due <= RETRY_SECONDS]
    for entry in twins:
        journal.mark_done(entry.id)
    marked = f"Marked {speech.quote(times.subject(first.text))} as done"
    if later := len(matches) - len(twins):
        when = times.spoken(due, now, journal.zone)
        return f"{marked}, the one due {when}. {speech.count(later, 'later one')} still open."
    return f"{marked}."


def _words(entry: Entry) -> list[str]:
    return speech.keywords(times.subject(entry.text))


def feed(journal: Journal, now: float) -> bytes:
    """Open reminders as events with alarms, in UTC, which no change of the clocks can move."""
    from icalendar import Alarm, Calendar, Event

    calendar = Calendar()
    calendar.add("version", "2.0")
    calendar.add("prodid", f"-//pebble-mcp//{__version__}//EN")
    calendar.add("x-wr-calname", "Pebble reminders")
    calendar.add("refresh-interval", _REFRESH, parameters={"VALUE": "DURATION"})
    for entry in journal.due(now - _FEED_KEEPS_SECONDS, math.inf, _MAX_IN_FEED)[1]:
        title = clean(times.subject(entry.text), 200) or "Reminder"
        event, alarm = Event(), Alarm()
        # With the time, as a new journal counts its ids from 1 again.
        event.add("uid", f"{entry.id}-{int(entry.at)}@pebble-mcp")
        event.add("dtstamp", datetime.fromtimestamp(int(now), UTC))
        event.add("dtstart", datetime.fromtimestamp(int(entry.due or 0), UTC))
        event.add("duration", _EVENT_LENGTH)
        event.add("summary", title)
        event.add("description", clean(entry.text, 2000, lines=True))
        event.add("transp", "TRANSPARENT")
        alarm.add("action", "DISPLAY")
        alarm.add("description", title)
        alarm.add("trigger", timedelta(0))
        event.add_component(alarm)
        calendar.add_component(event)
    return bytes(calendar.to_ical())

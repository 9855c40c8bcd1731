"""The Journal page."""

from datetime import datetime
from typing import cast
from urllib.parse import urlencode, urlsplit

from starlette.responses import Response

from pebble_mcp.console.visit import Routes, Visit
from pebble_mcp.errors import InputError, NotFoundError, PebbleError, quoted
from pebble_mcp.ring import export
from pebble_mcp.ring.journal import MAX_CHARACTERS, Entry, Journal, View
from pebble_mcp.ring.voice import Voice

PAGE_SIZE = 40

_TABS = {"all": "All", "notes": "Notes", "reminders": "Reminders", "questions": "Asked"}


def show(visit: Visit, status: int = 200, error: PebbleError | None = None) -> Response:
    view = cast(View, visit.text("view") if visit.text("view") in _TABS else "all")
    offset = visit.number("offset", 0)
    entries = _journal(visit).search(visit.text("q"), PAGE_SIZE + 1, offset, view)
    return visit.page(
        "journal.html",
        status,
        error=error,
        entries=entries[:PAGE_SIZE],
        tabs=_TABS,
        view=view,
        newer=max(offset - PAGE_SIZE, 0) if offset else None,
        older=offset + PAGE_SIZE if len(entries) > PAGE_SIZE else None,
        editing=visit.number("edit", 0),
        max_characters=MAX_CHARACTERS,
        now=datetime.now().timestamp(),
        link=lambda **changes: _link(visit, **changes),
        field=lambda entry: _due_field(visit, entry),
        site=lambda source: urlsplit(source).hostname,
    )


def save(visit: Visit) -> Response:
    """Add or edit. A refusal shows the page again with what was typed."""
    journal = _journal(visit)
    try:
        if not (text := visit.text("text")):
            raise InputError("Nothing was saved.", "The text is empty.", "Write something.")
        if visit.text("edit"):
            entry = _entry(visit, "edit")
            # The field has no seconds, and cannot tell apart the hour that comes twice.
            unchanged = visit.text("due") == _due_field(visit, entry)
            journal.edit(entry.id, text, entry.due if unchanged else _due(visit))
            return visit.redirect(f"{_link(visit)}#entry-{entry.id}", "Saved.")
        due = _due(visit)
        entry, _ = journal.add_once(text, "reminder" if due else "note", due=due)
    except InputError as error:
        return show(visit, 400, error)
    return visit.redirect("/journal", f"Saved as {entry.kind} {entry.id}.")


def complete(visit: Visit) -> Response:
    entry = _entry(visit, "id")
    _journal(visit).mark_done(entry.id, visit.text("done") == "yes")
    return visit.redirect(f"{_link(visit)}#entry-{entry.id}")


def delete(visit: Visit) -> Response:
    _journal(visit).erase([_entry(visit, "id").id])
    return visit.redirect(_link(visit), "Deleted.")


def download(visit: Visit) -> Response:
    rows, kind = export.rows(_journal(visit)), "csv" if visit.path.endswith("csv") else "json"
    return Response(
        export.as_csv(rows) if kind == "csv" else export.as_json(rows),
        headers={"Content-Disposition": f'attachment; filename="journal.{kind}"'},
        media_type="text/csv" if kind == "csv" else "application/json",
    )


def _journal(visit: Visit) -> Journal:
    return visit.call.services.get(Voice).journal


def _entry(visit: Visit, field: str) -> Entry:
    for entry in _journal(visit).by_ids([visit.number(field)]):
        return entry
    raise NotFoundError("That entry is gone.", "It has been deleted.", "Add it again if need be.")


def _link(visit: Visit, **changes: object) -> str:
    """The list as it is being looked at."""
    query = {name: visit.text(name) for name in ("q", "view", "offset")} | changes
    return f"/journal?{urlencode({key: it for key, it in query.items() if it})}".rstrip("?")


def _due_field(visit: Visit, entry: Entry) -> str:
    return f"{datetime.fromtimestamp(entry.due, visit.zone):%Y-%m-%dT%H:%M}" if entry.due else ""


def _due(visit: Visit) -> float | None:
    if not (text := visit.text("due")):
        return None
    try:
        due = datetime.strptime(text, "%Y-%m-%dT%H:%M").replace(tzinfo=visit.zone)
    except ValueError:
        due = None
    if not due or not 2000 <= due.year <= 2200:
        why = "It needs a day from 2000 to 2200, and an hour."
        raise InputError(f"{quoted(text)} is no time for a reminder.", why, "Correct it.")
    return due.timestamp()


ROUTES: Routes = {
    "GET /journal": show,
    "GET /journal.json": download,
    "GET /journal.csv": download,
    "POST /journal": save,
    "POST /journal/complete": complete,
    "POST /journal/delete": delete,
}

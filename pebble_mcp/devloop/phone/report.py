"""The phone's traffic as results show it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pebble_mcp.devloop.phone import control, messages, redact
from pebble_mcp.devloop.phone.traffic import Entry, Message, Position, Request
from pebble_mcp.devloop.watch.device import Device

_MOST_ROWS = 10
_MOST_CAUSES = 3
_TOPIC_BYTES = 3500
_URL_CHARACTERS = 160
_VALUE_CHARACTERS = 300

_NO_POSITION = {"denied": "was denied", "unavailable": "was unavailable", "timeout": "times out"}


@dataclass(frozen=True)
class RequestRow:
    method: str
    url: str
    status: int | str
    by: str
    """What answered: `rule`, `network`, `offline`, or `phone` for the timeline."""

    @classmethod
    def of(cls, request: Request) -> "RequestRow":
        url = _cut(redact.url(request.url), _URL_CHARACTERS)
        return cls(request.method, url, request.status, request.by)

    def __str__(self) -> str:
        return f"{self.method} {self.url} ({self.status})"


@dataclass(frozen=True)
class PhoneNews:
    """What no result has shown yet. A field that shows in `repr` is a key of results."""

    requests: list[RequestRow] | None = None
    phone_notes: list[str] | None = None
    settings_page: Path | None = None
    """A picture of it."""
    entries: Sequence[Entry] = field(default=(), repr=False)

    def mark_reported(self) -> None:
        for entry in self.entries:
            entry.reported = True


def news(device: Device, earlier: Sequence[Entry] = ()) -> PhoneNews:
    """`earlier` is the news so far, whose requests stay though the app has been launched again."""
    kept = [it for it in earlier if isinstance(it, Request)]
    latest = device.logs.traffic.of_launch(Entry)
    entries = [it for it in dict.fromkeys([*kept, *latest]) if not it.reported]
    requests = [it for it in entries if isinstance(it, Request)]
    notes = dropped(device, entries)[-_MOST_CAUSES:]
    if live := sum(it.by == "network" for it in requests):
        notes.append(
            f"{live} request(s) matched no rule and went out to the network. "
            "The step `http` answers them, and `http offline` stops them."
        )
    if any(isinstance(it, Position) and it.looked_up for it in entries):
        notes.append("The app asked for the position, which no step `location` had set.")
    if (omitted := len(requests) - _MOST_ROWS) > 0:
        notes.append(f"{omitted} earlier requests are not shown.")
    rows = [RequestRow.of(it) for it in requests[-_MOST_ROWS:]]
    return PhoneNews(rows or None, notes or None, device.watch.phone.page_picture, entries)


def causes(device: Device) -> list[str]:
    """What went wrong on the phone in this launch, and may explain a failed expectation."""
    traffic = device.watch.phone.traffic
    found = []
    for position in traffic.of_launch(Position)[-1:]:
        if isinstance(position.result, str):
            unheard = "" if position.handled else ", and it gave no error callback"
            outcome = _NO_POSITION[position.result]
            found.append(f"The phone code asked for the position, which {outcome}{unheard}.")
    latest = {(it.method, it.url): it for it in traffic.of_launch(Request)}
    found += list(filter(None, map(_trouble, latest.values())))[-_MOST_CAUSES:]
    return found + dropped(device, traffic.of_launch(Message))[-1:]


def phone_topic(device: Device, _expression: str) -> list[object]:
    entries = device.watch.phone.traffic.of_launch(Entry)
    rows: list[object] = []
    for entry in reversed(entries):
        row = _row(device, entry)
        if rows and len(repr([row, *rows]).encode()) > _TOPIC_BYTES:
            rows.insert(0, {"omitted": len(entries) - len(rows)})
            break
        rows.insert(0, row)
    if not device.watch.phone.hooked:
        rows.append({"note": "Requests show only on an emulator that the server has booted."})
    return rows


def local_storage(device: Device) -> Mapping[str, str]:
    return {
        key: redact.HIDDEN
        if redact.is_secret(key) and len(value) >= 16
        else _cut(redact.text(value, set()), _VALUE_CHARACTERS)
        for key, value in sorted(control.local_storage(device).items())
    }


def named_values(device: Device, message: Message) -> dict[str, int | str]:
    app = device.app.bundle if device.app else None
    return {
        messages.key_name(app, key): value
        if isinstance(value, int)
        else _cut(value if isinstance(value, str) else f"bytes:{value.hex()}", 80)
        for key, value in message.values.items()
    }


def _row(device: Device, entry: Entry) -> object:
    if isinstance(entry, Request):
        return RequestRow.of(entry)
    if isinstance(entry, Position):
        return {"position": entry.result}
    assert isinstance(entry, Message)
    why = messages.why_dropped(device, entry) if entry.taken is False else None
    row = {"to": entry.to, "message": named_values(device, entry), "bytes": entry.size}
    return row | ({"dropped": why} if why else {})


def dropped(device: Device, entries: Sequence[Entry]) -> list[str]:
    sentences = (
        f"The watch dropped a message with {_cut(', '.join(named_values(device, it)), 60)}. "
        + messages.why_dropped(device, it)
        for it in entries
        if isinstance(it, Message) and it.taken is False and it.to == "watch"
    )
    return list(dict.fromkeys(sentences))


def _trouble(request: Request) -> str | None:
    row = RequestRow.of(request)
    if isinstance(row.status, int):
        return (
            f"{row.method} {row.url} was answered with {row.status}." if row.status >= 400 else None
        )
    limit = f"after {request.timeout:g} s" if request.timeout else "never"
    outcome = {
        "pending": f"has no answer yet, and times out {limit}",
        "timeout": "timed out",
        "failed": "failed, as the phone is offline" if row.by == "offline" else "failed",
    }.get(row.status)
    return outcome and f"{row.method} {row.url} {outcome}."


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"

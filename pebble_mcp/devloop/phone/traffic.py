"""What the phone was seen to do, in order: requests, positions, and messages in both directions."""

import struct
import threading
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar
from urllib.parse import unquote

from libpebble2.exceptions import PebbleError
from libpebble2.protocol.appmessage import AppMessage, AppMessageACK, AppMessagePush

if TYPE_CHECKING:
    from pebble_mcp.devloop.watch.logs import Launch, LogBuffer

MAX_ENTRIES = 2000

BYTES, STRING, UNSIGNED, SIGNED = range(4)
_APP_MESSAGE = struct.pack(">H", AppMessage._Meta["endpoint"])


@dataclass(kw_only=True, eq=False)
class Entry:
    app: str | None
    cursor: int = 0
    at: float = field(default_factory=time.monotonic, repr=False, compare=False)
    launch: "Launch | None" = field(default=None, repr=False)
    reported: bool = False
    """Whether a result has shown it as it is now."""


@dataclass(eq=False)
class Request(Entry):
    number: int
    method: str
    url: str
    by: Literal["rule", "offline", "network", "phone"]
    """What answers it. `phone` is pypkjs itself."""
    status: int | str
    """Or `pending`, `failed`, `timeout` or `aborted`."""
    timeout: float | None = None
    exchange: dict[str, Any] | None = None
    """Headers and bodies, while a recording is made."""

    def holds(self, text: str) -> bool:
        return any(text in f"{self.method} {url}" for url in (self.url, unquote(self.url)))


@dataclass(eq=False)
class Position(Entry):
    result: list[float] | str
    handled: bool
    """Whether the app gave an error callback."""
    looked_up: bool
    """Whether pypkjs asked a service, as no step had set the position."""


@dataclass(eq=False)
class Message(Entry):
    to: Literal["watch", "phone"]
    transaction: int
    values: Mapping[int, int | str | bytes] = field(default_factory=dict)
    size: int = 0
    taken: bool | None = None
    """None until the other side has answered."""
    why_dropped: str | None = None


E = TypeVar("E", bound=Entry)


class Traffic:
    def __init__(self, logs: "LogBuffer") -> None:
        self._logs = logs
        self._entries: deque[Entry] = deque(maxlen=MAX_ENTRIES)
        self._lock = threading.Lock()
        self.end = 0
        self.messaged_at = 0.0
        """When the last message or its answer passed, by `time.monotonic`."""

    def since(self, cursor: int, kind: type[E], app: str | None = None) -> list[E]:
        """With `app`, other apps' entries are left out."""
        with self._lock:
            entries = [it for it in self._entries if isinstance(it, kind) and it.cursor >= cursor]
        return [it for it in entries if app is None or it.app == app]

    def of_launch(self, kind: type[E], cursor: int = 0) -> list[E]:
        launch = self._logs.launch
        return [it for it in self.since(cursor, kind, launch.app) if it.launch is launch]

    def add(self, entry: Entry) -> None:
        with self._lock:
            entry.cursor, entry.launch = self.end, self._logs.launch
            self._entries.append(entry)
            self.end += 1

    def request_changed(self, **fields: Any) -> None:
        for request in reversed(self.since(0, Request) if fields["status"] != "pending" else []):
            if request.number == fields["number"]:
                request.exchange, request.status = fields.get("exchange"), fields["status"]
                request.reported = False
                return
        self.add(Request(**fields))

    def sent_to_watch(self, data: bytes) -> None:
        if data[2:4] == _APP_MESSAGE:
            with suppress(PebbleError):
                self.message("watch", AppMessage.parse(data[4:])[0])

    def message(self, to: Literal["watch", "phone"], packet: Any) -> Message | None:
        """`packet` is an AppMessage, or the answer to one that went the other way."""
        self.messaged_at = time.monotonic()
        if isinstance(push := packet.data, AppMessagePush):
            values = {it.key: decoded(it.type, bytes(it.data)) for it in push.dictionary}
            size = 1 + sum(7 + len(it.data) for it in push.dictionary)
            message = Message(to, packet.transaction_id, values, size, app=str(push.uuid))
            self.add(message)
            return message
        for sent in reversed(self.since(0, Message)):
            if sent.to != to and sent.transaction == packet.transaction_id and sent.taken is None:
                sent.taken, sent.reported = isinstance(packet.data, AppMessageACK), False
                return sent
        return None


def decoded(kind: int, data: bytes) -> int | str | bytes:
    if kind == STRING:
        return data.partition(b"\0")[0].decode(errors="replace")
    return data if kind == BYTES else int.from_bytes(data, "little", signed=kind == SIGNED)

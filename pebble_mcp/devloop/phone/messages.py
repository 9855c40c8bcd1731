"""What a phone sends to an app: messages and timeline pins."""

import json
import random
import re
import struct
import unicodedata
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from libpebble2.communication.transports.websocket import protocol as phone
from libpebble2.protocol.appmessage import (
    AppMessage,
    AppMessageACK,
    AppMessagePush,
    AppMessageTuple,
)

from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop.debug.probe.memory import Unreadable
from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable
from pebble_mcp.devloop.phone.traffic import BYTES, SIGNED, STRING, UNSIGNED, Message, decoded
from pebble_mcp.devloop.watch.device import Device, no_app
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import InputError, WatchError, choose_from, quoted

MAX_VALUE_BYTES = 8192

_INTEGERS = {"int8": "b", "int16": "h", "int32": "i", "uint8": "B", "uint16": "H", "uint32": "I"}
# Word processors and web pages write a minus as one of these.
_DASHES = str.maketrans("−–—‐", "----")
_ANSWER_SECONDS = 5
# What the firmware adds to an inbox, for the headers of a message and an acknowledgement.
_INBOX_HEADERS = 60


@dataclass(frozen=True)
class Value:
    """One typed value of an AppMessage."""

    kind: int
    data: bytes

    @classmethod
    def of(cls, text: str, *, literal: bool) -> "Value":
        """Whole numbers and true or false are int32, as from JavaScript. `literal` means text."""
        plain = unicodedata.normalize("NFKC", text).lower().translate(_DASHES)
        kind, colon, rest = plain.partition(":")
        try:
            if literal:
                value = cls(STRING, text.encode() + b"\0")
            elif kind in ("true", "false") and not colon:
                value = cls(SIGNED, struct.pack("<i", kind == "true"))
            elif re.fullmatch(r"[+-]?[0-9]+|0x[0-9a-f]+", plain):
                value = cls(SIGNED, struct.pack("<i", _integer(plain)))
            elif colon and kind in _INTEGERS:
                data = struct.pack(f"<{_INTEGERS[kind]}", _integer(rest))
                value = cls(UNSIGNED if kind[0] == "u" else SIGNED, data)
            elif colon and kind == "bytes":
                value = cls(BYTES, bytes.fromhex(rest))
            elif re.fullmatch(r"[+-]?[0-9]*\.[0-9]+", plain):
                raise ValueError("AppMessage has no fractions")
            else:
                return cls.of(text, literal=True)
            if len(value.data) > MAX_VALUE_BYTES:
                raise ValueError(f"A value holds at most {MAX_VALUE_BYTES} bytes")
        except (ValueError, struct.error) as error:
            raise InputError(
                f"{quoted(text)} cannot be sent.",
                f"{error}.",
                'Write 12, "text", true, uint8:200 or bytes:00ff; quotes make anything text.',
            ) from None
        return value

    @classmethod
    def of_python(cls, value: object) -> "Value":
        if isinstance(value, Value):
            return value
        text = f"bytes:{value.hex()}" if isinstance(value, bytes) else str(value)
        return cls.of(text, literal=isinstance(value, str))

    @property
    def is_text(self) -> bool:
        return self.kind == STRING

    @property
    def text(self) -> str:
        """What `of` reads back as this value."""
        if self.kind in (STRING, BYTES):
            return self.data[:-1].decode() if self.is_text else f"bytes:{self.data.hex()}"
        number = int.from_bytes(self.data, "little", signed=self.kind == SIGNED)
        kind = f"{'u' if self.kind == UNSIGNED else ''}int{8 * len(self.data)}"
        return str(number) if kind == "int32" else f"{kind}:{number}"


def send_message(device: Device, values: Mapping[str, Value]) -> None:
    app = _running_app(device)
    tuples = [
        AppMessageTuple(key=_key(app, name), type=value.kind, data=value.data)
        for name, value in values.items()
    ]
    transaction = random.randrange(256)
    push = AppMessagePush(uuid=uuid.UUID(app.uuid), dictionary=tuples)
    with device.settling(), device.watch.link.listening(AppMessage) as inbox:
        packet = AppMessage(transaction_id=transaction, data=push)
        # The phone does not echo what it relays.
        sent = device.logs.traffic.message("watch", packet)
        device.watch.link.send(packet)
        answer = inbox.poll(
            stretched(_ANSWER_SECONDS),
            lambda it: it.transaction_id == transaction and not isinstance(it.data, AppMessagePush),
            # A handler that crashes never answers.
            unless=lambda: device.logs.launch.exited,
        )
        if sent and not (answer and isinstance(answer.data, AppMessageACK)):
            sent.reported = True
            raise WatchError(
                f"{app.name} did not take the message.",
                why_dropped(device, sent) if answer else "It gave no answer: it is busy or hung.",
                "Register an inbox handler and call app_message_open with enough room.",
            )


def why_dropped(device: Device, message: Message) -> str:
    if not message.why_dropped:
        size, inbox = f"The message has {message.size} bytes", inbox_bytes(device)
        if inbox is None:
            cause = "the app's inbox is smaller, not open, or still busy with the one before"
        elif inbox == 0:
            cause = "the app has no inbox open"
        elif inbox < message.size:
            cause = f"the inbox only {inbox}"
        else:
            cause = f"the inbox of {inbox} was not open yet, or still busy with the one before"
        message.why_dropped = f"{size}, and {cause}."
    return message.why_dropped


def inbox_bytes(device: Device) -> int | None:
    """The size that the app gave `app_message_open`, where the debugger can read it."""
    with suppress(DebugUnavailable, Unreadable), device.debugger.inside() as (run, halt):
        firmware, memory = run.process.firmware, halt.memory
        inbox = memory.word(firmware.address("s_app_inbox_head"))
        if not inbox:
            return 0
        return firmware.layout("AppInboxNode").read(memory, inbox, "buffer.size") - _INBOX_HEADERS
    return None


def has_values(app: Bundle, message: Message, values: Mapping[str, Value]) -> bool:
    """A number's width does not matter."""
    wanted = {_key(app, name): decoded(it.kind, it.data) for name, it in values.items()}
    return all(message.values.get(key) == value for key, value in wanted.items())


def check_keys(device: Device, values: Mapping[str, Value]) -> Bundle:
    app = _running_app(device)
    for name in values:
        _key(app, name)
    return app


def key_name(app: Bundle | None, number: int) -> str:
    keys = _keys(app) if app else {}
    base = max((it for it in keys if keys[it] <= number), key=keys.__getitem__, default=None)
    if app and base and base not in app.message_keys and number - keys[base] < 1000:
        return f"{base}[{number - keys[base]}]"
    return base if base and keys[base] == number else str(number)


def insert_pin(device: Device, pin: Mapping[str, Any]) -> None:
    device.require_emulator()
    owner = device.app.bundle.uuid if device.app else None
    if not owner:
        raise no_app()
    remove_pins(device, [pin["id"]])
    # The simulated phone never takes an id again once it was deleted, so each gets a new one.
    guid = device.cache.pins[pin["id"]] = str(uuid.uuid4())
    device.remember()
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    record = {"guid": guid, "createTime": now, "updateTime": now, "topicKeys": [], "source": "sdk"}
    text = json.dumps({**pin, **record, "dataSource": f"sandbox-uuid:{owner}"})
    with device.settling():
        packet = phone.WebSocketTimelinePin(data=phone.InsertPin(json=text))
        if device.watch.link.ask(packet, phone.WebSocketTimelineResponse, "answer").status:
            raise WatchError(
                "The phone refused the pin.", "The logs have its reason.", "Correct the pin."
            )


def remove_pins(device: Device, ids: list[str] | None = None) -> None:
    """Remove these of the inserted pins, or all of them."""
    for name in [name for name in device.cache.pins if ids is None or name in ids]:
        removal = phone.DeletePin(uuid=device.cache.pins.pop(name))
        device.watch.link.send(phone.WebSocketTimelinePin(data=removal))
        device.remember()


def _integer(text: str) -> int:
    return int(text, 16 if "x" in text.lower() else 10)


def _running_app(device: Device) -> Bundle:
    if app := device.app:
        return app.bundle
    raise no_app()


def _keys(app: Bundle) -> dict[str, int]:
    # Only `messageKeys` has the array keys.
    numbered = app.appinfo.get("messageKeys")
    return {**(numbered if isinstance(numbered, dict) else {}), **app.message_keys}


def _key(app: Bundle, name: str) -> int:
    """A key's number, from the built bundle. `NAME[2]` is an item of an array key."""
    if re.fullmatch(r"[0-9]{1,9}", name):
        return int(name)
    item = re.fullmatch(r"(.*)\[([0-9]{1,4})\]", name)
    base, index = (item[1], int(item[2])) if item else (name, 0)
    keys = _keys(app)
    alike = [key for key in keys if key.lower() == base.lower()]
    if base in keys or len(alike) == 1:
        return keys[base if base in keys else alike[0]] + index
    raise InputError(
        f"{app.name} has no message key {quoted(base)}.",
        "Keys are declared under messageKeys in package.json.",
        choose_from(base, keys) if keys else "Declare it there.",
    )

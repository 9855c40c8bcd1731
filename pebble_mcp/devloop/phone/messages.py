"""What a phone sends to an app: messages, settings and timeline pins."""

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
from pathlib import Path
from typing import Any

import psutil
from libpebble2.communication.transports.websocket import protocol as phone
from libpebble2.protocol.appmessage import (
    AppMessage,
    AppMessageACK,
    AppMessageNACK,
    AppMessagePush,
    AppMessageTuple,
)

from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.phone import control
from pebble_mcp.devloop.watch.device import Device, no_app
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import InputError, WatchError, choose_from, quoted

MAX_VALUE_BYTES = 8192

_BYTES, _STRING, _UNSIGNED, _SIGNED = range(4)
_INTEGERS = {"int8": "b", "int16": "h", "int32": "i", "uint8": "B", "uint16": "H", "uint32": "I"}
# Word processors and web pages write a minus as one of these.
_DASHES = str.maketrans("−–—‐", "----")
_ANSWER_SECONDS = 5
_SETTINGS_SECONDS = 2
# Where Clay stores its values. Its page is no sign, as the phone may serve that under another URL.
_CLAY_SIGN = b"clay-settings"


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
                value = cls(_STRING, text.encode() + b"\0")
            elif kind in ("true", "false") and not colon:
                value = cls(_SIGNED, struct.pack("<i", kind == "true"))
            elif re.fullmatch(r"[+-]?[0-9]+|0x[0-9a-f]+", plain):
                value = cls(_SIGNED, struct.pack("<i", _integer(plain)))
            elif colon and kind in _INTEGERS:
                data = struct.pack(f"<{_INTEGERS[kind]}", _integer(rest))
                value = cls(_UNSIGNED if kind[0] == "u" else _SIGNED, data)
            elif colon and kind == "bytes":
                value = cls(_BYTES, bytes.fromhex(rest))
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
        return self.kind == _STRING

    @property
    def text(self) -> str:
        """What `of` reads back as this value."""
        if self.kind in (_STRING, _BYTES):
            return self.data[:-1].decode() if self.is_text else f"bytes:{self.data.hex()}"
        number = int.from_bytes(self.data, "little", signed=self.kind == _SIGNED)
        kind = f"{'u' if self.kind == _UNSIGNED else ''}int{8 * len(self.data)}"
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
        device.watch.link.send(AppMessage(transaction_id=transaction, data=push))
        answer = inbox.poll(
            stretched(_ANSWER_SECONDS),
            lambda it: it.transaction_id == transaction and not isinstance(it.data, AppMessagePush),
            # A handler that crashes never answers.
            unless=lambda: device.logs.launch.exited,
        )
        if not (answer and isinstance(answer.data, AppMessageACK)):
            size = 1 + sum(7 + len(value.data) for value in values.values())
            raise WatchError(
                f"{app.name} did not take the message.",
                "The app is not in the foreground, has not opened its inbox, or the inbox is "
                f"smaller than this message's {size} bytes.",
                "Register an inbox handler and call app_message_open with enough room.",
            )


def apply_settings(device: Device, settings: Mapping[str, Any]) -> str | None:
    """Open the app's settings page and close it with these values, as a browser would."""
    device.require_emulator()
    if _loses_settings(device):
        raise WatchError(
            "This emulator cannot take settings.",
            "Its pypkjs would end the app's JavaScript. The server fixes that when it boots one.",
            "Call emu_stop, then pebble_install.",
        )
    app = _running_app(device)
    link = device.watch.link
    with link.listening(phone.WebSocketPhonesimConfigResponse) as inbox:
        link.send(phone.WebSocketPhonesimAppConfig(config=phone.AppConfigSetup()))
        page = inbox.poll(stretched(_ANSWER_SECONDS)) if app.has_javascript else None
    if not page:
        raise WatchError(
            f"{app.name} opened no settings page.",
            "Its phone-side JavaScript did not call Pebble.openURL on showConfiguration.",
            "Add that handler, or send the values with the step `message`.",
        )
    if _CLAY_SIGN in app.member("pebble-js-app.js"):
        settings = {
            key: value if isinstance(value, dict) else {"value": value}
            for key, value in settings.items()
        }
    # With no percent sign the text means the same whether or not the app URL-decodes it.
    text = json.dumps(settings).replace("%", "\\u0025")
    with device.settling(), link.listening(AppMessage) as inbox:
        link.send(phone.WebSocketPhonesimAppConfig(config=phone.AppConfigResponse(data=text)))
        control.settle(device)
        answer = inbox.poll(0 if device.watch.phone.hooked else stretched(_SETTINGS_SECONDS))
    if answer and isinstance(answer.data, AppMessageNACK):
        return "The app refused the message that its JavaScript then sent. Is its inbox too small?"
    return None if answer else "The JavaScript has not sent the watch anything since."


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


def _loses_settings(device: Device) -> bool:
    """pypkjs 3.0.0 needs the hook for them."""
    if device.emulator and not device.watch.phone.hooked:
        with suppress(psutil.Error):
            python = Path(psutil.Process(device.emulator.phone_pid).cmdline()[0])
            return sdk.package_version(python, "pypkjs") == "3.0.0"
    return False


def _integer(text: str) -> int:
    return int(text, 16 if "x" in text.lower() else 10)


def _running_app(device: Device) -> Bundle:
    if app := device.app:
        return app.bundle
    raise no_app()


def _key(app: Bundle, name: str) -> int:
    """A key's number, from the built bundle. `NAME[2]` is an item of an array key."""
    if re.fullmatch(r"[0-9]{1,9}", name):
        return int(name)
    item = re.fullmatch(r"(.*)\[([0-9]{1,4})\]", name)
    base, index = (item[1], int(item[2])) if item else (name, 0)
    # Only `messageKeys` has the array keys.
    numbered = app.appinfo.get("messageKeys")
    keys: dict[str, int] = {**(numbered if isinstance(numbered, dict) else {}), **app.message_keys}
    alike = [key for key in keys if key.lower() == base.lower()]
    if base in keys or len(alike) == 1:
        return keys[base if base in keys else alike[0]] + index
    raise InputError(
        f"{app.name} has no message key {quoted(base)}.",
        "Keys are declared under messageKeys in package.json.",
        choose_from(base, keys) if keys else "Declare it there.",
    )

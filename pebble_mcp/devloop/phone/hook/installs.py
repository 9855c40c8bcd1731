"""Installs that send only what the watch lacks, and no faster than it can store it.

What the watch holds is known from the traffic of every client since this emulator started.
"""

import hashlib
import random
import uuid
from dataclasses import dataclass, field
from typing import Any

import gevent
from gevent.event import AsyncResult
from libpebble2.protocol import transfers
from libpebble2.protocol.apps import AppFetchRequest, AppRunState, AppRunStateStart
from libpebble2.protocol.blobdb import BlobCommand, BlobDatabaseID, DeleteCommand
from libpebble2.protocol.system import GetTimeRequest, TimeMessage
from libpebble2.services.install import AppInstaller
from libpebble2.services.putbytes import PutBytes, PutBytesType
from pypkjs.runner.pebble_manager import PebbleManager
from pypkjs.runner.websocket import WebsocketRunner

from pebble_mcp.devloop.phone.hook import channel, protocol
from pebble_mcp.devloop.phone.hook.patching import Function, around

_BLOB_ENDPOINT = (0xB1DB).to_bytes(2, "big")
_BLOB_INSERT, _BLOB_DELETE = 1, 4
# Each chunk leaves two jobs in a queue of 30, and the firmware resets when that is full.
_CHUNKS_AT_ONCE = 4
_ANSWER_SECONDS = 25
_LAUNCH_SECONDS = 10
# What the watch's list of apps has of a binary's header.
_LISTED = (
    *("flags", "icon_resource_id", "app_name", "app_version_major", "app_version_minor"),
    *("sdk_version_major", "sdk_version_minor"),
)


@dataclass
class _Held:
    listing: list[object]
    number: int = 0
    """The watch's own id for the app."""
    digests: dict[int, bytes] = field(default_factory=dict)
    """By the type of each part."""


_held: dict[uuid.UUID, _Held] = {}
_without_pins: set[uuid.UUID] = set()
_running: uuid.UUID | None = None
_launches = 0


@channel.call
def erase(app: str) -> bool:
    """Erase a closed app's data on the watch as a removal would, but keep its code. False if only
    a removal can be sure to. The firmware must name an app's storage by its UUID."""
    key, pebble = uuid.UUID(app), channel.runner.pebble.pebble
    if not _is_replaceable(key) or key not in _without_pins:
        return False
    glance = DeleteCommand(key=key.bytes)
    token = random.randrange(1, 65535)
    pebble.send_packet(BlobCommand(token=token, database=BlobDatabaseID.AppGlance, content=glance))
    # Beginning to send a file removes the one of that name.
    put = PutBytes(pebble, PutBytesType.File, b"\0", bank=0, filename=f"ps{key.hex}")
    abort = transfers.PutBytes(data=transfers.PutBytesAbort(cookie=put._prepare()))
    put._assert_success(pebble.send_and_read(abort, transfers.PutBytesResponse))
    # Its JavaScript writes its own storage as it ends.
    if not hasattr(channel.runner, "js_greenlet"):
        gevent.sleep(0.08)
    elif channel.runner.js_greenlet:
        channel.runner.js_greenlet.join(1)
    return True


def install() -> None:
    @around(PebbleManager, "register_endpoints")
    def listen(original: Function, manager: Any) -> None:
        manager.pebble.register_raw_outbound_handler(_sent)
        manager.pebble.register_endpoint(AppRunState, _run_state_changed)
        original(manager)

    @around(WebsocketRunner, "do_relay")
    def relayed(original: Function, runner: Any, client: Any, data: bytes) -> None:
        _sent(data)
        original(runner, client, data)

    @around(PutBytes, "_send_object")
    def paced(original: Function, put: Any, cookie: int) -> None:
        def after_chunk(size: int, sent: int, _total: int) -> None:
            if sent % (size * _CHUNKS_AT_ONCE) == 0:
                _let_catch_up(put._pebble)

        put.register_handler("progress", after_chunk)
        original(put, cookie)

    @around(AppInstaller, "_send_part")
    def note(original: Function, installer: Any, kind: int, data: bytes, number: int) -> None:
        original(installer, kind, data, number)
        installer.held.number = number
        installer.held.digests[kind] = hashlib.sha256(data).digest()

    @around(AppInstaller, "_install_modern")
    def only_what_changed(original: Function, installer: Any) -> None:
        header = installer._bundle.get_app_metadata()
        key, listing = header["uuid"], [header[name] for name in _LISTED]
        replaceable = _is_replaceable(key)
        # Forgotten meanwhile, since an install that fails leaves anything.
        installer.held = _held.pop(key, None)
        if not (replaceable and installer.held.listing == listing and _update(installer, key)):
            installer.held = _Held(listing)
            original(installer)
            _skip_the_animation(installer._pebble, key)
        _held[key] = installer.held


def _is_replaceable(key: uuid.UUID) -> bool:
    return key in _held and key != _running and PutBytesType.Worker not in _held[key].digests


def _update(installer: Any, key: uuid.UUID) -> bool:
    """Write over the parts that differ, and launch. False if the watch no longer has the app."""
    bundle, held, pebble = installer._bundle, installer.held, installer._pebble
    parts = {PutBytesType.Binary: bundle.zip.read(bundle.get_app_path())}
    if bundle.has_resources:
        parts[PutBytesType.Resources] = bundle.zip.read(bundle.get_resource_path())
    if parts.keys() != held.digests.keys():
        return False
    for kind, data in parts.items():
        if hashlib.sha256(data).digest() != held.digests[kind]:
            installer._send_part(kind, data, held.number)
    outcome = AsyncResult()
    handlers = [
        # It drops the code of unused apps when it is short of space.
        pebble.register_endpoint(AppFetchRequest, outcome.set),
        pebble.register_endpoint(AppRunState, lambda it: _started(it) == key and outcome.set(it)),
    ]
    pebble.send_packet(AppRunState(data=AppRunStateStart(uuid=key)))
    answer = outcome.wait(_LAUNCH_SECONDS)
    for handler in handlers:
        pebble.unregister_endpoint(handler)
    if isinstance(answer, AppFetchRequest):
        for kind, data in parts.items():
            installer._send_part(kind, data, answer.app_id)
    return answer is not None


def _skip_the_animation(pebble: Any, key: uuid.UUID) -> None:
    """The watch would launch the app by itself, once its progress bar has shrunk to a dot."""
    launches = _launches
    _let_catch_up(pebble)
    if _launches == launches and _running != key:
        pebble.send_packet(AppRunState(data=AppRunStateStart(uuid=key)))


def _let_catch_up(pebble: Any) -> None:
    """The task that stores a transfer also tells the time, and takes its jobs in order."""
    pebble.send_and_read(TimeMessage(message=GetTimeRequest()), TimeMessage, _ANSWER_SECONDS)


def _started(packet: Any) -> uuid.UUID | None:
    return packet.data.uuid if isinstance(packet.data, AppRunStateStart) else None


def _run_state_changed(packet: Any) -> None:
    global _running, _launches
    _running = _started(packet)
    _launches += bool(_running)


def _sent(data: bytes) -> None:
    for packet in protocol.packets(bytes(data)):
        if packet[2:4] != _BLOB_ENDPOINT or len(packet) < 8:
            continue
        command, database, key = packet[4], packet[7], packet[9:25]
        if database == BlobDatabaseID.Pin and command == _BLOB_INSERT:
            _without_pins.clear()
        elif database == BlobDatabaseID.App and len(key) < 16:
            _held.clear()
        elif database == BlobDatabaseID.App:
            _held.pop(uuid.UUID(bytes=key), None)
            if command == _BLOB_DELETE:
                _without_pins.add(uuid.UUID(bytes=key))

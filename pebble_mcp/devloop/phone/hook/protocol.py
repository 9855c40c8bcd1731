"""What the hook and the server agree on. Both import this file."""

import struct
from collections.abc import Iterator
from typing import Any

from libpebble2.exceptions import PacketDecodeError
from libpebble2.protocol.base.types import Field, FixedString

OPCODE = 0x70
"""On pypkjs's websocket, JSON follows this byte: a request with `id` and `call`, its reply with
`id` and `result` or `error`, or an `event`."""
BUSY_FILE = "javascript-busy"
"""In the emulator's data folder. It is rewritten while JavaScript keeps pypkjs from answering."""
STUCK = "stuck"
"""What that file holds when the JavaScript could not be interrupted, and pypkjs has exited."""
TRANSFER_HEADERS = ("content-encoding", "content-length", "transfer-encoding")
"""They are untrue of a body that is whole and decoded."""
OFFLINE = "PEBBLE_MCP_PHONE_OFFLINE"
"""With this variable the phone is offline for all its life, whatever it is told."""
DOES_NOT_RETURN = "The app's JavaScript does not return"


def packets(data: bytes) -> Iterator[bytes]:
    """The watch's packets in one write, each with its length and endpoint."""
    while data:
        end = 4 + int.from_bytes(data[:2], "big")
        yield data[:end]
        data = data[end:]


def decode_leniently() -> None:
    """libpebble2 raises on a log line that is not UTF-8, and that ends pypkjs's reader."""

    def decode(self: Any, packet: Any, buffer: bytes, offset: int, **_: object) -> tuple[str, int]:
        length = self.length
        if isinstance(length, Field):
            length = getattr(packet, length._name)
        elif length is None:
            length = len(buffer) - offset
        try:
            (raw,) = struct.unpack_from(f"{length}s", buffer, offset)
        except struct.error as error:
            raise PacketDecodeError(str(error)) from error
        return raw.partition(b"\0")[0].decode(errors="replace"), length

    FixedString.buffer_to_value = decode

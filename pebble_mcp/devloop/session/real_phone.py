"""The address of a real phone."""

import re
from dataclasses import dataclass

from pebble_mcp.errors import InputError, quoted

DEVELOPER_PORT = 9000


@dataclass(frozen=True)
class Phone:
    """The developer connection of a phone app."""

    host: str
    port: int

    @classmethod
    def at(cls, address: str) -> "Phone":
        found = re.fullmatch(
            r"(?:ws://)?(?:\[([\da-f:]+)\]|([a-z\d][a-z\d.-]{0,252}))(?::(\d{1,5}))?/?",
            address.strip().lower(),
        )
        if not found or int(found[3] or 0) > 65535:
            raise InputError(
                f"{quoted(address)} is not a phone's address.",
                "It is the IP address that the Pebble app shows for its developer connection.",
                "Give it like 192.168.1.20.",
            )
        return cls(found[1] or found[2], int(found[3] or DEVELOPER_PORT))

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

"""The back end of a real watch, behind its phone's developer connection."""

import re
from dataclasses import dataclass

from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.session.backend import Backend, Remedy
from pebble_mcp.devloop.watch import apps
from pebble_mcp.devloop.watch.connection import Watch
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.errors import InputError, WatchError, quoted
from pebble_mcp.settings import Settings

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


class RealPhone(Backend):
    def __init__(self, address: Phone, settings: Settings) -> None:
        super().__init__(str(address), settings)
        self._address = address

    def connect(self, may_boot: bool) -> Device:
        watch = Watch(self._address.host, self._address.port, self.logs, None)
        return Device(watch, sdk.find_sdk(), None)

    def remedies(self) -> list[Remedy]:
        return [lambda _wedge: "Reconnected."]

    def give_up(self, wedge: Wedged) -> WatchError:
        return WatchError(
            f"No watch answers through the phone at {self.name}.",
            wedge.why,
            "In the Pebble app, turn the LAN developer connection on and keep the app open. "
            "The phone needs its watch connected, and the same network as this computer.",
        )

    def install(self, device: Device, package: apps.Package, erase: bool) -> None:
        """The data on a real watch is someone's own, and the phone may still be sending."""
        try:
            apps.install(device, package, erase=False)
        except Wedged as wedge:
            self.disconnect()
            raise WatchError(
                f"{package.bundle.name} was not installed through the phone at {self.name}.",
                wedge.why,
                "Look at the watch and the Pebble app, then try again.",
            ) from wedge

"""What a session needs of an emulator or a real phone. It lives as long as the server."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress

from libpebble2.communication.transports.qemu.protocol import QemuBluetoothConnection

from pebble_mcp.devloop.debug.debugger import Debugger
from pebble_mcp.devloop.watch.apps import Package
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.devloop.watch.logs import LogBuffer
from pebble_mcp.errors import WatchError
from pebble_mcp.platforms import Platform
from pebble_mcp.settings import Settings

Remedy = Callable[[Wedged], str | None]
"""Returns what it did, or None where it does not apply."""


class Backend(ABC):
    platform: Platform | None = None
    """Where it is known before connecting."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.settings = settings
        self.logs = LogBuffer()
        self.debugger = Debugger(self.logs, settings.cache_dir, settings.debug)
        self.device: Device | None = None
        self.boots = 0
        self.used_at = 0.0
        self.leave_running = False
        """Whether an emulator that is booted here is the user's, and outlives the server."""

    @abstractmethod
    def connect(self, may_boot: bool) -> Device: ...

    @abstractmethod
    def remedies(self) -> list[Remedy]:
        """What one session may try about a wedge. The first only reconnects."""

    @abstractmethod
    def give_up(self, wedge: Wedged) -> WatchError: ...

    @abstractmethod
    def install(self, device: Device, package: Package, erase: bool) -> None: ...

    def attach_debugger(self) -> None:  # noqa: B027 - a real watch has none
        """Before the watch is first asked anything, since it may have been left halted."""

    def reset(self, device: Device) -> bool:
        """Put the watch's state back to its defaults. False if that needs a `restart`."""
        return True

    def restart(self) -> None:
        """The next connection is to a fresh start, with the same data."""
        self.stop()

    def stop(self, wipe: bool = False) -> bool:
        """Returns whether anything was running."""
        self.disconnect()
        return False

    def release(self) -> None:
        """A session ends."""
        if self.device:
            self.device.camera.release()
            self.device.watch.phone.page_picture = None
            self.used_at = time.monotonic()

    def connected(self) -> Device | None:
        return self.device

    def reconnect_after_reset(self) -> None:
        """The firmware has restarted by itself. An emulated one does so with Bluetooth off."""
        if self.device and self.device.emulator:
            with suppress(Wedged):
                self.device.send_to_qemu(QemuBluetoothConnection(connected=True))
        self.disconnect()

    def disconnect(self) -> None:
        device, self.device = self.device, None
        if device:
            device.close()

    def close(self) -> None:
        self.disconnect()

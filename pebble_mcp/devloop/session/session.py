"""One caller's turn on a watch: connecting, booting, and recovering from a wedge."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from pebble_mcp import work
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.emulator import boot, ownership, state_file
from pebble_mcp.devloop.emulator.state_file import Recorded
from pebble_mcp.devloop.session.real_phone import Phone
from pebble_mcp.devloop.watch.connection import Watch
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.devloop.watch.logs import LogBuffer
from pebble_mcp.errors import WatchError
from pebble_mcp.platforms import Platform

T = TypeVar("T")


@dataclass
class Slot:
    """What a server keeps of one emulator or phone, across reconnections."""

    logs: LogBuffer = field(default_factory=LogBuffer)
    device: Device | None = None
    started: Recorded | None = None
    """The emulator, if this server booted it and so must stop it."""

    def disconnect(self) -> None:
        device, self.device = self.device, None
        if device:
            device.close()


class Turn:
    """One caller's exclusive use of an emulator or a phone."""

    def __init__(
        self, target: Platform | Phone, slot: Slot, window: bool, start: bool, *, claims: bool
    ) -> None:
        """`claims` is whether an emulator that it boots is the server's, and not the user's."""
        self.target = target
        self.logs = slot.logs
        self.recovery: list[str] = []
        """What was done about a wedge, for the result."""
        self.booted = False
        self._slot = slot
        self._window = window
        self._claims = claims
        self._may_boot = start or slot.device is not None
        self._remedies = [self._reconnect, self._restart, self._replace_flash]
        self._before: Recorded | None = None
        self._users_own = False
        self._checked: Device | None = None

    @property
    def connected(self) -> bool:
        return self._slot.device is not None

    def do(self, action: Callable[[Device], T], *, repeatable: bool = False) -> T:
        """Run `action` on a watch that answers. One that is not `repeatable` sends input, so it
        is never run twice, nor on a screen that a restart has changed."""
        wedge, began = None, False
        while True:
            try:
                device = self._ready()
                if wedge and not repeatable and (began or self.booted):
                    raise self._not_replayed(began)
                began = True
                return action(device)
            except Wedged as error:
                wedge = error
                self._remedy(error)

    def require_undisturbed(self) -> None:
        """Refuse input that was meant for a screen which a restart has taken away."""
        if self.booted:
            raise self._not_replayed(began=False)

    def stop(self, wipe: bool = False) -> bool:
        """Returns whether anything was running."""
        assert isinstance(self.target, Platform)
        self._slot.disconnect()
        rows = [row for row in state_file.recorded() if row.platform is self.target]
        alive = [row for row in rows if row.processes()]
        for row in rows:
            boot.stop(row)
        if wipe:
            boot.wipe(self.target, self._sdk(alive[0] if alive else None))
        return bool(alive)

    def _ready(self) -> Device:
        device = self._slot.device
        if device and device.emulator and not device.watch.link.open:
            # The user or another server may have restarted it, which is no fault.
            row = self._recorded()
            if row and row != device.emulator and row.running():
                self._slot.disconnect()
        device = self._slot.device
        if not device:
            device = self._slot.device = self._connect()
        elif device is self._checked:
            device.watch.check_unless_heard()
            return device
        else:
            device.watch.check()
        # Another server may have had the last turn.
        device.recall()
        self._checked = device
        return device

    def _connect(self) -> Device:
        if isinstance(self.target, Phone):
            watch = Watch(self.target.host, self.target.port, self.logs, None)
            return Device(watch, sdk.find_sdk(), None)
        row = self._recorded()
        if row and row.running():
            self._may_boot = True
            return Device.of_emulator(row, self._sdk(row), self.logs)
        if row and row.processes():
            self._may_boot = True
            raise Wedged("One of its two processes has died.")
        if not self._may_boot:
            raise WatchError(
                f"No {self.target} emulator is running.",
                "Nothing has started one, or it was stopped.",
                "Call pebble_install, which boots it and launches your app, or emu_start.",
            )
        self.stop()
        before = self._before
        row = boot.boot(
            self.target, self._sdk(before), window=self._window, vnc=bool(before and before.vnc)
        )
        self.booted = True
        # The user's own emulator stays theirs after a restart.
        if not self._users_own:
            self._slot.started = row
            if self._claims:
                ownership.claim(row)
        try:
            return Device.of_emulator(row, self._sdk(row), self.logs)
        except Wedged as error:
            raise Wedged(f"After a boot: {error.why}", flash_suspect=True) from error

    def _recorded(self) -> Recorded | None:
        rows = [row for row in state_file.recorded() if row.platform is self.target]
        return max(rows, key=lambda row: len(row.processes()), default=None)

    def _sdk(self, row: Recorded | None) -> sdk.Sdk:
        return (sdk.find_sdk(row.sdk_version) if row else None) or sdk.require_sdk()

    def _remedy(self, wedge: Wedged) -> None:
        known = self._slot.device.emulator if self._slot.device else None
        self._slot.disconnect()
        row = self._recorded()
        self._before = self._before or row or known
        if row and row != self._slot.started and not ownership.is_claimed(row):
            self._users_own = True
        while self._remedies:
            remedy = self._remedies.pop(0)
            if done := remedy(wedge):
                self.recovery.append(f"{wedge.why} {done}")
                work.progress(done)
                return
        raise self._beyond_help(wedge)

    def _reconnect(self, _wedge: Wedged) -> str | None:
        row = self._recorded()
        return "Reconnected." if isinstance(self.target, Phone) or (row and row.running()) else None

    def _restart(self, _wedge: Wedged) -> str | None:
        if isinstance(self.target, Phone):
            return None
        self.stop()
        return f"Restarted the {self.target} emulator; its apps and data are kept."

    def _replace_flash(self, wedge: Wedged) -> str | None:
        if isinstance(self.target, Phone) or not wedge.flash_suspect:
            return None
        self.stop()
        aside = boot.set_flash_aside(self.target, self._sdk(self._before))
        if not aside:
            return None
        return (
            "Started it on a fresh flash image, without its apps and data. To undo that, call "
            f"emu_stop and rename {aside} to {boot.FLASH}."
        )

    def _not_replayed(self, began: bool) -> WatchError:
        return WatchError(
            "The watch stopped answering, and "
            + ("this step may or may not have reached it." if began else "nothing was sent."),
            "It answers again; see recovery. Input is never replayed: a press can send live data.",
            "Look with emu_screenshot, or start your app again with pebble_install.",
        )

    def _beyond_help(self, wedge: Wedged) -> WatchError:
        if isinstance(self.target, Phone):
            return WatchError(
                f"No watch answers through the phone at {self.target}.",
                wedge.why,
                "In the Pebble app, turn the LAN developer connection on and keep the app open. "
                "The phone needs its watch connected, and the same network as this computer.",
            )
        return WatchError(
            f"The {self.target} emulator does not recover.",
            wedge.why,
            wedge.advice
            or "If it fails before any app is installed, the SDK is broken: install it again. If "
            "only with this app, look for an endless loop in it.",
        )

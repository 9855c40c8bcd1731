"""The emulator's back end: adopting or booting one, and recovering it from a wedge."""

from contextlib import suppress

from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.debug.probe.lease import StubInUse
from pebble_mcp.devloop.emulator import boot, ownership, state_file
from pebble_mcp.devloop.emulator.state_file import Recorded
from pebble_mcp.devloop.session.backend import Backend, Remedy
from pebble_mcp.devloop.watch import apps, state
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.errors import PebbleError, WatchError
from pebble_mcp.platforms import Platform
from pebble_mcp.settings import Settings


class Emulator(Backend):
    platform: Platform

    def __init__(self, platform: Platform, settings: Settings) -> None:
        super().__init__(platform.name, settings)
        self.platform = platform
        self._own: Recorded | None = None
        self._wedged: Recorded | None = None
        """The one that a restart replaces. The next gets its SDK, display and owner."""
        self._users_own = False

    def connected(self) -> Device | None:
        if self.device and not self.device.watch.link.open:
            # The user or another server may have restarted it, which is no fault.
            row = self._recorded()
            if row and row != self.device.emulator and row.running():
                self.disconnect()
        return self.device

    def connect(self, may_boot: bool) -> Device:
        row = self._recorded()
        if row and row.running():
            return Device.of_emulator(row, _sdk_of(row), self.logs)
        if row and row.processes():
            raise Wedged("One of its two processes has died.")
        if not may_boot:
            raise WatchError(
                f"No {self.name} emulator is running.",
                "Nothing has started one, or it was stopped.",
                "Call pebble_install, which boots it and launches your app, or emu_start.",
            )
        self.stop()
        window = self.settings.window == "auto" and boot.has_display()
        vnc = bool(self._wedged and self._wedged.vnc)
        row = boot.boot(self.platform, _sdk_of(self._wedged), window=window, vnc=vnc)
        self.boots += 1
        if not self._users_own and not self.leave_running:
            self._own = row
            ownership.claim(row)
        try:
            return Device.of_emulator(row, _sdk_of(row), self.logs)
        except Wedged as error:
            raise Wedged(f"After a boot: {error.why}", flash_suspect=True) from error

    def attach_debugger(self) -> None:
        row = self.device.emulator if self.device else self._recorded()
        if row and (self.device or row.running()):
            self.debugger.attach(row, (self.device and self.device.sdk) or _sdk_of(row))

    def remedies(self) -> list[Remedy]:
        self._wedged, self._users_own = None, False
        return [self._reconnect, self._restart, self._replace_flash]

    def give_up(self, wedge: Wedged) -> WatchError:
        return WatchError(
            f"The {self.name} emulator does not recover.",
            wedge.why,
            wedge.advice
            or "If it fails before any app is installed, the SDK is broken: install it again. If "
            "only with this app, look for an endless loop in it.",
        )

    def install(self, device: Device, package: apps.Package, erase: bool) -> None:
        self.debugger.add_build(package.pbw, self.name)
        apps.install(device, package, erase=erase)

    def reset(self, device: Device) -> None:
        state.restore(device)
        self.debugger.stop_tracing()

    def stop(self, wipe: bool = False) -> bool:
        self.disconnect()
        self.debugger.close()
        rows = [row for row in state_file.recorded() if row.platform is self.platform]
        alive = [row for row in rows if row.processes()]
        for row in rows:
            boot.stop(row)
        if wipe:
            boot.wipe(self.platform, _sdk_of(alive[0] if alive else None))
        self.logs.launch.exited = self.logs.launch.started
        return bool(alive)

    def close(self) -> None:
        self.disconnect()
        self.debugger.close()
        if self._own and self._own in state_file.recorded():
            with suppress(PebbleError):
                boot.stop(self._own)

    def _recorded(self) -> Recorded | None:
        rows = [row for row in state_file.recorded() if row.platform is self.platform]
        return max(rows, key=lambda row: len(row.processes()), default=None)

    def _reconnect(self, _wedge: Wedged) -> str | None:
        row = self._recorded()
        self._wedged = row or (self.device.emulator if self.device else None)
        self._users_own = bool(row and row != self._own and not ownership.is_claimed(row))
        return "Reconnected." if row and row.running() else None

    def _restart(self, _wedge: Wedged) -> str:
        if not self.debugger.tracer and isinstance(self.debugger.missing, StubInUse):
            raise WatchError(
                "The watch does not answer, and is probably halted at a breakpoint.",
                self.debugger.missing.why,
                "Give that debugger the command `continue`, or quit it.",
            )
        self.stop()
        return f"Restarted the {self.name} emulator; its apps and data are kept."

    def _replace_flash(self, wedge: Wedged) -> str | None:
        if not wedge.flash_suspect:
            return None
        self.stop()
        if not (aside := boot.set_flash_aside(self.platform, _sdk_of(self._wedged))):
            return None
        return (
            "Started it on a fresh flash image, without its apps and data. To undo that, call "
            f"emu_stop and rename {aside} to {boot.FLASH}."
        )


def _sdk_of(row: Recorded | None) -> sdk.Sdk:
    return (sdk.find_sdk(row.sdk_version) if row else None) or sdk.require_sdk()

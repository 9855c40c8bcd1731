"""The emulator's back end: adopting or booting one, and recovering it from a wedge."""

from contextlib import suppress

from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.debug.probe.lease import StubInUse
from pebble_mcp.devloop.emulator import boot, flash, ownership, state_file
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
        self._suspicion: str | None = None
        """What failed before the restart, if a damaged flash image would explain it."""
        self._trial: flash.Trial | None = None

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
            boot.await_phone(row)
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
        self._end_trial("boot")
        if not self._users_own and not self.leave_running:
            self._own = row
            ownership.claim(row)
        return Device.of_emulator(row, _sdk_of(row), self.logs)

    def attach_debugger(self) -> None:
        row = self.device.emulator if self.device else self._recorded()
        if row and (self.device or row.running()):
            self.debugger.attach(row, (self.device and self.device.sdk) or _sdk_of(row))

    def remedies(self) -> list[Remedy]:
        self._wedged, self._users_own, self._suspicion = None, False, None
        return [self._reconnect, self._restart, self._try_fresh_flash]

    def release(self) -> None:
        """A fresh flash image that has not done better gives its place back."""
        super().release()
        if trial := self._trial:
            self.stop()
            self._trial = None
            trial.undo()

    def give_up(self, wedge: Wedged) -> WatchError:
        return WatchError(
            f"The {self.name} emulator does not recover.",
            wedge.why,
            wedge.advice
            or "Its apps and data are kept. If the machine is busy, free it and try again. If it "
            "fails only with this app, the fault is the app's. If with none, try emu_stop with "
            "wipe, which erases them, or install the SDK again.",
        )

    def install(self, device: Device, package: apps.Package, erase: bool) -> None:
        self.debugger.add_build(package.pbw, self.name)
        apps.install(device, package, erase=erase)
        self._end_trial("install")

    def reset(self, device: Device) -> bool:
        state.restore(device)
        self.debugger.stop_tracing()
        # The firmware has no way to forget a heart rate.
        return not device.emulator or device.cache.heart_rate_on != device.emulator.qemu_port

    def restart(self) -> None:
        if not self._wedged:
            self._note_owner()
        self.stop()

    def stop(self, wipe: bool = False) -> bool:
        self.disconnect()
        self.debugger.close()
        rows = [row for row in state_file.recorded() if row.platform is self.platform]
        alive = [row for row in rows if row.processes()]
        for row in rows:
            boot.stop(row)
        if wipe:
            flash.wipe(_sdk_of(alive[0] if alive else None).emulator_data(self.platform))
        self.logs.launch.exited, self.logs.launch.hung = self.logs.launch.started, False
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

    def _note_owner(self) -> Recorded | None:
        row = self._recorded()
        self._wedged = row or (self.device.emulator if self.device else None)
        self._users_own = bool(row and row != self._own and not ownership.is_claimed(row))
        return row

    def _reconnect(self, _wedge: Wedged) -> str | None:
        row = self._note_owner()
        return "Reconnected." if row and row.running() else None

    def _restart(self, wedge: Wedged) -> str:
        if not self.debugger.tracer and isinstance(self.debugger.missing, StubInUse):
            raise WatchError(
                "The watch does not answer, and is probably halted at a breakpoint.",
                self.debugger.missing.why,
                "Give that debugger the command `continue`, or quit it.",
            )
        self._suspicion = wedge.flash_suspect
        self.restart()
        return f"Restarted the {self.name} emulator; its apps and data are kept."

    def _try_fresh_flash(self, wedge: Wedged) -> str | None:
        """Only if the same thing failed before the restart and after it."""
        if not wedge.flash_suspect or wedge.flash_suspect != self._suspicion:
            return None
        self.stop()
        folder = _sdk_of(self._wedged).emulator_data(self.platform)
        self._trial = flash.Trial.begin(folder, wedge.flash_suspect)
        if not self._trial:
            return None
        return (
            "Tried a fresh flash image, without its apps and data. It stays only if it does "
            f"better; to undo that, call emu_stop and rename {self._trial.aside} to {flash.FLASH}."
        )

    def _end_trial(self, succeeded: str) -> None:
        if self._trial and self._trial.cause == succeeded:
            self._trial = None


def _sdk_of(row: Recorded | None) -> sdk.Sdk:
    return (sdk.find_sdk(row.sdk_version) if row else None) or sdk.require_sdk()

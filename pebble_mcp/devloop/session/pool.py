"""The watches that a server uses: which one a call means, and taking turns on it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pebble_mcp import platforms
from pebble_mcp.devloop.emulator import boot, hooks, state_file
from pebble_mcp.devloop.session.real_phone import Phone
from pebble_mcp.devloop.session.session import Slot, Turn
from pebble_mcp.errors import InputError, PebbleError
from pebble_mcp.files import safe_name
from pebble_mcp.locks import locked
from pebble_mcp.platforms import Platform
from pebble_mcp.settings import Settings

if TYPE_CHECKING:
    from pebble_mcp.devloop.session.screen import Screen


@dataclass(frozen=True)
class Stopped:
    stopped: list[Platform]
    wiped: Platform | None


class Emulators:
    def __init__(self, settings: Settings) -> None:
        self._window = settings.window == "auto" and boot.has_display()
        self._slots: dict[Platform | Phone, Slot] = {}
        self._lock = threading.Lock()
        self._last: Platform | Phone | None = None
        self.latest: Screen | None = None
        """The last screen that a result carried."""
        self.leave_running = False

    def choose(self, platform: Platform | None) -> Platform | Phone:
        """The watch that a call without a platform means: the last one used, else the only one."""
        if chosen := platform or self._last:
            return chosen
        running = {row.platform for row in state_file.recorded() if row.processes()}
        if len(running) > 1 and platforms.DEFAULT not in running:
            raise InputError(
                "Several emulators are running.",
                f"They are {', '.join(sorted(map(str, running)))}.",
                "Say which with platform.",
            )
        return running.pop() if len(running) == 1 else platforms.DEFAULT

    @contextmanager
    def turn(self, target: Platform | Phone, *, start: bool = False) -> Iterator[Turn]:
        """Wait for the watch to be free, in every process. `start` allows a boot."""
        with self._lock:
            slot = self._slots.setdefault(target, Slot())
        lock = hooks.run_folder() / f"{safe_name(str(target))}.lock"
        with locked(lock, f"the {target} watch"), slot.logs.reserved():
            turn = Turn(target, slot, self._window, start, claims=not self.leave_running)
            try:
                yield turn
            except PebbleError as error:
                error.details.setdefault("recovery", turn.recovery or None)
                raise
            finally:
                if slot.device:
                    slot.device.camera.release()
                    self._last = target
                elif self._last == target:
                    self._last = None

    def stop(self, platform: Platform | None, wipe: bool) -> Stopped:
        """Stop one platform's emulator, or all. A wipe is always of one platform."""
        running = list(dict.fromkeys(it.platform for it in state_file.recorded() if it.processes()))
        chosen = [platform] if platform else running or [platforms.DEFAULT] * wipe
        if wipe and len(chosen) > 1:
            raise InputError(
                "wipe needs platform.",
                f"It erases one platform, and several run: {', '.join(map(str, running))}.",
                "Say which with platform.",
            )
        stopped = []
        for each in chosen:
            with self.turn(each) as turn:
                stopped += [each] * turn.stop(wipe)
        return Stopped(stopped, chosen[0] if wipe else None)

    def close(self) -> None:
        for slot in list(self._slots.values()):
            slot.disconnect()
            if slot.started and not self.leave_running and slot.started in state_file.recorded():
                with suppress(PebbleError):
                    boot.stop(slot.started)

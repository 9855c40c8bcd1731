"""The watches that a server uses, and which of them a call means."""

from collections.abc import Callable
from dataclasses import dataclass

from pebble_mcp import platforms
from pebble_mcp.devloop.emulator import state_file
from pebble_mcp.devloop.session.backend import Backend
from pebble_mcp.devloop.session.emulator import Emulator
from pebble_mcp.devloop.session.observation import Screen
from pebble_mcp.devloop.session.real_phone import Phone, RealPhone
from pebble_mcp.devloop.session.session import WatchSession
from pebble_mcp.errors import InputError
from pebble_mcp.platforms import Platform
from pebble_mcp.settings import Settings

Target = Platform | Phone

_BACKENDS: dict[type, Callable[..., Backend]] = {Platform: Emulator, Phone: RealPhone}


@dataclass(frozen=True)
class Stopped:
    stopped: list[Platform]
    wiped: Platform | None


class Emulators:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._backends: dict[Target, Backend] = {}
        self.latest: Screen | None = None
        """The last screen that a result carried."""
        self.leave_running = False

    def backend(self, target: Target) -> Backend:
        if target not in self._backends:
            self._backends.setdefault(target, _BACKENDS[type(target)](target, self._settings))
        self._backends[target].leave_running = self.leave_running
        return self._backends[target]

    def last_used(self) -> Target | None:
        used = {it: end.used_at for it, end in self._backends.copy().items() if end.device}
        return max(used, key=used.__getitem__, default=None)

    def choose(self, platform: Platform | None) -> Target:
        """The watch that a call without a platform means: the last one used, else the only one."""
        if chosen := platform or self.last_used():
            return chosen
        running = _running()
        if len(running) > 1 and platforms.DEFAULT not in running:
            raise InputError(
                "Several emulators are running.",
                f"They are {', '.join(sorted(map(str, running)))}.",
                "Say which with platform.",
            )
        return running[0] if len(running) == 1 else platforms.DEFAULT

    def session(
        self, target: Target, *, start: bool = False, read_only: bool = False
    ) -> WatchSession:
        return WatchSession(self.backend(target), start=start, read_only=read_only)

    turn = session  # Its name in 0.2.0.

    def stop(self, platform: Platform | None, wipe: bool) -> Stopped:
        """Stop one platform's emulator, or all. A wipe is always of one platform."""
        chosen = [platform] if platform else _running() or ([platforms.DEFAULT] if wipe else [])
        if wipe and len(chosen) > 1:
            raise InputError(
                "wipe needs platform.",
                f"It erases one platform, and several run: {', '.join(map(str, chosen))}.",
                "Say which with platform.",
            )
        stopped = []
        for each in chosen:
            with self.session(each) as session:
                if session.stop(wipe):
                    stopped.append(each)
        return Stopped(stopped, chosen[0] if wipe else None)

    def close(self) -> None:
        for backend in list(self._backends.values()):
            backend.close()


def _running() -> list[Platform]:
    return list(dict.fromkeys(row.platform for row in state_file.recorded() if row.processes()))

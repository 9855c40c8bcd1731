"""A connected watch with all that belongs to it: camera, logs and the installed app."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from pebble_mcp import bundle
from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop.debug.debugger import Debugger
from pebble_mcp.devloop.emulator import hooks
from pebble_mcp.devloop.emulator.cache import Cache
from pebble_mcp.devloop.emulator.monitor import Monitor
from pebble_mcp.devloop.emulator.state_file import Recorded
from pebble_mcp.devloop.sdk import Sdk
from pebble_mcp.devloop.watch.camera import SETTLE_SECONDS, Camera
from pebble_mcp.devloop.watch.connection import Watch
from pebble_mcp.devloop.watch.dictation import Dictation
from pebble_mcp.devloop.watch.logs import LogBuffer
from pebble_mcp.errors import PebbleError, WatchError


@dataclass(frozen=True)
class App:
    bundle: Bundle
    pbw: Path | None
    """Where it was installed from; a build's debugging symbols lie beside it."""


class Device:
    debugger: Debugger
    """Set by the session that takes it."""

    def __init__(self, watch: Watch, sdk: Sdk | None, emulator: Recorded | None) -> None:
        self.watch = watch
        self.platform = watch.platform
        self.logs = watch.logs
        self.sdk = sdk
        self.emulator = emulator
        port = emulator.monitor_port if emulator else None
        self.camera = Camera(watch, Monitor(port, hooks.run_folder()) if port else None)
        self.data_dir = sdk.emulator_data(self.platform) if sdk and emulator else None
        self.dictation = Dictation(watch.link)
        self.cache = Cache()
        self.settled = True
        """False if the screen was still moving when the last wait for it ended."""
        self.skip_to_tick: Callable[[Device, Callable[[], None]], None] | None = None
        """Calls what sets the time, and gets to the next tick sooner than by waiting a second."""

    @classmethod
    def of_emulator(cls, row: Recorded, sdk: Sdk, logs: LogBuffer) -> "Device":
        return cls(
            Watch("127.0.0.1", row.phone_port, logs, row.platform, sdk.emulator_data(row.platform)),
            sdk,
            row,
        )

    def close(self) -> None:
        self.camera.release()
        self.watch.phone.close_page()
        self.watch.link.close()

    def recall(self) -> None:
        if self.data_dir:
            self.cache = Cache.load(self.data_dir / "pebble-mcp.json")

    def use(self, debugger: Debugger) -> None:
        self.debugger, self.watch.link.halted_seconds = debugger, debugger.halted_seconds
        if debugger.firmware and (buffer := debugger.firmware.image.symbols.get("s_framebuffer")):
            self.camera.firmware_buffer = buffer.address, buffer.size
        if self.cache.pbw:
            debugger.add_build(Path(self.cache.pbw), self.platform.name)

    def remember(self) -> None:
        if self.data_dir:
            self.cache.save(self.data_dir / "pebble-mcp.json")

    @property
    def app(self) -> App | None:
        """The app in the foreground if its bundle is at hand, else the one installed last."""
        pbw = Path(self.cache.pbw) if self.cache.pbw else None
        for uuid in filter(None, (self.watch.running, self.cache.app)):
            source = pbw if uuid == self.cache.app else None
            for path in filter(None, (self.phones_copy(uuid), source)):
                with suppress(OSError, PebbleError):
                    return App(_read_bundle(path, path.stat().st_mtime_ns), source)
        return None

    def installed(self) -> set[str]:
        """The UUIDs of the apps that the simulated phone has installed."""
        return (
            {pbw.stem for pbw in self.data_dir.glob("app_cache/*.pbw")} if self.data_dir else set()
        )

    def phones_copy(self, uuid: str) -> Path | None:
        """The bundle that the simulated phone keeps, which a later build cannot have replaced."""
        copy = self.data_dir / "app_cache" / f"{uuid}.pbw" if self.data_dir else None
        return copy if copy and copy.exists() else None

    def send_to_qemu(self, packet: Any, protocol: int | None = None) -> None:
        self.require_emulator()
        self.watch.link.send_to_qemu(packet, protocol)

    def require_emulator(self) -> None:
        if not self.emulator:
            raise WatchError(
                "Only an emulator can do that.",
                "A real watch's buttons, sensors and state cannot be driven through the phone.",
                "Do it by hand and call emu_screenshot, or give platform to use an emulator.",
            )

    @contextmanager
    def settling(self, seconds: float = SETTLE_SECONDS) -> Iterator[bytes]:
        """After the block, wait for what it does to the screen to end. Gives a glance before."""
        before = self.camera.glance()
        yield before
        self.settled = self.camera.settle(before, seconds)


def no_app() -> WatchError:
    return WatchError(
        "No app is known on this watch.",
        "This step needs the bundle of the app that it is for.",
        "Start with the step `app DIR`, or call pebble_install first.",
    )


@lru_cache(maxsize=8)
def _read_bundle(path: Path, _modified: int) -> Bundle:
    return bundle.read(path)

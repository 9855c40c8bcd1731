"""Putting an app on a watch, and proving that it launched."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from libpebble2.protocol.apps import AppRunState
from libpebble2.util.bundle import PebbleBundle
from libpebble2.util.hardware import PebbleHardware

from pebble_mcp import bundle, work
from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop import build
from pebble_mcp.devloop.debug.commands import memory
from pebble_mcp.devloop.phone import control
from pebble_mcp.devloop.watch import closing, transfer
from pebble_mcp.devloop.watch.connection import started
from pebble_mcp.devloop.watch.device import Device, no_app
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.devloop.watch.logs import Launch
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import InputError
from pebble_mcp.platforms import Platform
from pebble_mcp.settings import Settings
from pebble_mcp.store.ids import parse_app_id
from pebble_mcp.workspace import Workspace

LAUNCHER = "dec0424c-0625-4878-b1f2-147e57e83688"

_LAUNCH_SECONDS = 6
_PAUSE_SECONDS = 0.3
_FIRST_SCREEN_SECONDS = 2.0


@dataclass(frozen=True)
class Package:
    """A bundle that has been checked."""

    pbw: Path
    bundle: Bundle
    rebuilt: bool = False


def locate(target: str, workspace: Workspace, base: Path | None = None) -> Path | str:
    """A project folder or a bundle, or else a store id."""
    app_id = parse_app_id(target)
    if app_id and ("://" in target or not workspace.resolve(target, base).exists()):
        return app_id
    return workspace.resolve(target, base)


def obtain(source: Path | str, settings: Settings, only: Collection[Platform] = ()) -> Package:
    """Build, read or download what `locate` found. With `only`, it need not suit other watches."""
    if isinstance(source, str):
        from pebble_mcp.store.client import Store

        store = Store(settings)
        try:
            download = store.download(source)
        finally:
            store.close()
        return Package(download.path, download.bundle)
    if source.is_dir() or source.name in ("package.json", "appinfo.json"):
        built = build.ensure_built(source, settings.cache_dir, only=only)
        return Package(built.pbw, bundle.read(built.pbw), built.rebuilt)
    return Package(source, bundle.read(build.completed(source, settings.cache_dir)))


def check_fit(package: Package, platform: Platform, *, emulated: bool = True) -> None:
    """Refuse here what the phone would refuse with only "App install failed"."""
    package.bundle.require_runnable()
    if package.bundle.binary_for(platform) and (not emulated or _emulator_takes(package, platform)):
        return
    built_for = [item.name for item in package.bundle.platforms]
    raise InputError(
        f"{package.pbw.name} is not built for {platform}.",
        f"It holds binaries for {', '.join(built_for)}, and this watch takes none of them.",
        f'Use platform="{built_for[-1]}", or add it to the project with '
        f'pebble_project(action=update, changes={{"+platforms":["{platform}"]}}).',
    )


def install(device: Device, package: Package, *, erase: bool) -> None:
    """Install and launch, and wait for the first screen. `erase` drops this app's stored data."""
    watch, app = device.watch, package.bundle.uuid
    check_fit(package, device.platform, emulated=bool(device.emulator))
    work.progress(f"Installing {package.bundle.name} on {device.platform}")
    closing.close_all(device)
    if erase and device.emulator:
        transfer.erase(device, app)
    control.before_install(device, app, erase)
    device.logs.launch = Launch(app, device.logs.end)
    device.cache.app, device.cache.pbw = app, str(package.pbw)
    device.remember()
    with watch.link.listening(AppRunState) as states:
        transfer.send(device, package.bundle)
        # The phone reports success also when a hung app keeps the new one from starting.
        ran = states.poll(_PAUSE_SECONDS, lambda packet: started(packet) == app)
        ran = ran or _runs_unannounced(device, app)
        if not ran and watch.running == LAUNCHER:
            watch.launch(app)
        ran = ran or states.poll(stretched(_LAUNCH_SECONDS), lambda it: started(it) == app)
        if not ran and not _runs_unannounced(device, app) and watch.ask_running() != app:
            raise Wedged("The app was installed, but did not launch.")
    await_first_screen(device)


def leave(device: Device) -> None:
    """Close the app as the back button would, so that it can save its data."""
    app = _own_app(device)
    if device.watch.starved or (device.watch.running or device.watch.ask_running()) == app:
        device.logs.launch.had_input = True
        with device.settling():
            closing.close(device, {app})


def launch(device: Device) -> None:
    """Start the app again, with its data."""
    app = _own_app(device)
    closing.close_all(device)
    device.logs.launch = Launch(app, device.logs.end)
    with device.watch.link.listening(AppRunState) as states:
        device.watch.launch(app)
        states.expect("launch", _LAUNCH_SECONDS, lambda packet: started(packet) == app)
    await_first_screen(device)


def await_first_screen(device: Device) -> None:
    if device.logs.launch.hung:
        return
    device.settled = device.camera.settle(device.camera.glance(), _FIRST_SCREEN_SECONDS)
    control.settle(device)
    memory.mark_launch(device.debugger)


def _runs_unannounced(device: Device, app: str) -> bool:
    """An app that hangs as it starts keeps the firmware from saying that it has."""
    tracer = device.debugger.tracer
    if not tracer or not tracer.run or tracer.run.process.uuid != app:
        return False
    if device.watch.time(stretched(_PAUSE_SECONDS)) is not None:
        return False
    device.watch.running, device.logs.launch.started = app, True
    device.logs.launch.hung = device.camera.is_hung()
    return True


def _own_app(device: Device) -> str:
    if app := device.logs.launch.app or device.cache.app:
        return app
    raise no_app()


def _emulator_takes(package: Package, platform: Platform) -> bool:
    """pypkjs is stricter than phones about other platforms' builds, by libpebble2's rules."""
    if platform in package.bundle.binaries:
        return True
    boards = (key for key, name in PebbleHardware.PLATFORMS.items() if name == platform.name)
    theirs = PebbleBundle(str(package.pbw), hardware=next(boards, PebbleHardware.UNKNOWN))
    with theirs.zip:
        return bool(theirs.should_permit_install())

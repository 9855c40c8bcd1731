"""Closing apps: by request, so that their clean-up runs, or else with the buttons."""

from libpebble2.protocol.apps import AppRunState

from pebble_mcp import work
from pebble_mcp.devloop.watch import buttons
from pebble_mcp.devloop.watch.connection import started, stopped
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.devloop.watch.timeouts import stretched

# The firmware kills an app that has not closed after 3 s.
_CLOSE_SECONDS = 5
_UNKNOWN_SECONDS = 0.3
_BUSY_SECONDS = 2
_FORCE_QUIT_SECONDS = 1.7
# An app, the face under it, and that face again: killed once, it is started a second time.
_MOST_APPS = 5


def close_all(device: Device) -> None:
    """From 4.35, an emulator's firmware kills the running app when the phone starts another,
    counts that as its crash, and ends in the launcher."""
    installed = device.installed()
    for _ in range(_MOST_APPS):
        known = device.watch.running
        if not close(device, installed & {known} if known else installed):
            return
    raise Wedged(
        "The app that runs keeps the processor, and does not close.",
        advice="Call emu_stop with wipe, which erases this platform's apps and data.",
    )


def close(device: Device, apps: set[str]) -> bool:
    """Close whichever of these runs. Returns whether one did, or is still busy."""
    watch, known = device.watch, device.watch.running

    def is_starved() -> bool:
        watch.check_unless_heard()
        return bool(device.emulator) and watch.starved and watch.time(_BUSY_SECONDS) is None

    if not apps:
        return False
    with watch.link.listening(AppRunState) as states:
        for app in apps:
            watch.close_app(app)
        seconds = stretched(_CLOSE_SECONDS) if known else _UNKNOWN_SECONDS
        if not states.poll(seconds, stopped, unless=is_starved):
            if not is_starved():
                return bool(known)
            _force_quit(device)
        states.poll(stretched(_CLOSE_SECONDS), started, unless=is_starved)
    return True


def _force_quit(device: Device) -> None:
    """A hung app starves every request, but the firmware's main task still hears the buttons."""
    watch, app = device.watch, device.app
    is_face = app.bundle.watchface if app and watch.running else None
    if not is_face:
        with buttons.held(device, "back"):
            work.sleep(_FORCE_QUIT_SECONDS)
    if is_face or (is_face is None and watch.time(_CLOSE_SECONDS) is None):
        buttons.click(device, "select")
    watch.time(_CLOSE_SECONDS)
    device.logs.launch.hung = False

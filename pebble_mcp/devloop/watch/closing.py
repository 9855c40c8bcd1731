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
    if not device.watch.starved:
        # It kills any app within 3 s, unless its own timers have stopped.
        raise Wedged("The firmware does not close the app that runs.", advice="Call emu_stop.")
    raise Wedged(
        "The app that runs keeps the processor, and does not close.",
        advice="Call emu_stop with wipe, which erases this platform's apps and data.",
    )


def close(device: Device, apps: set[str]) -> bool:
    """Close whichever of these runs. Returns whether one did, or is still busy."""
    watch, known, waited = device.watch, device.watch.running, False

    def is_starved() -> bool:
        nonlocal waited
        watch.check_unless_heard()
        if not device.emulator or not watch.starved:
            return False
        waited = waited or watch.time(_BUSY_SECONDS) is None
        return waited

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
    """A hung app starves every request, but the firmware's main task still hears the buttons: a
    long back quits an app, and select leaves a face. Its queues overflow after some 15 s."""
    watch, app = device.watch, device.app
    order = ["select", "back"] if app and app.bundle.watchface else ["back", "select"]
    # Or else buttons are ignored until the app's first frame, and a killed face starts again.
    with device.debugger.skipping("compositor_is_animating", "watchface_launch_default"):
        for button in order[:1] if app and watch.running else order:
            if button == "select":
                buttons.click(device, button)
            else:
                with buttons.held(device, button):
                    work.sleep(_FORCE_QUIT_SECONDS)
            if watch.time(_CLOSE_SECONDS) is not None:
                break
    device.logs.launch.hung = False

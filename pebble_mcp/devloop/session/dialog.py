"""After a face has crashed twice, a dialog covers every app until a button is pressed."""

from pathlib import Path

from pebble_mcp.devloop.session import observation
from pebble_mcp.devloop.text import TextUnavailable
from pebble_mcp.devloop.watch import buttons
from pebble_mcp.devloop.watch.device import Device

_WORDS = "is not responding"


def clear(device: Device, cache_dir: Path) -> str | None:
    """Close it if it covers the app that has just started. Returns a note if so."""
    app, launch = device.app, device.logs.launch
    if not app or launch.hung or launch.exited:
        return None
    try:
        seen = observation.read(device, device.camera.latest or device.camera.shot(), cache_dir)
    except TextUnavailable:
        return None
    if not seen.says(_WORDS):
        return None
    code = [it.app for it in app.bundle.binaries.values()] + [app.bundle.member("pebble-js-app.js")]
    # The words may be the app's own, and a press would then be input that nobody asked for.
    if any(b"responding" in part for part in code):
        return f"If \"{_WORDS}\" is the firmware's dialog and not the app's text, press back."
    with device.settling():
        buttons.click(device, "back")
    return f"Closed the dialog that an earlier crash had left: {' '.join(seen.text)}"

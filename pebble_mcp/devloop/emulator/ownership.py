"""Which emulators were booted by a server, this one or another, and not by the user."""

from contextlib import suppress
from pathlib import Path

from pebble_mcp.devloop.emulator.hooks import run_folder
from pebble_mcp.devloop.emulator.state_file import Recorded
from pebble_mcp.errors import PebbleError
from pebble_mcp.files import write_atomic


def claim(emulator: Recorded) -> None:
    with suppress(PebbleError):
        write_atomic(_file(emulator), repr(emulator))


def is_claimed(emulator: Recorded) -> bool:
    with suppress(OSError):
        return _file(emulator).read_bytes() == repr(emulator).encode()
    return False


def _file(emulator: Recorded) -> Path:
    return run_folder() / f"{emulator.platform}.claim"

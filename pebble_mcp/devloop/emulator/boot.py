"""Booting an emulator through the CLI, and stopping it."""

import os
import re
import socket
import sys
import time
from contextlib import suppress

import psutil

from pebble_mcp import work
from pebble_mcp.devloop.emulator import hooks, state_file
from pebble_mcp.devloop.emulator.state_file import Recorded
from pebble_mcp.devloop.sdk import INSTALL_SDK, Sdk, process
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.devloop.watch.timeouts import crowding, stretched
from pebble_mcp.errors import DeadlineError, FileError, WatchError
from pebble_mcp.platforms import PLATFORMS, Platform

BOOT_SECONDS = 60

_MARK = "PEBBLE_MCP_BOOT"
_NO_WINDOW = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
# Each would make the CLI talk to something other than the emulator.
_OTHER_WATCHES = ("PEBBLE_PHONE", "PEBBLE_QEMU", "PEBBLE_BT_SERIAL", "PEBBLE_CLOUDPEBBLE")
_WEDGE_SIGNS = re.compile(
    r"not responding|no emulator|failed to connect|connection refused|timed out|TimeoutError"
    r"|didn't answer|connection to remote host was lost|connection reset|block backend",
    re.IGNORECASE,
)


def has_display() -> bool:
    if sys.platform == "darwin":
        return "SSH_CONNECTION" not in os.environ
    return bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def boot(platform: Platform, sdk: Sdk, *, window: bool, vnc: bool = False) -> Recorded:
    if not (sdk.platform_dir(platform) / "qemu").is_dir():
        others = [
            name for name, it in PLATFORMS.items() if (sdk.platform_dir(it) / "qemu").is_dir()
        ]
        raise WatchError(
            f"SDK {sdk.version} has no emulator for {platform}.",
            f"It has one for: {', '.join(others) or 'none'}.",
            f"Choose one of those, or install another SDK. {INSTALL_SDK}",
        )
    work.progress(f"Booting the {platform} emulator")
    state_file.remove_if_torn()
    # Any command boots the emulator; this one changes nothing, and every CLI version has it.
    arguments = ["emu-bt-connection", "--connected", "yes", "--emulator", platform.name]
    arguments += ["--sdk", sdk.version, *(["--vnc"] if vnc else [])]
    env = dict.fromkeys(_OTHER_WATCHES, "") | hooks.environment() | ({} if window else _NO_WINDOW)
    mark, seconds = os.urandom(8).hex(), stretched(BOOT_SECONDS)
    try:
        try:
            ended = process.run_pebble(arguments, seconds=seconds, env=env | {_MARK: mark})
        except DeadlineError as error:
            suspect = "boot" if crowding() < 1 else None
            raise Wedged(f"It did not boot in {seconds} s.", flash_suspect=suspect) from error
        row = next((it for it in state_file.running() if it.platform is platform), None)
        # The CLI gives pypkjs only 5 s, but has recorded both processes by then.
        if row and (ended.exit_code == 0 or await_phone(row)):
            return row
    except BaseException:
        _end_offspring(mark)
        raise
    survivors = _end_offspring(mark)
    if window and "Could not initialize SDL" in ended.output:
        return boot(platform, sdk, window=False, vnc=vnc)
    last = " ".join(ended.output.strip().splitlines()[-2:]).strip()[-400:]
    if ended.exit_code == 0 or _WEDGE_SIGNS.search(last):
        # A QEMU that still ran was only slow. One that has died may have choked on the image.
        suspect = None if survivors else "boot"
        raise Wedged(f"It did not come up. {last}".strip(), flash_suspect=suspect)
    raise WatchError(
        f"The {platform} emulator could not start.",
        last or "The CLI gave no reason.",
        "If PEBBLE_QEMU_PATH is set, check it. If a library is missing, install it (QEMU needs "
        "SDL2, glib and pixman). Otherwise install the SDK again.",
    )


def await_phone(row: Recorded) -> bool:
    """Wait out the slow start of a young pypkjs. Returns whether it listens."""
    with suppress(psutil.Error):
        deadline = psutil.Process(row.phone_pid).create_time() + stretched(BOOT_SECONDS)
        while row.running() and time.time() < deadline:
            with suppress(OSError), socket.create_connection(("127.0.0.1", row.phone_port), 1):
                return True
            work.progress("Waiting for the simulated phone to start")
            work.sleep(0.1)
    return False


def stop(row: Recorded) -> None:
    """Unlike `pebble kill`, this ends a frozen QEMU and spares a process that reused its id."""
    process.end(row.processes(), grace=0.5)
    with suppress(FileError):
        state_file.forget(row)


def _end_offspring(mark: str) -> list[psutil.Process]:
    """End what a failed boot started. The CLI may be gone, so they are known by a variable."""
    marked = [
        it
        for it in psutil.process_iter(["environ"])
        if (it.info["environ"] or {}).get(_MARK) == mark
    ]
    process.end(marked)
    return marked

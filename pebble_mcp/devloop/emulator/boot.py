"""Booting an emulator through the CLI, stopping it, and its stored data."""

import os
import re
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from pebble_mcp import work
from pebble_mcp.devloop.emulator import hooks, state_file
from pebble_mcp.devloop.emulator.state_file import Recorded
from pebble_mcp.devloop.sdk import INSTALL_SDK, Sdk, process
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import DeadlineError, FileError, WatchError
from pebble_mcp.platforms import PLATFORMS, Platform

BOOT_SECONDS = 60
FLASH = "qemu_spi_flash.bin"

_KEPT_FLASH_IMAGES = 3
_MARK = "PEBBLE_MCP_BOOT"
_NO_WINDOW = {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
# Each would make the CLI talk to something other than the emulator.
_OTHER_WATCHES = ("PEBBLE_PHONE", "PEBBLE_QEMU", "PEBBLE_BT_SERIAL", "PEBBLE_CLOUDPEBBLE")
_WEDGE_SIGNS = re.compile(
    r"not responding|no emulator|failed to connect|connection refused|timed out|TimeoutError"
    r"|didn't answer|connection to remote host was lost|connection reset",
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
            raise Wedged(f"It did not boot in {seconds} s.", flash_suspect=True) from error
        row = next((it for it in state_file.running() if it.platform is platform), None)
        if ended.exit_code == 0 and row:
            return row
    except BaseException:
        _end_offspring(mark)
        raise
    _end_offspring(mark)
    if window and "Could not initialize SDL" in ended.output:
        return boot(platform, sdk, window=False, vnc=vnc)
    last = " ".join(ended.output.strip().splitlines()[-2:]).strip()[-400:]
    if ended.exit_code == 0 or _WEDGE_SIGNS.search(last):
        raise Wedged(f"It did not come up. {last}".strip(), flash_suspect=True)
    raise WatchError(
        f"The {platform} emulator could not start.",
        last or "The CLI gave no reason.",
        "If PEBBLE_QEMU_PATH is set, check it. If a library is missing, install it (QEMU needs "
        "SDL2, glib and pixman). Otherwise install the SDK again.",
    )


def stop(row: Recorded) -> None:
    """Unlike `pebble kill`, this ends a frozen QEMU and spares a process that reused its id."""
    process.end(row.processes(), grace=0.5)
    with suppress(FileError):
        state_file.forget(row)


def wipe(platform: Platform, sdk: Sdk) -> None:
    """Erase one platform's apps and data. `pebble wipe` would erase every platform's."""
    with suppress(FileNotFoundError):
        shutil.rmtree(sdk.emulator_data(platform))


def set_flash_aside(platform: Platform, sdk: Sdk) -> Path | None:
    """The next boot makes a fresh image. Returns where the old one is."""
    flash = sdk.emulator_data(platform) / FLASH
    if not flash.exists():
        return None
    aside = flash.rename(flash.with_name(f"{FLASH}.{time.strftime('%Y%m%d-%H%M%S')}.old"))
    for old in sorted(flash.parent.glob(f"{FLASH}.*.old"))[:-_KEPT_FLASH_IMAGES]:
        old.unlink()
    return aside


def _end_offspring(mark: str) -> None:
    """End what a failed boot started. The CLI may be gone, so they are known by a variable."""
    marked = (
        it
        for it in psutil.process_iter(["environ"])
        if (it.info["environ"] or {}).get(_MARK) == mark
    )
    process.end(marked)

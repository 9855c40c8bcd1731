"""Emulators apart from the user's: with their own record and data, and with no network.

The CLI finds both through HOME and TMPDIR, so a boot gets a home with only a link to the SDKs.
"""

import json
import site
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.phone.hook.protocol import OFFLINE

FOLDER: ContextVar[Path | None] = ContextVar("scratch folder", default=None)

_CLI_HOME = "Library/Application Support/Pebble SDK" if sys.platform == "darwin" else ".pebble-sdk"


@contextmanager
def inside(folder: Path) -> Iterator[None]:
    """Within the block, this thread sees and boots only the emulators of `folder`."""
    home = folder / _CLI_HOME
    home.mkdir(parents=True, exist_ok=True)
    (home / "SDKs").unlink(missing_ok=True)
    (home / "SDKs").symlink_to(sdk.home() / "SDKs")
    (home / "NO_TRACKING").touch()
    # A check for updates that seems to have just been made keeps the CLI off the network.
    checked = dict.fromkeys(("pebble-tool", "sdk-core"), {"timestamp": time.time(), "version": "0"})  # noqa: RUF024
    (home / "settings.json").write_text(json.dumps({"update-notify": checked}))
    folder_token, data_token = FOLDER.set(folder), sdk.DATA_HOME.set(home)
    try:
        yield
    finally:
        FOLDER.reset(folder_token)
        sdk.DATA_HOME.reset(data_token)


def environment() -> dict[str, str]:
    """For a boot."""
    if folder := FOLDER.get():
        return {"HOME": str(folder), "PYTHONUSERBASE": site.getuserbase(), OFFLINE: "1"}
    return {}

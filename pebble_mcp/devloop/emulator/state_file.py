"""The CLI's record of running emulators, `pb-emulator.json` in the temp directory."""

import json
import os
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from pebble_mcp.devloop.emulator import scratch
from pebble_mcp.devloop.sdk.process import is_alive
from pebble_mcp.files import write_atomic
from pebble_mcp.platforms import PLATFORMS, Platform

_DARWIN_USER_TEMP_DIR = 65537


@dataclass(frozen=True)
class Recorded:
    """One emulator: QEMU, and pypkjs, the simulated phone."""

    platform: Platform
    sdk_version: str
    qemu_pid: int
    qemu_port: int
    phone_pid: int
    phone_port: int
    monitor_port: int | None
    vnc: bool
    websockify_pid: int | None
    gdb_port: int | None = None

    def processes(self) -> list[psutil.Process]:
        """Those that still run. Process ids are reused, so each must prove what it is."""
        wanted = (
            (self.qemu_pid, f":{self.qemu_port},"),
            (self.phone_pid, f"localhost:{self.qemu_port} "),
            (self.websockify_pid, "websockify"),
        )
        found = []
        for pid, sign in wanted:
            with suppress(psutil.Error, ValueError):
                if pid and is_alive(it := psutil.Process(pid)) and sign in " ".join(it.cmdline()):
                    found.append(it)
        return found

    def running(self) -> bool:
        return {self.qemu_pid, self.phone_pid} <= {process.pid for process in self.processes()}


def path() -> Path:
    return temp_folder() / "pb-emulator.json"


def temp_folder() -> Path:
    """That of the user's terminal. On macOS a host may start the server without TMPDIR."""
    if folder := scratch.FOLDER.get():
        return folder
    if sys.platform == "darwin" and not os.environ.get("TMPDIR"):
        with suppress(OSError, ValueError):
            return Path(os.confstr(_DARWIN_USER_TEMP_DIR) or tempfile.gettempdir())
    return Path(tempfile.gettempdir())


def recorded() -> list[Recorded]:
    """Every entry, dead ones too."""
    rows = []
    for name, versions in _content().items():
        for version, entry in versions.items():
            with suppress(KeyError, TypeError, ValueError, AttributeError):
                rows.append(_row(PLATFORMS[name], version, entry))
    return rows


def running() -> list[Recorded]:
    return [row for row in recorded() if row.running()]


def forget(row: Recorded) -> None:
    content = _content()
    content.get(row.platform.name, {}).pop(row.sdk_version, None)
    write_atomic(path(), json.dumps(content, indent=4))


def remove_if_torn() -> None:
    """Remove a half-written file, on which every CLI command would die."""
    if not _content():
        path().unlink(missing_ok=True)


def _content() -> dict[str, dict[str, Any]]:
    try:
        content = json.loads(path().read_bytes())
        return {name: entry for name, entry in content.items() if isinstance(entry, dict)}
    except (OSError, ValueError, AttributeError):
        return {}


def _row(platform: Platform, version: str, entry: dict[str, Any]) -> Recorded:
    qemu, phone = entry["qemu"], entry["pypkjs"]
    return Recorded(
        platform=platform,
        sdk_version=version,
        qemu_pid=int(qemu["pid"]),
        qemu_port=int(qemu["port"]),
        phone_pid=int(phone["pid"]),
        phone_port=int(phone["port"]),
        monitor_port=qemu.get("monitor"),
        vnc=bool(qemu.get("vnc")),
        websockify_pid=entry.get("websockify", {}).get("pid"),
        gdb_port=qemu.get("gdb"),
    )

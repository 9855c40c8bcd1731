"""Finding the `pebble` CLI and its SDK, without starting either."""

import json
import os
import shutil
import sys
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from pebble_mcp.errors import LockedError
from pebble_mcp.platforms import Platform

INSTALL_CLI = "Run `uv tool install pebble-tool --python 3.13`, then `pebble sdk install latest`."
INSTALL_SDK = "Run `pebble sdk install latest`. This server never starts that download itself."

DATA_HOME: ContextVar[Path | None] = ContextVar("data home", default=None)
"""Stands in for `home` as the place of emulators' data."""


@dataclass(frozen=True)
class Sdk:
    version: str
    root: Path

    def platform_dir(self, platform: Platform) -> Path:
        """Holds `include/`, `lib/` and `qemu/`."""
        return self.root / "sdk-core" / "pebble" / platform.name

    def emulator_data(self, platform: Platform) -> Path:
        """The emulator's flash image and its phone's storage."""
        return (DATA_HOME.get() or home()) / self.version / platform.name

    def program(self, name: str) -> Path | None:
        """A program of the toolchain, found as the CLI finds it."""
        toolchain = self.root / "toolchain"
        folders = (
            os.environ.get("PEBBLE_EXTRA_PATH"),
            toolchain / "bin",
            toolchain / "arm-none-eabi" / "bin",
            os.environ.get("PATH"),
        )
        found = shutil.which(name, path=os.pathsep.join(str(item) for item in folders if item))
        return Path(found) if found else None


def home() -> Path:
    """The CLI's own folder: SDKs, emulator data and the stored login."""
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Application Support" / "Pebble SDK"
    legacy = Path.home() / ".pebble-sdk"
    if legacy.exists():
        return legacy
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "pebble-sdk"


def find_cli() -> Path | None:
    # Desktop hosts start servers with a PATH that lacks the folder where uv puts tools.
    found = shutil.which("pebble") or shutil.which("pebble", path=Path.home() / ".local" / "bin")
    return Path(found).absolute() if found else None


def cli_version(cli: Path) -> str | None:
    """Read from the package's metadata, since starting the CLI takes a second."""
    return package_version(cli.resolve(), "pebble_tool")


def package_version(program: Path, package: str) -> str | None:
    """The version of a package in the Python environment whose `bin` holds `program`."""
    for folder in program.parent.parent.glob("lib/python*/site-packages"):
        for name in os.listdir(folder):  # noqa: PTH208 - a Path for each entry costs a millisecond
            if name.startswith(f"{package}-") and name.endswith(".dist-info"):
                return name.removeprefix(f"{package}-").removesuffix(".dist-info")
    return None


def find_sdk(version: str = "current") -> Sdk | None:
    root = home() / "SDKs" / version
    try:
        manifest = json.loads((root / "sdk-core" / "manifest.json").read_bytes())
        return Sdk(str(manifest["version"]), root.resolve())
    except (OSError, ValueError, KeyError, TypeError):
        return None


def require_cli() -> Path:
    if cli := find_cli():
        return cli
    raise LockedError(
        "The pebble CLI is not installed.",
        "It is neither on PATH nor in ~/.local/bin.",
        INSTALL_CLI,
    )


def require_sdk() -> Sdk:
    require_cli()
    if sdk := find_sdk():
        return sdk
    raise LockedError(
        "No Pebble SDK is installed.",
        f"The pebble CLI has no active SDK in {home() / 'SDKs'}.",
        INSTALL_SDK,
    )

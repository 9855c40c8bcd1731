"""What is slipped into an emulator that the server boots, through the CLI's environment."""

import getpass
import os
import sys
import zlib
from contextlib import suppress
from pathlib import Path

from pebble_mcp.devloop.emulator import loopback, scratch
from pebble_mcp.devloop.emulator.state_file import temp_folder
from pebble_mcp.devloop.phone.client import copy_out_hook
from pebble_mcp.errors import FileError
from pebble_mcp.files import safe_name, write_atomic


def run_folder() -> Path:
    """For locks, dumps and hooks. Servers that share the CLI's state file share it too."""
    owner = os.getuid() if hasattr(os, "getuid") else safe_name(getpass.getuser())
    folder = temp_folder() / f"pebble-mcp-{owner}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if isinstance(owner, int) and folder.lstat().st_uid != owner:
        raise FileError(
            f"{folder} belongs to another user.",
            "The server keeps its locks and a program there.",
            "Remove it, or set TMPDIR to a folder of your own.",
        )
    return folder


def environment() -> dict[str, str]:
    python_path = (str(copy_out_hook(run_folder())), os.environ.get("PYTHONPATH"))
    return {
        "TMPDIR": str(temp_folder()),
        "PEBBLE_QEMU_PATH": str(_qemu_wrapper()),
        loopback.REAL_QEMU: os.environ.get("PEBBLE_QEMU_PATH") or "qemu-pebble",
        "PYTHONPATH": os.pathsep.join(filter(None, python_path)),
        **scratch.environment(),
    }


def _qemu_wrapper() -> Path:
    folder = run_folder()
    # A #! line cannot hold a path with spaces, so it names a link to this interpreter.
    python = Path(sys.executable).resolve()
    link = folder / f"python-{zlib.crc32(bytes(python)):08x}"
    with suppress(FileExistsError):
        link.symlink_to(python)
    script = f"#!{link} -IS\n".encode() + Path(loopback.__file__).read_bytes()
    wrapper = _written(folder / f"qemu-{zlib.crc32(script):08x}", script)
    wrapper.chmod(0o700)
    return wrapper


def _written(path: Path, content: bytes) -> Path:
    return path if path.exists() else write_atomic(path, content)

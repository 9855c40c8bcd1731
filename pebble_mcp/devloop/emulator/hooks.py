"""What is slipped into an emulator that the server boots, through the CLI's environment."""

import getpass
import os
import sys
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

import psutil

from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.emulator import loopback, pypkjs_mend
from pebble_mcp.devloop.emulator.state_file import Recorded
from pebble_mcp.errors import FileError
from pebble_mcp.files import safe_name, write_atomic


def run_folder() -> Path:
    """For locks, dumps and hooks. Servers that share the CLI's state file share it too."""
    owner = os.getuid() if hasattr(os, "getuid") else safe_name(getpass.getuser())
    folder = Path(tempfile.gettempdir()) / f"pebble-mcp-{owner}"
    folder.mkdir(mode=0o700, exist_ok=True)
    if isinstance(owner, int) and folder.lstat().st_uid != owner:
        raise FileError(
            f"{folder} belongs to another user.",
            "The server keeps its locks and a program there.",
            "Remove it, or set TMPDIR to a folder of your own.",
        )
    return folder


def environment() -> dict[str, str]:
    python_path = (str(_mend_folder()), os.environ.get("PYTHONPATH"))
    return {
        "PEBBLE_QEMU_PATH": str(_qemu_wrapper()),
        loopback.REAL_QEMU: os.environ.get("PEBBLE_QEMU_PATH") or "qemu-pebble",
        "PYTHONPATH": os.pathsep.join(filter(None, python_path)),
    }


def loses_settings(emulator: Recorded) -> bool:
    """Whether its pypkjs is the faulty one, and was started without our mend."""
    with suppress(psutil.Error):
        phone = psutil.Process(emulator.phone_pid)
        version = sdk.package_version(Path(phone.cmdline()[0]), "pypkjs")
        mended = pypkjs_mend.FOLDER_PREFIX in phone.environ().get("PYTHONPATH", "")
        return version == pypkjs_mend.FAULTY_VERSION and not mended
    return False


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


def _mend_folder() -> Path:
    code = Path(pypkjs_mend.__file__).read_bytes()
    folder = run_folder() / f"{pypkjs_mend.FOLDER_PREFIX}{zlib.crc32(code):08x}"
    return _written(folder / "sitecustomize.py", code).parent


def _written(path: Path, content: bytes) -> Path:
    return path if path.exists() else write_atomic(path, content)

"""The stand-in for the CLI command that boots an emulator, and the parts that an SDK has for it."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]

_LATE = "import os, sys, time; time.sleep(1); os.execv(sys.argv[1], sys.argv[1:])"
_ADDR2LINE = """\
elf = Path(sys.argv[3])
print(f"crash\\n{elf.parent}/../../src/c/probe.c:{int(sys.argv[4], 16) // 4}")
"""


def add_emulators(sdk_root):
    from pebble_mcp.platforms import NAMES
    from tests.fakes import fonts

    for name in NAMES:
        fonts.install_flash(sdk_root, name, (fonts.SMALL, fonts.scaled(2)))
    for name, code in {
        "qemu-pebble": "from tests.fakes.qemu import run_qemu\nrun_qemu(sys.argv[1:])\n",
        "arm-none-eabi-addr2line": _ADDR2LINE,
    }.items():
        program = sdk_root / "toolchain" / "bin" / name
        program.parent.mkdir(parents=True, exist_ok=True)
        head = f"#!{sys.executable}\nimport sys\nfrom pathlib import Path\n"
        program.write_text(f"{head}sys.path.insert(0, {str(REPO)!r})\n{code}")
        program.chmod(0o755)


def main(arguments):
    from pebble_mcp.devloop import sdk
    from tests.fakes.phone import quirks

    platform = arguments[arguments.index("--emulator") + 1]
    installed = sdk.find_sdk()
    if os.environ.get("SDL_VIDEODRIVER") != "dummy" and os.environ.get("DISPLAY") != ":working":
        print("Couldn't launch emulator:\nCould not initialize SDL(x11 not available) - exiting")
        return 1
    serial, monitor, phone, gdb = ports = _free_ports(4)
    gdb = gdb if (Path.home() / "firmware.elf").exists() else None
    flash = sdk.home() / installed.version / platform / "qemu_spi_flash.bin"
    os.environ["PATH"] = f"{installed.root / 'toolchain' / 'bin'}{os.pathsep}{os.environ['PATH']}"
    options = {
        "-serial": f"tcp::{serial},server,nowait",
        "-monitor": f"tcp::{monitor},server,nowait",
        **({"-gdb": f"tcp::{gdb},server,nowait"} if gdb else {}),
        "-machine": platform,
        "-pflash": str(flash),
        **({"-vnc": ":1"} if "--vnc" in arguments else {}),
    }
    program = os.environ.get("PEBBLE_QEMU_PATH", "qemu-pebble")
    qemu = subprocess.Popen([program, *(word for pair in options.items() for word in pair)])
    relay = ["--qemu", f"localhost:{serial}", "--port", str(phone)]
    for port in ports[:2]:
        while not _listens(port):
            if qemu.poll() is not None:
                print("Emulator launch timed out." if flash.exists() else "Couldn't launch it.")
                return 1
            time.sleep(0.02)
    if "real-pypkjs" in quirks():
        python = os.environ.get("PYPKJS_PYTHON", sys.executable)
        command = [python, "-m", "pypkjs", *relay, "--persist", flash.parent]
    else:
        command = [sys.executable, "-IS", Path(__file__).with_name("qemu.py"), *relay]
    if slow := "slow-phone" in quirks():
        command = [sys.executable, "-ISc", _LATE, *command]
    with (Path.home() / "pypkjs.log").open("w") as log:
        pypkjs = subprocess.Popen(command, stdout=log, stderr=log)
    while not slow and not _listens(phone) and pypkjs.poll() is None:
        time.sleep(0.02)
    entry = {
        "qemu": {
            "pid": qemu.pid,
            "port": serial,
            "monitor": monitor,
            "gdb": gdb,
            "vnc": "-vnc" in options,
        },
        "pypkjs": {"pid": pypkjs.pid, "port": phone},
        "version": installed.version,
    }
    _record(platform, installed.version, entry)
    # Like the real CLI, it leaves its children running.
    if slow:
        print("[Errno 111] Connection refused")
    sys.stdout.flush()
    os._exit(int(slow))


def _free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


def _record(platform, version, entry):
    file = Path(tempfile.gettempdir()) / "pb-emulator.json"
    state = json.loads(file.read_text()) if file.exists() else {}
    file.write_text(json.dumps(state | {platform: {version: entry}}))

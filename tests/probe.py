"""The test app, and what tests need to know about a running emulator."""

import json
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

import psutil

from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.emulator import state_file
from pebble_mcp.devloop.sdk import process
from pebble_mcp.platforms import PLATFORMS
from tests.fakes.probe_app import line_of
from tests.places import FIXTURES

UUID = "cec934ba-73a1-4adf-b571-306c19d90932"
C_FILE, JS_FILE = "src/c/probe.c", "src/pkjs/index.js"
CRASH_LINE = line_of("// the crash", (FIXTURES / "probe" / C_FILE).read_text())
THROW_LINE = line_of("// the throw", (FIXTURES / "probe" / JS_FILE).read_text())


def make(name="probe", platforms=("emery",), *, uuid=UUID, watchface=False, **switches):
    """A copy of the app in the working directory. `switches` are its #defines."""
    root = Path(shutil.copytree(FIXTURES / "probe", Path.cwd() / name))
    manifest = json.loads((root / "package.json").read_bytes())
    manifest["pebble"] |= {
        "targetPlatforms": list(platforms),
        "uuid": uuid,
        "watchapp": {"watchface": watchface},
    }
    (root / "package.json").write_text(json.dumps(manifest, indent=2))
    define(root, **switches)
    return root


def with_script(script, name="probe", **options):
    """A copy of the app with this phone code."""
    root = make(name, **options)
    (root / JS_FILE).write_text(script, encoding="utf-8")
    return root


def define(root, **switches):
    source = (root / C_FILE).read_text()
    for name, value in switches.items():
        source = re.sub(rf"(#define {name}) \d+", rf"\1 {value}", source)
    (root / C_FILE).write_text(source)


def said(answer, text):
    return any(text in line for line in answer["logs"])


def emulated():
    """The platforms that the SDK has an emulator for."""
    found = sdk.find_sdk()
    return [name for name, it in PLATFORMS.items() if (found.platform_dir(it) / "qemu").is_dir()]


def emulator(platform="emery"):
    (row,) = (row for row in state_file.running() if row.platform.name == platform)
    return row


def process_of(part):
    return psutil.Process(getattr(emulator(), f"{part}_pid"))


def servers():
    return [it for it in psutil.Process().children() if "pebble_mcp" in it.cmdline()]


def wait_for(condition):
    """Asks less often as time passes, since a condition can cost as much as what it waits for."""
    started = time.monotonic()
    while not condition():
        waited = time.monotonic() - started
        assert waited < 120, "it never happened"
        time.sleep(min(0.01 + waited / 10, 0.25))


def started_here():
    """Every other process that has this test's home folder."""
    found = []
    for candidate in psutil.process_iter():
        with suppress(psutil.Error):
            same_home = candidate.environ().get("HOME") == os.environ["HOME"]
            if same_home and candidate.pid != os.getpid():
                found.append(candidate)
    return list(filter(process.is_alive, found))

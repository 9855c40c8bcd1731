"""Every test gets an empty machine: no CLI, no token, and services that point at loopback."""

import gc
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from pebble_mcp import platforms
from pebble_mcp.devloop.emulator import state_file
from pebble_mcp.devloop.sdk import process
from tests import places, probe
from tests.clients import McpClient, StdioClient, Toolbox
from tests.fakes import pebble_cli, pebble_emu_bt_connection, phone

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Containers often turn the bytecode cache off. Each of the suite's many processes would then
# compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

NOBODY_LISTENS = "http://127.0.0.1:9"


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """The root folder of a machine of the test's own."""
    for name in os.environ.copy():
        if name.startswith(("PEBBLE_", "XDG_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    folders = {name: tmp_path.resolve() / name for name in ("home", "tmp", "root")}
    for folder in folders.values():
        folder.mkdir()
    without_cli = [
        folder
        for folder in os.environ["PATH"].split(os.pathsep)
        if not os.path.exists(Path(folder, "pebble"))  # noqa: PTH110 - unreadable folders too
    ]
    for name, value in {
        "HOME": folders["home"],
        "USERPROFILE": folders["home"],
        "TMPDIR": folders["tmp"],
        "PATH": os.pathsep.join(without_cli),
        "PEBBLE_MCP_STORE_URL": NOBODY_LISTENS,
        "PEBBLE_MCP_TIMELINE_URL": NOBODY_LISTENS,
    }.items():
        monkeypatch.setenv(name, str(value))
    if sys.platform == "win32":
        # Windows finds these folders without the environment.
        monkeypatch.setenv("PEBBLE_MCP_CACHE_DIR", str(folders["home"] / "cache"))
        monkeypatch.setenv("PEBBLE_MCP_DATA_DIR", str(folders["home"] / "data"))
    monkeypatch.setattr(tempfile, "tempdir", str(folders["tmp"]))
    monkeypatch.chdir(folders["root"])
    return folders["root"]


@pytest.fixture
def tools():
    """The call pipeline in this process. It reads the environment at its first call."""
    with Toolbox() as toolbox:
        yield toolbox


@pytest.fixture
def connect():
    """Starts MCP servers in this process: `connect(protocol="old")`."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(McpClient(**options))


@pytest.fixture
def spawn():
    """Starts servers over stdio, for tests of the process itself: `spawn("--read-only")`."""
    with ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(StdioClient(*flags, **options))


@pytest.fixture
def fake_sdk():
    """A stand-in `pebble` with an SDK, whose folder this is."""
    if sys.platform == "win32":
        pytest.skip("the Pebble SDK does not run on Windows")
    return pebble_cli.install()


@pytest.fixture
def real_sdk():
    """The developer's own CLI and SDK, with emulator data and state of the test's own."""
    if not places.REAL_SDK:
        pytest.skip("needs the pebble CLI and an installed SDK")
    places.link_real_sdk()
    return places.REAL_SDK


@pytest.fixture
def patient(monkeypatch):
    """On a busy machine a boot outlasts a call, which would return a job and not its result."""
    monkeypatch.setenv("PEBBLE_MCP_CALL_SECONDS", "600")


@pytest.fixture
def fake_emulator(fake_sdk, patient):
    """The stand-in SDK, with emulators that are stopped after the test."""
    pebble_emu_bt_connection.add_emulators(fake_sdk)
    yield fake_sdk
    _stop_emulators()


@pytest.fixture
def real_emulator(request, real_sdk, patient):
    parameters = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    for name in (value for value in parameters.values() if value in platforms.NAMES):
        if name not in probe.emulated():
            pytest.skip(f"this SDK has no emulator for {name}")
    yield real_sdk
    _stop_emulators()


@pytest.fixture(params=["fake", pytest.param("real", marks=pytest.mark.sdk)])
def any_emulator(request):
    """Runs the test on the stand-in, and again on the real emulator where there is one."""
    request.getfixturevalue(f"{request.param}_emulator")
    return request.param


@pytest.fixture
def any_phone(any_emulator):
    """The same, but with the real pypkjs as the stand-in watch's phone."""
    phone.set_quirks("real-pypkjs")
    return any_emulator


def _stop_emulators():
    for row in state_file.recorded():
        process.end(row.processes())


def pytest_xdist_auto_num_workers(config):
    """Tests that are picked out run in this process, which starts sooner and can be debugged."""
    named = config.args_source is pytest.Config.ArgsSource.ARGS
    if named or config.option.keyword or config.option.markexpr:
        return 0
    # Stand-ins often wait, while a real emulator needs a core.
    return min(os.cpu_count() * (1 if places.REAL_SDK else 2), 12)


def pytest_collection_finish():
    # What is imported by now stays, so the collector need not walk it again and again.
    gc.freeze()


def pytest_collection_modifyitems(items):
    for item in items:
        if "real_sdk" in item.fixturenames:
            item.add_marker(pytest.mark.sdk)

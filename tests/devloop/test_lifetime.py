"""Who starts and stops emulators, and how callers share them."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.emulator import state_file
from pebble_mcp.devloop.sdk import process
from tests import probe
from tests.clients import StdioClient, Toolbox, run_command
from tests.fakes import pebble_cli, phone


def alive(processes):
    return [item for item in processes if process.is_alive(item)]


def test_the_server_stops_its_own_emulator_at_exit_and_spares_the_users(any_emulator):
    other = next(name for name in reversed(probe.emulated()) if name != "emery")
    left = run_command("call", "emu_start", f"platform={other}")
    assert json.loads(left.stdout)["started"]
    users = probe.emulator(other).processes()
    with StdioClient() as server:
        assert not server.ok("emu_start", platform=other)["started"]
        assert server.ok("emu_start")["started"]
        assert set(server.ok("capabilities")["emulators"]) == {"emery", other}
        own = probe.emulator().processes()
    assert (alive(own), alive(users)) == ([], users)
    assert json.loads(run_command("call", "emu_stop").stdout)["stopped"] == [other]
    assert alive(users) == []


def test_sigterm_stops_the_servers_emulator(any_emulator, spawn):
    spawn().ok("emu_start")
    own = probe.emulator().processes()
    (server,) = probe.servers()
    server.send_signal(signal.SIGTERM)
    probe.wait_for(lambda: not process.is_alive(server))
    assert (alive(own), state_file.recorded()) == ([], [])


def test_two_servers_take_turns_on_one_emulator(any_emulator, spawn):
    servers = spawn(), spawn(protocol="old")
    servers[0].ok("pebble_install", target=probe.make())
    calls = [server.start("emu_input", steps="press up 3") for server in servers * 2]
    counts = sorted(int(call.result(120)["text"][0].split()[1]) for call in calls)
    assert counts == [3, 6, 9, 12]


def test_calls_queue_in_order_and_a_busy_server_starves_no_other(fake_emulator, spawn):
    busy, other = spawn(), spawn()
    busy.ok("pebble_install", target=probe.make())
    holding = busy.start("emu_input", steps="press select\nwait 300")
    probe.wait_for(lambda: phone.notes("press"))
    calls = []
    for server in (busy, busy, busy, busy, other):
        server.progress.clear()
        calls.append(server.start("emu_input", button="up"))
        probe.wait_for(lambda it=server: any("Waiting" in said for *_, said in it.progress))
    assert holding.cancel()
    counts = [int(call.result(120)["text"][0].split()[1]) for call in calls]
    assert counts == [2, 3, 4, 5, 1]


def test_a_server_suspended_while_it_waits_holds_up_no_other(fake_emulator, spawn):
    suspended = spawn()
    (its_process,) = probe.servers()
    busy = spawn()
    busy.ok("pebble_install", target=probe.make())
    holding = busy.start("emu_input", steps="press select\nwait 300")
    probe.wait_for(lambda: phone.notes("press"))
    waiting = suspended.start("emu_input", button="up")
    probe.wait_for(lambda: any("Waiting" in said for *_, said in suspended.progress))
    its_process.suspend()
    try:
        assert holding.cancel()
        assert busy.ok("emu_input", button="up")["text"][0] == "Count 1"
    finally:
        its_process.resume()
    assert waiting.result(120)["text"][0] == "Count 2"


def test_qemu_listens_on_loopback_only(real_emulator, tools):
    tools.ok("emu_start")
    ports = [it for it in probe.process_of("qemu").net_connections() if it.status == "LISTEN"]
    assert ports and {port.laddr.ip for port in ports} == {"127.0.0.1"}


def test_the_users_own_qemu_is_used_and_confined(fake_emulator, tools, monkeypatch, machine):
    wrapper = machine / "my qemu"
    real = fake_emulator / "toolchain" / "bin" / "qemu-pebble"
    wrapper.write_text(f'#!/bin/sh\nexec "{real}" "$@" -name mine\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PEBBLE_QEMU_PATH", str(wrapper))
    tools.ok("emu_start")
    (arguments,) = phone.notes("qemu")
    assert arguments[-1] == "mine"
    assert [word.split(":")[1] for word in arguments if "tcp:" in word] == ["127.0.0.1"] * 3


def test_the_cli_only_builds_and_boots_and_never_sees_the_token(fake_emulator, tools, monkeypatch):
    monkeypatch.setenv("PEBBLE_API_TOKEN", "a-secret-token")
    probe.make()
    tools.ok("flow_run", flow_text="app probe\npress up\nshot one\napp probe")
    calls = pebble_cli.calls()
    assert [call["arguments"][0] for call in calls] == ["build", "emu-bt-connection"]
    assert "a-secret-token" not in json.dumps(calls)


@pytest.mark.parametrize(
    ("display", "drivers"), [("", ["dummy"]), (":working", [None]), (":gone", [None, "dummy"])]
)
def test_a_window_opens_only_where_there_is_a_display(
    fake_emulator, tools, monkeypatch, display, drivers
):
    if os.uname().sysname == "Darwin":
        pytest.skip("macOS always has a display")
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.delenv("SDL_VIDEODRIVER", raising=False)
    tools.ok("emu_start")
    assert [call["env"].get("SDL_VIDEODRIVER") for call in pebble_cli.calls()] == drivers


def test_platforms_run_side_by_side_and_a_wipe_is_of_one(fake_emulator, connect):
    server = connect()
    project = probe.make(platforms=["emery", "chalk"])
    for platform in ("chalk", "emery"):
        server.ok("pebble_install", target=project, platform=platform)
        server.ok("emu_input", button="up")
    slow = server.start("emu_input", steps="press select\nwait 40", platform="chalk")
    probe.wait_for(lambda: len(phone.notes("press")) == 3)
    assert server.ok("emu_input", button="up", platform="emery")["text"][0] == "Count 2"
    assert slow.cancel()

    assert "platform" in server.fails("emu_stop", wipe=True)["next"]
    assert server.ok("emu_stop", wipe=True, platform="Time 2")["wiped"] == "emery"
    assert server.ok("emu_screenshot")["platform"] == "chalk"
    for platform, count in (("emery", "Count 0"), ("chalk", "Count 1")):
        again = server.ok("pebble_install", target=project, platform=platform, reset="none")
        assert again["text"][0] == count


def test_a_stale_or_torn_state_file_harms_no_other_process(fake_emulator, tools):
    ours = {"pid": os.getpid(), "port": 1}
    entry = {"emery": {pebble_cli.SDK_VERSION: {"qemu": ours, "pypkjs": ours}}}
    state_file.path().write_text(json.dumps(entry))
    assert tools.ok("emu_stop", platform="emery")["stopped"] == []
    state_file.path().write_text('{"emery": {"4.9')
    assert tools.ok("emu_start")["started"]


def test_looking_boots_nothing(fake_emulator, tools):
    for tool, arguments in (("emu_screenshot", {}), ("emu_input", {"button": "up"})):
        assert "pebble_install" in tools.fails(tool, **arguments)["next"]
    assert pebble_cli.calls() == []


def test_without_an_sdk_nothing_is_started(fake_sdk, tools):
    (sdk.home() / "SDKs" / "current").unlink()
    for tool, arguments in (("emu_start", {}), ("pebble_install", {"target": probe.make()})):
        assert "pebble sdk install" in tools.fails(tool, **arguments)["next"]
    assert pebble_cli.calls() == []


def test_without_the_cli_the_fix_is_given(tools):
    assert "uv tool install pebble-tool" in tools.fails("pebble_install", target=".")["next"]


@pytest.mark.parametrize("owner", ["server", "user"])
def test_a_restart_by_another_server_keeps_the_kind_of_owner(fake_emulator, tools, owner):
    if owner == "server":
        tools.ok("emu_start")
    else:
        run_command("call", "emu_start")
    probe.process_of("qemu").kill()
    with Toolbox() as other:
        assert other.ok("emu_screenshot")["recovery"]
    assert len(state_file.running()) == (owner == "user")


def test_a_boot_survives_a_cli_that_is_late_to_listen(real_emulator, tools):
    with ThreadPoolExecutor() as pool:
        starting = pool.submit(tools.ok, "emu_start")
        probe.wait_for(lambda: any("-serial" in it.cmdline() for it in probe.started_here()))
        (cli,) = (it for it in probe.started_here() if "emu-bt-connection" in it.cmdline())
        cli.suspend()
        time.sleep(8)
        cli.resume()
        assert "recovery" not in starting.result()

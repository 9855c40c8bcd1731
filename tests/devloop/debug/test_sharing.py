"""The stub serves one client, and the watch must run on whatever becomes of that client."""

import socket
import subprocess
import sys

import pytest

from pebble_mcp.devloop.debug.probe.remote import packet
from tests import probe
from tests.clients import Toolbox
from tests.devloop.debug.faults import doing, launched, line

HALT_AND_WAIT = """
import os, sys, time
from pathlib import Path
from pebble_mcp.devloop.debug.probe.lease import Lease
from pebble_mcp.devloop.debug.probe.target import Target

target = Target(Lease(int(sys.argv[1]), int(sys.argv[2]), Path(os.environ["TMPDIR"])))
with target.halted() as halt:
    target.break_at(halt.registers[15], print)
    target.ask()
    print("halted", flush=True)
    time.sleep(100)
"""


@pytest.fixture
def unwatched(app, monkeypatch):
    """Tools that leave the stub alone, with the app running."""
    with monkeypatch.context() as patch, Toolbox() as tools:
        patch.setenv("PEBBLE_MCP_DEBUG", "off")
        tools.ok("pebble_install", target=app)
        patch.undo()
        yield tools


def test_a_killed_server_leaves_a_running_watch(unwatched):
    row = probe.emulator()
    command = [sys.executable, "-c", HALT_AND_WAIT, str(row.qemu_pid), str(row.gdb_port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        assert server.stdout.readline() == b"halted\n"
        server.kill()
    pressed = unwatched.ok("emu_input", button="select")
    assert "Replaced" in pressed["text"] and "recovery" not in pressed
    assert "PEBBLE_MCP_DEBUG" in unwatched.fails("emu_inspect", what="heap")["why"]


def test_beside_the_users_gdb_it_says_what_it_cannot_know(unwatched, tools):
    row = probe.emulator()
    with socket.create_connection(("127.0.0.1", row.gdb_port)) as gdb:
        gdb.sendall(packet("qC") + packet("c"))
        gdb.recv(100)
        assert "pebble gdb" in tools.fails("emu_inspect", what="heap")["why"]
        assert "pebble gdb" in tools.fails("emu_input", steps="expect no vibration")["why"]
        gdb.sendall(b"\x03")
        assert "halted" in tools.fails("emu_screenshot")["error"]
    # That gdb has gone without resuming the watch.
    heap = tools.ok("emu_inspect", what="heap")["heap"]
    assert [site["call"] for site in heap["sites"]] == ["(not traced)"]
    assert "already running" in heap["note"]
    assert probe.emulator() == row
    unsure = tools.fails("emu_input", steps="mark\npress select\nexpect no leak")
    assert "may replace a block" in unsure["why"]


def test_two_servers_take_the_stub_from_each_other(app, tools):
    tools.ok("pebble_install", target=app)
    with Toolbox() as other:
        crash = other.fails("emu_input", steps=doing("failed_check"))["crash"]
        assert crash["line"] == line("failed_check")
    assert tools.fails("emu_input", steps=launched("overrun"))["crash"]["line"] == line("overrun")


def test_without_the_firmwares_symbols_nothing_passes_unseen(tools, fake_emulator):
    tools.ok("pebble_install", target=probe.make())
    for step in (
        "expect no leak",
        "expect no vibration",
        "expect heap below 99999",
        "inspect stack",
    ):
        failed = tools.fails("emu_input", steps=step)
        assert "firmware symbols" in failed["why"]

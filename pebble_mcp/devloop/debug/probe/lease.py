"""Holding the stub, which serves one client at a time."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from pebble_mcp import work
from pebble_mcp.devloop.debug.probe import guard
from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable, Disconnected

_HANDOVER_SECONDS = 3.0
_DETACH_SECONDS = 6.0


class StubInUse(DebugUnavailable):
    def __init__(self) -> None:
        super().__init__(
            "Another debugger, such as `pebble gdb`, holds the emulator's gdb stub.",
            "Quit that debugger, then try again.",
        )


class Lease:
    """The connection, and a process that detaches it however this one ends."""

    def __init__(self, qemu_pid: int, port: int, folder: Path) -> None:
        """Another server that holds the stub has left a file in `folder`, and lets go when that
        file is removed."""
        self._port = port
        self._claim = folder / f"gdb-{qemu_pid}-{port}"
        self._pids = set(psutil.pids())
        self._await_vacancy(qemu_pid)
        # Connecting halts the watch, so the guard comes first.
        self.socket = socket.socket()
        watched, self._pipe = os.pipe()
        try:
            self._guard = _start_guard(watched, self.socket.fileno())
        except OSError:
            os.close(self._pipe)
            self.socket.close()
            raise
        finally:
            os.close(watched)
        try:
            self._claim.write_text(str(os.getpid()))
            self.socket.connect(("127.0.0.1", port))
        except OSError as error:
            self.release()
            raise Disconnected from error

    def wanted(self) -> bool:
        """Whether another server, or a gdb that has just started, is waiting for the stub."""
        before, self._pids = self._pids, set(psutil.pids())
        for pid in self._pids - before:
            with suppress(psutil.Error):
                command = psutil.Process(pid).cmdline()
                if any(it.endswith(f"remote :{self._port}") for it in command):
                    return True
        return not self._claim.exists()

    def release(self) -> None:
        self._claim.unlink(missing_ok=True)
        self.socket.close()
        os.close(self._pipe)
        with suppress(subprocess.TimeoutExpired):
            self._guard.wait(_DETACH_SECONDS)

    def _await_vacancy(self, qemu_pid: int) -> None:
        # A second connection would wait in the backlog, and halt the watch when its turn came.
        deadline = time.monotonic() + (_HANDOVER_SECONDS if self._claim.exists() else 0)
        self._claim.unlink(missing_ok=True)
        while _has_client(qemu_pid, self._port):
            if time.monotonic() > deadline:
                raise StubInUse
            work.sleep(work.POLL_SECONDS)


def _start_guard(pipe: int, stub: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-I", "-S", guard.__file__, str(pipe), str(stub)],
        pass_fds=(pipe, stub),
        start_new_session=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _has_client(qemu_pid: int, port: int) -> bool:
    """A frozen QEMU never closes its end, which must not pass for a debugger at a breakpoint."""
    try:
        qemu = psutil.Process(qemu_pid)
        if qemu.status() == psutil.STATUS_STOPPED:
            raise Disconnected
        connections = qemu.net_connections("tcp")
    except psutil.Error as error:
        raise Disconnected from error
    return any(
        it.status == psutil.CONN_ESTABLISHED and it.laddr[1:] == (port,) for it in connections
    )

"""One watch's debugger. It attaches to an emulator's gdb stub, and stays attached between calls."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from elftools.common.exceptions import ELFError

from pebble_mcp import files
from pebble_mcp.devloop.debug.diagnosis import hangs, spinning
from pebble_mcp.devloop.debug.diagnosis.scene import Diagnosis
from pebble_mcp.devloop.debug.elf import firmware
from pebble_mcp.devloop.debug.elf.firmware import Firmware
from pebble_mcp.devloop.debug.elf.program import Program
from pebble_mcp.devloop.debug.probe.lease import Lease
from pebble_mcp.devloop.debug.probe.memory import Unreadable
from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable, Disconnected
from pebble_mcp.devloop.debug.probe.target import Halt, Target
from pebble_mcp.devloop.debug.records import Records
from pebble_mcp.devloop.debug.trace.kinds import Trace
from pebble_mcp.devloop.debug.trace.ledger import Vibration
from pebble_mcp.devloop.debug.trace.run import Run
from pebble_mcp.devloop.debug.trace.tracer import Tracer
from pebble_mcp.devloop.emulator import hooks
from pebble_mcp.devloop.emulator.state_file import Recorded
from pebble_mcp.devloop.sdk import Sdk
from pebble_mcp.devloop.watch.logs import LogBuffer
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import PebbleError

_DEFAULTS = {"crashes": Trace.NOTHING, "memory": Trace.HEAP | Trace.VIBRATIONS}
_MAX_PROGRAMS = 8
_ASKED_SECONDS = 600


class Debugger:
    def __init__(self, logs: LogBuffer, cache_dir: Path, level: str) -> None:
        """`level` is "off", "crashes" or "memory": what is followed without being asked for."""
        self.records = Records(logs)
        self._asked = Trace.NOTHING
        self.firmware: Firmware | None = None
        self.missing: DebugUnavailable = DebugUnavailable(
            "A real watch has no debugger.", "Give platform, to run the app on an emulator."
        )
        """Why it is not attached, while it is not."""
        self.vibrations_reported = 0
        self.vibrations_at_action = 0
        self.traced_at_action = Trace.NOTHING
        """What has been followed without a break since the last step that acted."""
        self._asked_at = 0.0
        self._cache_dir, self._level = cache_dir, level
        self._tracer: Tracer | None = None
        self._emulator: Recorded | None = None
        self._halted_before = 0.0

    @property
    def tracer(self) -> Tracer | None:
        """None unless it is attached."""
        return self._tracer if self._tracer and self._tracer.target.open else None

    def require(self) -> Tracer:
        if tracer := self.tracer:
            return tracer
        raise self.missing.with_traceback(None)

    def halted_seconds(self) -> float:
        """How long it has kept the watch from running, in all."""
        return self._halted_before + (self._tracer.target.halted_seconds if self._tracer else 0)

    def attach(self, emulator: Recorded, sdk: Sdk) -> None:
        """If it can. It also resumes a watch that another debugger has left halted."""
        if emulator != self._emulator:
            self.close()
        if time.monotonic() - self._asked_at > _ASKED_SECONDS:
            self.stop_tracing()
        try:
            if not self.tracer:
                self.traced_at_action = Trace.NOTHING
                self._halted_before, self._tracer = self.halted_seconds(), None
                self._tracer = self._connect(emulator, sdk)
            self._emulator, self.missing = emulator, Disconnected()
            self.require().watch_null()
        except DebugUnavailable as error:
            self.missing = error

    def close(self) -> None:
        if self._tracer:
            self._tracer.target.close()

    def add_build(self, pbw: Path, platform: str) -> None:
        """Take the symbols that lie beside a bundle, if a build left any."""
        programs, added = self.records.programs, False
        for elf in (pbw.parent / platform / f"pebble-{kind}.elf" for kind in ("app", "worker")):
            key = (elf, files.stamp(elf))
            if self.tracer and key[1] and key not in programs:
                with suppress(PebbleError, ELFError):
                    programs[key], added = Program(elf, pbw.parent.parent), True
        for old in list(programs)[:-_MAX_PROGRAMS]:
            del programs[old]
        if added and self.tracer:
            with suppress(DebugUnavailable):
                self.tracer.identify()

    def trace(self, more: Trace) -> None:
        """Follow this too, until `stop_tracing` or until nothing has asked for a while."""
        if more:
            self._asked_at = time.monotonic()
            self._ask_for(self._asked | more)

    def stop_tracing(self) -> None:
        self._ask_for(Trace.NOTHING)

    def _ask_for(self, asked: Trace) -> None:
        if asked != self._asked:
            self._asked = asked
            if self.tracer:
                with suppress(DebugUnavailable):
                    self.tracer.ask_for(asked)

    def begin_action(self) -> None:
        """Calls and vibrations are counted from here."""
        self.vibrations_at_action = self.records.vibration_count
        self.traced_at_action = self.tracer.traced if self.tracer else Trace.NOTHING
        if self.tracer and (run := self.tracer.run):
            run.ledger.recent = {}

    @contextmanager
    def inside(self) -> Iterator[tuple[Run, Halt]]:
        """The running app, halted."""
        tracer = self.require()
        with tracer.target.halted() as halt:
            if not tracer.run:
                raise DebugUnavailable(
                    "No app of yours is running: the watch shows one of its own.",
                    "Start the app with pebble_install.",
                )
            yield tracer.run, halt

    @contextmanager
    def skipping(self, *functions: str) -> Iterator[None]:
        """Meanwhile these functions of the firmware only return 0, if the debugger is attached."""
        if not self.tracer or not self.firmware:
            yield
            return
        target, symbols, traps = self.tracer.target, self.firmware, []

        def skip(halt: Halt) -> None:
            target.queue("P0=00000000")
            halt.skip_function()

        with suppress(DebugUnavailable), target.halted():
            known = filter(symbols.has, functions)
            traps = [target.break_at(symbols.address(name), skip) for name in known]
        try:
            yield
        finally:
            with suppress(DebugUnavailable), target.halted():
                target.clear(*traps)

    def new_vibrations(self, since: int) -> list[Vibration]:
        """`since` is what `vibrations_reported` was."""
        self.vibrations_reported = self.records.vibration_count
        return self.records.vibrations(since)

    def is_blocked(self, seconds: float) -> bool:
        """Whether the app sleeps or spins in a handler for that long."""
        if (tracer := self.tracer) and (run := tracer.run):
            with suppress(DebugUnavailable, Unreadable):
                if run.process.program and hangs.sleeps(tracer.target, run, seconds):
                    return True
                # Work takes longer on a busy machine, while a sleep does not.
                return spinning.spins(
                    tracer.target,
                    run.process,
                    stretched(seconds),
                    lambda: tracer.run is run and not run.process.faulted,
                )
        return False

    def explain_hang(self) -> Diagnosis | None:
        """None if the app is waiting for events, or nothing can be seen."""
        if (tracer := self.tracer) and (run := tracer.run):
            with suppress(DebugUnavailable, Unreadable):
                return hangs.explain(tracer.target, run)
        return None

    def _connect(self, emulator: Recorded, sdk: Sdk) -> Tracer:
        path = sdk.platform_dir(emulator.platform) / "qemu" / f"{emulator.platform}_sdk_debug.elf"
        if self._level == "off":
            with suppress(DebugUnavailable):
                self.firmware = firmware.load(path, self._cache_dir, files.stamp(path))
            raise DebugUnavailable("PEBBLE_MCP_DEBUG is off.", "Unset it, and restart the server.")
        symbols = self.firmware = firmware.load(path, self._cache_dir, files.stamp(path))
        if not emulator.gdb_port:
            raise DebugUnavailable("This emulator has no gdb stub.", "Call emu_stop, then install.")
        # The first reading takes a second, for which the watch must not be halted.
        symbols.layout("ProcessContext")
        target = Target(Lease(emulator.qemu_pid, emulator.gdb_port, hooks.run_folder()))
        try:
            return Tracer(target, symbols, self.records, _DEFAULTS[self._level], self._asked, sdk)
        except BaseException:
            target.close()
            raise

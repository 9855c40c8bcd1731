"""The traps that stay set while the debugger is attached, and what they record."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from pebble_mcp.devloop.debug.alloy.tracer import ENTRY, AlloyTracer
from pebble_mcp.devloop.debug.diagnosis import capture, faults, misuse
from pebble_mcp.devloop.debug.diagnosis.scene import Scene
from pebble_mcp.devloop.debug.elf.firmware import Firmware
from pebble_mcp.devloop.debug.heap import AppHeap
from pebble_mcp.devloop.debug.probe.memory import Unreadable
from pebble_mcp.devloop.debug.probe.target import Halt, Target, Trap, Trigger
from pebble_mcp.devloop.debug.process import Kind, Process
from pebble_mcp.devloop.debug.records import Records
from pebble_mcp.devloop.debug.stack import unwind
from pebble_mcp.devloop.debug.stack.origin import Call
from pebble_mcp.devloop.debug.trace import arguments
from pebble_mcp.devloop.debug.trace.allocations import CREATES, DESTROYS, AllocationTracer, Block
from pebble_mcp.devloop.debug.trace.calls import CallTracer
from pebble_mcp.devloop.debug.trace.events import EventTracer
from pebble_mcp.devloop.debug.trace.kinds import Trace
from pebble_mcp.devloop.debug.trace.ledger import COSTLY, RARE, Ledger, vibration_of
from pebble_mcp.devloop.debug.trace.lifecycle import Lifecycle
from pebble_mcp.devloop.debug.trace.run import Run
from pebble_mcp.devloop.debug.values.value import NULL_PAGE
from pebble_mcp.devloop.sdk import Sdk

# Tracing that nobody asked for ends when it halts the watch this often, for this long.
_BUSY_STOPS_PER_SECOND, _BUSY_SECONDS = 200, 3
_TOO_BUSY = "The app allocates so often that following its heap slowed it, so that was given up."
_RUNS_ON = "The app runs on for now, and may crash later."
_NULL_READ = "This emulator lets that read pass, but a watch would crash."
_TOO_LATE = "The app was already running when the debugger began to follow its heap."


class Tracer:
    def __init__(
        self,
        target: Target,
        firmware: Firmware,
        records: Records,
        default: Trace,
        asked: Trace,
        sdk: Sdk,
    ) -> None:
        """`default` is traced while it is cheap, and `asked` at any cost."""
        self.target, self.firmware = target, firmware
        self.run: Run | None = None
        self.worker: Process | None = None
        self._records, self._default, self._asked = records, default, asked
        self._xsc = sdk.root / "toolchain" / "moddable-tools" / "xsc"
        self._alloy: AlloyTracer | None = None
        self._calls = CallTracer(target, self._called)
        self.skipped_seconds = 0.0
        """What `advance` has added to the watch's time. Costs are measured against both."""
        self._window = (time.monotonic(), 0, 0)
        # Only the vector table: what follows it, the firmware reads at each system call.
        vectors = min(firmware.image.functions[0].address, NULL_PAGE)
        self._null_trap = Trap(Trigger.READ, 0, vectors, self._read_null)
        target.on_idle = self._check_cost
        with target.halted() as halt:
            for name in filter(firmware.has, capture.HANDLERS):
                target.break_at(firmware.address(name), partial(self._faulted, capture.exception))
            for name in filter(firmware.has, capture.CHECKS):
                target.break_at(
                    firmware.address(name), partial(self._faulted, capture.failed_check)
                )
            self.worker = self._follow("worker", self._worker_changed).join(halt)
            app = self._follow("app", self._app_changed).join(halt)
            self._begin_run(halt, app, from_launch=False)

    def ask_for(self, asked: Trace) -> None:
        with self.target.halted():
            self._asked = asked
            self._arm(from_launch=False)

    @property
    def traced(self) -> Trace:
        return self._default | self._asked

    def identify(self) -> None:
        """A program has been added, which may be the one that runs."""
        with self.target.halted() as halt:
            for process in self._processes():
                if not process.program:
                    process.identify(halt.memory, self._records.programs.values())
            self._arm(from_launch=False)

    def _process(self, kind: Kind, halt: Halt) -> Process | None:
        # While the firmware boots, its variables hold anything.
        with suppress(Unreadable):
            programs = list(self._records.programs.values())
            return Process.read(kind, halt.memory, self.firmware, programs)
        return None

    def _processes(self) -> list[Process]:
        return [it for it in (self.run.process if self.run else None, self.worker) if it]

    def _follow(self, kind: Kind, on_change: Callable[[Halt, Process | None], None]) -> Lifecycle:
        return Lifecycle(self.target, self.firmware, kind, partial(self._process, kind), on_change)

    def _app_changed(self, halt: Halt, process: Process | None) -> None:
        self._end_run()
        self._begin_run(halt, process, from_launch=True)

    def _worker_changed(self, _halt: Halt, process: Process | None) -> None:
        self.worker = process
        self._arm(from_launch=False)

    def _begin_run(self, halt: Halt, process: Process | None, *, from_launch: bool) -> None:
        if process:
            self.run = Run(process, AppHeap(self.firmware, halt.memory), Ledger(self.target))
            self._records.add_run(self.run)
            if ENTRY in process.sdk_functions:
                self._alloy = AlloyTracer(self.target, process, self._records, self._xsc)
        self.watch_null()
        self._arm(from_launch=from_launch)

    def _end_run(self) -> None:
        if self._alloy:
            self._alloy.stop()
            self._alloy = None
        if run := self.run:
            run.ledger.close()
            if run.allocations:
                run.allocations.stop()
            if run.events:
                run.events.stop()
        self.run = None

    def _arm(self, *, from_launch: bool) -> None:
        run, wanted = self.run, self.traced
        if run and not run.process.faulted:
            given_up = run.untraced == _TOO_BUSY and Trace.HEAP not in self._asked
            if Trace.HEAP in wanted and not run.allocations and not given_up:
                run.allocations = AllocationTracer(
                    self.target, run.process, run.heap, self._misused, from_launch=from_launch
                )
                run.untraced = None if from_launch else run.untraced or _TOO_LATE
            if Trace.ENERGY not in wanted and run.events:
                run.events.stop()
                run.events = None
            if Trace.ENERGY in wanted and not run.events:
                run.events = EventTracer(self.target, run.process, from_launch=from_launch)
        patterns = [RARE] if wanted else []
        patterns += [CREATES, DESTROYS, arguments.CHECKED] if run and run.allocations else []
        patterns += [COSTLY] if Trace.ENERGY in wanted else []
        self._calls.trace(
            self._processes(),
            lambda name: Trace.CALLS in wanted or any(it.search(name) for it in patterns),
        )

    def _called(self, halt: Halt, call: Call) -> None:
        if vibration := vibration_of(halt.memory, call):
            self._records.add_vibration(vibration)
        run = self.run
        if not run or call.process is not run.process:
            return
        run.ledger.add(call)
        arguments.check(run, halt.memory, call)
        if vibration and run.events:
            run.events.counts.vibration_ms += sum(vibration.durations[::2])
        if run.events and call.name == "app_message_outbox_send":
            run.events.counts.messages += 1
        if run.allocations and (CREATES.search(call.name) or DESTROYS.search(call.name)):
            run.allocations.called(halt, call)
        # The firmware keeps these arguments, and would trip over them with no line of the app's.
        checked = run.allocations if arguments.CHECKED.search(call.name) else None
        if checked and (block := checked.stale(call.arguments[0], call.name)):
            self._misused(halt, "use_after_free", block, call)

    def _check_cost(self) -> None:
        """Give up the heap of an app that allocates all the time."""
        began, stops, busy = self._window
        now = time.monotonic() + self.skipped_seconds
        elapsed, run = now - began, self.run
        if elapsed < 1:
            return
        rate = (self.target.stops - stops) / elapsed
        busy = busy + 1 if rate > _BUSY_STOPS_PER_SECOND and not self._asked else 0
        self._window = (now, self.target.stops, busy)
        if busy >= _BUSY_SECONDS and run and run.allocations:
            with self.target.halted():
                run.allocations.stop()
                run.allocations, run.untraced = None, _TOO_BUSY
                self._arm(from_launch=False)

    def _faulted(
        self, read: Callable[[Halt, Process, Run | None], capture.Fault], halt: Halt
    ) -> None:
        process = next((it for it in self._processes() if it.is_current(halt.memory)), None)
        run = self.run if process and process.kind == "app" else None
        if not process or process.faulted:
            return
        process.faulted = True
        if run and run.allocations:
            run.allocations.stop()
        explain = partial(faults.explain, read(halt, process, run), time.monotonic())
        self._records.add_finding(process, explain, None)

    def _misused(self, halt: Halt, kind: str, block: Block, call: Call | None = None) -> None:
        run = self.run
        assert run and run.allocations and block.call
        process, memory, top = run.process, halt.memory, unwind.top(halt.registers)
        if not process.is_current(memory):
            return run.allocations.unwatch(block)
        frames, touched = unwind.backtrace(process, memory, top), kind == "use_after_free"
        if touched and misuse.is_teardown(process, frames):
            return run.allocations.excuse(block)
        scene = Scene(process, run, memory, frames)
        if touched and not misuse.is_the_apps_doing(scene):
            return run.allocations.excuse(block)
        run.allocations.unwatch(block)
        return self._records.add_finding(
            process,
            partial(misuse.explain, scene, kind, block, call),
            "" if kind == "double_free" else _RUNS_ON,
        )

    def _read_null(self, halt: Halt) -> None:
        process = next((it for it in self._processes() if it.is_current(halt.memory)), None)
        top = unwind.top(halt.registers)
        # System calls run on another stack, and may read there on a watch too.
        if not process or process.faulted or top.sp not in process.stack:
            return halt.skip_load()
        self.target.clear(self._null_trap)
        run = self.run if process.kind == "app" else None
        scene = Scene(process, run, halt.memory, unwind.backtrace(process, halt.memory, top))
        explain = partial(faults.explain, capture.Fault(scene, address=0), time.monotonic())
        return self._records.add_finding(process, explain, _NULL_READ)

    def watch_null(self) -> None:
        """Where the firmware lies at 0, the emulator lets an app read through NULL. One such read
        is caught after each call of this."""
        if self.firmware.image.read(0, 1) and not self.target.is_set(self._null_trap):
            with self.target.halted():
                self.target.set(self._null_trap)

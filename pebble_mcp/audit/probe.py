"""Running a scenario's steps on the audit's own emulator, and sampling the app after each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from pebble_mcp import work
from pebble_mcp.audit.findings import Skipped
from pebble_mcp.audit.samples import Run, Runs, Sample
from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop.clock import advance, driver
from pebble_mcp.devloop.debug.commands import calls, layers, memory
from pebble_mcp.devloop.debug.debugger import Debugger
from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable
from pebble_mcp.devloop.debug.trace.kinds import Trace
from pebble_mcp.devloop.phone import report
from pebble_mcp.devloop.phone.traffic import Message, Position, Request
from pebble_mcp.devloop.session import observation
from pebble_mcp.devloop.session.backend import Backend
from pebble_mcp.devloop.text import TextUnavailable
from pebble_mcp.devloop.text.planes import Box
from pebble_mcp.devloop.watch import state
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.errors import FlowError, InputError, PebbleError, WatchError
from pebble_mcp.flow import parser
from pebble_mcp.flow.session import Session, Setup

T = TypeVar("T")


class _Ended(Exception):
    """The app has failed, so the run's remaining steps would tell nothing."""


def can_advance(device: Device) -> bool:
    with suppress(WatchError):
        driver.require_support(device)
        return bool(device.debugger.tracer and device.watch.phone.hooked)
    return False


@contextmanager
def fresh_session(backend: Backend, setup: Setup, out_dir: Path) -> Iterator[Session]:
    """A face that hangs stays the default one and would hang every later run, so it is erased."""
    with Session(backend, setup, out_dir, start=True) as session, session.isolated():
        try:
            driven = can_advance(session.device)
            session.device.skip_to_tick = advance.skip_to_tick if driven else state.await_redraw
            yield session
        except WatchError:
            session.stop(wipe=True)
            raise
        finally:
            if session.logs.launch.hung:
                session.stop(wipe=True)


@dataclass
class Probe:
    """What scenarios drive. It keeps what they learn of the app, for those that come later."""

    backend: Backend
    setup: Setup
    out_dir: Path
    app: Bundle
    install: str
    """The step that installs it."""
    previous: str | None
    """The one that installs its last version."""
    rules: tuple[str, ...]
    runs: Runs
    skipped: list[Skipped] = field(default_factory=list)
    replayed: dict[object, bool] = field(default_factory=dict)
    """Whether each flow failed."""
    network: str = "http offline"
    can_advance: bool = False
    wakeups_per_second: float = 0.0
    launches: bool = True
    online: bool = False
    """Whether it makes requests."""
    locates: bool = False
    session: Session = field(init=False)
    run: Run = field(init=False)
    _vibrations: int = 0

    def wants(self, rules: str) -> bool:
        return any(rule in self.rules for rule in rules.split())

    def skip(self, rules: str, reason: str) -> None:
        wanted = " ".join(rule for rule in rules.split() if rule in self.rules)
        row = Skipped(wanted, self.runs.platform.name, reason)
        if wanted and row not in self.skipped:
            self.skipped.append(row)

    @contextmanager
    def running(self, run: Run, rules: str) -> Iterator[Run]:
        """One flow. A fault ends the block, and so does a step that cannot be done: `rules` are
        then noted as skipped."""
        with fresh_session(self.backend, self.setup, self.out_dir) as session:
            self.session, self.run = session, run
            self.can_advance = can_advance(session.device)
            self.runs.runs.append(run)
            self.backend.debugger.trace(Trace.VIBRATIONS)
            self._vibrations = self.backend.debugger.records.vibration_count
            try:
                yield run
            except _Ended:
                if "crash" not in rules and run.rule not in rules:
                    self.skip(rules, f"The app failed {run.when or 'first'}: {run.fault}.")
            except (FlowError, InputError, DebugUnavailable) as error:
                self.skip(rules, f"{error.what} {error.why}")

    def do(self, *steps: str, tag: str = "") -> Sample:
        """`tag` goes to the last."""
        for number, text in enumerate(steps, 1):
            work.progress(text[:60])
            step = parser.parse_step(text)
            assert step
            try:
                self.session.run(step)
            except PebbleError:
                self._end_on_fault(text)
                raise
            sample = Sample(text, tag if number == len(steps) else "")
            self.run.samples.append(self._filled(sample) if self.session.launched else sample)
        return self.run.samples[-1]

    def requests(self) -> list[Request]:
        """Of the last launch."""
        return self.backend.logs.traffic.of_launch(Request)

    def ask(self, question: Callable[[Device], T], step: str) -> T:
        """Look at the watch. `step` is one that would meet the same fault, if this causes one."""
        try:
            return self.session.do(question)
        finally:
            self._end_on_fault(step)

    def _end_on_fault(self, step: str) -> None:
        session = self.session
        ours = session.logs.launch.started and (session.launched or step.startswith(self.install))
        if ours and (fault := session.events().incidents.fault):
            frame = None if fault.kind else session.device.camera.peek()
            self.run.samples.append(Sample(step, frame=frame, fault=fault))
            raise _Ended

    def _filled(self, sample: Sample) -> Sample:
        session, debugger = self.session, self.backend.debugger
        since, self._vibrations = self._vibrations, debugger.records.vibration_count
        traffic, device = session.logs.traffic, session.device
        requests = traffic.of_launch(Request, session.traffic_from)
        sample = replace(
            sample,
            vibrations=calls.vibration_rows(debugger.records.vibrations(since)),
            hosts=[_host(it.url) for it in requests],
            asked_position=bool(traffic.of_launch(Position)),
            dropped=report.dropped(device, traffic.of_launch(Message)),
            exited=session.logs.launch.exited,
        )
        if sample.exited:
            return sample
        screen = Box(0, 0, *device.platform.size)
        sample = replace(
            sample,
            activity=self._inside(calls.activity) if sample.tag == "counted" else None,
            heap=self._inside(memory.heap),
            stack=self._inside(memory.stack),
            layers=self._inside(lambda it: layers.top_window(it, screen)) or (),
            frame=(frame := session.do(lambda it: it.camera.shot())),
            still=device.settled,
        )
        try:
            reading = observation.with_layers(device, frame, session.read(frame))
        except TextUnavailable as error:
            self.skip("layout contrast", error.why)
            return sample
        return replace(sample, lines=reading.lines, warnings=reading.warnings)

    def _inside(self, read: Callable[[Debugger], T]) -> T | None:
        with suppress(DebugUnavailable):
            return read(self.backend.debugger)
        return None


def _host(url: str) -> str:
    """A URL's rest may hold a key."""
    with suppress(ValueError):
        return urlsplit(url).hostname or "://"
    return "://"

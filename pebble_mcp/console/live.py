"""The emulators as the console follows them: their pictures, logs and the person's steps."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable
from pebble_mcp.devloop.emulator import state_file
from pebble_mcp.devloop.emulator.state_file import Recorded
from pebble_mcp.devloop.emulator.viewer import Viewer
from pebble_mcp.devloop.phone.report import RequestRow
from pebble_mcp.devloop.phone.traffic import Request
from pebble_mcp.devloop.session import incidents
from pebble_mcp.devloop.session.backend import Backend
from pebble_mcp.devloop.session.incidents import Crash
from pebble_mcp.devloop.session.pool import Emulators
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.errors import InputError, LimitError, PebbleError
from pebble_mcp.flow import parser, runner
from pebble_mcp.flow.results import PlatformRun
from pebble_mcp.flow.session import Session, Setup
from pebble_mcp.platforms import Platform
from pebble_mcp.settings import Settings

MAX_RECORDED = 1000


@dataclass(frozen=True)
class SeenCrash:
    crash: Crash
    at: float


class LiveWatch:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.steps: list[str] = []
        """What the person did, as a flow's lines."""
        self.last_crash: SeenCrash | None = None
        backend.debugger.missing = DebugUnavailable(
            "The console holds the debugger only after a step of your own.", "Take one."
        )
        self._driving = threading.Lock()
        self._searched_to = 0
        self._viewer: tuple[Recorded, Viewer] | None = None

    def viewer(self, emulator: Recorded) -> Viewer:
        if not self._viewer or self._viewer[0] != emulator:
            self._viewer = emulator, Viewer(emulator)
        return self._viewer[1]

    def listen(self) -> None:
        """Stay connected for the logs. It does not queue, or it would miss what an agent does."""
        if not self._driving.acquire(blocking=False):
            return
        try:
            with suppress(PebbleError):
                device = self._connected()
                # Any client that leaves turns the logs off for all.
                device.watch.enable_logs()
                device.recall()
                device.use(self.backend.debugger)
                self._find_crash(device)
        finally:
            self._driving.release()

    def play(self, text: str, setup: Setup, *, afresh: bool = False) -> PlatformRun:
        """Run steps in the watch's queue. `afresh` first does what a flow does as it starts."""
        flow = parser.parse(text)
        flow.require_valid()
        if flow.platforms:
            raise InputError("These steps name a platform.", "This is one watch.", "Leave it out.")
        if len(self.steps) + len(flow.steps) > MAX_RECORDED and not afresh:
            why = f"It holds {MAX_RECORDED:,} steps."
            raise LimitError("Your list of steps is full.", why, "Save it, or clear it.")
        if failure := runner.prepare(flow, setup):
            raise failure.as_error()
        with self._driving:
            # A crash from before is in `last_crash`, and is no failure of these steps.
            self.backend.logs.reported = self.backend.logs.end
            folder = setup.workspace.new_output("console")
            with Session(self.backend, setup, folder, start=False) as session:
                if afresh:
                    session.do(self.backend.reset, repeatable=True)
                    self.steps = []
                run = runner.run_steps(flow, session)
            # A step that crashed the app is the very one that a flow should repeat.
            played = len(run.trace) + run.untraced
            kept = played - 1 if run.failures and not run.incidents.fault else played
            self.steps += [statement.source for statement in flow.steps[:kept]]
            if fault := run.incidents.fault:
                self.last_crash, self._searched_to = SeenCrash(fault, time.time()), session.logs.end
        return run

    def text(self, setup: Setup) -> list[str]:
        with self._driving, Session(self.backend, setup, Path(), start=False) as session:
            frame = session.do(lambda device: device.camera.shot(), repeatable=True)
            return session.read(frame).text

    def requests(self, count: int) -> list[RequestRow] | None:
        """The latest, or None where they cannot be seen."""
        if (device := self.backend.device) and not device.watch.phone.hooked:
            return None
        return [RequestRow.of(it) for it in self.backend.logs.traffic.since(0, Request)[-count:]]

    @property
    def app(self) -> Path | None:
        """The project that was installed last, or else its bundle."""
        device = self.backend.device
        if not device or not device.cache.pbw:
            return None
        pbw = Path(device.cache.pbw)
        built = pbw.parent.name == "build" and (pbw.parent.parent / "wscript").exists()
        return pbw.parent.parent if built else pbw

    def _connected(self) -> Device:
        device = self.backend.connected()
        if not device or not device.watch.link.open:
            self.backend.disconnect()
            device = self.backend.device = self.backend.connect(may_boot=False)
        return device

    def _find_crash(self, device: Device) -> None:
        lines = self.backend.logs.since(self._searched_to)
        if not lines:
            return
        self._searched_to = lines[-1].cursor + 1
        if fault := incidents.find(lines, device).fault:
            self.last_crash = SeenCrash(fault, time.time())


class Watches:
    """It has connections of its own, as a second server would. With the agent's, looking at a
    watch would change which one the agent's calls mean, and use up its unread logs."""

    def __init__(self, settings: Settings) -> None:
        self.emulators = Emulators(settings)
        self._watches: dict[Platform, LiveWatch] = {}

    def running(self) -> dict[Platform, Recorded]:
        return {row.platform: row for row in state_file.running()}

    def of(self, platform: Platform) -> LiveWatch:
        return self._watches.setdefault(platform, LiveWatch(self.emulators.backend(platform)))

    def close(self) -> None:
        self.emulators.close()

"""One caller's exclusive use of a watch: it acts, looks and waits."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

from pebble_mcp import work
from pebble_mcp.devloop.debug.alloy import endings
from pebble_mcp.devloop.debug.commands.calls import vibration_rows
from pebble_mcp.devloop.emulator import hooks
from pebble_mcp.devloop.phone import control, report
from pebble_mcp.devloop.session import dialog, incidents, inspection, observation
from pebble_mcp.devloop.session.backend import Backend, Remedy
from pebble_mcp.devloop.session.observation import Events, Observation
from pebble_mcp.devloop.watch import apps, buttons
from pebble_mcp.devloop.watch.camera import SETTLE_SECONDS
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.errors import FlowError, PebbleError, WatchError
from pebble_mcp.files import safe_name
from pebble_mcp.locks import locked

T = TypeVar("T")
P = ParamSpec("P")
Action = Callable[Concatenate[Device, P], str | None]
"""Does something to a watch, and may return a note for the result."""

_POLL_SECONDS = 0.025
# Long enough for a menu to scroll; only a screen that never rests waits this long.
_BETWEEN_PRESSES_SECONDS = 0.6
_UNCAUGHT = "The phone-side JavaScript threw this, and nothing caught it."
_BLOCKED_SECONDS = 3.0
_DOUBTFUL = "presses changed nothing and may be lost: the machine or the app was very busy."


class WatchSession:
    """A context manager, which waits until the watch is free in every process."""

    device: Device
    """Set by the first `do`."""

    def __init__(self, backend: Backend, *, start: bool = False, read_only: bool = False) -> None:
        """`start` allows a boot. A `read_only` session does no more than reconnect."""
        self.backend = backend
        self.logs = backend.logs
        self.notes: list[str] = []
        self.recovery: list[str] = []
        """What was done about a wedge, for the result."""
        self.booted = False
        self.launched = False
        self.acted_at: int | None = None
        """The logs' cursor at the first action."""
        self.traffic_from = 0
        """The same for the phone's traffic."""
        self.tracks_change = False
        self.before = b""
        """With `tracks_change`, a glance at the screen before the last action."""
        self._start, self._read_only = start, read_only
        self._remedies: list[Remedy] = []
        self._checked: Device | None = None
        self._doing = False
        self.interrupted: WatchError | None = None
        self._since = self.logs.reported
        self._vibrations_since = 0
        self._previous_run: incidents.Incidents | None = None
        self._events, self._was_hung = Events(), False

    def __enter__(self) -> Self:
        name = self.backend.name
        with ExitStack() as held:
            lock = hooks.run_folder() / f"{safe_name(name)}.lock"
            held.enter_context(locked(lock, f"the {name} watch"))
            held.enter_context(self.logs.reserved())
            self._remedies = self.backend.remedies()[: 1 if self._read_only else None]
            self._since, launch = self.logs.reported, self.logs.launch
            self._vibrations_since = self.backend.debugger.vibrations_reported
            if launch.exited:
                # The caller has heard of that, and now means whatever runs instead.
                launch.had_input, launch.others_from = True, min(launch.others_from, self.logs.end)
            self._held = held.pop_all()
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        with self._held:
            if isinstance(error, PebbleError):
                error.details.setdefault("recovery", self.recovery or None)
            self.logs.reported = max(self.logs.reported, self._events.cursor or 0)
            self._events.phone.mark_reported()
            self.backend.release()

    def do(self, action: Callable[[Device], T], *, repeatable: bool = False) -> T:
        """Run `action` on a watch that answers. One that is not `repeatable` is never run twice,
        nor on a screen that a restart has changed."""
        if self._doing:
            # A frozen emulator, like a hung app, shows its last picture for ever.
            self.device.watch.check_unless_heard()
            return action(self.device)
        while True:
            began, self._doing, cursor = False, True, self.logs.end
            try:
                device = self._ready()
                if self.interrupted and not repeatable:
                    raise self.interrupted
                began = True
                return action(device)
            except Wedged as wedge:
                if began and not repeatable:
                    self.interrupted = _interrupted("this step may or may not have reached it")
                said = (line.message for line in self.logs.of_launch(cursor))
                if ending := next(filter(None, map(endings.logged, said)), None):
                    # That can restart the firmware. To try again would only repeat it.
                    self.backend.reconnect_after_reset()
                    self.interrupted = None
                    raise _failure(incidents.Crash.of(ending)) from wedge
                self._recover(wedge)
            finally:
                self._doing = False

    def act(self, action: Action[P], *arguments: P.args, **options: P.kwargs) -> None:
        """Change the watch's or the phone's state."""

        def run(device: Device) -> str | None:
            self._begin_action(device)
            note = action(device, *arguments, **options)
            control.settle(device)
            return note

        self.note(self.do(run))

    def send(self, action: Action[P], *arguments: P.args, **options: P.kwargs) -> None:
        """Give the app input, to which it may answer by exiting."""
        self.require_app()
        self.logs.launch.had_input = True
        self.act(action, *arguments, **options)

    def press(self, button: str, times: int = 1) -> None:
        def run(device: Device) -> str | None:
            doubtful = 0
            for remaining in reversed(range(times)):
                wait = _BETWEEN_PRESSES_SECONDS if remaining else SETTLE_SECONDS
                with device.settling(wait) as before:
                    sure = buttons.click(device, button)
                doubtful += not sure and device.camera.glance() == before
                if remaining:
                    self.check()
            return f"{doubtful} of {times} {_DOUBTFUL}" if doubtful else None

        self.send(run)

    def install(self, package: apps.Package, erase: bool) -> None:
        """Install and launch. `erase` drops this app's stored data."""
        replaced = self.logs.launch.app or package.bundle.uuid
        was_fine = self.launched and not self._events.incidents.fault

        def run(device: Device) -> None:
            self._begin_action(device)
            self.backend.install(device, package, erase)
            self.note(dialog.clear(device, self.backend.settings.cache_dir))

        self.interrupted = None
        # Only at the start can it be tried again with nothing lost to a restart.
        self.do(run, repeatable=self.acted_at is None)
        if not self.launched:
            # What ran before this session's first app is none of its news.
            self._events = replace(self._events, phone=report.PhoneNews())
        self.interrupted, self.launched = None, True
        earlier = (it for it in self.logs.since(self._since) if it.cursor < self.logs.launch.start)
        own = [line for line in earlier if line.app in (None, replaced)]
        self._previous_run = incidents.of_previous_run(own, self.device)
        self._since = self.logs.launch.start
        if was_fine and self._previous_run and (crash := self._previous_run.crash):
            why = "That was the run before, as it was closed for this install."
            raise FlowError(f"{crash}.", why, "Fix its clean-up; see previous_run.")

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Begin and end with the watch's state at its defaults. What came before is forgotten."""
        if not self.do(self.backend.reset, repeatable=True):
            self.backend.restart()
            self.do(self.backend.reset, repeatable=True)
        self._since = self.logs.end
        self._vibrations_since = self.backend.debugger.records.vibration_count
        try:
            yield
        finally:
            with work.shielded(), suppress(PebbleError):
                if self.backend.device:
                    self.do(self.backend.reset, repeatable=True)

    def stop(self, wipe: bool = False) -> bool:
        """Returns whether anything was running."""
        return self.backend.stop(wipe)

    def note(self, text: str | None) -> None:
        if text:
            self.notes.append(text)

    def look(
        self, path: Path, frame: Frame | None = None, corrected: bool = False, detail: bool = False
    ) -> Observation:
        """Save the screen, or a `frame` of it, at `path`. `detail` adds boxes and fonts."""

        def run(device: Device) -> Observation:
            self._notice_hang(device)
            cache_dir = self.backend.settings.cache_dir
            try:
                screen = observation.capture(
                    device, path, cache_dir, frame=frame, corrected=corrected, detail=detail
                )
            except WatchError as error:
                # There is no picture to go with it, but the hang's line is still known.
                if self.logs.launch.hung:
                    error.details["crash"] = self.events().incidents.crash
                raise
            return Observation(screen, self.events())

        return self.do(run, repeatable=True)

    def inspect(self, what: str, expression: str = "") -> object:
        return self.do(lambda device: inspection.inspect(device, what, expression))

    def events(self) -> Events:
        """What has happened in this launch since the session began."""
        cursor, exited = self.logs.end, self.logs.launch.exited or None
        lines = [line for line in self.logs.of_launch(self._since) if line.cursor < cursor]
        found, hung = self._events.incidents, self.logs.launch.hung
        if lines != self._events.logs or hung != self._was_hung:
            found, self._was_hung = incidents.find(lines, self.device), hung
        vibrations = vibration_rows(self.backend.debugger.new_vibrations(self._vibrations_since))
        self._events = Events(
            lines,
            found,
            cursor,
            self._previous_run,
            exited,
            vibrations or None,
            report.news(self.device, self._events.phone.entries if self.launched else ()),
        )
        return self._events

    def until(
        self, seconds: float, look: Callable[[], T], holds: Callable[[T], bool]
    ) -> tuple[T, bool]:
        """Look until what is seen holds or the time is up. Returns the last look, and which."""
        deadline = time.monotonic() + seconds

        def run(device: Device) -> tuple[T, bool]:
            while not holds(seen := look()):
                self.check()
                if time.monotonic() >= deadline:
                    return seen, False
                work.sleep(min(_POLL_SECONDS, deadline - time.monotonic()))
            return seen, True

        return self.do(run)

    def check(self) -> None:
        """Fail on a crash, an uncaught JavaScript error, or a restart that took the app away."""
        if self.interrupted:
            raise self.interrupted
        self.do(self._notice_hang)
        if fault := self.events().incidents.fault:
            raise _failure(fault)

    def require_app(self) -> None:
        """Fail if the app has exited though nothing asked it to."""
        if self.logs.launch.exited and not self.logs.launch.had_input:
            self.check()
            raise FlowError(
                "The app exited.",
                "No input had reached it. An app ends when main returns or no window is pushed.",
                "Push a window, then call app_event_loop(). If it is meant to exit, check its "
                "work with `expect log`.",
            )

    def _notice_hang(self, device: Device) -> None:
        launch = self.logs.launch
        if device.debugger.is_blocked(0 if launch.hung else _BLOCKED_SECONDS):
            launch.hung = True
        elif device.watch.starved != launch.hung:
            launch.hung = device.camera.is_hung()

    def _begin_action(self, device: Device) -> None:
        device.debugger.begin_action()
        if self.tracks_change:
            self.before = device.camera.glance()
        if self.acted_at is None:
            self.acted_at, self.traffic_from = self.logs.end, self.logs.traffic.end

    def _ready(self) -> Device:
        backend, boots = self.backend, self.backend.boots
        device = backend.connected()
        if not device or device is not self._checked:
            backend.attach_debugger()
        if not device:
            may_boot = not self._read_only and (self._start or bool(self.recovery))
            device = backend.device = backend.connect(may_boot)
        elif device is self._checked:
            device.watch.check_unless_heard()
            return device
        device.watch.probe()
        if backend.boots != boots:
            self.booted = True
            backend.attach_debugger()
            if self.acted_at is not None or not self._start:
                self.interrupted = self.interrupted or _interrupted("nothing was sent")
        # Another server may have used it last.
        device.recall()
        device.use(backend.debugger)
        self.device = self._checked = device
        return device

    def _recover(self, wedge: Wedged) -> None:
        if self.logs.launch.hung:
            wedge.why = "The app's hang has stopped the firmware too."
        try:
            while self._remedies:
                if done := self._remedies.pop(0)(wedge):
                    self.recovery.append(f"{wedge.why} {done}")
                    work.progress(done)
                    return
        finally:
            self.backend.disconnect()
        if self._read_only:
            wedge.advice = "This server is read-only, so it restarts nothing. Run `pebble kill`."
        raise self.backend.give_up(wedge)


def _failure(fault: incidents.Crash) -> FlowError:
    return FlowError(
        f"{fault}.",
        fault.hint or ("`crash` has the backtrace." if fault.kind else _UNCAUGHT),
        "Fix that, then run it again.",
    )


def _interrupted(outcome: str) -> WatchError:
    return WatchError(
        f"The watch stopped answering, and {outcome}.",
        "It answers again; see recovery. Input is never replayed: a press can send live data.",
        "Look with emu_screenshot, or start your app again with pebble_install.",
    )

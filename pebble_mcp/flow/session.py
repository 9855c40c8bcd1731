"""A watch's session with what steps add to it: the flow's folders, its shots and recordings."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pebble_mcp.devloop.phone import report
from pebble_mcp.devloop.phone.har import Recorder
from pebble_mcp.devloop.phone.traffic import Entry
from pebble_mcp.devloop.session import observation
from pebble_mcp.devloop.session.backend import Backend
from pebble_mcp.devloop.session.session import WatchSession
from pebble_mcp.devloop.text import Reading
from pebble_mcp.devloop.watch.apps import Package
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.errors import FlowError, WatchError
from pebble_mcp.files import safe_name
from pebble_mcp.flow.recording import Recording
from pebble_mcp.flow.results import PlatformRun, Shot
from pebble_mcp.flow.table import Step
from pebble_mcp.platforms import Platform
from pebble_mcp.settings import Settings
from pebble_mcp.workspace import Workspace

T = TypeVar("T")


@dataclass(frozen=True)
class Setup:
    """What is the same on every platform of a run."""

    settings: Settings
    workspace: Workspace
    file: Path | None = None
    update_baselines: bool = False
    packages: dict[str, Package] = field(default_factory=dict)
    platforms: tuple[Platform, ...] = ()
    """Those that the run is for, if they are known. Apps need be built for no others."""

    def base_for(self, text: str) -> Path | None:
        """Paths start beside the flow's file; one that is not there may start at the root."""
        if self.file and not (self.file.parent / text).exists():
            return None if (self.workspace.root / text).exists() else self.file.parent
        return self.file.parent if self.file else None

    def find(self, text: str | Path) -> Path:
        return self.workspace.resolve(text, self.base_for(str(text)))


class Session(WatchSession):
    def __init__(self, backend: Backend, setup: Setup, out_dir: Path, *, start: bool) -> None:
        super().__init__(backend, start=start)
        self.setup = setup
        self.out_dir = out_dir
        self.result = PlatformRun(backend.platform, recovery=self.recovery)
        self.awaits_app = bool(setup.packages)
        """Until its own app is launched, the faults of what runs are not the flow's."""
        self.matched_logs: set[int] = set()
        self.matched_traffic: set[Entry] = set()
        self.har: Recorder | None = None
        self.stored: dict[str, Frame] = {}
        """The baselines that this run has written or confirmed, by path."""
        self._recording: Recording | None = None

    def run(self, step: Step) -> None:
        try:
            self._run(step)
        except FlowError as error:
            if causes := report.causes(self.device):
                error.why = " ".join([f"{error.why.removesuffix('.')}.", *causes])
            raise
        finally:
            if self.har:
                self.har.save()

    def _run(self, step: Step) -> None:
        self.backend.debugger.trace(step.traces())
        try:
            step.run(self)
        except WatchError:
            # A crash or a hang is the cause of whatever else went wrong.
            if self.backend.device:
                self.check()
            raise
        self.check()

    @property
    def has_app(self) -> bool:
        """Whether what runs is what the steps are for."""
        return self.launched or not self.awaits_app

    def check(self) -> None:
        if self.has_app:
            super().check()

    def until_shown(
        self, seconds: float, look: Callable[[], T], holds: Callable[[T], bool]
    ) -> tuple[T, bool]:
        """Like `until`, for a look at the screen, which must be the app's."""

        def look_at_app() -> T:
            seen = look()
            self.require_app()
            return seen

        return self.until(seconds, look_at_app, holds)

    def read(self, frame: Frame) -> Reading:
        return observation.read(self.device, frame, self.setup.settings.cache_dir)

    def take_shot(self, name: str, frame: Frame | None = None) -> Shot:
        path = self.out_dir / f"{len(self.result.shots) + 1:02}-{safe_name(name, 'shot')}.png"
        self.result.shots.append(Shot(name, self.look(path, frame)))
        return self.result.shots[-1]

    def pause(self, seconds: float) -> None:
        self.until(
            seconds, lambda: self._recording and self.device.camera.rough_shot(), lambda _: False
        )

    def start_recording(self, name: str) -> None:
        self._recording = Recording(self.out_dir / f"{safe_name(name, 'recording')}.gif")
        self.device.camera.on_frame = self._recording.add
        self.do(lambda device: device.camera.rough_shot())

    def stop_recording(self) -> None:
        recording, self._recording = self._recording, None
        self.device.camera.on_frame = None
        if recording and recording.frames:
            self.result.recordings.append(recording.save())

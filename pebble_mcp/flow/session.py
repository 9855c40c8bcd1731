"""What steps work with: the watch, the flow's folders, and what earlier steps left."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pebble_mcp import work
from pebble_mcp.devloop.session import incidents, screen
from pebble_mcp.devloop.watch.apps import Package
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.errors import FlowError
from pebble_mcp.files import safe_name
from pebble_mcp.flow.recording import Recording
from pebble_mcp.flow.results import PlatformRun, Shot
from pebble_mcp.settings import Settings
from pebble_mcp.workspace import Workspace

T = TypeVar("T")

_POLL_SECONDS = 0.025
_CHECK_EVERY_SECONDS = 2.0


@dataclass(frozen=True)
class Setup:
    """What is the same on every platform of a run."""

    settings: Settings
    workspace: Workspace
    file: Path | None = None
    update_baselines: bool = False
    packages: dict[str, Package] = field(default_factory=dict)

    def base_for(self, text: str) -> Path | None:
        """Paths start beside the flow's file; one that is not there may start at the root."""
        if self.file and not (self.file.parent / text).exists():
            return None if (self.workspace.root / text).exists() else self.file.parent
        return self.file.parent if self.file else None

    def find(self, text: str) -> Path:
        return self.workspace.resolve(text, self.base_for(text))


class Session:
    def __init__(self, setup: Setup, device: Device, out_dir: Path, result: PlatformRun) -> None:
        self.setup = setup
        self.device = device
        self.out_dir = out_dir
        self.result = result
        self.before = b""
        """The screen that `expect change` compares with."""
        self.matched_logs: set[int] = set()
        self._checked_logs = device.logs.reported
        self._next_check = 0.0
        self._recording: Recording | None = None

    def take_shot(self, name: str, frame: Frame | None = None) -> Shot:
        path = self.out_dir / f"{len(self.result.shots) + 1:02}-{safe_name(name, 'shot')}.png"
        cache_dir = self.setup.settings.cache_dir
        shot = Shot(name, screen.capture(self.device, path, cache_dir, frame=frame))
        self.result.shots.append(shot)
        return shot

    def until(
        self, seconds: float, look: Callable[[], T], holds: Callable[[T], bool]
    ) -> tuple[T, bool]:
        """Look until what is seen holds or the time is up. Returns the last look, and which."""
        deadline = time.monotonic() + seconds
        while not holds(seen := look()):
            self.check_incidents()
            if time.monotonic() >= deadline:
                return seen, False
            # A frozen emulator shows its last picture for ever.
            if time.monotonic() > self._next_check:
                self.device.watch.check()
                self._next_check = time.monotonic() + _CHECK_EVERY_SECONDS
            work.sleep(min(_POLL_SECONDS, deadline - time.monotonic()))
        return seen, True

    def pause(self, seconds: float) -> None:
        look = self.device.camera.rough_shot if self._recording else lambda: None
        self.until(seconds, look, lambda _: False)

    def check_incidents(self) -> None:
        """Fail on a crash or an uncaught JavaScript error."""
        logs = self.device.logs
        lines = logs.since(max(self._checked_logs, logs.launch))
        if not lines:
            return
        self._checked_logs = lines[-1].cursor + 1
        if fault := incidents.find(lines, self.device).fault:
            raise FlowError(
                f"{fault}.",
                fault.hint or "The phone-side JavaScript threw this, and nothing caught it.",
                "Mend that line, then run it again.",
            )

    def start_recording(self, name: str) -> None:
        self.stop_recording()
        self._recording = Recording(self.out_dir / f"{safe_name(name, 'recording')}.gif")
        self.device.camera.on_frame = self._recording.add
        self.device.camera.rough_shot()

    def stop_recording(self) -> None:
        recording, self._recording = self._recording, None
        self.device.camera.on_frame = None
        if recording and recording.frames:
            self.result.recordings.append(recording.save())

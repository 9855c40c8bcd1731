"""What running a flow gives."""

from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop.session.incidents import Incidents
from pebble_mcp.devloop.session.observation import Events, Observation, Screen
from pebble_mcp.devloop.watch.logs import LogLine
from pebble_mcp.errors import FlowError, PebbleError
from pebble_mcp.flow.trace import TracedStep
from pebble_mcp.platforms import Platform


class Verdict(Enum):
    PASSED = "passed"
    FAILED = "failed"
    COULD_NOT_RUN = "could not run"


@dataclass(frozen=True)
class Shot:
    name: str
    observation: Observation

    @property
    def screen(self) -> Screen:
        return self.observation.screen


@dataclass(frozen=True)
class Failure:
    line: int
    step: str
    platform: Platform | None
    error: PebbleError
    pictures: dict[str, Path] = field(default_factory=dict)
    """`screen`, or else `expected`, `actual` and `diff`."""

    def as_error(self) -> FlowError:
        where = f"Line {self.line}"
        where += f" ({self.step[:80]})" if self.step else ""
        where += f" on {self.platform}" if self.platform else ""
        error = self.error
        return FlowError(f"{where}: {error.what}", error.why, error.next, **error.details)

    def explanation(self) -> list[str]:
        """Lines for a person."""
        error = self.as_error()
        return [line for line in (error.what, error.why, error.next) if line]


@dataclass
class PlatformRun:
    platform: Platform | None
    shots: list[Shot] = field(default_factory=list)
    recordings: list[Path] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    inspected: list[dict[str, object]] = field(default_factory=list)
    events: Events = field(default_factory=Events)
    recovery: list[str] = field(default_factory=list)
    could_run: bool = True
    """False when the fault lay with the machine and not with the app or the flow."""
    seconds: float = 0.0
    trace: list[TracedStep] = field(default_factory=list)
    untraced: int = 0
    """How many steps came before those that the trace keeps."""
    app: Bundle | None = None

    @property
    def verdict(self) -> Verdict:
        if not self.could_run:
            return Verdict.COULD_NOT_RUN
        return Verdict.FAILED if self.failures else Verdict.PASSED

    @property
    def logs(self) -> list[LogLine]:
        return self.events.logs

    @property
    def incidents(self) -> Incidents:
        return self.events.incidents


@dataclass(frozen=True)
class FlowRun:
    name: str
    out_dir: Path
    runs: list[PlatformRun]
    contact_sheet: Path | None = None
    id: str | None = None
    """In the history that the console shows."""

    @property
    def shots(self) -> list[Shot]:
        return [shot for run in self.runs for shot in run.shots]

    @property
    def failures(self) -> list[Failure]:
        return [failure for run in self.runs for failure in run.failures]

    @property
    def passed(self) -> bool:
        return not self.failures

"""A run as plain data with its pictures, from which the console and the reports show it."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pebble_mcp import bundle, platforms
from pebble_mcp.design.encoding import png
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.phone.report import RequestRow
from pebble_mcp.devloop.text import reader_for
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.errors import PebbleError
from pebble_mcp.files import MB, read_bytes
from pebble_mcp.flow import baselines, sheet
from pebble_mcp.flow.results import Failure, PlatformRun
from pebble_mcp.flow.trace import MAX_LOG_LINES

_RAW = ".pixels"


@dataclass(frozen=True)
class Picture:
    file: str
    """A key of the record's files."""
    caption: str
    about: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Baseline:
    path: str
    actual: str
    expected: str | None


@dataclass(frozen=True)
class Problem:
    lines: list[str]
    pictures: list[Picture] = field(default_factory=list)
    baseline: Baseline | None = None
    severity: str = "error"
    flow: str | None = None
    """One that shows the problem."""


@dataclass(frozen=True)
class StepRecord:
    line: int
    source: str
    seconds: float
    screen: str | None
    logs: list[str]
    requests: list[str] | None
    heap: str | None
    failed: bool


@dataclass(frozen=True)
class Part:
    """One flow on one platform, or one section of an audit."""

    title: str
    verdict: str
    """`passed`, `failed` or `could not run`; in an audit also `warning` or `note`."""
    seconds: float = 0.0
    problems: list[Problem] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    steps: list[StepRecord] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)
    safety_rules: list[str] = field(default_factory=list)
    app: str | None = None
    """The bundle, whose fonts the screens are read with."""


@dataclass
class Record:
    name: str
    kind: str = "flow"
    file: str | None = None
    """The flow's, by which it can be run again."""
    at: float = field(default_factory=time.time)
    parts: list[Part] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def verdict(self) -> str:
        verdicts = {part.verdict for part in self.parts}
        return next((it for it in ("failed", "could not run") if it in verdicts), "passed")

    def add_run(self, title: str, run: PlatformRun, safety_rules: Sequence[str] = ()) -> None:
        shots = [
            Picture(
                self.add_frame(shot.screen.frame),
                shot.name,
                [" | ".join(shot.screen.text or ()), *(shot.screen.warnings or ())],
            )
            for shot in run.shots
        ]
        steps = [
            StepRecord(
                it.line,
                it.source,
                it.seconds,
                self.add_frame(it.frame) if it.frame else None,
                it.logs,
                None if it.requests is None else [str(RequestRow.of(row)) for row in it.requests],
                it.heap,
                it.failed,
            )
            for it in run.trace
        ]
        dropped = [f"The trace lacks the first {run.untraced:,} steps."] if run.untraced else []
        part = Part(
            title,
            run.verdict.value,
            run.seconds,
            [self._problem(failure) for failure in run.failures],
            [*run.notes, *run.recovery, *dropped],
            shots + [it for path in run.recordings for it in self.add_picture(path, path.name)],
            steps,
            [] if steps else [str(line) for line in run.logs[-MAX_LOG_LINES:]],
            list(safety_rules),
            self._add(run.app.data, ".pbw") if run.app else None,
        )
        self.parts.append(part)

    def add_frame(self, frame: Frame) -> str:
        """As bare pixels, since making a PNG of each would slow the flow."""
        return self._add(frame.pixels, f".{frame.platform}{_RAW}")

    def add_picture(self, path: Path, caption: str) -> list[Picture]:
        """A PNG or a GIF, or nothing if it cannot be read."""
        with suppress(PebbleError):
            return [Picture(self._add(read_bytes(path, 64 * MB), path.suffix), caption)]
        return []

    def frame(self, file: str) -> Frame:
        return Frame(platforms.find(file.split(".")[1]), self.files[file])

    def image(self, file: str) -> tuple[bytes, str]:
        """The picture, and its media type."""
        if file.endswith(_RAW):
            return png(self.frame(file).image()), "image/png"
        return self.files[file], "image/gif" if file.endswith(".gif") else "image/png"

    def texts(self, part: Part, cache_dir: Path) -> dict[str, str]:
        """What each step's screen says, or why that is not known. Read only when it is shown."""
        screens = {step.screen for step in part.steps if step.screen}
        try:
            app = bundle.parse(self.files[part.app], "the app") if part.app else None
            readers = {
                platform: reader_for(platform, sdk.find_sdk(), app, cache_dir)
                for platform in {self.frame(screen).platform for screen in screens}
            }
        except PebbleError as error:
            return dict.fromkeys(screens, f"Not read. {error.why}")
        frames = {screen: self.frame(screen) for screen in screens}
        return {
            screen: "\n".join(readers[frame.platform].read(frame.pixels).text)
            for screen, frame in frames.items()
        }

    def _problem(self, failure: Failure) -> Problem:
        lines, error, platform = failure.explanation(), failure.error, failure.platform
        with suppress(PebbleError):
            if isinstance(error, baselines.Mismatch) and error.baseline and platform:
                actual = baselines.load(failure.pictures["actual"], platform)
                stored = failure.pictures.get("expected")
                expected = baselines.load(stored, platform) if stored else None
                return self._mismatch(lines, error.baseline, expected, actual)
        screen = failure.pictures.get("screen")
        return Problem(lines, self.add_picture(screen, f"Line {failure.line}") if screen else [])

    def _mismatch(
        self, lines: list[str], path: Path, expected: Frame | None, actual: Frame
    ) -> Problem:
        now = Picture(self.add_frame(actual), "Actual")
        if not expected:
            return Problem(lines, [now], Baseline(str(path), now.file, None))
        before = Picture(self.add_frame(expected), "Expected")
        marked = sheet.marked(actual, baselines.differing_pixels(expected, actual))
        pictures = [before, now, Picture(self._add(png(marked), ".png"), "Difference")]
        return Problem(lines, pictures, Baseline(str(path), now.file, before.file))

    def _add(self, data: bytes, suffix: str) -> str:
        name = f"{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
        self.files[name] = data
        return name

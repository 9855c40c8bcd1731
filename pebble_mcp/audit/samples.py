"""What the scenarios gather, as plain data. Rules read nothing else."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pebble_mcp.devloop.debug.commands.calls import Activity, VibrationRow
from pebble_mcp.devloop.debug.commands.layers import Layer
from pebble_mcp.devloop.debug.commands.memory import HeapReport, StackReport
from pebble_mcp.devloop.session.incidents import Crash
from pebble_mcp.devloop.text import Line
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.platforms import Platform


@dataclass(frozen=True, eq=False)
class Sample:
    """The app after one step."""

    step: str
    tag: str = ""
    """What this moment is to its scenario."""
    frame: Frame | None = None
    still: bool = True
    lines: Sequence[Line] = ()
    warnings: Sequence[str] = ()
    layers: Sequence[Layer] = ()
    heap: HeapReport | None = None
    stack: StackReport | None = None
    activity: Activity | None = None
    vibrations: Sequence[VibrationRow] = ()
    """Since the sample before."""
    hosts: Sequence[str] = ()
    """That of each request since the launch, or the last `mark`."""
    asked_position: bool = False
    dropped: Sequence[str] = ()
    """Why messages to the watch were dropped."""
    fault: Crash | None = None
    exited: bool = False

    @property
    def text(self) -> list[str]:
        return [line.text for line in self.lines]


@dataclass(eq=False)
class Run:
    """One flow of a scenario, as far as it got."""

    scenario: str
    rule: str = "crash"
    """The one that a fault in it belongs to."""
    when: str = ""
    """What it does, to follow a message: `when the server answers 503`."""
    period: int = 0
    """The seconds between its samples with the tag `cycle`, where time is what repeats."""
    samples: list[Sample] = field(default_factory=list)

    @property
    def fault(self) -> Crash | None:
        return self.samples[-1].fault if self.samples else None

    def tagged(self, tag: str) -> list[Sample]:
        return [it for it in self.samples if it.tag == tag and not it.fault and not it.exited]

    def steps_to(self, sample: Sample) -> list[str]:
        return [it.step for it in self.samples[: self.samples.index(sample) + 1]]


@dataclass
class Runs:
    """All that was gathered on one platform."""

    platform: Platform
    face: bool
    runs: list[Run] = field(default_factory=list)
    alloy: bool = False

    def of(self, *scenarios: str) -> list[Run]:
        return [run for run in self.runs if not scenarios or run.scenario in scenarios]

    def samples(self, *scenarios: str) -> Iterator[tuple[Run, Sample]]:
        """Those of a running app that has not failed."""
        for run in self.of(*scenarios):
            yield from ((run, it) for it in run.samples if not it.fault and not it.exited)


def cause_of(fault: Crash) -> tuple[object, ...]:
    """The same for one bug on every platform, though addresses differ."""
    if fault.kind in ("hang", "stack_overflow"):
        # The line at which these are caught is chance.
        return ("fault", fault.kind)
    if fault.file:
        return ("fault", fault.file, fault.line)
    return ("fault", re.sub(r"0x\w+|\d+", "", fault.message))

"""Apps, buttons, waiting and pictures."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pebble_mcp.devloop.watch import apps, buttons
from pebble_mcp.flow.arguments import Choice, Flag, Name, Number, Rest, Whole
from pebble_mcp.flow.recording import MAX_SECONDS
from pebble_mcp.flow.session import Session, Setup
from pebble_mcp.flow.table import Step, step

MAX_HOLD_MS = 30_000

Button = Annotated[str, Choice("The button", tuple(buttons.BUTTONS))]
FileName = Annotated[str, Name("The name")]


@step("app", "DIR [keep]")
@dataclass(frozen=True)
class App(Step):
    """Build the project if it is stale, install it, and start it with no stored data. `keep`
    keeps the data."""

    target: Annotated[str | Path, Rest("The path")]
    keep: Annotated[bool, Flag("keep")] = False

    def prepare(self, setup: Setup) -> None:
        if (target := str(self.target)) not in setup.packages:
            source = apps.locate(target, setup.workspace, setup.base_for(target))
            setup.packages[target] = apps.obtain(source, setup.settings, setup.platforms)

    def run(self, session: Session) -> None:
        session.install(session.setup.packages[str(self.target)], erase=not self.keep)


@step("pbw", "PATH [keep]")
@dataclass(frozen=True)
class Pbw(App):
    """The same for a bundle, or for an appstore id."""


@step("relaunch")
@dataclass(frozen=True)
class Relaunch(Step):
    """Close the app if it runs, and start it again with its data."""

    def run(self, session: Session) -> None:
        session.run(Exit())
        session.act(apps.launch)


@step("exit")
@dataclass(frozen=True)
class Exit(Step):
    """Close the app as a user would, so that its clean-up runs and `heap` is reported."""

    def run(self, session: Session) -> None:
        session.act(apps.leave)


@step("press", "BUTTON [N]")
@dataclass(frozen=True)
class Press(Step):
    """Press `back`, `up`, `select` or `down`, N times. Each press waits for a still screen."""

    button: Button
    times: Annotated[int, Whole("The count", 1, 200)] = 1

    def run(self, session: Session) -> None:
        session.press(self.button, self.times)


@step("doublepress", "BUTTON")
@dataclass(frozen=True)
class DoublePress(Step):
    """Two presses, close enough to count as a double click."""

    button: Button

    def run(self, session: Session) -> None:
        session.send(buttons.double_click, self.button)


@step("longpress", "BUTTON [MS]")
@dataclass(frozen=True)
class LongPress(Step):
    """Hold a button, by default for 1000 ms."""

    button: Button
    ms: Annotated[int, Whole("The duration in ms", 1, MAX_HOLD_MS, "ms")] = 1000

    def run(self, session: Session) -> None:
        session.send(buttons.hold, self.button, self.ms / 1000)


@step("tap")
@dataclass(frozen=True)
class Tap(Step):
    """A flick of the wrist, as the accelerometer reports it. It is not a touch."""

    def run(self, session: Session) -> None:
        session.send(buttons.tap)


@step("wait", "SECONDS")
@dataclass(frozen=True)
class Wait(Step):
    """Let real time pass. An `expect` is quicker and surer."""

    seconds: Annotated[float, Number("The time in seconds", 0, 3600, "s")]

    def run(self, session: Session) -> None:
        session.pause(self.seconds)


@step("shot", "NAME")
@dataclass(frozen=True)
class Shot(Step):
    """Save the screen as `NN-NAME.png`."""

    name: FileName

    def run(self, session: Session) -> None:
        session.take_shot(self.name)
        session.require_app()


@step("record", "NAME [SECONDS]")
@dataclass(frozen=True)
class Record(Step):
    """Save the next SECONDS as `NAME.gif`, with true timing. Without SECONDS it films the steps
    that follow, until `record stop` or the flow's end."""

    name: FileName
    seconds: Annotated[float | None, Number("The time in seconds", 0.1, MAX_SECONDS, "s")] = None

    def run(self, session: Session) -> None:
        session.stop_recording()
        if self.seconds or self.name.lower() != "stop":
            session.start_recording(self.name)
        if self.seconds:
            session.pause(self.seconds)
            session.stop_recording()

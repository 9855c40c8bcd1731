"""Apps, buttons, waiting and pictures."""

from dataclasses import dataclass

from pebble_mcp import platforms
from pebble_mcp.devloop.watch.apps import install
from pebble_mcp.devloop.watch.camera import SETTLE_SECONDS
from pebble_mcp.devloop.watch.device import BUTTONS
from pebble_mcp.flow.recording import MAX_SECONDS
from pebble_mcp.flow.session import Session
from pebble_mcp.flow.table import Action, Role, step
from pebble_mcp.flow.words import Words
from pebble_mcp.platforms import Platform

MAX_HOLD_MS = 30_000

# Long enough for a menu to scroll; only a screen that never rests waits this long.
_BETWEEN_PRESSES_SECONDS = 0.6
_DOUBTFUL = "presses changed nothing and may be lost: the machine or the app was very busy."


@dataclass(frozen=True)
class Launch:
    """An action whose target the runner builds or downloads before the flow starts."""

    target: str
    keep: bool

    def __call__(self, session: Session) -> None:
        install(session.device, session.setup.packages[self.target], erase=not self.keep)


@dataclass(frozen=True)
class OnPlatforms:
    """The parser takes this out of the steps."""

    platforms: tuple[Platform, ...]

    def __call__(self, _session: Session) -> None:
        return None


@step("app", "DIR [keep]")
def app(words: Words) -> Action:
    """Build the project if it is stale, install it, and start it with no stored data. `keep`
    keeps the data."""
    keep = len(words.peek(2)) > 1 and words.ends_with("keep")
    return Launch(words.rest("The path"), keep)


@step("pbw", "PATH [keep]")
def pbw(words: Words) -> Action:
    """The same for a bundle, or for an appstore id."""
    return app(words)


@step("platforms", "NAME…", Role.LOOKS)
def on_platforms(words: Words) -> Action:
    """Run the whole flow on each of these."""
    names = [words.text("A platform")]
    while words:
        names.append(words.text("A platform"))
    parts = [part for name in names for part in name.split(",") if part]
    return OnPlatforms(tuple(map(platforms.find, parts or names)))


@step("press", "BUTTON [N]")
def press(words: Words) -> Action:
    """Press `back`, `up`, `select` or `down`, N times. Each press waits for a still screen."""
    button = words.choice("The button", BUTTONS)
    times = words.whole("The count", 1, 200) if words else 1

    def run(session: Session) -> str | None:
        device, doubtful = session.device, 0
        for left in reversed(range(times)):
            with device.settling(_BETWEEN_PRESSES_SECONDS if left else SETTLE_SECONDS) as before:
                sure = device.click(button)
            doubtful += not sure and device.camera.glance() == before
            session.check_incidents()
        return f"{doubtful} of {times} {_DOUBTFUL}" if doubtful else None

    return run


@step("doublepress", "BUTTON")
def doublepress(words: Words) -> Action:
    """Two presses, close enough to count as a double click."""
    button = words.choice("The button", BUTTONS)

    def run(session: Session) -> None:
        with session.device.settling():
            session.device.double_click(button)

    return run


@step("longpress", "BUTTON [MS]")
def longpress(words: Words) -> Action:
    """Hold a button, by default for 1000 ms."""
    button = words.choice("The button", BUTTONS)
    milliseconds = words.whole("The duration in ms", 1, MAX_HOLD_MS, "ms") if words else 1000

    def run(session: Session) -> None:
        with session.device.settling():
            session.device.hold(button, milliseconds / 1000)

    return run


@step("tap", "")
def tap(_words: Words) -> Action:
    """A flick of the wrist, as the accelerometer reports it. It is not a touch."""

    def run(session: Session) -> None:
        with session.device.settling():
            session.device.tap()

    return run


@step("wait", "SECONDS", Role.LOOKS)
def wait(words: Words) -> Action:
    """Let real time pass. An `expect` is quicker and surer."""
    seconds = words.number("The time in seconds", 0, 3600, "s")
    return lambda session: session.pause(seconds)


@step("shot", "NAME", Role.LOOKS)
def shot(words: Words) -> Action:
    """Save the screen as `NN-NAME.png`."""
    name = words.name()

    def run(session: Session) -> None:
        session.take_shot(name)

    return run


@step("record", "NAME [SECONDS]", Role.LOOKS)
def record(words: Words) -> Action:
    """Save the next SECONDS as `NAME.gif`, with true timing. Without SECONDS it films the steps
    that follow, until `record stop` or the flow's end."""
    if words.peek(2) == ["stop"]:
        words.word("stop")
        return lambda session: session.stop_recording()
    name = words.name()
    seconds = words.number("The time in seconds", 0.1, MAX_SECONDS, "s") if words else None

    def run(session: Session) -> None:
        session.start_recording(name)
        if seconds:
            session.pause(seconds)
            session.stop_recording()

    return run

"""The touch screen and the microphone."""

from dataclasses import dataclass
from typing import Annotated, Any

from pebble_mcp.devloop.text import Line
from pebble_mcp.devloop.text.phrases import tidy
from pebble_mcp.devloop.watch import dictation, touch
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.errors import FlowError, WatchError, quoted
from pebble_mcp.flow.arguments import Argument, Choice, Rest, Whole
from pebble_mcp.flow.session import Session
from pebble_mcp.flow.table import Step, step
from pebble_mcp.flow.words import StepError, Words, quote

_APPEAR_SECONDS = 5.0
_X, _Y = Whole("X", 0, 1000), Whole("Y", 0, 1000)


class _Target(Argument):
    """A text, or the X of a point."""

    def take(self, words: Words) -> Any:
        if words and not words[0].literal and words[0].text.lstrip("+-−")[:1].isdigit():
            return _X.check(words.next("X").text)
        return Rest(self.what).take(words)

    def check(self, value: Any) -> Any:
        return super().check(value) if isinstance(value, str) else _X.check(value)

    def show(self, value: Any) -> str:
        return quote(value) if isinstance(value, str) else str(value)


class _Spoken(Rest):
    def take(self, words: Words) -> Any:
        words.refuse_cut_word()
        return super().take(words)

    def check(self, value: Any) -> str:
        text = " ".join(super().check(value).split())
        if len(text.encode()) > dictation.MAX_BYTES or min(text) < " ":
            raise StepError(
                f"{quoted(value)} cannot be dictated.",
                f"Use up to {dictation.MAX_BYTES} bytes, with no control characters.",
            )
        return text


@step("touch", 'X Y|"TEXT"')
@dataclass(frozen=True)
class Touch(Step):
    """Tap the touch screen of emery or gabbro: a pixel, or the middle of the line that says
    this."""

    target: Annotated[int | str, _Target("The point or the text")]
    y: Annotated[int | None, _Y] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.target, str) != (self.y is None):
            raise StepError(
                "A touch takes two numbers, or one text.",
                'Write it like touch 100 120, or touch "7" for a number on the screen.',
            )

    def run(self, session: Session) -> None:
        session.do(touch.require_touch, repeatable=True)
        if isinstance(self.target, str):
            session.send(touch.touch, *_middle_of(session, self.target))
        else:
            session.send(touch.touch, self.target, self.y or 0)


@step("swipe", "up|down|left|right")
@dataclass(frozen=True)
class Swipe(Step):
    """A quick stroke through the touch screen's middle, in this direction."""

    direction: Annotated[str, Choice("The direction", tuple(touch.DIRECTIONS))]

    def run(self, session: Session) -> None:
        session.send(touch.swipe, self.direction)


@step("dictate", '"…"')
@dataclass(frozen=True)
class Dictate(Step):
    """What the next dictation hears. Unless the app has turned confirmation off, the watch then
    shows the words, and `press select` accepts them."""

    text: Annotated[str, _Spoken("The text")]

    def run(self, session: Session) -> None:
        session.act(_prepare_dictation, self.text)


@step("dictate fail")
@dataclass(frozen=True)
class DictateFail(Step):
    """The next dictation ends in `DictationSessionStatusFailureConnectivityError`, after the
    watch's error dialog of 5 s."""

    def run(self, session: Session) -> None:
        session.act(_prepare_dictation, None)


def _middle_of(session: Session, text: str) -> touch.Point:
    def matching(lines: list[Line]) -> list[Line]:
        whole = [line for line in lines if line.text == tidy(text)]
        return whole or [line for line in lines if tidy(text) in line.text]

    lines, _ = session.until_shown(
        _APPEAR_SECONDS,
        lambda: session.read(session.device.camera.shot()).lines,
        lambda seen: bool(matching(seen)),
    )
    width, height = session.device.platform.size
    points = [
        ((max(x, 0) + min(x + w, width)) // 2, (max(y, 0) + min(y + h, height)) // 2)
        for x, y, w, h in (line.box for line in matching(lines))
    ]
    if not points:
        said = " | ".join(line.text for line in lines)
        raise FlowError(
            f"No line of the screen says {quoted(text, 200)}, so nothing was touched.",
            f"It says: {said}" if said else "It shows no text.",
            "Correct the text, or give the point: touch X Y.",
        )
    if len(points) > 1:
        raise FlowError(
            f"{len(points)} lines say {quoted(text, 200)}, so nothing was touched.",
            f"They are at {', '.join(f'{x} {y}' for x, y in points[:8])}.",
            "Give more of the text, or the point: touch X Y.",
        )
    return points[0]


def _prepare_dictation(device: Device, text: str | None) -> None:
    device.require_emulator()
    if "PBL_MICROPHONE" not in device.platform.defines:
        raise WatchError(
            f"{device.platform} has no microphone.",
            "dictation_session_create() gives NULL there.",
            "Run this flow on another platform.",
            code="unsupported",
        )
    before = device.camera.glance()
    if device.dictation.prepare(text):
        device.settled = device.camera.settle(before)

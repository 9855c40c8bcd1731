"""The watch's state."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, available_timezones

from pebble_mcp.devloop.watch import state
from pebble_mcp.errors import closest, quoted
from pebble_mcp.flow.arguments import Choice, Flag, Number, Rest, Switch, Whole
from pebble_mcp.flow.session import Session
from pebble_mcp.flow.table import Step, step
from pebble_mcp.flow.words import StepError, Words

_MOMENT = re.compile(
    r"(?:(\d{4}-\d\d-\d\d)[t ])?(\d\d?:\d\d(?::\d\d)?) ?(z|[+-]\d\d:?\d\d|[a-z][\w/+-]*)?", re.I
)
_GAP = re.compile(r"\+([0-9]{1,3}) ?([smhd])", re.I)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_POSES = {
    "flat": (0, 0, -1000),
    "tilt-left": (-1000, 0, 0),
    "tilt-right": (1000, 0, 0),
    "tilt-forward": (0, 1000, 0),
    "tilt-back": (0, -1000, 0),
}
_HEALTH = (*state.HEALTH_METRICS, state.HEART_RATE)

On = Annotated[bool, Switch("The state")]


class _When(Rest):
    """Kept as text, since `now` and a time without a date depend on when they run."""

    def check(self, value: Any) -> str:
        text = value.isoformat(timespec="seconds") if isinstance(value, datetime) else str(value)
        if text.lower() != "now" and not _GAP.fullmatch(text):
            _moment(text)
        return text

    def show(self, value: Any) -> str:
        return str(value)


@step("time", "[DATE]HH:MM [ZONE] [hold]")
@dataclass(frozen=True)
class Time(Step):
    """Set the clock, which then runs on: `time 2026-03-08T10:09`, `time 10:09 Europe/Berlin`,
    `time now`, `time +2m` (or s, h, d). The zone is UTC unless a name or an offset is given.
    The face redraws. With `hold` the clock stands there, for a baseline that shows seconds."""

    when: Annotated[str | datetime, _When("The time")]
    hold: Annotated[bool, Flag("hold")] = False

    def run(self, session: Session) -> None:
        earlier = len(session.notes)
        if gap := _GAP.fullmatch(text := str(self.when)):
            seconds = int(gap[1]) * _UNIT_SECONDS[gap[2].lower()]
            session.act(state.skip_time, timedelta(seconds=seconds), self.hold)
        else:
            session.act(state.set_time, None if text.lower() == "now" else _moment(text), self.hold)
        if not session.has_app:
            # They are about whatever ran before this flow.
            del session.notes[earlier:]


@step("clock", "12h|24h")
@dataclass(frozen=True)
class Clock(Step):
    """The time style. The face redraws."""

    style: Annotated[str, Choice("The style", ("12h", "24h"))]

    def run(self, session: Session) -> None:
        session.act(state.set_clock_style, self.style == "24h")


@step("battery", "PERCENT [charging]")
@dataclass(frozen=True)
class Battery(Step):
    """The charge. Apps get it in steps of 10."""

    percent: Annotated[int, Whole("The percentage", 0, 100, "%")]
    charging: Annotated[bool, Flag("charging")] = False

    def run(self, session: Session) -> None:
        session.act(state.set_battery, self.percent, self.charging)


@step("bluetooth", "on|off")
@dataclass(frozen=True)
class Bluetooth(Step):
    """The link to the phone. The firmware tells apps of a loss only after 25 s."""

    on: On

    def run(self, session: Session) -> None:
        session.act(state.set_bluetooth, self.on)


@step("quickview", "on|off")
@dataclass(frozen=True)
class QuickView(Step):
    """Timeline Quick View, the bar that covers the bottom of a watchface."""

    on: On

    def run(self, session: Session) -> None:
        session.act(state.set_quick_view, self.on)


@step("quiettime", "on|off")
@dataclass(frozen=True)
class QuietTime(Step):
    """What `quiet_time_is_active()` gives. Apps get no event for it."""

    on: On

    def run(self, session: Session) -> None:
        session.act(state.set_quiet_time, self.on)


@step("contentsize", "small|medium|large|x-large")
@dataclass(frozen=True)
class ContentSize(Step):
    """The preferred text size. The app restarts."""

    size: Annotated[str, Choice("The size", state.CONTENT_SIZES)]

    def run(self, session: Session) -> None:
        session.act(state.set_content_size, self.size)


@step("compass", "DEGREES")
@dataclass(frozen=True)
class Compass(Step):
    """The heading, clockwise from north. After SDK 4.9.148, emery, flint and gabbro have no
    compass."""

    degrees: Annotated[float, Number("The heading", 0, 360, "°")]

    def run(self, session: Session) -> None:
        session.act(state.set_compass, self.degrees)


@step("accel", "X Y Z")
@dataclass(frozen=True)
class Accel(Step):
    """Steady acceleration in milli-g, or `flat`, `tilt-left`, `tilt-right`, `tilt-forward` or
    `tilt-back`."""

    x: Annotated[int, Whole("X", -4000, 4000)]
    y: Annotated[int, Whole("Y", -4000, 4000)]
    z: Annotated[int, Whole("Z", -4000, 4000)]

    @classmethod
    def parse(cls, words: Words) -> Self:
        if len(words) == 1:
            return cls(*_POSES[Choice("The pose", _POSES).check(words[0].text)])
        return super().parse(words)

    def run(self, session: Session) -> None:
        session.act(state.set_acceleration, self.x, self.y, self.z)


@step("health", "METRIC VALUE")
@dataclass(frozen=True)
class Health(Step):
    """Today's `steps`, `distance` (metres), `calories`, `resting_calories`, `active_minutes`,
    `sleep_minutes` or `restful_minutes`, or the `heart_rate`. Needs SDK 4.33 or later, and
    emery, flint or gabbro; the heart rate needs emery."""

    metric: Annotated[str, Choice("The metric", _HEALTH)]
    value: Annotated[int, Whole("The value", 0, 1_000_000)]

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.metric == state.HEART_RATE:
            Whole("The value", 0, 255).check(self.value)

    def run(self, session: Session) -> None:
        session.act(state.set_health, self.metric, self.value)


def _moment(text: str) -> datetime:
    found = _MOMENT.fullmatch(text)
    try:
        if not found:
            raise ValueError
        zone = _zone(found[3])
        day = found[1] or datetime.now(zone).date().isoformat()
        moment = datetime.fromisoformat(f"{day}T{found[2].zfill(5 if len(found[2]) < 6 else 8)}")
    except ValueError:
        raise StepError(
            f"{quoted(text)} is not a time.",
            "Write it like 2026-03-08T10:09 (24 hours) or +2m.",
        ) from None
    if not 2000 <= moment.year <= 2037:
        raise StepError("The year must be from 2000 to 2037, which is what the watch can hold.")
    return moment.replace(tzinfo=zone)


def _zone(text: str | None) -> tzinfo:
    if not text or text.upper() in ("Z", "UTC"):
        return UTC
    if text[0] in "+-":
        return datetime.strptime(text, "%z").tzinfo or UTC
    names = available_timezones()
    guess = closest(text, names)
    if guess and guess.lower() == text.lower():
        return ZoneInfo(guess)
    fix = f"Did you mean {guess}?" if guess else "Use one like Europe/Berlin or +02:00."
    raise StepError(f"{quoted(text)} is not a time zone.", fix)

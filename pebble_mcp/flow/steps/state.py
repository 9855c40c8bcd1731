"""The watch's state."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from pebble_mcp.devloop.watch import state
from pebble_mcp.errors import closest, quoted
from pebble_mcp.flow.table import Action, step
from pebble_mcp.flow.words import StepError, Words

_MOMENT = re.compile(
    r"(?:(\d{4}-\d\d-\d\d)[t ])?(\d\d?:\d\d(?::\d\d)?) ?(z|[+-]\d\d:?\d\d|[a-z][\w/+-]*)?", re.I
)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_POSES = {
    "flat": (0, 0, -1000),
    "tilt-left": (-1000, 0, 0),
    "tilt-right": (1000, 0, 0),
    "tilt-forward": (0, 1000, 0),
    "tilt-back": (0, -1000, 0),
}
_HEALTH = (*state.HEALTH_METRICS, state.HEART_RATE)


@step("time", "[DATE]HH:MM [ZONE]")
def time(words: Words) -> Action:
    """Set the clock, which then runs on: `time 2026-03-08T10:09`, `time 10:09 Europe/Berlin`,
    `time now`, `time +2m` (or s, h, d). The zone is UTC unless a name or an offset is given.
    The face redraws."""
    text = words.rest("The time")
    if gap := re.fullmatch(r"\+([0-9]{1,3}) ?([smhd])", text.lower()):
        ahead = timedelta(seconds=int(gap[1]) * _UNIT_SECONDS[gap[2]])
        return lambda session: state.skip_time(session.device, ahead)
    moment = None if text.lower() == "now" else _moment(text)
    return lambda session: state.set_time(session.device, moment)


@step("clock", "12h|24h")
def clock(words: Words) -> Action:
    """The time style. The face redraws."""
    is_24_hour = words.choice("The style", ("12h", "24h")) == "24h"
    return lambda session: state.set_clock_style(session.device, is_24_hour)


@step("battery", "PERCENT [charging]")
def battery(words: Words) -> Action:
    """The charge. Apps get it in steps of 10."""
    charging = words.ends_with("charging")
    percent = words.whole("The percentage", 0, 100, "%")
    return lambda session: state.set_battery(session.device, percent, charging)


@step("bluetooth", "on|off")
def bluetooth(words: Words) -> Action:
    """The link to the phone. The firmware tells apps of a loss only after 25 s."""
    connected = words.switch()
    return lambda session: state.set_bluetooth(session.device, connected)


@step("quickview", "on|off")
def quickview(words: Words) -> Action:
    """Timeline Quick View, the bar that covers the bottom of a watchface."""
    shown = words.switch()
    return lambda session: state.set_quick_view(session.device, shown)


@step("contentsize", "small|medium|large|x-large")
def contentsize(words: Words) -> Action:
    """The preferred text size. The app restarts."""
    size = words.choice("The size", state.CONTENT_SIZES)
    return lambda session: state.set_content_size(session.device, size)


@step("compass", "DEGREES")
def compass(words: Words) -> Action:
    """The heading, clockwise from north."""
    degrees = words.number("The heading", 0, 360, "°")
    return lambda session: state.set_compass(session.device, degrees)


@step("accel", "X Y Z")
def accel(words: Words) -> Action:
    """Steady acceleration in milli-g, or `flat`, `tilt-left`, `tilt-right`, `tilt-forward` or
    `tilt-back`."""
    if len(words.peek(2)) == 1:
        x, y, z = _POSES[words.choice("The pose", _POSES)]
    else:
        x, y, z = (words.whole(axis, -4000, 4000) for axis in "XYZ")
    return lambda session: state.set_acceleration(session.device, x, y, z)


@step("health", "METRIC VALUE")
def health(words: Words) -> Action:
    """Today's `steps`, `distance` (metres), `calories`, `resting_calories`, `active_minutes`,
    `sleep_minutes` or `restful_minutes`, or the `heart_rate`. Needs an SDK after 4.9.148."""
    metric = words.choice("The metric", _HEALTH)
    value = words.whole("The value", 0, 255 if metric == state.HEART_RATE else 1_000_000)
    return lambda session: state.set_health(session.device, metric, value)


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

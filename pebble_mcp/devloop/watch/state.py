"""Setting an emulated watch's state. A function returns a note when it had no effect, or less."""

import random
import struct
import time
from collections.abc import Callable
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from libpebble2.communication.transports.qemu import protocol as qemu
from libpebble2.protocol.apps import AppRunState
from libpebble2.protocol.blobdb import BlobCommand, BlobResponse, BlobStatus, InsertCommand
from libpebble2.protocol.system import SetUTC, TimeMessage

from pebble_mcp.devloop.clock import driver
from pebble_mcp.devloop.phone import control, messages
from pebble_mcp.devloop.sdk import INSTALL_SDK
from pebble_mcp.devloop.watch import apps
from pebble_mcp.devloop.watch.camera import WatchClock
from pebble_mcp.devloop.watch.connection import stopped
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import ANSWER_SECONDS, Wedged
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import WatchError

CONTENT_SIZES = ("small", "medium", "large", "x-large")
HEALTH_METRICS = {
    # The firmware's id, and its units in one of ours.
    "steps": (0, 1),
    "active_minutes": (1, 60),
    "resting_calories": (2, 1),
    "calories": (3, 1),
    "distance": (4, 1),
    "sleep_minutes": (5, 60),
    "restful_minutes": (6, 60),
}
HEART_RATE = "heart_rate"

_HEALTH_PROTOCOL, _HEART_PROTOCOL, _EXCELLENT_SIGNAL = 12, 13, 4
_SETTINGS_DATABASE = 0x0C
_NEW_BOARDS = ("emery", "flint", "gabbro")
_FIRST_SDK_WITH_NEW_BOARDS, _FIRST_SDK_WITH_HEALTH = (4, 9, 149), (4, 33)
# Apps hear of the time once a second, and there is no signal for it.
_TICK_SECONDS = 1.1
_GLANCE_SECONDS = 0.06
_ASIDE_SECONDS = -120
# The firmware takes a battery change in a second later, unless another replaces it meanwhile.
_BATTERY_SECONDS = 1.1


def set_time(device: Device, moment: datetime | None, hold: bool = False) -> str | None:
    """Set the clock, to an aware `moment` or to now, and wait for the face to redraw. With `hold`
    it then stands still."""
    mark_time_changed(device)
    _set_holding(device, hold)
    target = moment or datetime.now().astimezone()
    shown, before = _local_time(device), device.camera.glance()
    device.cache.zone = None if moment is None else getattr(moment.tzinfo, "key", f"{moment:%z}")
    device.remember()
    # A face that ticks by the minute is told only when the minute differs from its last tick's.
    if any(target.minute == (shown + timedelta(seconds=slip)).minute for slip in (-2, 2)):
        _tick_at(device, target, _ASIDE_SECONDS)
    _tick_at(device, target, 0)
    script = device.app.bundle.member("pebble-js-app.js") if device.app else b""
    if b"Date" in script and not device.watch.phone.hooked:
        return "The phone keeps the real time, as the server did not boot it. emu_stop cures that."
    is_face = device.app and device.app.bundle.watchface
    if is_face and f"{shown:%H:%M}" != f"{target:%H:%M}" and not _redraws(device, before):
        return "The face did not redraw. If it keeps its own timer, as in Alloy, put `app` next."
    return None


def skip_time(device: Device, gap: timedelta, hold: bool = False) -> str | None:
    device.require_emulator()
    return set_time(device, _local_time(device) + gap, hold)


def mark_time_changed(device: Device) -> None:
    _mark(device, "time")


def repeat_time(device: Device, seconds: int) -> None:
    """Set the clock to the time that it has, in the zone that it has."""
    _send_time(device, local_time_at(device, seconds), 0)


def await_redraw(device: Device, set_time: Callable[[], None]) -> None:
    """For a screen that was still, its next change is taken for the tick."""
    was_still = device.settled
    set_time()
    before, clock = device.camera.glance(), WatchClock(device.watch)
    while clock.seconds < _TICK_SECONDS and not clock.busy:
        clock.wait(_GLANCE_SECONDS)
        if was_still and device.camera.glance() != before:
            return


def local_time_at(device: Device, seconds: int) -> datetime:
    """The watch tells only UTC. Its zone is the one set last, or else this machine's."""
    name = device.cache.zone
    zone: tzinfo | None = None
    if name:
        zone = datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else ZoneInfo(name)
    return datetime.fromtimestamp(seconds).astimezone(zone)


def set_clock_style(device: Device, is_24_hour: bool) -> None:
    _mark(device, "time")
    device.send_to_qemu(qemu.QemuTimeFormat(is_24_hour=is_24_hour))
    # Faces read the style when they tick, so give them a minute that differs.
    now = _local_time(device)
    _tick_at(device, now, _ASIDE_SECONDS)
    _tick_at(device, now, 0)


def set_battery(device: Device, percent: int, charging: bool) -> None:
    _mark(device, "battery")
    with device.settling():
        _send_battery(device, percent, charging)


def set_bluetooth(device: Device, connected: bool) -> str | None:
    _mark(device, "bluetooth")
    with device.settling():
        device.send_to_qemu(qemu.QemuBluetoothConnection(connected=connected))
        try:
            device.watch.check()
        except Wedged:
            device.send_to_qemu(qemu.QemuBluetoothConnection(connected=True))
            return "Not applied: on this SDK it cuts the link that drives the watch."
    return None if connected else "Apps hear of it 25 s later: use `within 30` on the next expect."


def set_quick_view(device: Device, shown: bool) -> str | None:
    if device.platform.quick_view_height is None:
        return f"No effect: {device.platform} has no Quick View."
    already = "quickview" in device.cache.changed
    _mark(device, "quickview", shown)
    with device.settling() as before:
        device.send_to_qemu(qemu.QemuTimelinePeek(enabled=shown))
    if shown and not already and device.camera.glance() == before:
        app = device.app
        where = "in an app, only on a watchface" if app and not app.bundle.watchface else "here"
        return f"No effect: Quick View does not show {where} ({device.platform})."
    return None


def set_quiet_time(device: Device, on: bool) -> str | None:
    if device.platform.name == "aplite":
        return "No effect: on aplite quiet_time_is_active() is always false."
    _mark(device, "quiettime")
    taken = _send_quiet_time(device, on)
    _mark(device, "quiettime", on and taken)
    if on and not taken:
        raise WatchError(
            "Quiet Time was not turned on.",
            "This firmware does not take that setting from the phone.",
            f"Use emery, flint or gabbro with a newer SDK. {INSTALL_SDK}",
            code="unsupported",
        )
    return None


def set_content_size(device: Device, size: str) -> str | None:
    large_screen = device.platform.height >= 200
    if size == ("small" if large_screen else "x-large"):
        return f"No effect: {device.platform} has no size {size}."
    _mark(device, "contentsize")
    with device.watch.link.listening(AppRunState) as states:
        with device.settling():
            device.send_to_qemu(qemu.QemuContentSize(size=CONTENT_SIZES.index(size)))
        # The firmware closes the app, since apps read the size as they start.
        closed = states.poll(0.1, stopped)
    if closed and (app := device.cache.app) and stopped(closed) == app != device.watch.running:
        apps.launch(device)
    return None


def set_compass(device: Device, degrees: float) -> str | None:
    if "PBL_COMPASS" not in device.platform.defines:
        return f"No effect: {device.platform} has no compass."
    if _is_new_board(device, _FIRST_SDK_WITH_NEW_BOARDS):
        return f"No effect: this SDK's {device.platform} has no compass. Use basalt or chalk."
    _mark(device, "compass")
    # The API counts anticlockwise; people, and this step, count clockwise from north.
    heading = round(-degrees % 360 * 0x10000 / 360) % 0x10000
    with device.settling():
        device.send_to_qemu(qemu.QemuCompass(heading=heading, calibrated=2))
    return None


def set_acceleration(device: Device, x: int, y: int, z: int) -> None:
    _mark(device, "accel")
    with device.settling():
        _send_acceleration(device, x, y, z)


def set_health(device: Device, metric: str, value: int) -> str | None:
    device.require_emulator()
    if "PBL_HEALTH" not in device.platform.defines:
        return f"No effect: {device.platform} has no health service."
    if not _is_new_board(device, _FIRST_SDK_WITH_HEALTH):
        return "No effect: health data needs SDK 4.33 or later, and emery, flint or gabbro."
    if metric == HEART_RATE:
        if device.platform.name != "emery":
            return "No effect: only the emery emulator has a heart rate sensor."
        if not 40 <= value <= 200:
            return "No effect: the firmware takes only heart rates from 40 to 200."
        device.cache.heart_rate_on = device.emulator.qemu_port if device.emulator else None
    _mark(device, "health")
    with device.settling():
        _send_health(device, metric, value)
    return None


def restore(device: Device) -> None:
    """Real time, 24-hour style, a full battery, Bluetooth on, and nothing else changed."""
    # These two are cheap, and the user may have changed them with the CLI.
    device.send_to_qemu(qemu.QemuTimeFormat(is_24_hour=True))
    device.send_to_qemu(qemu.QemuBattery(percent=100, charging=False))
    messages.remove_pins(device)
    device.dictation.forget()
    control.reset(device)
    size = CONTENT_SIZES.index("large" if device.platform.height >= 200 else "medium")
    undo: dict[str, Callable[[], object]] = {
        "hold": lambda: _set_holding(device, False),
        "time": lambda: _send_time(device, datetime.now().astimezone(), 0),
        "bluetooth": lambda: device.send_to_qemu(qemu.QemuBluetoothConnection(connected=True)),
        "quickview": lambda: device.send_to_qemu(qemu.QemuTimelinePeek(enabled=False)),
        "quiettime": lambda: _send_quiet_time(device, False),
        "contentsize": lambda: device.send_to_qemu(qemu.QemuContentSize(size=size)),
        "accel": lambda: _send_acceleration(device, 0, 0, -1000),
        "compass": lambda: device.send_to_qemu(qemu.QemuCompass(heading=0, calibrated=0)),
        "health": lambda: _clear_health(device),
        "battery": lambda: _send_battery(device, 100, False),
    }
    changed = [kind for kind in undo if kind in device.cache.changed]
    for kind in changed:
        undo[kind]()
    device.watch.check()
    if changed:
        device.cache.changed, device.cache.zone = [], None
        device.remember()
        device.camera.settle(None)


def _is_new_board(device: Device, first_sdk: tuple[int, ...]) -> bool:
    """Like the CLI, this takes an SDK without a number for a new one."""
    parts = device.sdk.version.split("-")[0].split(".") if device.sdk else []
    older = all(map(str.isdigit, parts)) and tuple(map(int, parts)) < first_sdk
    return device.platform.name in _NEW_BOARDS and not older


def _mark(device: Device, kind: str, changed: bool = True) -> None:
    device.require_emulator()
    device.cache.changed = [item for item in device.cache.changed if item != kind]
    if changed:
        device.cache.changed.append(kind)
    device.remember()


def _read_time(device: Device) -> int:
    if device.watch.starved:
        # That answer may be from before the clock was set.
        device.watch.time(stretched(ANSWER_SECONDS))
    now = device.watch.time(stretched(ANSWER_SECONDS))
    if now is None:
        raise Wedged("It did not tell its time.")
    return now


def _local_time(device: Device) -> datetime:
    return local_time_at(device, _read_time(device))


def _set_holding(device: Device, hold: bool) -> None:
    """It takes effect when the time is next set."""
    if hold or "hold" in device.cache.changed:
        if clock := driver.load(device) if hold else driver.find(device):
            clock.exchange(holding=hold)
            if device.watch.phone.hooked:
                device.watch.phone.call("hold_date", on=hold)
        _mark(device, "hold", hold)


def _redraws(device: Device, before: bytes) -> bool:
    """On a busy machine the tick can come late, and a shot would show the time before."""
    if device.camera.glance() != before:
        return True
    if not device.skip_to_tick:
        with device.settling():
            WatchClock(device.watch).wait(_TICK_SECONDS)
    return device.camera.glance() != before


def _tick_at(device: Device, moment: datetime, offset: int) -> None:
    if device.skip_to_tick:
        with device.settling():
            device.skip_to_tick(device, lambda: _apply_time(device, moment, offset))
        return
    _apply_time(device, moment, offset)
    with device.settling():
        WatchClock(device.watch).wait(_TICK_SECONDS)


def _apply_time(device: Device, moment: datetime, offset: int) -> None:
    began = time.monotonic()
    _send_time(device, moment, offset)
    drift = _read_time(device) - (moment.timestamp() + offset)
    if not -2 <= drift <= 2 + time.monotonic() - began:
        raise WatchError(
            "The time was not applied.",
            "Read back, the watch's clock had not changed; this SDK's board ignores it.",
            "Use another platform or SDK for steps that set the time.",
        )


def _send_time(device: Device, moment: datetime, offset: int) -> None:
    minutes = int((moment.utcoffset() or timedelta()).total_seconds()) // 60
    # With a zone's name the watch follows its summer time; without, it keeps the offset.
    name = getattr(moment.tzinfo, "key", None) or f"UTC{minutes / 60:+g}"
    message = SetUTC(unix_time=int(moment.timestamp()) + offset, utc_offset=minutes, tz_name=name)
    device.watch.link.send(TimeMessage(message=message))


def _send_battery(device: Device, percent: int, charging: bool) -> None:
    device.send_to_qemu(qemu.QemuBattery(percent=percent, charging=charging))
    WatchClock(device.watch).wait(_BATTERY_SECONDS)


def _send_quiet_time(device: Device, on: bool) -> bool:
    token = random.randrange(1, 65535)
    setting = InsertCommand(key=b"dndManuallyEnabled", value=bytes([on]))
    with device.watch.link.listening(BlobResponse) as answers:
        device.watch.link.send(
            BlobCommand(token=token, database=_SETTINGS_DATABASE, content=setting)
        )
        answer = answers.expect("answer to the setting", match=lambda it: it.token == token)
    return bool(answer.response == BlobStatus.Success)


def _send_acceleration(device: Device, x: int, y: int, z: int) -> None:
    device.send_to_qemu(qemu.QemuAccel(samples=[qemu.QemuAccelSample(x=x, y=y, z=z)]))


def _clear_health(device: Device) -> None:
    for metric in HEALTH_METRICS:
        _send_health(device, metric, 0)


def _send_health(device: Device, metric: str, value: int) -> None:
    if metric == HEART_RATE:
        device.send_to_qemu(struct.pack(">Bb", value, _EXCELLENT_SIGNAL), _HEART_PROTOCOL)
    else:
        number, units = HEALTH_METRICS[metric]
        device.send_to_qemu(struct.pack(">Bi", number, value * units), _HEALTH_PROTOCOL)

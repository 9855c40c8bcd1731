"""Setting the phone's network, position and storage, and waiting for its JavaScript."""

import base64
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field

from pebble_mcp.devloop.watch.device import Device, no_app
from pebble_mcp.files import MB

MAX_BODY_BYTES = 5 * MB

_SETTLE_SECONDS = 2
_MOST_ROUNDS = 3
_REDRAW_SECONDS = 0.1


@dataclass(frozen=True)
class Rule:
    """An answer to the requests whose URL matches."""

    url: str
    status: int | str
    """Or `fail`, or `timeout`."""
    method: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    delay: float = 0
    once: bool = False


def add_rules(device: Device, rules: Sequence[Rule], at_once: bool) -> None:
    """Of those that match, the last wins. Unless `at_once`, what runs now uses none of them up."""
    rows = [asdict(rule) | {"body": base64.b64encode(rule.body).decode()} for rule in rules]
    device.watch.phone.call("add_rules", 30, rules=rows, for_next_app=not at_once)


def set_offline(device: Device, offline: bool) -> None:
    device.watch.phone.call("set_network", offline=offline)


def start_recording(device: Device) -> None:
    device.watch.phone.call("set_network", recording=True)


def set_location(device: Device, position: Sequence[float] | str | None, standard: bool) -> None:
    device.watch.phone.call("set_location", position=position, standard=standard)


def store(device: Device, values: Mapping[str, str], at_once: bool) -> None:
    """Put values in the localStorage of the app that is installed next, and of this one."""
    phone = device.watch.phone
    phone.require_hook()
    app = device.app.bundle.uuid if at_once and device.app else None
    if app:
        phone.call("storage", app=app, values=values)
    phone.seeds.append((app, dict(values)))


def before_install(device: Device, app: str, erased: bool) -> None:
    """Give the app what was set for it."""
    phone = device.watch.phone
    phone.close_page()
    if phone.hooked:
        phone.call("installing", app=app)
    seeds, phone.seeds = phone.seeds, []
    for stored_for, values in seeds:
        if erased or stored_for != app:
            phone.call("storage", app=app, values=values)


def local_storage(device: Device) -> dict[str, str]:
    if not device.app:
        raise no_app()
    return dict(device.watch.phone.call("storage", app=device.app.bundle.uuid, values={}))


def reset(device: Device) -> None:
    """No rules, the real network and position, and no open page."""
    phone = device.watch.phone
    phone.seeds = []
    phone.close_page()
    if phone.hooked:
        phone.call("reset")


def settle(device: Device) -> None:
    """Wait until the phone code has nothing to do, and the screen shows what it did."""
    phone, seen_until = device.watch.phone, time.monotonic() - _REDRAW_SECONDS
    for _ in range(_MOST_ROUNDS if phone.hooked else 0):
        phone.call("settle", _SETTLE_SECONDS + 3, seconds=_SETTLE_SECONDS)
        if phone.traffic.messaged_at < seen_until or not device.settled:
            return
        seen_until = time.monotonic()
        device.settled = device.camera.settle(None)

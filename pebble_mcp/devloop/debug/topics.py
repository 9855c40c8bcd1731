"""The topics of `emu_inspect` that look inside the watch."""

from contextlib import suppress
from dataclasses import dataclass, replace

from pebble_mcp.devloop.debug.commands import calls as calls_command
from pebble_mcp.devloop.debug.commands import layers as layers_command
from pebble_mcp.devloop.debug.commands import memory, persist
from pebble_mcp.devloop.debug.commands import variables as variables_command
from pebble_mcp.devloop.debug.commands.calls import CallRow, Source
from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable
from pebble_mcp.devloop.debug.trace.kinds import Trace
from pebble_mcp.devloop.debug.values.value import Shown
from pebble_mcp.devloop.emulator.flash import FLASH
from pebble_mcp.devloop.phone import report
from pebble_mcp.devloop.phone.traffic import Request
from pebble_mcp.devloop.text.planes import Box
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.errors import WatchError

# What fits in a result.
_MAX_SITES, _MAX_CALLS, _MAX_LAYERS, _MAX_TEXT = 24, 32, 22, 60
_MAX_KEYS = 24
_SHORT_SECONDS = 60


@dataclass(frozen=True)
class LayerRow:
    depth: int
    kind: str
    frame: tuple[int, int, int, int]
    """x, y, width and height on the screen."""
    hidden: bool | None
    text: str | None
    file: str | None
    line: int | None
    drawn_by: str | None
    problem: str | None


@dataclass(frozen=True)
class Calls:
    calls: list[CallRow]
    note: str | None


@dataclass(frozen=True)
class Energy:
    seconds: float
    """How long these were counted for."""
    counts: dict[str, int] | None
    per_hour: dict[str, int] | None
    woken_by: dict[str, int] | None
    subscriptions: list[Source]
    timers: list[Source]
    note: str | None


def heap(device: Device, _expression: str) -> memory.HeapReport:
    report = memory.heap(device.debugger)
    rest = report.sites[_MAX_SITES:]
    more = f"{len(rest)} smaller sites hold {sum(it.bytes for it in rest):,} bytes." if rest else ""
    note = f"{report.note or ''} {more}".strip() or None
    return replace(report, sites=report.sites[:_MAX_SITES], note=note)


def stack(device: Device, _expression: str) -> memory.StackReport:
    return memory.stack(device.debugger)


def variables(device: Device, expression: str) -> Shown:
    if expression.strip():
        return variables_command.value(device.debugger, expression)
    return variables_command.listing(device.debugger)


def layers(device: Device, _expression: str) -> list[LayerRow | str]:
    screen = Box(0, 0, *device.platform.size)
    rows = [_layer_row(it, screen) for it in layers_command.top_window(device.debugger, screen)]
    kept = set(sorted(range(len(rows)), key=lambda at: not rows[at].problem)[:_MAX_LAYERS])
    more = [f"… {len(rows) - len(kept)} more"] if len(kept) < len(rows) else []
    return [*(rows[at] for at in sorted(kept)), *more]


def calls(device: Device, expression: str) -> Calls:
    debugger = device.debugger
    debugger.trace(Trace.CALLS)
    rows = calls_command.recent(debugger, expression.strip())
    notes = [f"{len(rows) - _MAX_CALLS} more: filter by name."] if len(rows) > _MAX_CALLS else []
    if Trace.CALLS not in debugger.traced_at_action:
        notes.append(
            "These are only the few calls that are always followed. From now on all are traced: "
            "repeat the step, then ask again."
        )
    return Calls(rows[:_MAX_CALLS], " ".join(notes) or None)


def energy(device: Device, _expression: str) -> Energy:
    seen, traffic = calls_command.activity(device.debugger), device.watch.phone.traffic
    if seen.seconds < 1:
        note = "Counting has begun. Let time pass, as with the step `advance 1h`, and ask again."
        return Energy(0, None, None, None, seen.subscriptions, seen.timers, note)
    counts = {
        "wakeups": sum(seen.counts.wakeups.values()),
        "redraws": seen.counts.redraws,
        "unchanged_redraws": seen.counts.unchanged_redraws,
        "messages": seen.counts.messages,
        "requests": sum(it.at >= seen.counts.began for it in traffic.since(0, Request, seen.app)),
        "vibration_ms": seen.counts.vibration_ms,
    }
    short = "The rates come from under a minute: let more time pass, as with `advance 1h`."
    return Energy(
        round(seen.seconds, 1),
        counts,
        {name: round(count * 3600 / seen.seconds) for name, count in counts.items()},
        dict(seen.counts.wakeups.most_common()),
        seen.subscriptions,
        seen.timers,
        short if seen.seconds < _SHORT_SECONDS else None,
    )


def storage(device: Device, _expression: str) -> dict[str, object]:
    found: dict[str, object] = {}
    errors = []
    for name, read in (("persist", persisted), ("local_storage", report.local_storage)):
        try:
            found[name] = read(device)
        except Wedged:
            raise
        except WatchError as error:
            found[f"{name}_unavailable"] = f"{error.why} {error.next}"
            errors.append(error)
    if len(errors) == len(found):
        raise errors[0]
    return found


def persisted(device: Device) -> list[persist.Key | str]:
    """Of the app that runs, or else of the one that was installed last."""
    run = device.debugger.require().run
    app = run.process.uuid if run else device.cache.app
    if not app or not device.data_dir:
        return []
    keys = persist.keys(device.debugger, device.data_dir / FLASH, app)
    return [*keys[:_MAX_KEYS], *([f"… {len(keys) - _MAX_KEYS} more"] if keys[_MAX_KEYS:] else [])]


def why_unseen(device: Device, text: str) -> str:
    """A sentence to append, if a text layer holds text that the screen does not show."""
    screen = Box(0, 0, *device.platform.size)
    with suppress(DebugUnavailable):
        for layer in layers_command.top_window(device.debugger, screen):
            if text in (layer.text or ""):
                why = "is hidden" if layer.hidden else layer.problem(screen)
                return f" The {layer.name} holds it, but {why or 'does not show all of it'}."
    return ""


def _layer_row(layer: layers_command.Layer, screen: Box) -> LayerRow:
    left, top, right, bottom = layer.box
    place, text = layer.made_by.place if layer.made_by else None, layer.text
    return LayerRow(
        layer.depth,
        layer.kind,
        (left, top, right - left, bottom - top),
        layer.hidden or None,
        f"{text[:_MAX_TEXT]}…" if text and len(text) > _MAX_TEXT else text,
        place.file if place else None,
        place.line if place else None,
        layer.drawn_by,
        layer.problem(screen),
    )

"""What the app's SDK calls add up to: counts, refusals, vibrations and subscriptions."""

import re
from contextlib import suppress
from dataclasses import dataclass

from pebble_mcp.devloop.debug.probe.memory import Memory, Unreadable
from pebble_mcp.devloop.debug.probe.target import SP, Halt, Target, Trap
from pebble_mcp.devloop.debug.stack.origin import Call

RARE = re.compile(r"^vibes_(?!cancel)|(?<!click_)subscribe$|^(app_)?wakeup_schedule")
"""Calls that are worth following always."""
COSTLY = re.compile(r"^app_timer_re|^app_message_outbox_send")
"""Calls that spend energy."""

_PULSES = {"short": (250,), "long": (500,), "double": (100, 100, 100)}
_MAX_SEGMENTS = 64
# The calls that can be refused, and the firmware's enum for what they return.
_RESULTS = {
    "StatusCode": re.compile(r"^(app_)?wakeup_schedule|^persist_write"),
    "AppMessageResult": re.compile(r"^app_message_(open|outbox_begin|outbox_send)"),
    "DictionaryResult": re.compile(r"^dict_write_(?!end)"),
}
# As in pebble.h. The firmware's debug information leaves this enum out.
_STATUSES = {
    "E_INTERNAL": -3,
    "E_INVALID_ARGUMENT": -4,
    "E_OUT_OF_STORAGE": -6,
    "E_OUT_OF_RESOURCES": -7,
    "E_RANGE": -8,
}
_MEANINGS = {
    ("wakeup_schedule", "E_RANGE"): "another wakeup lies within a minute of it",
    ("wakeup_schedule", "E_INVALID_ARGUMENT"): "that time has passed",
    ("wakeup_schedule", "E_OUT_OF_RESOURCES"): "an app may have 8",
    ("app_message_outbox_begin", "APP_MSG_BUSY"): "the last message is still on its way",
}


@dataclass
class Tally:
    call: Call
    count: int = 0
    refusals: int = 0
    refusal: str | None = None


@dataclass(frozen=True)
class Vibration:
    call: Call
    name: str
    durations: tuple[int, ...]
    """Milliseconds, on and off in turn."""

    @property
    def pattern(self) -> str:
        return self.name or " ".join(map(str, self.durations))


Key = tuple[object, ...]


class Ledger:
    def __init__(self, target: Target) -> None:
        self.recent: dict[Key, Tally] = {}
        """Since the last step that acted."""
        self.total: dict[Key, Tally] = {}
        self.subscriptions: dict[str, Call] = {}
        self._target = target
        self._awaited: list[Trap] = []

    def close(self) -> None:
        self._target.clear(*self._awaited)

    def add(self, call: Call) -> None:
        key = (call.name, call.frame.pc, *map(frozenset, call.callbacks))
        tallies = [book.setdefault(key, Tally(call)) for book in (self.recent, self.total)]
        for tally in tallies:
            tally.count += 1
            tally.call.arguments = call.arguments
        service, _, verb = call.name.rpartition("_")
        if verb == "subscribe" and RARE.search(call.name):
            self.subscriptions[service] = call
        elif verb == "unsubscribe":
            self.subscriptions.pop(service, None)
            self.subscriptions.pop(service.replace("accel_data", "accel_raw_data"), None)
        for enum, calls in _RESULTS.items():
            if calls.search(call.name):
                self._await_result(call, enum, tallies)

    def _await_result(self, call: Call, enum: str, tallies: list[Tally]) -> None:
        def returned(halt: Halt) -> None:
            if halt.registers[SP] != call.frame.sp:
                return
            self._target.clear(trap)
            self._awaited.remove(trap)
            result = halt.registers[0] - (halt.registers[0] >> 31 << 32)
            if result < 0 if enum == "StatusCode" else result:
                firmware = call.process.firmware
                names = _STATUSES if enum == "StatusCode" else firmware.layout(enum).constants
                name = next((it for it, value in names.items() if value == result), str(result))
                meaning = _MEANINGS.get((call.name, name))
                for tally in tallies:
                    tally.refusals += 1
                    tally.refusal = f"{name}: {meaning}" if meaning else name

        trap = self._target.break_at(call.frame.pc, returned)
        self._awaited.append(trap)


def vibration_of(memory: Memory, call: Call) -> Vibration | None:
    if not call.name.startswith("vibes_") or call.name == "vibes_cancel":
        return None
    name = call.name.split("_")[1]
    if name in _PULSES:
        return Vibration(call, name, _PULSES[name])
    # The pattern is passed by value: its durations first, and their number last.
    start, count = call.arguments[0], call.arguments[2 if "amplitudes" in call.name else 1]
    with suppress(Unreadable):
        if start and count:
            durations = memory.words(start, start + 4 * min(count, _MAX_SEGMENTS))
            return Vibration(call, "", tuple(durations))
    return None

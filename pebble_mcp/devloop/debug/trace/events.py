"""What wakes the app, and whether its redraws change the screen."""

import time
import zlib
from collections import Counter
from dataclasses import dataclass, field

from pebble_mcp.devloop.debug.probe.memory import Memory
from pebble_mcp.devloop.debug.probe.target import Halt, Target, Trap, Trigger
from pebble_mcp.devloop.debug.process import Process
from pebble_mcp.devloop.debug.stack import unwind
from pebble_mcp.devloop.debug.trace.returns import on_return

# By TimeUnits, from its lowest bit. Months and years are too rare to matter.
TICK_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}

_TICKS_PER_SECOND = 1000
# The event loop clears the variable after each event.
_NOT_WAKEUPS = ("null", "render_request")
_NAMES = {"callback": "timer", "button_down": "button", "button_up": "button"}


@dataclass
class Counts:
    since: float
    """By the watch's running time."""
    began: float = field(default_factory=time.monotonic)
    wakeups: Counter[str] = field(default_factory=Counter)
    redraws: int = 0
    unchanged_redraws: int = 0
    messages: int = 0
    vibration_ms: int = 0


class EventTracer:
    """Watches the variable into which the event loop receives each event."""

    def __init__(self, target: Target, process: Process, *, from_launch: bool) -> None:
        self._target, self._process, self._from_launch = target, process, from_launch
        firmware = process.firmware
        self._event, self._state = firmware.layout("PebbleEvent"), firmware.layout("AppState")
        self._kinds = {
            value: name.removeprefix("PEBBLE_").removesuffix("_EVENT").lower()
            for name, value in firmware.layout("PebbleEventType").constants.items()
        }
        self._address = 0
        self._tick: int | None = None
        with target.halted() as halt:
            self.counts = Counts(self.seconds(halt.memory))
            self._screen = self._checksum(halt.memory)
        self._trap = target.break_at(firmware.address("sys_get_pebble_event"), self._asking)

    def seconds(self, memory: Memory) -> float:
        """The watch's own running time, which setting its clock does not move."""
        return memory.word(self._process.firmware.address("xTickCount")) / _TICKS_PER_SECOND

    def stop(self) -> None:
        self._target.clear(self._trap)

    def _asking(self, halt: Halt) -> None:
        if not self._process.is_current(halt.memory):
            return
        self._address = halt.registers[0]
        if self._from_launch:
            self._watch()
        else:
            # The variable still holds the event that has just been handled.
            self._received(halt)

    def _watch(self) -> None:
        self._target.clear(self._trap)
        kind = self._address + self._event.offset("type")
        self._trap = self._target.set(Trap(Trigger.WRITE, kind, 1, self._receiving))

    def _receiving(self, halt: Halt) -> None:
        frames = unwind.unwind(self._process, halt.memory, unwind.top(halt.registers))
        slot = next((it.return_slot for it in frames if it.return_slot), None)
        self._target.clear(self._trap)
        # Once the event loop has ended, the stack is put to other uses.
        if slot and not self._address < slot < self._process.stack.stop:
            self._trap = on_return(self._target, slot, self._received)

    def _received(self, halt: Halt) -> None:
        self._watch()
        kind = self._kinds.get(self._event.read(halt.memory, self._address, "type"), "other")
        if kind == "render_finished":
            self._redrawn(halt.memory)
        elif kind not in _NOT_WAKEUPS and (kind != "tick" or self._tick_is_due(halt.memory)):
            self.counts.wakeups[_NAMES.get(kind, kind)] += 1

    def _tick_is_due(self, memory: Memory) -> bool:
        """The firmware sends every second's tick, and passes on only those that were asked for."""
        units = self._state.read(
            memory, self._app_state(memory), "tick_timer_service_state.tick_units"
        )
        period = next((it for bit, it in enumerate(TICK_SECONDS.values()) if units >> bit & 1), 0)
        now = self._event.read(memory, self._address, "clock_tick.tick_time")
        before, self._tick = now - 1 if self._tick is None else self._tick, now
        return bool(period) and now // period != before // period

    def _redrawn(self, memory: Memory) -> None:
        before, self._screen = self._screen, self._checksum(memory)
        self.counts.redraws += 1
        self.counts.unchanged_redraws += self._screen == before

    def _checksum(self, memory: Memory) -> int:
        start = self._app_state(memory) + self._state.offset("framebuffer.buffer")
        return zlib.crc32(memory.read(start, self._state.size_of("framebuffer.buffer")))

    def _app_state(self, memory: Memory) -> int:
        return memory.word(self._process.firmware.address("s_app_state_ptr"))

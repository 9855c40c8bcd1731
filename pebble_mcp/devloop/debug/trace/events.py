"""What wakes the app, and whether its redraws change the screen."""

import zlib
from collections import Counter

from pebble_mcp.devloop.debug.probe.memory import Memory
from pebble_mcp.devloop.debug.probe.target import Halt, Target, Trap, Trigger
from pebble_mcp.devloop.debug.process import Process
from pebble_mcp.devloop.debug.stack import unwind
from pebble_mcp.devloop.debug.trace.returns import on_return

# By TimeUnits, from its lowest bit. Months and years are too rare to matter.
TICK_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}

# The event loop clears the variable after each event.
_NOT_WAKEUPS = ("null", "render_request")
_NAMES = {"callback": "timer", "button_down": "button", "button_up": "button"}


class EventTracer:
    """Watches the variable into which the event loop receives each event."""

    def __init__(self, target: Target, process: Process, *, from_launch: bool) -> None:
        self.wakeups: Counter[str] = Counter()
        self.redraws = self.unchanged_redraws = 0
        self._target, self._process, self._from_launch = target, process, from_launch
        firmware = process.firmware
        self._event, self._state = firmware.layout("PebbleEvent"), firmware.layout("AppState")
        self._kinds = {
            value: name.removeprefix("PEBBLE_").removesuffix("_EVENT").lower()
            for name, value in firmware.layout("PebbleEventType").constants.items()
        }
        self._address = 0
        self._tick: int | None = None
        self._screen: int | None = None
        self._trap = target.break_at(firmware.address("sys_get_pebble_event"), self._asking)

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
        field = self._address + self._event.offset("type")
        self._trap = self._target.set(Trap(Trigger.WRITE, field, 1, self._receiving))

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
            self.wakeups[_NAMES.get(kind, kind)] += 1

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
        start = self._app_state(memory) + self._state.offset("framebuffer.buffer")
        screen = zlib.crc32(memory.read(start, self._state.size_of("framebuffer.buffer")))
        self.redraws += 1
        self.unchanged_redraws += screen == self._screen
        self._screen = screen

    def _app_state(self, memory: Memory) -> int:
        return memory.word(self._process.firmware.address("s_app_state_ptr"))

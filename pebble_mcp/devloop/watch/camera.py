"""Seeing the screen by the fastest way that is exact, and waiting until it is still."""

import time
from collections.abc import Callable

from pebble_mcp import work
from pebble_mcp.devloop.emulator.display_memory import FirmwareMemory, source_for
from pebble_mcp.devloop.emulator.framebuffer import Framebuffer, core
from pebble_mcp.devloop.emulator.monitor import Monitor
from pebble_mcp.devloop.watch.connection import Watch
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.devloop.watch.link import Wedged
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import WatchError

# Two equal frames are often two steps of one animation; 100 ms without change has never been.
STILL_SECONDS = 0.12
FIRST_CHANGE_SECONDS = 0.3
SETTLE_SECONDS = 1.5

_POLL_SECONDS = 0.012
_BUSY_SECONDS = 2.0
_HANG_SECONDS = 4
# A real watch's watchdog holds a hung app back for 0.3 s now and then, in which the watch answers.
_RESPONSIVE_SECONDS = 0.6


class WatchClock:
    """Counts the time in which the watch could run. On a busy machine that is less than real
    time, so waits stretch and presses are not lost."""

    _MOST_PER_BEAT = 0.03

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._started = time.monotonic()
        self._last = self._started - watch.link.halted_seconds()
        self.seconds = 0.0
        self.busy = False
        """The app has hogged the processor for so long that waiting on is useless."""

    @property
    def real_seconds(self) -> float:
        return time.monotonic() - self._started

    def beat(self) -> None:
        work.sleep(_POLL_SECONDS)
        if self._watch.time(_BUSY_SECONDS) is None:
            # A slow machine delays this answer as well, and a busy app does not.
            self._watch.check()
        self.busy = self._watch.starved
        now = time.monotonic() - self._watch.link.halted_seconds()
        self.seconds += min(now - self._last, self._MOST_PER_BEAT)
        self._last = now

    def wait(self, seconds: float) -> None:
        until = self.seconds + seconds
        while self.seconds < until and not self.busy:
            self.beat()


class Camera:
    def __init__(self, watch: Watch, monitor: Monitor | None) -> None:
        self._watch = watch
        self._monitor = monitor
        self._framebuffer: Framebuffer | None = None
        self.firmware_buffer: tuple[int, int] | None = None
        """Its address and size, where the firmware's symbols give them."""
        self._last: tuple[bytes, Frame] | None = None
        self.source = "watch"
        """Where the last picture came from: "framebuffer" or "watch"."""
        self.latest: Frame | None = None
        """The last picture that anyone looked at."""
        self.on_frame: Callable[[Frame], None] | None = None

    def release(self) -> None:
        if self._monitor:
            self._monitor.release()

    def shot(self) -> Frame:
        """Every pixel as the watch has it."""
        dump = self._dump()
        frame = self._decoded(dump)
        # Vibration shakes the dump at each refresh; three alike show that it is not shaking.
        whole = frame and self._framebuffer and self._framebuffer.is_whole(frame)
        if frame and whole and dump == self._dump() == self._dump():
            self.source = "framebuffer"
            return frame
        return self._ask_watch(None if frame else dump)

    def glance(self) -> bytes:
        """Something to tell by whether the screen has changed."""
        return core(self.rough_shot())

    def rough_shot(self) -> Frame:
        """Quick where possible, but it may lack the screen's outermost pixels."""
        dump = self._dump()
        if frame := self._decoded(dump):
            self.source = "framebuffer"
        frame = frame or self._ask_watch(dump)
        if self.on_frame:
            self.on_frame(frame)
        return frame

    def peek(self) -> Frame | None:
        """A rough shot, if one can be had without asking the watch."""
        return self._decoded(self._dump())

    def settle(self, before: bytes | None, seconds: float = SETTLE_SECONDS) -> bool:
        """Wait until the screen has left `before` and is still. False if it never is."""
        clock = WatchClock(self._watch)
        last, still_at = before, FIRST_CHANGE_SECONDS
        while clock.seconds < seconds and clock.real_seconds < stretched(4 * seconds):
            clock.beat()
            if clock.busy:
                return False
            now = self.glance()
            if now != last:
                last, still_at = now, clock.seconds + STILL_SECONDS
            elif clock.seconds >= still_at:
                return True
            if self.source == "watch":
                # A screenshot takes long and freezes the display, so let the app run in between.
                clock.wait(still_at - clock.seconds)
        return False

    def is_hung(self) -> bool:
        """Whether the app keeps the processor for seconds on end, and draws nothing meanwhile."""
        watch, picture = self._watch, self.peek()
        blocked = responsive = 0.0
        while blocked < stretched(_HANG_SECONDS):
            began = time.monotonic()
            try:
                watch.probe()
            except Wedged:
                # Some 20 s into a hang, the firmware's own queues can overflow and stop it.
                if blocked < _HANG_SECONDS:
                    raise
                break
            work.sleep(_POLL_SECONDS)
            # A long pause is the machine's, and proves neither.
            passed = time.monotonic() - began
            if watch.starved:
                blocked, responsive = blocked + min(passed, 1), 0
            else:
                responsive += min(passed, 0.1)
            if responsive > _RESPONSIVE_SECONDS or self.peek() not in (picture, None):
                return False
        return True

    def _dump(self) -> bytes | None:
        if self._monitor and not self._framebuffer and (known := self._monitor.ask("info mtree")):
            self._framebuffer = source_for(self._watch.platform, known)
            if not self._framebuffer:
                self.release()
                self._monitor = None
            self._prefer_the_firmwares()
        if isinstance(self._framebuffer, FirmwareMemory) and not self._framebuffer.usable:
            self._framebuffer = Framebuffer(self._watch.platform)
        if self._monitor and self._framebuffer and self._framebuffer.usable:
            return self._monitor.save(self._framebuffer.command)
        return None

    def _prefer_the_firmwares(self) -> None:
        platform = self._watch.platform
        painted_over = platform.round or not platform.color
        if painted_over and self.firmware_buffer and type(self._framebuffer) is Framebuffer:
            self._framebuffer = FirmwareMemory(platform, *self.firmware_buffer)

    def _decoded(self, dump: bytes | None) -> Frame | None:
        if dump and self._last and self._last[0] == dump:
            return self._last[1]
        frame = self._framebuffer.decode(dump) if dump and self._framebuffer else None
        self._last = (dump, frame) if dump and frame else None
        self.latest = frame or self.latest
        return frame

    def _ask_watch(self, untrusted: bytes | None) -> Frame:
        # A hung app starves the screenshot, and draws nothing new.
        if self._watch.logs.launch.hung and self.latest:
            return self.latest
        if self._watch.logs.launch.hung:
            raise WatchError(
                "The app has hung, so the watch cannot send its screen.",
                "It keeps the processor. A watchface that hangs starts again with every boot.",
                "Call pebble_install with a fixed or another app, which quits this one.",
            )
        frame = self._watch.screenshot()
        if untrusted and self._framebuffer and (after := self._dump()):
            self._framebuffer.learn(untrusted, frame, after)
        self.source, self.latest = "watch", frame
        return frame

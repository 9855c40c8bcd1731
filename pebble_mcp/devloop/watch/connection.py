"""What can be asked of any watch over its link."""

import math
import struct
import time
import uuid
from pathlib import Path
from typing import Any

from libpebble2.protocol.apps import (
    AppFetchRequest,
    AppRunState,
    AppRunStateRequest,
    AppRunStateStart,
    AppRunStateStop,
)
from libpebble2.protocol.logs import AppLogMessage, AppLogShippingControl
from libpebble2.protocol.screenshots import ScreenshotRequest, ScreenshotResponse
from libpebble2.protocol.system import (
    GetTimeRequest,
    GetTimeResponse,
    TimeMessage,
    WatchVersion,
    WatchVersionRequest,
)
from libpebble2.util.hardware import PebbleHardware

from pebble_mcp import platforms, work
from pebble_mcp.devloop.phone.client import PhoneClient
from pebble_mcp.devloop.watch.frame import Frame
from pebble_mcp.devloop.watch.link import ANSWER_SECONDS, Inbox, Link, Wedged
from pebble_mcp.devloop.watch.logs import Launch, LogBuffer
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import WatchError
from pebble_mcp.platforms import Platform

_SCREENSHOT_HEADER = struct.Struct(">BIII")
_SCREENSHOT_BUSY = 3
_HEARD_SECONDS = 0.25
_PROBE_SECONDS = 0.25
_LOST_SECONDS = 10
# Sent again and again, since any client that leaves turns logs off for all of them.
_ENABLE_LOGS = AppLogShippingControl(enable=True)
_LEVELS = {1: "ERROR ", 50: "WARNING "}


class Watch:
    def __init__(
        self,
        host: str,
        port: int,
        logs: LogBuffer,
        platform: Platform | None,
        data_dir: Path | None = None,
    ) -> None:
        self.link = Link(host, port)
        self.logs = logs
        self.running: str | None = None
        """The foreground app's UUID, when the watch has said it."""
        self.takes_presses: bool | None = None
        """Whether the firmware has acknowledged buttons, once it has been asked."""
        self._answered_at = 0.0
        self._asked_at: float | None = None
        try:
            self.link.on(AppLogMessage, self._watch_logged)
            self.phone = PhoneClient(self.link, logs, data_dir, lambda: self.running)
            self.link.on(AppRunState, self._run_state_changed)
            self.link.on(AppFetchRequest, self._fetching)
            self.link.on(TimeMessage, self._time_told)
            self.enable_logs()
            hardware = self.check().data.running.hardware_platform
            self.platform = platform or platforms.find(PebbleHardware.hardware_platform(hardware))
        except BaseException:
            self.link.close()
            raise

    def ping(self, seconds: float) -> Any:
        """The firmware's version, or None. Its main task answers this even beside a hung app."""
        with self.link.listening(WatchVersion) as inbox:
            self.link.send(WatchVersion(data=WatchVersionRequest()))
            return inbox.poll(seconds)

    def check(self) -> Any:
        """Prove that the firmware runs."""
        if not (version := self.ping(seconds := stretched(ANSWER_SECONDS))):
            raise Wedged(f"No answer came in {seconds} s.")
        self._answered_at = time.monotonic()
        return version

    def probe(self) -> None:
        """Prove that the firmware runs, and find out whether it is `starved`."""
        if self.time(_PROBE_SECONDS) is None:
            self.check()

    def check_unless_heard(self) -> None:
        if time.monotonic() - self._answered_at > _HEARD_SECONDS or not self.link.open:
            self.probe()

    def enable_logs(self) -> None:
        if not self.starved:
            self.link.send(_ENABLE_LOGS)

    @property
    def starved(self) -> bool:
        """Whether the last request for the time is still unanswered."""
        return self._asked_at is not None

    def time(self, seconds: float, *first: Any) -> int | None:
        """The watch's clock, in UTC. It is answered below the app's priority, so None means
        that the app keeps the processor. An answer shows only that it does not: it may be idle,
        or asleep inside a handler."""
        with self.link.listening(TimeMessage) as inbox:
            # Requests that pile up behind a busy app fill the firmware's queue, which resets it.
            if first or time.monotonic() - (self._asked_at or -math.inf) > _LOST_SECONDS:
                self._asked_at = time.monotonic()
                self.link.send(*first, _ENABLE_LOGS, TimeMessage(message=GetTimeRequest()))
            answer = inbox.poll(seconds, lambda it: isinstance(it.message, GetTimeResponse))
        return int(answer.message.time) if answer else None

    def _time_told(self, packet: Any) -> None:
        if isinstance(packet.message, GetTimeResponse):
            self._asked_at, self._answered_at = None, time.monotonic()

    def ask_running(self) -> str:
        """A last resort. pypkjs takes the answer for a launch and restarts the app's JS, and
        firmware that has not yet started its first app crashes."""
        with self.link.listening(AppRunState) as inbox:
            self.link.send(AppRunState(data=AppRunStateRequest()))
            answer = inbox.expect("run state", match=lambda it: started(it) is not None)
        return str(answer.data.uuid)

    def launch(self, app: str) -> None:
        self.link.send(AppRunState(data=AppRunStateStart(uuid=uuid.UUID(app))))

    def close_app(self, app: str) -> None:
        self.link.send(AppRunState(data=AppRunStateStop(uuid=uuid.UUID(app))))

    def screenshot(self) -> Frame:
        """The watch's own screenshot, which is the reference for every other way to see it."""
        for _ in range(5):
            with self.link.listening(ScreenshotResponse) as inbox:
                self.link.send(ScreenshotRequest())
                if frame := self._receive_screenshot(inbox):
                    return frame
                # The rest of a screenshot that was cancelled, or another client's, is under way.
                while inbox.poll(0.3):
                    work.checkpoint()
        raise Wedged("It did not send a valid screenshot in five tries.")

    def _receive_screenshot(self, inbox: Inbox) -> Frame | None:
        first = bytes(inbox.expect("screenshot", 2 * ANSWER_SECONDS).data)
        if len(first) < _SCREENSHOT_HEADER.size:
            return None
        code, version, width, height = _SCREENSHOT_HEADER.unpack_from(first)
        if code or version not in (1, 2) or not (0 < width <= 1024 and 0 < height <= 1024):
            return None
        if (width, height) != self.platform.size:
            raise WatchError(
                f"The screen is {width}x{height}, which is not that of {self.platform}.",
                "This watch or SDK is newer than this server's table of platforms.",
                "Update pebble-mcp.",
            )
        data = bytearray(first[_SCREENSHOT_HEADER.size :])
        while len(data) < width * height // (8 if version == 1 else 1):
            chunk = bytes(inbox.expect("rest of the screenshot").data)
            if len(chunk) != _SCREENSHOT_HEADER.size or chunk[0] != _SCREENSHOT_BUSY:
                data += chunk
        return Frame.of_memory(self.platform, bytes(data))

    def _watch_logged(self, packet: Any) -> None:
        place = f"{_LEVELS.get(packet.level, '')}{packet.filename}:{packet.line_number}"
        self.logs.add("watch", place, packet.message, str(packet.uuid) if packet.uuid.int else None)

    def _run_state_changed(self, packet: Any) -> None:
        launch = self.logs.launch
        if app := started(packet):
            self.running = app
            if app == launch.app:
                launch.started, launch.exited = True, False
        elif app := stopped(packet):
            if app == self.running:
                self.running = None
            if app == launch.app and launch.started:
                launch.exited, launch.hung = True, False

    def _fetching(self, packet: Any) -> None:
        """An install, ours or another client's. No line before it can be of the new run."""
        self.logs.launch = Launch(str(packet.uuid), self.logs.end)


def started(packet: Any) -> str | None:
    """The app that a run-state packet says has started."""
    return str(packet.data.uuid) if isinstance(packet.data, AppRunStateStart) else None


def stopped(packet: Any) -> str | None:
    return str(packet.data.uuid) if isinstance(packet.data, AppRunStateStop) else None

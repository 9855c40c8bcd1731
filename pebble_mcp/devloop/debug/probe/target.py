"""The emulated processor: halting it, reading it, and calling back at breakpoints."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from pebble_mcp.devloop.debug.probe.lease import Lease
from pebble_mcp.devloop.debug.probe.memory import PAGE, Memory, Unreadable
from pebble_mcp.devloop.debug.probe.remote import Disconnected, Remote, Stop

SP, LR, PC = 13, 14, 15

# More in one write could fill both sides' buffers.
_BATCH = 64
_RAM = range(0x2000_0000, 0x2010_0000)
_DEVICES = (range(0x4000_0000, 0x6000_0000), range(0xE000_0000, 1 << 32))
_LEASE_SECONDS = 0.25


class Trigger(IntEnum):
    """The protocol's numbers. A watchpoint halts before the access."""

    EXECUTE = 0
    WRITE = 2
    READ = 3
    ACCESS = 4


@dataclass(eq=False)
class Trap:
    trigger: Trigger
    address: int
    size: int
    handler: Callable[["Halt"], None]

    def request(self, letter: str) -> str:
        return f"{letter}{self.trigger:d},{self.address:x},{self.size:x}"


class Halt:
    """The processor during one stop."""

    def __init__(self, target: "Target") -> None:
        self._target = target
        self.memory = Memory(target.read_pages)
        self.moved = False

    @cached_property
    def registers(self) -> list[int]:
        """r0 to r15."""
        return memoryview(bytes.fromhex(self._target.ask("g")[0][:128])).cast("I").tolist()

    def skip_load(self) -> None:
        """If the instruction is a short `ldr`, do it in the processor's stead. That passes a
        watchpoint without a single step, at which QEMU discards all that it has translated."""
        pc = self.registers[PC]
        code = int.from_bytes(self.memory.read(pc, 2), "little")
        if code & 0xF800 == 0x6800:
            value = self.memory.word(self.registers[code >> 3 & 7] + 4 * (code >> 6 & 31))
            for number, content in ((code & 7, value), (PC, pc + 2)):
                self._target.queue(f"P{number:x}={content.to_bytes(4, 'little').hex()}")
            self.moved = True

    def skip_function(self) -> None:
        """At a function's first instruction: return at once."""
        self._target.queue(f"P{PC:x}={(self.registers[LR] & ~1).to_bytes(4, 'little').hex()}")
        self.moved = True

    def system_register(self, address: int) -> int | None:
        """These belong to the core, so they have no physical address. None on QEMU 2.5, which
        dies if a debugger reads one."""
        if not self._target.is_modern:
            return None
        requests = ("Qqemu.PhyMemMode:0", f"m{address:x},4", "Qqemu.PhyMemMode:1")
        data = _data(self._target.ask(*requests)[1])
        return int.from_bytes(data, "little") if data else None


class Target:
    """Handlers run in this object's thread, with the processor halted and the lock held. Traps may
    be set and cleared only there, or within `halted`."""

    def __init__(self, lease: Lease) -> None:
        self.lock = threading.RLock()
        self.open = True
        self.halted_seconds = 0.0
        self.stops = 0
        self.on_idle: Callable[[], None] = lambda: None
        """Called a few times a second, with the lock held and the processor running."""
        self._lease = lease
        self._remote = Remote(lease.socket)
        self._breakpoints: dict[int, Trap] = {}
        self._watchpoints: dict[int, Trap] = {}
        self._queued: list[str] = []
        self._halt: Halt | None = None
        try:
            self._remote.greet()
            # The first lets QEMU 2.5 write registers. The second reads past the app's MPU rights.
            requests = ["qXfer:features:read:target.xml:0,10", "Qqemu.PhyMemMode:1"]
            self.is_modern = self._remote.ask(requests, "c")[1] == "OK"
        except BaseException:
            self.close()
            raise
        threading.Thread(target=self._serve, name="debugger", daemon=True).start()

    def close(self) -> None:
        with self.lock:
            if self.open:
                self.open = False
                self._lease.release()

    @contextmanager
    def halted(self) -> Iterator[Halt]:
        with self.lock:
            if not self.open:
                raise Disconnected
            if self._halt:
                yield self._halt
                return
            try:
                # If a trap came first it is not lost: it fires again on resuming.
                self._remote.interrupt()
                with self._stopped() as halt:
                    yield halt
            except (Disconnected, KeyboardInterrupt):
                # A reply may be half read.
                self.close()
                raise

    def set(self, trap: Trap) -> Trap:
        """It takes the place of another at its address."""
        table = self._table(trap)
        if before := table.get(trap.address):
            self.clear(before)
        table[trap.address] = trap
        self.queue(trap.request("Z"))
        return trap

    def break_at(self, address: int, handler: Callable[[Halt], None]) -> Trap:
        return self.set(Trap(Trigger.EXECUTE, address & ~1, 2, handler))

    def clear(self, *traps: Trap) -> None:
        for trap in filter(self.is_set, traps):
            del self._table(trap)[trap.address]
            self.queue(trap.request("z"))

    def is_set(self, trap: Trap) -> bool:
        return self._table(trap).get(trap.address) is trap

    def queue(self, request: str) -> None:
        """Sent with the next request, or with the order to resume."""
        self._queued.append(request)

    def ask(self, *requests: str, then: str | None = None) -> list[str]:
        queued, self._queued = self._queued, []
        return self._remote.ask([*queued, *requests], then)[len(queued) :]

    def read_pages(self, pages: list[int]) -> list[bytes | None]:
        # A wild pointer may lead to a device, which a read would disturb.
        plain = [page for page in pages if not any(page in it for it in _DEVICES)]
        requests = [f"m{page:x},{PAGE:x}" for page in plain]
        batches = (requests[at : at + _BATCH] for at in range(0, len(requests), _BATCH))
        replies = (reply for batch in batches for reply in self.ask(*batch))
        found = dict(zip(plain, map(_data, replies), strict=True))
        return [found.get(page) or self._read_protected(page) for page in pages]

    def _read_protected(self, page: int) -> bytes | None:
        """QEMU 2.5's stub obeys the MPU, which hides the end of the stack along with its guard."""
        if self.is_modern or page not in _RAM:
            return None
        words = re.findall(r" 0x([\da-f]{8})", self._remote.monitor(f"xp /{PAGE // 4}xw {page:#x}"))
        data = b"".join(int(word, 16).to_bytes(4, "little") for word in words)
        return data if len(data) == PAGE else None

    def _table(self, trap: Trap) -> dict[int, Trap]:
        return self._breakpoints if trap.trigger is Trigger.EXECUTE else self._watchpoints

    @contextmanager
    def _stopped(self) -> Iterator[Halt]:
        began = time.monotonic()
        halt = self._halt = Halt(self)
        try:
            yield halt
        finally:
            halt.memory.freeze()
            self._halt = None
            self.ask(then="c")
            self.halted_seconds += time.monotonic() - began

    def _serve(self) -> None:
        checked = time.monotonic()
        try:
            while self.open:
                with self.lock:
                    stop = self._remote.poll_stop() if self.open else None
                    if stop:
                        self._dispatch(stop)
                if not stop:
                    self._remote.readable(_LEASE_SECONDS)
                if time.monotonic() - checked > _LEASE_SECONDS:
                    checked = time.monotonic()
                    if self._lease.wanted():
                        break
                    with self.lock:
                        self.on_idle()
        except Disconnected:
            pass
        except Exception:
            logging.getLogger(__name__).exception("The debugger failed, and has detached")
        with suppress(OSError):
            self.close()

    def _dispatch(self, stop: Stop) -> None:
        self.stops += 1
        with self._stopped() as halt:
            if stop.watchpoint is not None:
                trap = self._watchpoints.get(stop.watchpoint)
            else:
                trap = self._breakpoints.get(halt.registers[PC]) if stop.trapped else None
            if trap:
                # An app that has gone wrong leaves pointers to nowhere.
                with suppress(Unreadable):
                    trap.handler(halt)
                if self.is_set(trap) and not halt.moved:
                    self._step_over(trap)

    def _step_over(self, trap: Trap) -> None:
        lifted = []
        in_the_way: Trap | None = trap
        while in_the_way:
            self.clear(in_the_way)
            lifted.append(in_the_way)
            self.ask(then="s")
            address = self._remote.await_stop().watchpoint
            in_the_way = None if address is None else self._watchpoints.get(address)
        for each in lifted:
            self.set(each)


def _data(reply: str) -> bytes | None:
    # An error is E and two digits: an odd length, which data never has.
    return bytes.fromhex(reply) if reply and len(reply) % 2 == 0 else None

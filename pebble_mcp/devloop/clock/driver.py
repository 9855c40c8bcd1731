"""Loading driver.c into a running emulator, and talking to it. No file of the SDK is changed."""

import io
import struct
import tempfile
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pebble_mcp import work
from pebble_mcp.devloop.debug.elf import thumb
from pebble_mcp.devloop.debug.elf.firmware import Firmware
from pebble_mcp.devloop.debug.elf.image import Image
from pebble_mcp.devloop.debug.probe.target import PC, Target
from pebble_mcp.devloop.sdk import INSTALL_SDK, Sdk, process
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import WatchError

_RTC, _RAM = 0x40005000, 0x20000000
_CODE_BYTES = 0x1000
_SYSTICK_VECTOR = 15 * 4
_IDLE_SECONDS = 5
_SLEEP = "vPortSuppressTicksAndSleep"
_CLOCK = ("rtc_init", "rtc_get_ticks", "rtc_get_time", "rtc_get_time_ms", "rtc_get_time_tm")
_REPLACED = (*_CLOCK, "rtc_set_time", _SLEEP)
_USED = (
    "SysTick_Handler",
    "accel_set_num_samples",
    "comm_session_send_queue_copy",
    "comm_session_send_queue_get_length",
    "eTaskConfirmSleepModeStatus",
    "localtime_r",
    "s_data_subscribers",
    "s_num_fifo_samples",
    "system_task_add_callback_from_isr",
    "uxPendedTicks",
    "xNextTaskUnblockTime",
    "xTickCount",
)
_MARKERS = ("__FLASH_size__", "__KERNEL_RAM_start__", "__APP_RAM_end__")
_PUBLISHER, _TRANSPORT = "timer_tick_event_publisher", "s_qemu_transport_implementation"


class State(NamedTuple):
    """See driver.c."""

    wanted: int
    limit: int
    delivered: int
    unattended: int
    holding: int
    stepping: int
    now: int
    sent: int
    busy: int
    epoch: int
    held: int
    base: int
    ahead: int
    batch: int
    queued: int


_STATE = struct.Struct(f"<{len(State._fields)}I")


@dataclass(frozen=True)
class _Build:
    state: int
    start: int
    code: bytes
    detours: dict[int, bytes]


class Driver:
    def __init__(self, target: Target, address: int) -> None:
        self._target, self._address = target, address

    def exchange(self, **changes: int) -> State:
        """Write these fields, and read all."""
        offsets = {4 * State._fields.index(name): value for name, value in changes.items()}
        writes = (_write(self._address + at, _word(value)) for at, value in offsets.items())
        with self._target.halted():
            replies = self._target.ask(*writes, f"m{self._address:x},{_STATE.size:x}")
        return State(*_STATE.unpack(bytes.fromhex(replies[-1])))


def find(device: Device) -> Driver | None:
    """The driver, if it has been loaded into this emulator."""
    tracer, build = device.debugger.require(), _build_for(device)
    with tracer.target.halted() as halt:
        code = halt.memory.read(build.start, len(build.code))
    if code != build.code and any(code):
        raise WatchError(
            "This emulator's clock cannot be driven.",
            "Another version of this server has taken it over.",
            "Call emu_stop, then try again.",
        )
    return Driver(tracer.target, build.state) if any(code) else None


def load(device: Device) -> Driver:
    require_support(device)
    if driver := find(device):
        return driver
    tracer, build = device.debugger.require(), _build_for(device)
    target, sleep = tracer.target, tracer.firmware.image.symbols[_SLEEP]
    writes = {build.state: bytes(_STATE.size), build.start: build.code, **build.detours}
    deadline = time.monotonic() + stretched(_IDLE_SECONDS)
    while time.monotonic() < deadline:
        with target.halted() as halt:
            # While it sleeps, no task is halfway through an instruction pair that is replaced.
            if sleep.address + 4 <= halt.registers[PC] < sleep.address + sleep.size:
                # Only the processor's view of memory lets a debugger write to flash.
                requests = (_write(address, data) for address, data in writes.items())
                target.ask("Qqemu.PhyMemMode:0", *requests, "Qqemu.PhyMemMode:1")
                break
        work.sleep(work.POLL_SECONDS)
    if driver := find(device):
        return driver
    raise WatchError(
        "The watch's clock could not be taken over.",
        "That is done while the watch is idle, and it never was.",
        "Look for a loop that does not end, or a timer of 0 ms that is set again and again.",
    )


def require_support(device: Device) -> None:
    device.require_emulator()
    firmware = device.debugger.firmware
    if not firmware or not _fits(firmware):
        version = device.sdk.version if device.sdk else ""
        raise WatchError(
            f"The clock of SDK {version}'s {device.platform} emulator cannot be driven.",
            "That needs the boards that emery, flint and gabbro have after SDK 4.9.148. On others "
            "ticks and timers would be lost.",
            f"Use one of those, or jump with `time +1h`, which fires no timers. {INSTALL_SDK}",
            code="unsupported",
        )


def _fits(firmware: Firmware) -> bool:
    image = firmware.image
    if not all(map(firmware.has, (*_REPLACED, *_USED, _PUBLISHER, _TRANSPORT))):
        return False
    readers = (image.symbols[name] for name in ("rtc_get_ticks", "rtc_get_time"))
    return all(_word(_RTC) in image.read(it.address, it.size) for it in readers) and all(
        name in image.markers for name in _MARKERS
    )


def _build_for(device: Device) -> _Build:
    assert device.sdk
    return _build(device.debugger.require().firmware, device.sdk)


@lru_cache(maxsize=4)
def _build(firmware: Firmware, sdk: Sdk) -> _Build:
    image = firmware.image
    start = image.markers["__FLASH_size__"] - _CODE_BYTES
    # The boards copy the real chips' layout, which keeps some RAM at one end from the firmware.
    state = (
        _RAM if image.markers["__KERNEL_RAM_start__"] > _RAM else image.markers["__APP_RAM_end__"]
    )
    transport, tasks = firmware.address(_TRANSPORT), firmware.layout("PebbleTask").constants
    addresses = {name.upper(): firmware.address(name) for name in _USED} | {
        "RTC": _RTC,
        "SUBSCRIBER_TASK_AT": firmware.layout("AccelManagerState").offset("task"),
        "APP_TASK": tasks["PebbleTask_App"],
        "WORKER_TASK": tasks["PebbleTask_Worker"],
        "STATE": state,
        "PUBLISHER": firmware.address(_PUBLISHER),
        "PUBLISHER_BYTES": image.symbols[_PUBLISHER].size,
        "SEND_NEXT": int.from_bytes(image.read(transport, 4), "little"),
    }
    built = _compile(sdk, start, addresses)
    new = {name.removeprefix("new_"): it.address for name, it in built.symbols.items()}
    detours = {
        firmware.address(name): thumb.branch(firmware.address(name), new[name])
        for name in _REPLACED
    }
    detours[_SYSTICK_VECTOR] = _word(new["SysTick_Handler"] | 1)
    detours[transport] = _word(new["send_next"] | 1)
    return _Build(state, start, built.section(".text"), detours)


def _compile(sdk: Sdk, start: int, addresses: dict[str, int]) -> Image:
    flags = ["-std=gnu11", "-Os", "-mthumb", "-mcpu=cortex-m3", "-ffreestanding", "-nostdlib"]
    flags += [f"-Wl,-Ttext={start:#x},-e,new_rtc_init"]
    flags += [f"-D{name}={address:#x}u" for name, address in addresses.items()]
    compiler = str(sdk.program("arm-none-eabi-gcc") or "arm-none-eabi-gcc")
    with tempfile.TemporaryDirectory() as folder:
        elf = Path(folder, "driver.elf")
        command = [compiler, *flags, str(Path(__file__).with_suffix(".c")), "-o", str(elf)]
        ended = process.run(command, seconds=stretched(20))
        if ended.exit_code:
            raise WatchError(
                "The emulator's clock driver did not compile.",
                ended.output.strip()[-400:],
                f"The SDK's compiler may be damaged. {INSTALL_SDK}",
            )
        return Image(io.BytesIO(elf.read_bytes()))


def _word(value: int) -> bytes:
    return (value % (1 << 32)).to_bytes(4, "little")


def _write(address: int, data: bytes) -> str:
    return f"M{address:x},{len(data):x}:{data.hex()}"

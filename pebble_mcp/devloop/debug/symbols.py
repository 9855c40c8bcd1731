"""From an address in a crash, or a line of bundled JavaScript, to the user's own source line."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase, digits

from pebble_mcp.devloop.debug.elf import thumb
from pebble_mcp.devloop.debug.elf.firmware import Firmware
from pebble_mcp.devloop.sdk import process
from pebble_mcp.devloop.watch.device import Device
from pebble_mcp.errors import PebbleError

# The firmware gives an address inside the app as an offset, and any other as it is.
_LARGEST_OFFSET = 0x20000
# From the start of the path, since a package or the SDK may have a src folder in its own.
_OWN_SCRIPT = re.compile(r"(?:\.\.?/)*(src/.*)")
_BASE64 = {letter: at for at, letter in enumerate(f"{ascii_uppercase}{ascii_lowercase}{digits}+/")}


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    function: str | None = None


def available(device: Device) -> bool:
    return _build_folder(device) is not None


def of_fault(device: Device, kind: str, pc: str, lr: str) -> tuple[Place | None, Place | None]:
    """Where the app or worker was, and where it had been called from."""
    folder = _build_folder(device)
    program = device.sdk.program("arm-none-eabi-addr2line") if device.sdk else None
    if not folder or not program:
        return None, None
    elf = folder / f"pebble-{kind}.elf"
    if device.emulator and (firmware := device.debugger.firmware):
        pc, lr = _unless_firmware(firmware, pc, lr)
    # The link register points past the call, which may be the next line.
    return _place(program, elf, pc, back=0), _place(program, elf, lr, back=2)


def of_javascript(device: Device, frames: list[tuple[int, int]]) -> Place | None:
    """The innermost of a stack's (line, column) frames that lies in the user's own files."""
    app = device.app
    if not app:
        return None
    with suppress(KeyError, ValueError, IndexError, TypeError, AttributeError):
        source_map = json.loads(app.bundle.member("pebble-js-app.js.map"))
        origins = dict(_origins(source_map["mappings"]))
        for line, _ in frames:
            if line in origins:
                source, original = origins[line]
                if own := _OWN_SCRIPT.match(source_map["sources"][source]):
                    return Place(own[1], original)
    return None


def _build_folder(device: Device) -> Path | None:
    """The build's folder for this platform, if it is still the build that the watch runs."""
    app = device.app
    binary = app.bundle.binary_for(device.platform) if app else None
    if app and app.pbw and binary:
        folder = app.pbw.parent / binary.platform.name
        with suppress(OSError):
            if (folder / "pebble-app.bin").read_bytes() == binary.app:
                return folder
    return None


def _unless_firmware(firmware: Firmware, pc: str, lr: str) -> tuple[str, str]:
    """Firmware that lies at 0 has addresses which look like offsets into the app."""
    at, back = (int(it, 16) & ~1 if it.startswith("0x") else 0 for it in (pc, lr))
    call = firmware.image.read(back - 4, 4)
    calls = thumb.is_indirect_call(call) or thumb.direct_call(call, back) is not None
    return "" if firmware.name_at(at) else pc, "" if calls else lr


def _place(program: Path, elf: Path, address: str, back: int) -> Place | None:
    if not re.fullmatch(r"0x[\da-f]+", address) or not 0 < int(address, 16) <= _LARGEST_OFFSET:
        return None
    offset = hex(max((int(address, 16) & ~1) - back, 0))
    try:
        output = process.run([str(program), "-f", "-e", str(elf), offset], seconds=10).output
    except PebbleError:
        return None
    found = re.match(r"(.+)\n([^?\n].*):([1-9]\d*)", output)
    if not found:
        return None
    file, root = Path(os.path.normpath(found[2])), elf.parents[2]
    shown = file.relative_to(root) if file.is_relative_to(root) else file
    return Place(shown.as_posix(), int(found[3]), found[1])


def _origins(mappings: str) -> Iterator[tuple[int, tuple[int, int]]]:
    """For each bundled line of a source map, the index of its source and its line there."""
    source = line = 0
    for number, segments in enumerate(mappings.split(";"), 1):
        for fields in map(_numbers, segments.split(",")):
            if len(fields) >= 4:
                source, line = source + fields[1], line + fields[2]
                yield number, (source, line + 1)


def _numbers(segment: str) -> list[int]:
    """Base-64 VLQ: five bits a digit, lowest first, and the sign in the lowest bit."""
    numbers, value, shift = [], 0, 0
    for digit in map(_BASE64.__getitem__, segment):
        value |= (digit & 31) << shift
        shift += 5
        if not digit & 32:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    return numbers

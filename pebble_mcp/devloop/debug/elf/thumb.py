"""The few Thumb instructions that the debugger has to recognise."""

import struct

from pebble_mcp.devloop.debug.elf.image import Image, Symbol

TRAMPOLINE_PUSH = 16
"""On its way to an SDK function, an app keeps r0 to r3 on the stack."""
POP_ARGUMENTS = b"\x0f\xbc"

_PUSH_ARGUMENTS = b"\x0f\xb4"
_LAST_GENERAL_REGISTER = 12
_HALVES = struct.Struct("<HH")


def direct_call(code: bytes, end: int) -> int | None:
    """Where a `bl` goes, given the four bytes that end at `end`."""
    return _long_branch(code, end, 0xD000)


def branch(at: int, to: int) -> bytes:
    """A `b.w` that goes forward by less than 4 MiB."""
    offset = to - at - 4
    return _HALVES.pack(0xF000 | offset >> 12, 0xB800 | offset >> 1 & 0x7FF)


def is_indirect_call(code: bytes) -> bool:
    """Whether the code ends in `blx REGISTER`."""
    return int.from_bytes(code[-2:], "little") & 0xFF87 == 0x4780


def call_register(code: bytes) -> int | None:
    """The register, if the code ends in `blx REGISTER`."""
    return code[-2] >> 3 & 15 if is_indirect_call(code) else None


def indirect_jumps(image: Image, function: Symbol) -> dict[int, int]:
    """Its tail calls through a pointer: the register of each `bx`, by its address. DWARF lists only
    those that have arguments."""
    code, found, at = image.read(function.address, function.size), {}, 0
    while at < len(code):
        half = int.from_bytes(code[at : at + 2], "little")
        if half & 0xFF87 == 0x4700 and half >> 3 & 15 <= _LAST_GENERAL_REGISTER:
            found[function.address + at] = half >> 3 & 15
        at += 4 if half >= 0xE800 else 2
    return found


def calls(image: Image, function: Symbol) -> set[int]:
    """Where its direct calls go, tail calls too."""
    code, start = image.read(function.address, function.size), function.address
    ends = range(4, len(code) + 1, 2)
    direct = (direct_call(code[end - 4 : end], start + end) for end in ends)
    return set(filter(None, direct)) | tail_calls(image, function)


def base_register(code: bytes) -> int | None:
    """The register that holds the address, if the code begins with a load or a store."""
    first = int.from_bytes(code[:2], "little")
    if 0x5000 <= first < 0x9000:
        return first >> 3 & 7
    if first >> 12 == 0xC:
        return first >> 8 & 7
    return first & 15 if first >> 9 in (0x74, 0x7C) else None


def is_undefined(code: bytes) -> bool:
    return code[1:2] == b"\xde"


def tail_calls(image: Image, function: Symbol) -> set[int]:
    """The other functions that it leaves for with a plain branch."""
    code = image.read(function.address, function.size)
    targets = set()
    for at in range(0, len(code), 2):
        here = function.address + at
        half = int.from_bytes(code[at : at + 2], "little")
        if half & 0xF800 == 0xE000:
            targets.add(here + 4 + (half & 0x3FF) * 2 - (half & 0x400) * 2)
        elif target := _long_branch(code[at : at + 4], here + 4, 0x9000):
            targets.add(target)
    others = (image.function_at(target) for target in targets)
    return {it.address for it in others if it and it != function and it.address in targets}


def table_index(image: Image, function: Symbol) -> int | None:
    """Which entry of the firmware's table it jumps to, if it is one of the SDK's trampolines.

    Each pushes the arguments, and puts the entry's offset in r1 in whichever way is shortest."""
    code = image.read(function.address, 6)
    if len(code) < 6 or code[:2] != _PUSH_ARGUMENTS:
        return None
    first, second = _HALVES.unpack_from(code, 2)
    twelve_bits = (first & 0x400) << 1 | (second & 0x7000) >> 4 | second & 0xFF
    if first >> 8 == 0x21:
        offset = first & 0xFF
    elif first >> 8 == 0x49:
        literal = (function.address + 6 & ~3) + (first & 0xFF) * 4
        offset = int.from_bytes(image.read(literal, 4), "little")
    elif first & 0xFBFF == 0xF240 or (first == 0xF04F and twelve_bits < 0x100):
        offset = twelve_bits
    elif first & 0xFBFF == 0xF04F:
        offset = (0x80 | twelve_bits & 0x7F) << 32 - (twelve_bits >> 7)
    else:
        return None
    return int(offset) // 4


def _long_branch(code: bytes, end: int, kind: int) -> int | None:
    if len(code) != _HALVES.size:
        return None
    first, second = _HALVES.unpack(code)
    if first & 0xF800 != 0xF000 or second & 0xD000 != kind:
        return None
    sign = first >> 10 & 1
    high = (~(second >> 13 ^ sign) & 1) << 23 | (~(second >> 11 ^ sign) & 1) << 22
    return int(end + (high | (first & 0x3FF) << 12 | (second & 0x7FF) << 1) - (sign << 24))

"""The firmware's symbols, and the layouts of its structs."""

import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from elftools.common.exceptions import DWARFError, ELFError

from pebble_mcp import files
from pebble_mcp.devloop.debug.elf import dies, thumb
from pebble_mcp.devloop.debug.elf.image import Image
from pebble_mcp.devloop.debug.elf.types import Type
from pebble_mcp.devloop.debug.probe.memory import Memory
from pebble_mcp.devloop.debug.probe.remote import DebugUnavailable
from pebble_mcp.errors import PebbleError

NEWER_SDK = "Use a newer SDK: `pebble sdk install latest`."

# Reading every source file's types would take minutes, so each is sought beside one function.
# An enum without a name goes by its first constant.
_TYPES = {
    "heap_malloc": ("Heap", "HeapInfo_t"),
    "app_state_get_heap": ("AppState",),
    "prv_app_task_main": ("ProcessContext", "PebbleProcessMd"),
    "text_layer_set_text": ("TextLayer",),
    "app_event_loop": ("PebbleEvent", "PebbleEventType"),
    "window_stack_get_top_window": ("WindowStackItem", "Window", "Layer"),
    "vTaskSwitchContext": ("TCB_t",),
    "xQueueGenericSend": ("Queue_t",),
    "app_message_open": ("AppMessageResult",),
    "app_inbox_service_register": ("AppInboxNode",),
    "dict_write_data": ("DictionaryResult",),
    "accel_manager_init": ("AccelManagerState", "PebbleTask"),
    "fxThrowMessage": (
        *("txMachine", "txSlot", "XS_NO_ERROR"),
        *("XS_UNINITIALIZED_KIND", "XS_NO_CODE", "mxGlobalStackIndex"),
    ),
    "pfs_open": ("PageHeader", "FileHeader"),
    "settings_raw_iter_init": ("SettingsFileHeader", "SettingsRecordHeader"),
}
_NESTING = 3
_TAIL_CALL_DEPTH = 5


@dataclass(frozen=True)
class Layout:
    name: str
    size: int
    fields: dict[str, list[int]]
    """By dotted path: offset, size, first bit, bits, and whether it is signed."""
    constants: dict[str, int]

    def offset(self, path: str) -> int:
        return self._field(path)[0]

    def size_of(self, path: str) -> int:
        return self._field(path)[1]

    def read(self, memory: Memory, address: int, path: str) -> int:
        offset, size, shift, bits, _ = self._field(path)
        return self._number(memory.read(address + offset, -(-(shift + bits) // 8) or size), path)

    def unpack(self, data: bytes, at: int, path: str) -> int:
        return self._number(data[at + self.offset(path) : at + self.size], path)

    def _number(self, data: bytes, path: str) -> int:
        _, size, shift, bits, signed = self._field(path)
        bits = bits or 8 * size
        value = int.from_bytes(data, "little") >> shift & (1 << bits) - 1
        return value - (1 << bits) if signed and value >> bits - 1 else value

    def _field(self, path: str) -> list[int]:
        if path not in self.fields:
            raise _lacks(f"{self.name}.{path}")
        return self.fields[path]


class Firmware:
    def __init__(self, path: Path, cache_dir: Path) -> None:
        self._path = path
        key = zlib.crc32(repr((path, files.stamp(path), _TYPES, _NESTING)).encode())
        self._cache = cache_dir / "firmware" / f"{key:08x}.json"
        try:
            with path.open("rb") as file:
                self.image = Image(file)
        except (OSError, ELFError) as error:
            raise DebugUnavailable(
                f"This SDK has no readable firmware symbols ({path.name}).", NEWER_SDK
            ) from error
        self.reaches = lru_cache(maxsize=None)(self._reaches)

    def has(self, symbol: str) -> bool:
        return symbol in self.image.symbols

    def address(self, symbol: str) -> int:
        if not self.has(symbol):
            raise _lacks(symbol)
        return self.image.symbols[symbol].address

    def name_at(self, address: int) -> str:
        function = self.image.function_at(address)
        return function.name if function else ""

    def layout(self, name: str) -> Layout:
        if name not in self._layouts:
            raise _lacks(f"the type {name}")
        return self._layouts[name]

    @cached_property
    def table(self) -> list[int]:
        """The address of each SDK function."""
        start = self.address("g_pbl_system_tbl")
        data = self.image.read(start, self.image.symbols["g_pbl_system_tbl"].size)
        return [address & ~1 for address in memoryview(data).cast("I")]

    def _reaches(self, address: int) -> frozenset[int]:
        """The function there, and all that can take its frame by tail calls."""
        found, edge = set[int](), {address}
        for _ in range(_TAIL_CALL_DEPTH):
            found |= edge
            functions = filter(None, map(self.image.function_at, edge))
            edge = {it for each in functions for it in thumb.tail_calls(self.image, each)} - found
        return frozenset(found)

    @cached_property
    def _layouts(self) -> dict[str, Layout]:
        with suppress(OSError, ValueError, TypeError):
            return {it["name"]: Layout(**it) for it in json.loads(self._cache.read_bytes())}
        layouts: list[Layout] = []
        with suppress(OSError, ELFError, DWARFError), self._path.open("rb") as file:
            layouts = list(_read_layouts(Image(file)))
        with suppress(PebbleError):
            files.write_atomic(self._cache, json.dumps([vars(it) for it in layouts]))
        return {it.name: it for it in layouts}


@lru_cache(maxsize=4)
def load(path: Path, cache_dir: Path, _stamp: object) -> Firmware:
    return Firmware(path, cache_dir)


def _read_layouts(image: Image) -> Iterator[Layout]:
    by_address = image.dwarf.get_aranges()
    for function, names in _TYPES.items():
        symbol = image.symbols.get(function)
        offset = by_address.cu_offset_at_addr(symbol.address) if by_address and symbol else None
        if offset is None:
            continue
        top = image.dwarf.get_CU_at(offset).get_top_DIE()
        for die in dies.children(top, "enumeration_type"):
            first = next(dies.children(die, "enumerator"), None)
            if first and (name := dies.name_of(first)) in names:
                yield Layout(name, 0, {}, Type(die).constants)
        for die in dies.children(top, "typedef"):
            if (name := dies.name_of(die)) in names and (found := Type(die)).size:
                yield Layout(name, found.size, dict(_fields(found, "", 0)), found.constants)


def _fields(struct: Type, prefix: str, base: int) -> Iterator[tuple[str, Any]]:
    for name, it in struct.members.items():
        yield prefix + name, [base + it.offset, it.type.size, it.shift, it.bits, it.type.signed]
        if prefix.count(".") + 1 < _NESTING:
            yield from _fields(it.type, f"{prefix}{name}.", base + it.offset)


def _lacks(what: str) -> DebugUnavailable:
    return DebugUnavailable(f"The firmware's symbols do not describe {what}.", NEWER_SDK)

"""The app's heap as it lies in memory."""

from dataclasses import dataclass

from pebble_mcp.devloop.debug.elf.firmware import Firmware
from pebble_mcp.devloop.debug.probe.memory import Memory


@dataclass(frozen=True)
class Blocks:
    allocated: dict[int, int]
    """Sizes with the header, as the firmware counts them, by the address that malloc gave."""
    largest_free: int
    damaged_at: int | None
    """The header that has been overwritten, past which nothing can be read."""


class AppHeap:
    def __init__(self, firmware: Firmware, memory: Memory) -> None:
        self._heap, self._header = firmware.layout("Heap"), firmware.layout("HeapInfo_t")
        state = memory.word(firmware.address("s_app_state_ptr"))
        self.address = state + firmware.layout("AppState").offset("heap")
        self.span = range(self._field(memory, "begin"), self._field(memory, "end"))
        self.header_bytes = self._header.offset("Data")
        self._unit = self._header.size_of("Data")

    def used(self, memory: Memory) -> int:
        return self._field(memory, "current_size")

    def peak(self, memory: Memory) -> int:
        return self._field(memory, "high_water_mark")

    def size_of(self, memory: Memory, pointer: int) -> int:
        return self._unit * self._header.read(memory, pointer - self.header_bytes, "Size")

    def is_free(self, memory: Memory, pointer: int) -> bool:
        return not self._header.read(memory, pointer - self.header_bytes, "is_allocated")

    def blocks(self, memory: Memory) -> Blocks:
        allocated, largest = dict[int, int](), 0
        at, before = self.span.start, None
        while at < self.span.stop:
            pointer = at + self.header_bytes
            size = self.size_of(memory, pointer)
            linked = before in (None, self._unit * self._header.read(memory, at, "PrevSize"))
            if not size or not linked or at + size > self.span.stop:
                return Blocks(allocated, largest, at)
            if self._header.read(memory, at, "is_allocated"):
                allocated[pointer] = size
            else:
                largest = max(largest, size - self.header_bytes)
            at, before = at + size, size
        return Blocks(allocated, largest, None)

    def _field(self, memory: Memory, name: str) -> int:
        return self._heap.read(memory, self.address, name)

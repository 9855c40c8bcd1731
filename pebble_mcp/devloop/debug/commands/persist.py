"""The app's persisted keys, read from the file system in the emulator's flash image."""

import mmap
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pebble_mcp.devloop.debug.debugger import Debugger
from pebble_mcp.devloop.debug.elf.firmware import Firmware
from pebble_mcp.devloop.debug.probe.memory import Memory
from pebble_mcp.errors import file_error

# Flash bits can only be cleared, so a flag is set where its bit is 0.
_DELETED_PAGE, _START_PAGE = 1 << 1, 1 << 2
_WRITTEN, _OVERWRITTEN = 1 << 0, 1 << 2
_NAME_WITHIN = 160
_SHOWN_BYTES = 48


@dataclass(frozen=True)
class Key:
    """The watch keeps no types, so a value is shown as each thing that it can be."""

    key: int
    bytes: int
    number: int | None
    text: str | None
    hex: str | None


def keys(debugger: Debugger, flash: Path, app: str) -> list[Key]:
    tracer = debugger.require()
    try:
        with (
            tracer.target.halted() as halt,
            flash.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image,
        ):
            content = _FileSystem(tracer.firmware, halt.memory, image).store_of(uuid.UUID(app))
    except OSError as error:
        raise file_error(error, flash) from error
    stored = dict(_records(tracer.firmware, content))
    # A record with no value marks its key as deleted.
    return [_shown(key, value) for key, value in sorted(stored.items()) if value]


class _FileSystem:
    def __init__(self, firmware: Firmware, memory: Memory, image: mmap.mmap) -> None:
        self._image = image
        self._page, self._file = firmware.layout("PageHeader"), firmware.layout("FileHeader")
        count = int.from_bytes(memory.read(firmware.address("s_pfs_page_count"), 2), "little")
        self._page_bytes = memory.word(firmware.address("s_ftl_size")) // max(count, 1)
        at = firmware.address("s_region_list")
        bounds = memory.words(at, at + firmware.image.symbols["s_region_list"].size)
        # Newer boards give these addresses as the processor sees the flash.
        self._pages = [
            address % len(image)
            for start, end in zip(bounds[::2], bounds[1::2], strict=True)
            for address in range(start, end, self._page_bytes or end)
        ]

    def store_of(self, app: uuid.UUID) -> bytes:
        if content := self._read(f"ps{app.hex}"):
            return content
        # Older firmware numbers the stores, and lists each number before its app's UUID.
        before, listed, _ = self._read("pmap").partition(app.bytes)
        return self._read(f"ps{int.from_bytes(before[-4:], 'little'):06d}") if listed else b""

    def _read(self, name: str) -> bytes:
        for start in self._pages:
            head = self._image[start : start + _NAME_WITHIN]
            at = head.find(name.encode())
            if at < 0 or self._file.unpack(head, self._page.size, "file_namelen") != len(name):
                continue
            flags = self._page.unpack(head, 0, "page_flags")
            if flags & (_DELETED_PAGE | _START_PAGE) == _DELETED_PAGE:
                size = self._file.unpack(head, self._page.size, "file_size")
                return self._content(start, at + len(name), size)
        return b""

    def _content(self, start: int, skipped: int, size: int) -> bytes:
        content = b""
        while len(content) < size:
            page = self._image[start : start + self._page_bytes]
            content += page[skipped:]
            if (following := self._page.unpack(page, 0, "next_page")) >= len(self._pages):
                break
            start, skipped = self._pages[following], self._page.size
        return content[:size]


def _records(firmware: Firmware, content: bytes) -> Iterator[tuple[int, bytes]]:
    header, at = firmware.layout("SettingsRecordHeader"), firmware.layout("SettingsFileHeader").size
    while content[at : at + header.size].strip(b"\xff"):
        flags, key_bytes, size = (
            header.unpack(content, at, it) for it in ("flags", "key_len", "val_len")
        )
        value_at = at + header.size + key_bytes
        if flags & (_WRITTEN | _OVERWRITTEN) == _OVERWRITTEN:
            key = int.from_bytes(content[at + header.size : value_at], "little")
            yield key, content[value_at : value_at + size]
        at = value_at + size


def _shown(key: int, value: bytes) -> Key:
    number = (
        int.from_bytes(value, "little", signed=len(value) == 4) if len(value) in (1, 4) else None
    )
    text = value[:-1].decode(errors="replace")
    if text and text.isprintable() and "�" not in text and value.endswith(b"\0"):
        return Key(key, len(value), number, text, None)
    digits = value[:_SHOWN_BYTES].hex() + ("…" if len(value) > _SHOWN_BYTES else "")
    return Key(key, len(value), number, None, digits if number is None else None)

"""An app or a worker as its build describes it. Addresses count from where it is loaded."""

import io
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from elftools.dwarf.die import DIE

from pebble_mcp import files
from pebble_mcp.devloop.debug.elf import dies, thumb
from pebble_mcp.devloop.debug.elf.image import Image
from pebble_mcp.devloop.debug.elf.lines import LineTable
from pebble_mcp.errors import PebbleError

READING = threading.RLock()
"""Held while a program's debug information is read, which pyelftools does by seeking in shared
streams. Whoever holds it must not wait for the target."""

_MAX_BYTES = 64 * files.MB
_BUILD_ID = ".note.gnu.build-id"
_BLOCKS = ("lexical_block", "inlined_subroutine")
_COMMENT_OR_STRING = re.compile(r'//.*|/\*.*?\*/|"(?:\\.|[^"\\])*"')


@dataclass(frozen=True)
class Scope:
    """One function at one address. Inlining gives an address several."""

    function: str
    file: str | None
    line: int | None
    blocks: tuple[DIE, ...] = field(default=(), compare=False, repr=False)
    """The function's entry, then the blocks within it that hold the address."""


@dataclass(frozen=True)
class TailCall:
    """A tail call: the caller jumps, and so leaves no frame behind."""

    address: int
    callee: str
    target: int | None
    """Where the callee starts, if it is one of the app's own functions."""


class Program:
    def __init__(self, elf: Path, root: Path) -> None:
        """Files are named from `root`, the project's folder. The ELF file is read at once, since
        the next build replaces it."""
        self.image = Image(io.BytesIO(files.read_bytes(elf, _MAX_BYTES)))
        self.build_id = (self.image.section_address(_BUILD_ID), self.image.section(_BUILD_ID))
        self.root = root
        self._built = files.stamp(elf) or (0, 0)
        self.lines = lru_cache(maxsize=None)(LineTable)

    @cached_property
    def imports(self) -> dict[int, str]:
        """The SDK functions that it calls, by their index in the firmware's table."""
        indexes = ((thumb.table_index(self.image, it), it.name) for it in self.image.functions)
        return {index: name for index, name in indexes if index is not None}

    @cached_property
    def units(self) -> list[DIE]:
        """The source files that are the app's, as against the compiler's library."""
        tops = (unit.get_top_DIE() for unit in self.image.dwarf.iter_CUs())
        return [top for top in tops if not re.search(r"libgcc|newlib", dies.name_of(top))]

    @cached_property
    def functions(self) -> list[tuple[range, DIE]]:
        return [
            (code, function)
            for unit in self.units
            for function in dies.children(unit, "subprogram")
            for code in dies.ranges(function)
            if code and code.start > 1
        ]

    @cached_property
    def tail_calls(self) -> dict[int, list[TailCall]]:
        """By the address of the function that makes them."""
        # Static functions of two files may share a name.
        starts = {(die.cu, dies.name_of(die)): code.start for code, die in self.functions}
        anywhere = {name: start for (_, name), start in starts.items()}
        return {
            code.start: [
                TailCall(address, callee, starts.get((die.cu, callee), anywhere.get(callee)))
                for address, callee in _tail_calls(die)
            ]
            for code, die in self.functions
        }

    def function_at(self, address: int) -> DIE | None:
        return next((die for code, die in self.functions if address in code), None)

    def scopes(self, address: int) -> list[Scope]:
        """Innermost first. Empty for code that has no source here."""
        function = self.function_at(address)
        if function is None:
            return []
        groups = [[function]]
        while inner := _block_at(groups[-1][-1], address):
            if inner.tag == "DW_TAG_inlined_subroutine":
                groups.append([])
            groups[-1].append(inner)
        table = self.lines(function.cu)
        row = table.row_at(address)
        path, line = (row.file, row.line) if row else (None, None)
        found = []
        for blocks in reversed(groups):
            found.append(Scope(dies.name_of(blocks[0]), self.shown(path), line, tuple(blocks)))
            path = table.files.get(dies.own(blocks[0], "call_file"))
            line = dies.own(blocks[0], "call_line")
        return found

    def shown(self, path: Path | None) -> str | None:
        if path is None:
            return None
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def source(self, file: str | None) -> list[str]:
        """Its lines without comments and strings; none if it was edited after the build."""
        path = self.root / (file or "")
        stamp = files.stamp(path)
        if file and stamp and stamp[0] <= self._built[0]:
            with suppress(PebbleError):
                return _COMMENT_OR_STRING.sub(" ", files.read_text(path)).split("\n")
        return []

    def statement(self, file: str | None, line: int | None) -> str:
        """The source from a line to the end of its statement."""
        lines = self.source(file)[line - 1 : line + 5] if line else []
        last = next((at for at, text in enumerate(lines) if re.search(r"[;{}]", text)), 0)
        return " ".join(lines[: last + 1])


def _block_at(block: DIE, address: int) -> DIE | None:
    inner = dies.children(block, *_BLOCKS)
    return next((it for it in inner if any(address in code for code in dies.ranges(it))), None)


def _tail_calls(block: DIE) -> Iterator[tuple[int, str]]:
    for inner in dies.children(block, *_BLOCKS):
        yield from _tail_calls(inner)
    for site in dies.children(block, "call_site", "GNU_call_site"):
        if dies.own(site, "call_tail_call") or dies.own(site, "GNU_tail_call"):
            # Before DWARF 5, the origin is the callee.
            callee = dies.name_of(dies.referred(site, "call_origin") or site)
            after = dies.own(site, "call_return_pc", dies.own(site, "low_pc"))
            yield after - 1, callee.removeprefix("__builtin_")

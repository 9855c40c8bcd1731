"""Source lines for an Alloy app's bytecode, which has none in a release build.

The SDK's compiler is run once more on the source, for debugging. That gives the same instructions
with line marks between them, and the result is only read here, never installed.
"""

import re
import tempfile
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pebble_mcp import files
from pebble_mcp.devloop.debug.diagnosis.scene import Row
from pebble_mcp.devloop.sdk import process

_HEADER, _ID_BYTES = 8, 2
_COMPILE_SECONDS = 10
_MARKS = ("FILE", "LINE", "PROFILE")


@dataclass(frozen=True)
class Engine:
    compiler: Path
    names: tuple[str, ...]
    """Of the instructions, by opcode, without their operand's width."""
    sizes: tuple[int, ...]
    """0 is an identifier, and below 0 the width of a length that data follows."""

    @classmethod
    def of(cls, compiler: Path, opcodes: dict[str, int], sizes: bytes) -> "Engine":
        names = (
            re.sub(r"^XS_CODE_|_[124]$", "", it) for it in sorted(opcodes, key=opcodes.__getitem__)
        )
        return cls(compiler, tuple(names), tuple(memoryview(sizes).cast("b")))


class _Instruction(NamedTuple):
    name: str
    start: int
    end: int
    operand: int


def atoms(data: bytes) -> Iterator[tuple[bytes, int, bytes]]:
    """The tag, offset and content of each part of an archive or a compiled module."""
    at = 0
    while (size := int.from_bytes(data[at : at + 4], "big")) >= _HEADER:
        yield data[at + 4 : at + _HEADER], at + _HEADER, data[at + _HEADER : at + size]
        at += size


def locate(engine: Engine, root: Path | None, module: str, code: bytes, offset: int) -> Row:
    """Without a source that compiles to this code, only the module is known."""
    sources = (root / "src" / "embeddedjs").rglob("*.js") if root else ()
    for source in sorted(it for it in sources if it.stem == Path(module).name):
        if table := _table(engine, source, files.stamp(source), code):
            assert root
            _, line, function = table[bisect_right(table, offset, key=lambda it: it[0]) - 1]
            return Row(function, source.relative_to(root).as_posix(), line)
    return Row(f"(in {module})", None, None)


@lru_cache(maxsize=64)
def _table(engine: Engine, source: Path, _stamp: object, code: bytes) -> list[tuple[int, int, str]]:
    """The offset, line and function of each instruction."""
    parts = {tag: content for tag, _, content in atoms(_compile(engine, source)[_HEADER:])}
    symbols = parts.get(b"SYMB", b"")[_ID_BYTES:].decode(errors="replace").split("\0")
    marked = list(_with_places(_decode(engine, parts.get(b"CODE", b"")), symbols))
    running = list(_decode(engine, code))
    if [it.name for it in running] != [name for name, _, _ in marked]:
        return []
    return [(it.start, *place[1:]) for it, place in zip(running, marked, strict=True)]


def _with_places(
    code: Iterator[_Instruction], symbols: list[str]
) -> Iterator[tuple[str, int, str]]:
    line, function, named = 0, "", ""
    outer: list[tuple[int, int, str]] = []
    for it in code:
        while outer and it.start >= outer[-1][0]:
            _, line, function = outer.pop()
        if it.name == "LINE":
            line = it.operand or line
        if it.name not in _MARKS:
            yield it.name, line, function
        if it.name.endswith("FUNCTION"):
            named = symbols[it.operand - 1] if 0 < it.operand <= len(symbols) else ""
        elif it.name == "CODE":
            outer.append((it.end + it.operand, line, function))
            function = named or ("(anonymous)" if outer[1:] else "(module)")


def _decode(engine: Engine, code: bytes) -> Iterator[_Instruction]:
    at = 0
    while at < len(code) and code[at] < len(engine.sizes):
        size = engine.sizes[code[at]]
        end = at + (size if size > 0 else 1 + (-size or _ID_BYTES))
        operand = int.from_bytes(code[at + 1 : end], "little")
        end += operand if size < 0 else 0
        # A function's body is named differently once it is in an archive.
        yield _Instruction(engine.names[code[at]].removesuffix("_ARCHIVE"), at, end, operand)
        at = end


def _compile(engine: Engine, source: Path) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(engine.compiler), str(source), "-d", "-e", "-o", folder, "-r", "module"]
        ended = process.run(command, seconds=_COMPILE_SECONDS)
        return b"" if ended.exit_code else Path(folder, "module.xsb").read_bytes()

"""The line table of one source file's code."""

import os
from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path

from elftools.dwarf.compileunit import CompileUnit

from pebble_mcp.devloop.debug.elf.dies import own


@dataclass(frozen=True)
class Row:
    address: int
    file: Path | None
    """None past the end of a function."""
    line: int
    statement: bool


class LineTable:
    def __init__(self, unit: CompileUnit) -> None:
        self.files: dict[int, Path] = {}
        self.rows: list[Row] = []
        program = unit.dwarfinfo.line_program_for_CU(unit)
        if program is None:
            return
        # Before version 5, lists count from 1 and folder 0 is where the compiler ran.
        first = int(program["version"] < 5)
        home = own(unit.get_top_DIE(), "comp_dir", b"")
        folders = [home] * first + list(program["include_directory"])
        for number, entry in enumerate(program["file_entry"], first):
            path = Path(*map(os.fsdecode, (home, folders[entry.dir_index], entry.name)))
            self.files[number] = Path(os.path.normpath(path))
        sequences: list[list[Row]] = [[]]
        for state in (entry.state for entry in program.get_entries() if entry.state):
            file = None if state.end_sequence else self.files.get(state.file)
            sequences[-1].append(Row(state.address, file, state.line, bool(state.is_stmt)))
            if state.end_sequence:
                sequences.append([])
        # The linker leaves discarded functions at 0, from where they overlap real code.
        kept = sorted(
            (it for it in sequences if it and it[0].address), key=lambda it: it[0].address
        )
        self.rows = [row for sequence in kept for row in sequence]

    def row_at(self, address: int) -> Row | None:
        at = bisect_right(self.rows, address, key=lambda row: row.address) - 1
        return self.rows[at] if at >= 0 and self.rows[at].file else None

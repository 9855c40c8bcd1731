"""Acts out calls and accesses on the stub, with the stack that the ELF files describe."""

import re
from collections import Counter
from contextlib import contextmanager

from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile

from tests.fakes.debuggable.compiler import SDK_FUNCTIONS
from tests.fakes.debuggable.stub import ACCESS, BREAK, PC, RAM, READ, WRITE

SP, LR = 13, 14


class Binary:
    """An ELF file, loaded at `base`."""

    def __init__(self, path, base):
        with path.open("rb") as file:
            elf = ELFFile(file)
            symbols = [it for it in elf.get_section_by_name(".symtab").iter_symbols() if it.name]
            self.symbols = {re.sub(r"\..*", "", it.name): base + it["st_value"] for it in symbols}
            self.functions = {
                base + it["st_value"]: it["st_size"]
                for it in symbols
                if it["st_info"]["type"] == "STT_FUNC"
            }
            loaded = [it for it in elf.iter_sections() if it["sh_flags"] & 2]
            self.sections = [(base + it["sh_addr"], it.data()) for it in loaded]
            dwarf = elf.get_dwarf_info()
            self.depths = sorted(
                (base + row["pc"], row["cfa"].offset)
                for entry in dwarf.CFI_entries()
                if isinstance(entry, FDE)
                for row in entry.get_decoded().table
            )
            entries = dwarf.line_program_for_CU(next(dwarf.iter_CUs())).get_entries()
            self.lines = {base + it.state.address: it.state.line for it in entries if it.state}
        self.end = max(start + len(data) for start, data in self.sections) + 3 & ~3


class Processor:
    def __init__(self, stub, firmware):
        self.stub, self.registers = stub, stub.registers
        self.firmware, self.app = firmware, None
        self.frames = []
        """Each running function, with its frame's address and the calls that it has made."""

    def load(self, binary):
        for start, data in binary.sections:
            self.stub.view(start, len(data))[:] = data

    def go(self, pc):
        """Execute the instruction at `pc` of the innermost function."""
        binary = self.app if pc >= RAM else self.firmware
        depth = next(depth for start, depth in reversed(binary.depths) if start <= pc)
        self.registers[PC], self.registers[SP] = pc, self.frames[-1][1] - depth
        self.stub.pass_traps([BREAK], pc)

    def at_line(self, line):
        start = self.frames[-1][0]
        within = range(start, start + self.app.functions[start])
        self.go(max(pc for pc, it in self.app.lines.items() if it == line and pc in within))

    def read(self, address, size=4):
        self.stub.pass_traps([READ, ACCESS], address, size)

    def write(self, address, *words):
        self.stub.pass_traps([WRITE, ACCESS], address, 4 * len(words))
        self.stub.put(address, *words)

    def enter(self, function, frame, returns_to, *arguments):
        self.frames.append((function, frame, Counter()))
        self.stub.put(frame - 4, returns_to | 1)
        self.registers[: len(arguments)] = arguments
        self.registers[LR] = returns_to | 1
        self.go(function)

    def leave(self, result=0):
        self.registers[0] = result
        self.read(self.frames[-1][1] - 4)
        returns_to = self.stub.word(self.frames[-1][1] - 4) - 1
        frame = self.frames.pop()[1]
        self.registers[PC], self.registers[SP] = returns_to, frame
        self.stub.pass_traps([BREAK], returns_to)

    def branch(self, target):
        """Go to the function's next call of `target`, or through a pointer for None. Gives the
        callee's frame address and return address, which a tail call takes from the caller."""
        start, frame, made = self.frames[-1]
        binary = self.app if start in self.app.functions else self.firmware
        sites = [
            (pc, size, tail)
            for pc in range(start, start + binary.functions[start], 2)
            for to, size, tail in self._decoded(pc)
            if to == target
        ]
        pc, size, tail = sites[made[target] % len(sites)]
        made[target] += 1
        self.go(pc)
        if tail:
            return frame, self.stub.word(frame - 4) - 1
        return self.registers[SP], pc + size

    @contextmanager
    def calling(self, function, *arguments, indirect=False):
        """The block may append the result to the list that it is given."""
        self.enter(function, *self.branch(None if indirect else function), *arguments)
        result = [0]
        yield result
        self.leave(result[-1])

    @contextmanager
    def in_sdk(self, name, *arguments):
        frame, returns_to = self.branch(self.app.symbols[name])
        index, function = SDK_FUNCTIONS.index(name), self.firmware.symbols[name]
        entry = self.firmware.symbols["g_pbl_system_tbl"] + 4 * index
        self.stub.put(frame - 16, *(*arguments, 0, 0, 0, 0)[:4])
        self.registers[:2] = entry, 4 * index
        self.registers[SP:] = frame - 16, returns_to | 1, self.app.symbols["jump_to_pbl_function"]
        self.read(entry)
        self.registers[12] = function | 1
        self.enter(function, frame, returns_to, *arguments)
        result = [0]
        yield result
        self.leave(result[-1])

    def _decoded(self, pc):
        first, second = self.stub.word(pc) & 0xFFFF, self.stub.word(pc) >> 16
        if first == 0x4798:
            yield None, 2, False
        elif first >> 11 == 0x1E and second >> 11 in (0x1F, 0x17):
            distance = (first & 0x7FF) << 12 | (second & 0x7FF) << 1
            yield pc + 4 + distance - (distance >> 22 << 23), 4, second >> 11 == 0x17

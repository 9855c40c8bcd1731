"""ELF files for the stand-in, from the machine's own gcc.

The C is compiled for 32-bit x86, which gives true DWARF. Then each instruction is replaced: calls
and jumps by Thumb's, the rest by no-ops. The call frame information gets Arm's register numbers.
"""

import re
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
SDK_FUNCTIONS = re.findall(r"SDK\((\w+)\)", (HERE / "sdk.h").read_text())

_FLAGS = """-m32 -g -S -w -std=c99 -ffreestanding -fno-pie -mregparm=3 -fomit-frame-pointer
-fno-asynchronous-unwind-tables -fno-stack-protector -fcf-protection=none -fno-crossjumping
-fno-ipa-icf -mpreferred-stack-boundary=2 -fno-reorder-functions
-fno-eliminate-unused-debug-types"""
_FIRMWARE = """SECTIONS {
  .text 0 : { LONG(1) . = 0x70; *(.text*) *(.rodata*) }
  .bss 0x20000000 : { *(.bss) }
}"""
_APP = """SECTIONS {
  .note.gnu.build-id 0x80 : { *(.note.gnu.build-id) }
  .text : { *(.text*) *(.rodata*) }
  .data : { *(.data*) }
  .bss : { *(.bss) }
}"""


def compile_firmware(folder):
    assembly = _thumb(_run(["gcc", *_FLAGS.split(), "-O0", "firmware.c", "-o-"], HERE))
    return _link(assembly, _FIRMWARE, folder / "firmware.elf")


def compile_app(project, folder):
    options = ["-Os", f"-I{HERE}", f"-fdebug-prefix-map={project}=.", "src/c/main.c", "-o-"]
    assembly = _thumb(_run(["gcc", *_FLAGS.split(), *options], project)) + "\n.text\n"
    for index, name in enumerate(SDK_FUNCTIONS):
        assembly += _function(name, f".short 0xb40f, {0x2100 + 4 * index}, 0xbf00")
    assembly += _function("jump_to_pbl_function", ".short 0x6802, 0xbc0f, 0x4760")
    return _link(assembly, _APP, folder / "app.elf")


def _thumb(assembly):
    lines = []
    for line in assembly.splitlines():
        word, operand = (line.split() + [""] * 2)[:2]
        if word == ".cfi_startproc":
            line = ".cfi_startproc simple\n.cfi_def_cfa 13, 4\n.cfi_offset 14, -4"
        elif word in (".cfi_offset", ".cfi_restore", ".p2align"):
            continue
        elif word == "call" or (word == "jmp" and not operand.startswith(".")):
            line = _branch(operand, 0xF800 if word == "call" else 0xB800)
        elif line.startswith("\t") and not word.startswith("."):
            line = ".short 0xbf00"
        lines.append(line)
    return "\n".join(lines) + "\n"


def _branch(target, kind):
    if target.startswith("*"):
        return ".short 0x4798"
    distance = f"({target} - 1f)"
    return f".short 0xf000 | ({distance} >> 12 & 0x7ff), {kind} | ({distance} >> 1 & 0x7ff)\n1:"


def _function(name, body):
    return f".type {name}, @function\n{name}:\n{body}\n.size {name}, .-{name}\n"


def _link(assembly, script, elf):
    elf.with_suffix(".s").write_text(assembly)
    elf.with_suffix(".ld").write_text(script)
    _run(["as", "--32", f"{elf.stem}.s", "-o", f"{elf.stem}.o"], elf.parent)
    build_id = "--build-id" if "build-id" in script else "--build-id=none"
    _run(["ld", "-melf_i386", build_id, f"-T{elf.stem}.ld", f"{elf.stem}.o", "-o", elf], elf.parent)
    return elf


def _run(command, folder):
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout

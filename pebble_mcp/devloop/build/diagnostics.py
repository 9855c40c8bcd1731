"""What the compiler, linker and bundlers print, under waf or Ninja, as rows in the user's files."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pebble_mcp.devloop.project import Problem
from pebble_mcp.devloop.project.problems import Severity
from pebble_mcp.platforms import NAMES

NO_MAIN = "None of the compiled files has a main function."

_MESSAGE_CHARACTERS = 300
_LINE_CHARACTERS = 2000

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_ANY_PLATFORM = "|".join(NAMES)
_TASK = re.compile(rf"(?:\[ *\d+/\d+\]|FAILED:) .*?(?:\b|_)({_ANY_PLATFORM})\b")
_PROGRESS = re.compile(r"\[ *\d+/\d+\] |FAILED: ")
_COMPILER = re.compile(r"(?:#+ )?(.+?):(\d+):(?:\d+:)? (?:fatal )?(error|warning|note): (.*)")
_INCLUDED = re.compile(r"(?:In file included| +) from (.+?):(\d+)[:,]")
_QUOTED_SOURCE = re.compile(r" *(\d+) \| (.*)")
_LINK_FAULT = re.compile("undefined reference to|multiple definition of")
_LINKER = re.compile(
    r"(?:\S*ld(?:\.exe)?: )?(?:\S+\.o(?:bj)?:(?=[/.\w]))?(.*?):(?:(\d+):)?(?:\([^)]*\):)? "
    rf"({_LINK_FAULT.pattern}) [`']([^']+)'"
)
_OVERFLOW = re.compile(r"region [`']APP' overflowed by (\d+) bytes")
_IMAGE_SIZE = re.compile(r"App image size is (\d+) .*smaller than (\d+) bytes")
_FIELD_SIZE = re.compile(r"App (load|virtual) size is (\d+) bytes.*?be (\d+) bytes or smaller")
_NO_NODE = re.compile(
    r"env: '?node'?: No such file|Could not find PEBBLE_NODE|You must have npm"
    r"|Your npm installation appears"
)
_SDK_WARNING = re.compile(r"(?:WARNING|warning): (.+)|ERROR: (Multiple versions of the same .+)")
_WEBPACK = re.compile(r"ERROR in (?:\./)?(.+)")
_NO_ENTRY = re.compile(r"JS entry file '([^']+)' not found")
_CMAKE = re.compile(r"CMake (?:Error|Warning)(?: at (.+?):(\d+)[^:]*)?:\s*(.*)")
_NPM = re.compile(r"npm (?:ERR!|error) (?!code|errno|syscall|path |A complete log)(\S.*)")
_FRAME = re.compile(r'\s*File "(.+)", line (\d+)')
_EXCEPTION = re.compile(r"[\w.]*(?:Error|Exception|error)\b: .*")
_NOISE = re.compile(
    r"\s|$|\[ *\d+/\d+\]|Setting |Checking |Found Pebble|Waf: |-{3}|'\w+' finished|Build failed\.?$"
    r"|Traceback|During handling|\(complete log|Total |Free RAM|.* MEMORY USAGE|ninja: |-- "
)
_COMPILER_FIXES = (
    (r"^expected .*';'.* before", "If this line looks right, the one above it lacks its ;."),
    (r"\.h: No such file", "Correct the name. A package's header needs it in dependencies."),
    (r"printf\(\) is not supported", "Use snprintf, or APP_LOG to print."),
)
_OVERSIZE_FIX = "Move large tables to raw resources, and take large buffers from malloc."
WITHOUT_NODE = Problem(
    None,
    None,
    "Node.js is missing: the SDK needs node and npm for phone-side JavaScript and for packages.",
    "Install Node.js. If a terminal has it, add its folder to PATH in this server's entry in the "
    "host's configuration: desktop hosts do not read your shell's.",
)


@dataclass(frozen=True)
class Finding:
    stage: str
    """compile, link, size, javascript, cmake, dependencies or, for the SDK's own warnings, sdk."""
    problem: Problem


def read(output: str, root: Path) -> list[Finding]:
    """A problem's `file` is None where the output names no file of the user's."""
    lines, platform, found = _lines(output), None, []
    # Ninja ends at the first failure, so the platforms that it did not reach may share it.
    stopped_early = "ninja: build stopped" in output
    for index, line in enumerate(lines):
        if _PROGRESS.match(line):
            platform = task[1] if (task := _TASK.match(line)) else None
            continue
        # Indented lines quote source code, the user's or the SDK's, whatever they seem to say.
        for stage, problem in () if line.startswith((" ", "\t")) else _findings(lines, index, root):
            by_platform = stage in ("compile", "link", "size") and not stopped_early
            seen_on = (platform,) if platform and by_platform else None
            message = problem.message[:_MESSAGE_CHARACTERS]
            found.append(Finding(stage, replace(problem, message=message, platforms=seen_on)))
    return found


def last_words(output: str, root: Path) -> Problem:
    """The likeliest cause in output that `read` finds nothing in."""
    lines = _lines(output)
    telling = [line for line in lines if not _NOISE.match(line)]
    exceptions = [line for line in telling if _EXCEPTION.match(line)]
    message = (exceptions or telling or ["The build failed and printed no reason."])[-1]
    frames = [match for line in lines if (match := _FRAME.match(line))]
    # Only the innermost frame is at fault: the wscript is on the stack of every failure.
    if frames and (file := own_file(frames[-1][1], root)):
        return Problem(file, int(frames[-1][2][:9]), message[:_MESSAGE_CHARACTERS])
    message = message.replace(f"{root}{os.sep}", "")
    named = re.search(r"\b(?:resources|src)/[^\s'\"]*\w", message)
    return Problem(named[0] if named else None, None, message[:_MESSAGE_CHARACTERS])


def compile_steps(output: str) -> str:
    """The progress lines that name a file as it is compiled. A link names them all."""
    return "\n".join(re.findall(r"\] (?:Compiling|Building C) .*", _ESCAPES.sub("", output)))


def tail(output: str, characters: int = 400) -> str:
    text = "\n".join(line for line in _lines(output) if not _NOISE.match(line))
    end = text[-characters:]
    return text if end == text else end.partition("\n")[2] or end


def own_file(printed: str, root: Path, base: str = "build") -> str | None:
    """The path below the project, unless it is the SDK's or generated. Tools run in `base`."""
    path = Path(os.path.normpath(root / base / printed))
    sdk_parts = {"sdk-core", "toolchain", "site-packages", "arm-none-eabi", "newlib"}
    if path.is_relative_to(root):
        return None if path.is_relative_to(root / "build") else path.relative_to(root).as_posix()
    beside = not Path(printed).is_absolute() or path.is_relative_to(root.parent)
    return os.path.relpath(path, root) if beside and sdk_parts.isdisjoint(path.parts) else None


def _lines(output: str) -> list[str]:
    plain = _ESCAPES.sub("", output).translate(str.maketrans("‘’", "''"))
    return [line[:_LINE_CHARACTERS].rstrip() for line in plain.splitlines()]


def _findings(lines: list[str], index: int, root: Path) -> Iterator[tuple[str, Problem]]:
    line, before, after = (
        lines[index],
        lines[max(0, index - 8) : index],
        lines[index + 1 : index + 40],
    )
    if _LINK_FAULT.search(line) and (match := _LINKER.match(line)):
        yield "link", _linker(match, root)
    elif (match := _COMPILER.match(line)) and match[3] != "note":
        # The SDK's own PBL_API_EXISTS draws this warning, and the user cannot fix it.
        if line.endswith("[-Wexpansion-to-defined]"):
            return
        stage = "javascript" if match[1].endswith((".js", ".ts")) else "compile"
        yield stage, _compiler(match, before, after, root)
    elif match := _OVERFLOW.search(line):
        message = f"Code and static data are {match[1]} bytes more than the app's memory."
        yield "size", Problem(None, None, message, _OVERSIZE_FIX)
    elif match := _IMAGE_SIZE.search(line):
        message = f"The app's binary is {match[1]} bytes, and this SDK allows {match[2]}."
        yield "size", Problem(None, None, message, _OVERSIZE_FIX)
    elif match := _FIELD_SIZE.search(line):
        what = "Code and initialised data" if match[1] == "load" else "Code and static data"
        message = f"{what} are {match[2]} bytes, and this SDK allows {match[3]}."
        yield "size", Problem(None, None, message, _OVERSIZE_FIX)
    elif _NO_NODE.search(line):
        yield "dependencies", WITHOUT_NODE
    elif match := _SDK_WARNING.match(line):
        message = " ".join(" ".join([match[1] or match[2], *_indented(after[:4])]).split())
        yield "sdk", Problem(None, None, message, severity="warning")
    elif line.startswith("struct.error: 'H'") and "inject_metadata" in "".join(before):
        message = "Code and static data are over 65535 bytes, which is all that this SDK allows."
        yield "size", Problem(None, None, message, _OVERSIZE_FIX)
    elif "cannot find entry symbol main" in line:
        yield "link", Problem(None, None, NO_MAIN, "Add `int main(void)` to a .c file in src/c.")
    elif match := _NO_ENTRY.search(line):
        message = "The phone-side JavaScript starts at this file, which does not exist."
        yield "javascript", Problem(match[1], None, message, "Add it, or rename your main script.")
    elif match := _WEBPACK.match(line):
        yield "javascript", _webpack(match[1], after, root)
    elif match := _CMAKE.match(line):
        detail = " ".join(" ".join([match[3], *_indented(after)]).split())
        file = own_file(match[1], root, ".") if match[1] else "CMakeLists.txt"
        # The SDK's own scripts only say that they failed; the cause was printed before.
        severity: Severity = "error" if line.startswith("CMake Error") else "warning"
        if _NO_NODE.search(detail):
            yield "dependencies", WITHOUT_NODE
        elif file:
            number = int(match[2][:9]) if match[2] else None
            yield "cmake", Problem(file, number, detail, severity=severity)
    elif (match := _NPM.match(line)) and not any(map(_NPM.match, before[-3:])):
        fix = "The CLI runs `npm install`, which needs the network. Check the names and versions."
        yield "dependencies", Problem(None, None, f"npm: {match[1]}", fix)


def _indented(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if line and not line.startswith(" "):
            return
        yield line


def _compiler(match: re.Match[str], before: list[str], after: list[str], root: Path) -> Problem:
    """An error inside a macro is placed in the SDK's header, with the user's line in a note."""
    places = [(match[1], match[2])]
    sources: dict[str, str] = {}
    for line in after:
        if (note := _COMPILER.match(line)) and note[3] == "note":
            places += [(note[1], note[2])] if "macro" in note[4] else []
        elif quoted := _QUOTED_SOURCE.match(line):
            sources.setdefault(quoted[1], quoted[2].strip()[:120])
        elif not line.startswith(" ") and not _INCLUDED.match(line):
            break
    # A fault in a generated header comes from the manifest, not from the line that includes it.
    if ".auto." not in match[1]:
        places += [(found[1], found[2]) for line in before if (found := _INCLUDED.match(line))]
    own = ((file, line) for name, line in places if (file := own_file(name, root)))
    file, line = next(own, (None, ""))
    fixes = (fix for pattern, fix in _COMPILER_FIXES if re.search(pattern, match[4]))
    return Problem(
        file,
        int(line[:9]) if file else None,
        match[4].replace("[-Werror=", "[-W"),
        next(fixes, None),
        severity="error" if match[3] == "error" else "warning",
        source=sources.get(line),
    )


def _linker(match: re.Match[str], root: Path) -> Problem:
    file = own_file(match[1], root) if match[2] else None
    fix = "Define it once in a .c file, and declare it extern in the header."
    return Problem(
        file,
        int(match[2][:9]) if file else None,
        f"{match[3]} '{match[4]}'",
        fix if match[3].startswith("multiple") else None,
    )


def _webpack(name: str, after: list[str], root: Path) -> Problem:
    block = "\n".join(after).partition("\nERROR in ")[0].strip()
    file = own_file(name.replace("~/", "node_modules/"), root, ".") if "." in name else None
    if parse := re.search(r"^SyntaxError: (.*) \((\d{1,9}):\d+\)$", block, re.MULTILINE):
        fix = "Correct the syntax. The SDK's bundler knows no ?., ??, async or {...spread}."
        return Problem(file, int(parse[2]), parse[1], fix)
    if file and file.endswith(".json"):
        return Problem(file, None, block.partition("\n")[0].removeprefix("Module build failed: "))
    place = re.search(r"^ @ .* (\d{1,9}):\d+-\d+$", block, re.MULTILINE)
    line = int(place[1]) if place else None
    if missing := re.search(r"Cannot resolve .*?('[^']+'|\S+) in \S", block):
        module = re.search(r"(?:module|'directory') '?([^'\s]+)", block) or missing
        fix = "Correct the path, which starts with ./, or add the package to dependencies."
        return Problem(file, line, f"The module {module[1]} was not found.", fix)
    return Problem(file, line, block.partition("\n")[0])

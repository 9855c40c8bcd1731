"""The cause of a failed build: the output's findings, completed from the project and the SDK."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from pebble_mcp.devloop.build import diagnostics
from pebble_mcp.devloop.build.diagnostics import Finding
from pebble_mcp.devloop.build.targets import left_out
from pebble_mcp.devloop.project import Problem, Project, check_code, resources
from pebble_mcp.devloop.project.check import problems_of
from pebble_mcp.devloop.project.manifest import Manifest
from pebble_mcp.devloop.project.problems import merged
from pebble_mcp.devloop.project.sources import Source, first_use, sources_of
from pebble_mcp.devloop.sdk import Sdk, api, process
from pebble_mcp.errors import PebbleError
from pebble_mcp.platforms import DEFAULT, PLATFORMS

_MAX_ADVISED = 12
_UNKNOWN_NAME = re.compile(
    r"(?:implicit declaration of function|unknown type name|undefined reference to) '(\w+)'"
    r"|'(\w+)' undeclared"
)
# What the C library wants of an operating system, and the calls that lead there.
_SYSTEM_CALL = re.compile(r"_(sbrk|write|read|close|lseek|fstat|isatty|exit|kill|getpid|\w+_r)")
_NEEDS_SYSTEM = (
    r"\b(s?scanf|v?sprintf|vsnprintf|strto[dfk]|strdup|atof|puts|putchar|assert|abort|exit"
    r"|gettimeofday|clock)(?=\s*\()"
)


def explain(
    findings: Sequence[Finding], output: str, project: Project, sdk: Sdk, targets: Sequence[str]
) -> tuple[str, list[Problem]]:
    """The stage that failed, and at least one error."""
    errors = [item for item in findings if item.problem.severity == "error"]
    adviser = _Adviser(project, sdk)
    rows = merged((item.problem for item in errors), targets)
    if errors and errors[0].stage == "cmake":
        # CMake goes on to fail each platform's target for the same cause, at the same line.
        rows = list({(row.file, row.line): row for row in reversed(rows)}.values())[::-1]
    if errors and errors[0].stage == "size":
        return "size", [adviser.on_size(row) for row in rows]
    rows = merged([*map(adviser.on, rows[:_MAX_ADVISED]), *rows[_MAX_ADVISED:]], targets)
    # Beside an error in the user's file, those in generated code or the C library only follow.
    if own := [row for row in rows if row.file]:
        return errors[0].stage, own
    if diagnostics.WITHOUT_NODE in rows:
        return "dependencies", [diagnostics.WITHOUT_NODE]
    # The SDK meets a fault in the manifest with a traceback, or an error in generated code.
    if checked := [row for row in problems_of(project) if row.severity == "error"]:
        return "project", checked
    if rows:
        return errors[0].stage, rows
    if not targets and not project.plugin:
        return "project", [replace(row, severity="error") for row in left_out(project, sdk)]
    return "build", [diagnostics.last_words(output, project.root)]


class _Adviser:
    def __init__(self, project: Project, sdk: Sdk) -> None:
        self.project = project
        self.sdk = sdk

    @cached_property
    def c_files(self) -> list[Source]:
        return [source for source in sources_of(self.project.root) if source.is_c]

    def on(self, row: Problem) -> Problem:
        if row.message.startswith("npm: "):
            manifest = self.project.manifest
            return replace(row, file=manifest.name, line=manifest.line(("dependencies",)))
        if row.message == diagnostics.NO_MAIN:
            return self._on_no_main(row)
        if row.file and row.file.endswith(".json") and not row.line:
            with suppress(PebbleError):
                mistakes = Manifest.read(self.project.root / row.file).syntax_problems()
                return replace(mistakes[0], file=row.file) if mistakes else row
        if not (match := _UNKNOWN_NAME.search(row.message)):
            return row
        name = match[1] or match[2]
        if not row.file and _SYSTEM_CALL.fullmatch(name):
            if use := first_use(self.c_files, _NEEDS_SYSTEM):
                message = f"{use[2]} needs parts of the C library that the watch does not have."
                fix = "Do without it; snprintf, atoi and the usual str and mem functions work."
                return Problem(*use[:2], message, fix)
        elif not row.file and (use := first_use(self.c_files, rf"\b{name}\b")):
            row = replace(row, file=use[0], line=use[1])
        return replace(row, fix=self._fix_for(name, row))

    def _on_no_main(self, row: Problem) -> Problem:
        if use := first_use(self.c_files, r"\bmain\s*\("):
            fix = "Move this file to src/c, or name its folder in the build script."
            return Problem(*use[:2], row.message, fix)
        return replace(row, file=self.c_files[0].name if self.c_files else "src/c")

    def _fix_for(self, name: str, row: Problem) -> str | None:
        project = self.project
        if name.startswith("MESSAGE_KEY_"):
            return check_code.key_fix(name.removeprefix("MESSAGE_KEY_"), project.message_keys)
        if name.startswith("RESOURCE_ID_"):
            entries = (entry for entry in project.media if isinstance(entry, dict))
            known = [constant for entry in entries for constant in resources.constants(entry)]
            if name in known:
                return check_code.WIDEN_TARGETS
            return check_code.resource_fix(name, known)
        seen_on = [PLATFORMS[name] for name in row.platforms or ()]
        platform = [*seen_on, *project.platforms, DEFAULT][0]
        # A mistake for one of the user's own names is better left to the compiler's guess.
        guess = re.search(r"did you mean '(\w+)'", row.message)
        entry = api.nearest(name, self.sdk, platform)
        own = guess and not api.knows(guess[1], self.sdk, platform)
        if guess and own and first_use(self.c_files, rf"\b{guess[1]}\b"):
            return None
        if entry and entry.name == name:
            if isinstance(entry.platforms, list) and platform.name not in entry.platforms:
                return f"{platform} lacks it. Guard it with #if PBL_API_EXISTS({name})."
            return "The SDK has it for apps or for workers: check which header this file includes."
        if entry and not name.startswith("s_"):
            return f"The nearest name in the SDK is {entry.name}: {entry.declaration or entry.doc}"
        if row.message.startswith("undefined"):
            return f"Define {name}, not as static, in a file that the build compiles."
        return None

    def on_size(self, row: Problem) -> Problem:
        """Points at the largest variable or function or, if none can be found, the largest file."""
        largest = self._largest_symbols()
        if largest:
            sizes = ", ".join(f"{name} ({size} bytes)" for size, name in largest)
            row = replace(row, message=f"{row.message} The largest: {sizes}.")
            name = re.escape(largest[0][1])
            for pattern in (rf"(?m)^(?!\s*extern)[^\n=;]*\b{name}\b", rf"\b{name}\b"):
                if use := first_use(self.c_files, pattern):
                    return replace(row, file=use[0], line=use[1])
        file = max(self.c_files, key=lambda source: len(source.text), default=None)
        return replace(row, file=file.name if file else None)

    def _largest_symbols(self) -> list[tuple[int, str]]:
        """From the object files, since a failed link leaves no program."""
        build = self.project.root / "build"
        objects = [path for path in build.rglob("*.c.*") if path.suffix in (".o", ".obj")]
        sizes: dict[str, int] = {}
        if objects and (nm := self.sdk.program("arm-none-eabi-nm")):
            with suppress(PebbleError):
                names = [str(path) for path in objects[:2000]]
                listing = process.run([str(nm), "--size-sort", *names], seconds=20).output
                for size, name in re.findall(r"(?m)^([0-9a-f]+) \w (\w+)", listing):
                    sizes[name] = max(sizes.get(name, 0), int(size, 16))
        largest = sorted(((size, name) for name, size in sizes.items()), reverse=True)[:3]
        return [(size, name) for size, name in largest if size * 20 > largest[0][0]]

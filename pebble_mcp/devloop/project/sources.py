"""A project's C and JavaScript, without comments, and which platforms compile each line of C."""

import operator
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pebble_mcp import work
from pebble_mcp.errors import PebbleError
from pebble_mcp.files import MB, decode, plain_lines, read_bytes
from pebble_mcp.platforms import PLATFORMS, Platform

MAX_SOURCE_BYTES = 4 * MB

_TOKEN = re.compile(
    r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:[^"\\\n]|\\(?s:.))*+"|'(?:[^'\\\n]|\\.)*+'|`[^`]*`"""
)
_DIRECTIVE = re.compile(r"\s*#\s*(ifdef|ifndef|if|elif|else|endif|define)\b(.*)")
_COMPARISON = re.compile(r"(!*)(\d{1,9})(?:([<>]=?|[=!]=)(\d{1,9}))?")
_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_KNOWN_MACROS = {define.split("=")[0] for item in PLATFORMS.values() for define in item.defines}


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    encoding: str = "utf-8"

    @property
    def is_c(self) -> bool:
        return self.name.endswith((".c", ".h"))

    @cached_property
    def code(self) -> str:
        """The text on the same lines, without comments and, for C, without strings."""

        def blank(token: re.Match[str]) -> str:
            keep = not self.is_c and token[0][0] != "/"
            return token[0] if keep else " " + "\n" * token[0].count("\n")

        return _TOKEN.sub(blank, self.text)

    def find(self, pattern: str) -> Iterator[tuple[int, re.Match[str]]]:
        """Each match in the code, with its line."""
        line, counted = 1, 0
        for match in re.finditer(pattern, self.code):
            line += self.code.count("\n", counted, match.start())
            counted = match.start()
            yield line, match

    def compiled_for(self, line: int, targets: Sequence[Platform]) -> list[Platform]:
        """The targets that are sure to compile this line. A macro's body is sure for none."""
        return [platform for platform in targets if platform in self._sure[line - 1]]

    @cached_property
    def _sure(self) -> list[frozenset[Platform]]:
        everywhere = frozenset(PLATFORMS.values())
        # For each open #if: who takes this branch, and who has taken none so far.
        stack = [(everywhere, everywhere)]
        lines, sure, continued = self.code.split("\n"), [], False
        for number, line in enumerate(lines):
            match = _DIRECTIVE.match(line)
            word, rest = (match[1], match[2].strip()) if match else ("", "")
            if word.startswith("if"):
                stack.append((frozenset(), stack[-1][0]))
            if word == "endif":
                del stack[max(1, len(stack) - 1) :]
            elif word not in ("", "define") and len(stack) > 1:
                guard = word == "ifndef" and f"define {rest}" in "".join(lines[number : number + 3])
                forms = {"ifdef": f"defined {rest}", "ifndef": f"!defined {rest}", "else": "1"}
                test = "1" if guard else forms.get(word, rest)
                results = {platform: _holds(test, platform) for platform in stack[-1][1]}
                stack[-1] = (
                    frozenset(item for item, result in results.items() if result),
                    frozenset(item for item, result in results.items() if result is False),
                )
            sure.append(frozenset() if word or continued else stack[-1][0])
            continued = bool(word or continued) and line.endswith("\\")
        return sure


def sources_of(root: Path) -> list[Source]:
    """Those that can be read; the compiler has the last word on any other."""
    found = []
    for top in ("src", "worker_src", "include"):
        for parent, folders, names in os.walk(root / top):
            work.checkpoint()
            folders[:] = sorted(item for item in folders if item != "node_modules")
            for path in (Path(parent, name) for name in sorted(names)):
                if path.suffix in (".c", ".h", ".js", ".json") and not path.name.startswith("."):
                    with suppress(PebbleError):
                        name = path.relative_to(root).as_posix()
                        text, encoding = decode(read_bytes(path, MAX_SOURCE_BYTES), name)
                        found.append(Source(name, plain_lines(text), encoding))
    return found


def first_use(sources: Sequence[Source], pattern: str) -> tuple[str, int, str] | None:
    """The file, line and text of the first match."""
    uses = ((item.name, line, match[0]) for item in sources for line, match in item.find(pattern))
    return next(uses, None)


def _holds(condition: str, platform: Platform) -> bool | None:
    """None if it turns on anything but the platform's own macros."""
    values = {name: value or "1" for name, _, value in (d.partition("=") for d in platform.defines)}

    def substitute(match: re.Match[str]) -> str:
        name = match[1] or match[2] or match[3]
        if name not in _KNOWN_MACROS:
            return "?"
        return values.get(name, "0") if match[3] else str(int(name in values))

    names = r"defined\s*\(\s*(\w+)\s*\)|defined\s+(\w+)|\b([A-Za-z_]\w*)"
    text, reduced = re.sub(r"\s", "", f"({re.sub(names, substitute, condition[:400])})"), 1
    while reduced:
        text, reduced = re.subn(r"\(([^()]*)\)", lambda group: _flat(group[1]), text)
    return {"0": False, "1": True}.get(text)


def _flat(expression: str) -> str:
    """1, 0 or ? for an expression without brackets."""
    terms = [{_atom(atom) for atom in term.split("&&")} for term in expression.split("||")]
    results = {"0" if "0" in term else "?" if "?" in term else "1" for term in terms}
    return "1" if "1" in results else "?" if "?" in results else "0"


def _atom(text: str) -> str:
    if not (match := _COMPARISON.fullmatch(text)):
        return "?"
    nots, left, sign, right = match.groups()
    value = _OPERATORS[sign](int(left), int(right)) if sign else bool(int(left))
    return str(int(value != len(nots) % 2))

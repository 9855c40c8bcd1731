"""The declarations in the SDK's C headers, each with its Doxygen comment as plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from pebble_mcp.devloop.sdk import Sdk
from pebble_mcp.files import MB, read_text
from pebble_mcp.platforms import Platform

# The worker's header comes last, so that it adds only what is the worker's alone.
FILES = (
    "pebble.h",
    "pebble_fonts.h",
    "gcolor_definitions.h",
    "pebble_warn_unsupported_functions.h",
    "pebble_worker.h",
)

_PIECE = re.compile(
    r"""(?P<comment>(?:[ \t]*//.*\n)+)
      | (?P<directive>[ \t]*\#(?:.*\\\n)*.*\n)
      | (?P<blank>[ \t]*(?:/\*(?s:.*?)(?:\*/|\Z))?[ \t]*(?:\n|\Z))""",
    re.VERBOSE,
)
_STRUCTURE = re.compile(r"//.*|/\*(?s:.*?)\*/|[{};]")
_COMMENT = re.compile(r"[ \t]*(?://.*|/\*(?s:.*?)\*/)")
_ATTRIBUTE = re.compile(r"__attribute__\s*\(\(.*?\)\)")
_MEMBER = re.compile(r"((?:[ \t]*//!.*\n)*)[ \t]*([A-Za-z_]\w*)([^,/\n]*),?[ \t]*(//!<.*)?")
_MARKUP = (
    (re.compile(r"^[ \t]*//!?<? ?", re.MULTILINE), ""),
    (re.compile(r"^[@\\](addtogroup .*|[{}].*|image .*)$|[@\\](endcode|code\S*|brief)", re.M), ""),
    (re.compile(r"!\[[^\]]*\]\([^)]*\)"), ""),
    (re.compile(r"<span [^>]*color: (#\w+).*"), r"\1"),
    (re.compile(r"</?(?:a|b|i|p|br|em|h\d|ul|li|code|div|strong)\b[^>]*>|[@\\](?:ref|[acp]) "), ""),
    (re.compile(r"[@\\]param(?:\[[\w, ]+\])? +(\w+)"), r"\n\n\1:"),
    (re.compile(r"[@\\](returns?|note|see|deprecated|warning)\b"), r"\n\n\1:"),
    (re.compile(r"(?<!\n)\n(?!\n)"), " "),
    (re.compile(r"\s*\n\s*"), "\n"),
    (re.compile(r"[ \t]+"), " "),
)


@dataclass(frozen=True)
class Symbol:
    name: str
    kind: str
    """function, type, macro, constant (of an enum) or topic (a group of the reference)."""
    source: str
    comment: str
    topic: str
    header: str

    @cached_property
    def doc(self) -> str:
        text = self.comment
        for pattern, replacement in _MARKUP:
            text = pattern.sub(replacement, text)
        return text.strip()

    @property
    def declaration(self) -> str:
        return " ".join(_COMMENT.sub("", self.source).replace("\\\n", " ").split())

    @property
    def stub(self) -> bool:
        """A macro that stands in for a function which this platform lacks."""
        return bool(re.match(r"#define \w+\(\.\.\.\) +(\(0\)$|_Static_assert)", self.source))


def symbols(sdk: Sdk, platform: Platform) -> dict[str, Symbol]:
    """By name; a topic that shares a name with a type gives way. Empty if there are no headers."""
    found: dict[str, Symbol] = {}
    for name in reversed(FILES):
        path = sdk.platform_dir(platform) / "include" / name
        if path.is_file():
            found |= _symbols_in(path, path.stat().st_mtime_ns)
    return found


@lru_cache(maxsize=64)
def _symbols_in(path: Path, _modified: int) -> dict[str, Symbol]:
    found: dict[str, Symbol] = {}
    parsed = parse(read_text(path, 16 * MB), path.name)
    for item in sorted(parsed, key=lambda item: item.kind != "topic"):
        # A type such as TextLayer has no comment of its own; its topic explains it.
        borrows = item.name in found and not item.comment
        found[item.name] = replace(item, comment=found[item.name].comment) if borrows else item
    return found


def parse(text: str, header: str) -> Iterator[Symbol]:
    text += "\n"
    topics, comment, at = [""], "", 0
    while at < len(text):
        piece = _PIECE.match(text, at)
        end = piece.end() if piece else _statement_end(text, at)
        source, at = text[at:end], end
        if not piece:
            yield from _declared(source.strip(), comment, topics[-1], header)
        elif piece["directive"] and (macro := re.match(r"\s*#\s*define\s+([A-Za-z]\w*)", source)):
            yield Symbol(macro[1], "macro", source.strip(), comment, topics[-1], header)
        elif piece["comment"] and "@}" in source:
            del topics[max(1, len(topics) - 1) :]
        elif piece["comment"] and (group := re.search(r"@addtogroup (\w+)", source)):
            yield Symbol(group[1], "topic", "", source, topics[-1], header)
            topics.append(group[1])
        elif piece["comment"]:
            comment = source
            continue
        comment = ""


def _statement_end(text: str, start: int) -> int:
    depth = 0
    for mark in _STRUCTURE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        if mark[0] == ";" and depth <= 0:
            return mark.end()
    return len(text)


def _declared(source: str, comment: str, topic: str, header: str) -> Iterator[Symbol]:
    code = _ATTRIBUTE.sub("", _COMMENT.sub("", source))
    before, brace, _ = code.partition("{")
    is_type = bool(brace) or code.startswith("typedef")
    name = (
        re.search(r"(\w+)\s*;$", code.rpartition("}")[2]) or re.search(r"(\w+)\s*$", before)
        if brace
        else re.search(r"typedef[^(]*\(\s*\*\s*(\w+)\s*\)", code)
        or re.search(r"(\w+)\s*\(", code)
        or (re.search(r"(\w+)\s*(?:\[\w*\])?;$", code) if is_type else None)
    )
    if name and name[1] != "enum":
        yield Symbol(name[1], "type" if is_type else "function", source, comment, topic, header)
    if brace and "enum" in before.split():
        body = source.partition("{")[2].rpartition("}")[0]
        for line in re.finditer(rf"^{_MEMBER.pattern}", body, re.MULTILINE):
            above, member, value, beside = line.groups("")
            declaration = f"enum {name[1] if name else ''} {{ {member}{value.rstrip()} }}"
            yield Symbol(member, "constant", declaration, above + beside, topic, header)

"""The JavaScript APIs, from TypeScript declarations: the SDK's own for Alloy, and ours for
PebbleKit JS, of which the SDK has none."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from pebble_mcp.devloop.sdk import Sdk
from pebble_mcp.devloop.sdk.headers import Symbol
from pebble_mcp.files import MB, read_text

ALLOY_PLATFORMS = ("emery", "gabbro")
PEBBLEKIT = Path(__file__).with_name("pebblekit.d.ts")

# Moddable's typings cover many other devices too. The watch has these, beside `pebble/`.
_SHARED = {
    "commodetto/Poco": "commodetto/Poco",
    "piu/MC-types": "",
    "web/fetch": "",
    "web/headers": "",
    "web/url": "",
    "web/websocket": "",
    "web/webstorage": "",
}
_MODULE = re.compile(r'"([\w:/]+)":\s*"\$\(TYPINGS\)/(pebble/\w+)"')
_TOKEN = re.compile(r"""/\*.*?\*/|//[^\n]*|"[^"\n]*"|'[^'\n]*'|[(\[{}\]);,\n]""", re.DOTALL)
_GOES_ON = re.compile(r"(?:[=|&:]|=>|extends)\s*$")
_MODIFIERS = r"(?:(?:export|declare|default|abstract|static|readonly|get|set)\s+)*"
_SCOPE = re.compile(rf"{_MODIFIERS}(?:module\s+[\"']|global\b)")
_TOP = re.compile(rf"{_MODIFIERS}(class|interface|type|function|const|var)\s+(\w+)")
_MEMBER = re.compile(rf"{_MODIFIERS}(\w+)\??\s*([(<:])")


def alloy(sdk: Sdk) -> dict[str, Symbol]:
    """Empty if the SDK has no Alloy."""
    root = sdk.root / "toolchain" / "moddable"
    manifest, folder = root / "examples" / "manifest_typings.json", root / "typings"
    own = {f"pebble/{it.name.removesuffix('.d.ts')}": "" for it in folder.glob("pebble/*.d.ts")}
    if own and manifest.is_file():
        own |= {file: module for module, file in _MODULE.findall(read_text(manifest, MB))}
    modules = _SHARED | dict(sorted(own.items())) | {"pebble/poco": "commodetto/Poco"}
    paths = {folder / f"{file}.d.ts": module for file, module in modules.items()} if own else {}
    return _merged([it for path in filter(Path.is_file, paths) for it in _read(path, paths[path])])


@lru_cache
def pebblekit() -> dict[str, Symbol]:
    return _merged(list(_read(PEBBLEKIT, "")))


def parse(text: str, module: str) -> Iterator[Symbol]:
    """A member is named `Owner.member`. `module` is what must be imported to use them."""
    for comment, source in _statements(text):
        body = source.partition("{")[2].rpartition("}")[0]
        if _SCOPE.match(source):
            yield from parse(body, module)
        elif (top := _TOP.match(source)) and "import(" not in source:
            # Poco's instances are typed as PocoPrototype.
            owner, has_members = top[2].removesuffix("Prototype"), top[1] in ("class", "interface")
            kind = "function" if top[1] == "function" else "type"
            yield Symbol(owner, kind, source, comment, "", module)
            for about, member in _statements(body) if has_members else ():
                if found := _MEMBER.match(member):
                    kind = "constant" if found[2] == ":" else "function"
                    yield Symbol(f"{owner}.{found[1]}", kind, member, about, owner, module)


def _read(path: Path, module: str) -> Iterator[Symbol]:
    return parse(read_text(path, MB), module)


def _merged(symbols: list[Symbol]) -> dict[str, Symbol]:
    """Overloads, and the parts of an interface, become one."""
    found: dict[str, Symbol] = {}
    for it in symbols:
        if before := found.get(it.name):
            comment = "\n\n".join(filter(None, (before.comment, it.comment)))
            it = replace(before, source=f"{before.source}\n{it.source}", comment=comment)
        found[it.name] = it
    return found


def _statements(text: str) -> Iterator[tuple[str, str]]:
    """Each with the `/** comment */` before it. Many end with their line, without a semicolon."""
    depth, start, comment = 0, 0, ""
    text += "\n"
    for token in _TOKEN.finditer(text):
        mark, source = token[0], text[start : token.start()].strip()
        depth += (mark in "([{") - (mark in ")]}")
        if depth:
            continue
        if mark[0] == "/" and not source:
            if mark.startswith("/**"):
                comment = re.sub(r"(?m)^\s*\* ?", "", mark[3:-2])
            start = token.end()
        elif mark == ";" or (mark == "\n" and not _GOES_ON.search(source)):
            if source:
                yield comment, source.rstrip(",") + (";" if mark == ";" else "")
                comment = ""
            start = token.end()

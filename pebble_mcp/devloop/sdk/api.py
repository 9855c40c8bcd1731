"""Searching the installed SDK's APIs by name, misspelt name or words."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from pebble_mcp.devloop.sdk import INSTALL_SDK, Sdk, headers, typings
from pebble_mcp.devloop.sdk.index import MAX_QUERY, Entry, Index, ScriptIndex
from pebble_mcp.errors import InputError, NotFoundError
from pebble_mcp.platforms import PLATFORMS, Platform

Language = Literal["c", "pkjs", "alloy"]


@dataclass(frozen=True)
class Found:
    query: str
    match: str
    """exact, nearest (no such name exists), words or none."""
    results: list[Entry]
    offset: int
    returned: int
    has_more: bool
    language: Language


def search(
    query: str,
    sdk: Sdk,
    platform: Platform,
    limit: int = 10,
    offset: int = 0,
    language: Language | None = None,
) -> Found:
    """The best match comes in full and the others in brief. Without a `language` it is C, unless
    the query is a name that only JavaScript has."""
    asked = re.sub(r"\(.*|[`'\";]", "", query).strip()
    if not asked or len(query) > MAX_QUERY:
        raise InputError(
            "query is empty or too long.",
            f"It takes a name or a few words, up to {MAX_QUERY} characters.",
            "Try a name such as text_layer_create, or words such as 'draw circle'.",
        )
    language = language or _language_of(asked, sdk, platform)
    index = _index(sdk, platform, language)
    if not any(index.declared.values()):
        lacks, where = (
            ("C headers", f"pebble.h in {sdk.platform_dir(platform) / 'include'}")
            if language == "c"
            else ("declarations of Alloy", f"toolchain/moddable/typings/pebble in {sdk.root}")
        )
        raise NotFoundError(
            f"SDK {sdk.version} has no {lacks}.", f"There is no {where}.", INSTALL_SDK
        )
    match, names = index.ranked(asked)
    rows = [
        index.entry(name, full=position == 0)
        for position, name in enumerate(names[offset : offset + limit], offset)
    ]
    return Found(query, match, rows, offset, len(rows), offset + limit < len(names), language)


def nearest(name: str, sdk: Sdk, platform: Platform) -> Entry | None:
    """The real symbol that an unknown name is most like, if any is close."""
    index = _index(sdk, platform)
    close = index.close_to(name, cutoff=0.7 if len(name) > 8 else 0.85)
    usable = (item for item in close if index.symbols[item].kind != "topic")
    entries = (index.entry(item, full=False) for item in usable)
    return next((entry for entry in entries if entry.platforms), None)


def knows(name: str, sdk: Sdk, platform: Platform) -> bool:
    return name in _index(sdk, platform).symbols


def _language_of(query: str, sdk: Sdk, platform: Platform) -> Language:
    if _index(sdk, platform).exact(query) or not re.fullmatch(r"\w+[.A-Z][\w.]+", query):
        return "c"
    others: tuple[Language, ...] = ("pkjs", "alloy")
    known = (it for it in others if _index(sdk, platform, it).exact(query))
    return next(known, "pkjs" if query.startswith("Pebble.") else "c")


@lru_cache(maxsize=16)
def _index(sdk: Sdk, platform: Platform, language: Language = "c") -> Index:
    if language == "c":
        return Index(platform, {it: headers.symbols(sdk, it) for it in PLATFORMS.values()})
    symbols = typings.alloy(sdk) if language == "alloy" else typings.pebblekit()
    having = typings.ALLOY_PLATFORMS if language == "alloy" else PLATFORMS
    return ScriptIndex(platform, {PLATFORMS[name]: symbols for name in having})

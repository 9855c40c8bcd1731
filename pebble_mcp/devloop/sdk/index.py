"""Ranking an API's symbols against a query, and describing each."""

import difflib
import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from pebble_mcp.design.fonts.faces import system_keys
from pebble_mcp.devloop.sdk.headers import Symbol
from pebble_mcp.devloop.sdk.synonyms import FILLER, SYNONYMS
from pebble_mcp.platforms import PLATFORMS, Platform

MAX_QUERY = 200

_FULL_CHARACTERS = (1000, 1100)
_BRIEF_CHARACTERS = (150, 90)
# Every platform's header declares these topics; only some watches have the hardware.
_GUARDS = {
    "CompassService": "PBL_COMPASS",
    "Dictation": "PBL_MICROPHONE",
    "HealthService": "PBL_HEALTH",
    "Smartstrap": "PBL_SMARTSTRAP",
    "TouchService": "PBL_TOUCH",
}
# From the firmware's list of exported symbols (PebbleOS, exported_symbols.json).
_LIBC = (
    *("rand", "srand", "snprintf", "strcmp", "strncmp", "strcpy", "strncpy", "strcat", "strncat"),
    *("strlen", "memset", "memcpy", "memmove", "malloc", "calloc", "free", "realloc", "atol"),
    *("atoi", "setlocale"),
)


@dataclass(frozen=True)
class Entry:
    name: str
    declaration: str | None
    doc: str | None
    platforms: list[str] | str
    """The word `all`, or those that have it."""
    note: str | None = None
    members: str | None = None
    """What a topic holds."""


class Index:
    def __init__(self, platform: Platform, declared: dict[Platform, dict[str, Symbol]]) -> None:
        self.platform, self.declared = platform, declared
        self.symbols: dict[str, Symbol] = {}
        for item in sorted(declared, key=lambda item: item is not platform):
            for name, symbol in self._on(item).items():
                if name not in self.symbols or (self.symbols[name].stub and not symbol.stub):
                    self.symbols[name] = symbol

    def _on(self, platform: Platform) -> dict[str, Symbol]:
        return _undeclared(platform) | self.declared[platform]

    def _text_of(self, symbol: Symbol) -> str:
        return symbol.doc

    def _is_a_start(self, symbol: Symbol) -> bool:
        """Whether it is the kind of thing that a search by words is mostly after."""
        return symbol.kind == "function"

    def exact(self, query: str) -> list[str]:
        joined = re.sub(r"[ _]", "", query.lower())
        return sorted(
            (name for name in self.symbols if name.lower().replace("_", "") == joined),
            key=lambda name: name != query,
        )

    def ranked(self, query: str) -> tuple[str, list[str]]:
        exact, by_words = self.exact(query), self._by_words(query)
        if exact:
            return "exact", list(dict.fromkeys(exact + by_words))
        if " " in query:
            return "words" if by_words else "none", by_words
        parts = [name for name in by_words if query.lower() in name.lower()]
        parts = parts or [name for name in self.symbols if query.lower() in name.lower()]
        is_word = len(_words(query)) == 1 and bool(by_words)
        close = [] if parts or is_word else self.close_to(query, cutoff=0.65)
        names = list(dict.fromkeys(parts + close + by_words))
        # The end of a longer name, as layer_set_text is, must not pass for a real one.
        invented = bool(re.search("[_.]", query)) and not any(
            name.startswith(query) for name in parts
        )
        return "none" if not names else "nearest" if close or invented else "words", names

    def close_to(self, name: str, cutoff: float) -> list[str]:
        """Slips of the finger show in the letters, and invented names in the words."""
        folded = {item.lower(): item for item in self.symbols}
        wanted = set(_words(name))

        def likeness(item: str) -> float:
            words = set(_words(item))
            letters = difflib.SequenceMatcher(None, name.lower(), item.lower()).ratio()
            shared = len(wanted & words)
            return letters + 0.1 * (wanted <= words) + 0.1 * shared / (len(wanted | words) or 1)

        close = difflib.get_close_matches(name[:MAX_QUERY].lower(), folded, 12, cutoff)
        ranked = sorted((folded[item] for item in close), key=likeness, reverse=True)
        return list(dict.fromkeys(self._reworded(name) + ranked))[:5]

    def _reworded(self, name: str) -> list[str]:
        """Names that start as this one does with the SDK's word for one of its own."""
        words = name.split("_")
        starts = tuple(
            "_".join([*words[:index], other, *words[index + 1 :]])
            for index, word in enumerate(words if len(words) > 2 else [])
            for other in SYNONYMS.get(word, "").split()
        )
        return sorted((item for item in self.symbols if item.startswith(starts)), key=len)

    @cached_property
    def _weights(self) -> dict[str, dict[str, float]]:
        """For each word, how much it says of each symbol."""
        weights: dict[str, dict[str, float]] = defaultdict(dict)
        for name, symbol in self.symbols.items():
            in_name = 3 + 1 / (len(_words(name)) or 1)
            fields = (self._text_of(symbol), 0.6), (symbol.topic, 1.2), (_opening(symbol.doc), 1.6)
            for text, weight in (*fields, (name, in_name)):
                for word in _words(text):
                    weights[word][name] = weight
        return dict(weights)

    def _by_words(self, query: str) -> list[str]:
        scores: dict[str, float] = defaultdict(float)
        query = re.sub(r"(?i)quick ?view|timeline peek", "unobstructed area", query)
        spoken = [word for word in query.replace("_", " ").split() if not FILLER.fullmatch(word)]
        others = " ".join(SYNONYMS.get(word.lower(), "") for word in spoken)
        for word in dict.fromkeys(_words(" ".join([*spoken, others]))):
            if word not in self._weights and len(word) > 3:
                word = next(iter(difflib.get_close_matches(word, self._weights, 1, 0.85)), word)
            holders = self._weights.get(word, {})
            for name, weight in holders.items():
                scores[name] += weight * math.log(1 + len(self.symbols) / len(holders))
        for name in scores:
            symbol = self.symbols[name]
            scores[name] *= 1.15 if self._is_a_start(symbol) else 1
            scores[name] *= 0.6 if symbol.stub or "deprecated" in symbol.comment else 1
        floor = max(scores.values(), default=0) / 3
        kept = (name for name in scores if scores[name] >= floor)
        return sorted(kept, key=lambda name: (-scores[name], name))

    def entry(self, name: str, *, full: bool) -> Entry:
        symbol = self.symbols[name]
        having = [item.name for item in PLATFORMS.values() if self._has(item, symbol)]
        declaration_size, doc_size = _FULL_CHARACTERS if full else _BRIEF_CHARACTERS
        # The comments inside a struct or an enum are its documentation.
        commented = full and symbol.kind == "type" and len(symbol.source) <= declaration_size
        declaration = symbol.source if commented else symbol.declaration
        entry = Entry(
            name,
            _cut(declaration, declaration_size),
            _cut(symbol.doc if full else _opening(symbol.doc), doc_size),
            "all" if len(having) == len(PLATFORMS) else having,
        )
        if not full:
            return entry
        members = " ".join(item.name for item in self._members(name))
        members_size = declaration_size - len(entry.declaration or "")
        return replace(entry, note=self._note(symbol, having), members=_cut(members, members_size))

    def _members(self, topic: str) -> list[Symbol]:
        found = (item for item in self.symbols.values() if item.topic == topic)
        return [item for item in found if item.kind in ("function", "topic")]

    def _has(self, platform: Platform, symbol: Symbol) -> bool:
        own = self.declared[platform].get(symbol.name) or _undeclared(platform).get(symbol.name)
        guard = _GUARDS.get(symbol.topic) or _GUARDS.get(symbol.name)
        newer_font = symbol.name in system_keys(PLATFORMS["emery"])
        return (
            own is not None
            and not own.stub
            and (guard is None or guard in platform.defines)
            and (not newer_font or symbol.name in system_keys(platform))
        )

    def _note(self, symbol: Symbol, having: list[str]) -> str | None:
        notes = []
        if self.platform.name not in having:
            notes.append(f"Not on {self.platform}." if having else "No Pebble supports it.")
        if guard := _GUARDS.get(symbol.topic):
            notes.append(f"Guard it with #if defined({guard}).")
        if symbol.header == "pebble_worker.h":
            notes.append("For background workers only.")
        return " ".join(notes) or None


class ScriptIndex(Index):
    def _on(self, platform: Platform) -> dict[str, Symbol]:
        return self.declared[platform]

    def _text_of(self, symbol: Symbol) -> str:
        # Events are known only by the strings in their types.
        return " ".join([symbol.doc, *re.findall(r'"(\w+)"', symbol.source)])

    def _is_a_start(self, symbol: Symbol) -> bool:
        return bool(re.match(r"(\w+ )*class ", symbol.source)) or super()._is_a_start(symbol)

    def exact(self, query: str) -> list[str]:
        """People write a method after their own variable, as in `render.drawText`."""
        owner, _, member = query.rpartition(".")
        found = super().exact(".".join(query.split(".")[-2:])) or super().exact(f"Pebble{query}")
        if found or (owner and super().exact(owner)):
            return found
        named = owner or not member.islower()
        return [name for name in self.symbols if named and name.endswith(f".{member}")]

    def _has(self, platform: Platform, symbol: Symbol) -> bool:
        return platform in self.declared

    def _note(self, symbol: Symbol, having: list[str]) -> str | None:
        notes = [] if self.platform.name in having else [f"Not on {self.platform}."]
        notes += [f'From the module "{symbol.header}".'] if symbol.header else []
        return " ".join(notes) or None


@lru_cache
def _undeclared(platform: Platform) -> dict[str, Symbol]:
    """What an app can use although the SDK's headers do not declare it."""
    standard = "Standard C, provided by the firmware, whose printf formats have no %f."
    comment = "Defined by the build on the platforms listed; test it with #if."
    pairs = (define.partition("=") for define in platform.defines)
    return {name: Symbol(name, "function", "", standard, "StandardC", "") for name in _LIBC} | {
        name: Symbol(name, "macro", f"#define {name} {value}", comment, "", "")
        for name, _, value in pairs
    }


def _words(text: str) -> set[str]:
    return set(map(_stem, re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)))


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(?:ing|ed|es|(?<!s)s|e)$", "", word.lower())


def _opening(doc: str) -> str:
    return re.split(r"(?<=\.) |\n", doc, maxsplit=1)[0]


def _cut(text: str, size: int) -> str | None:
    return (text if len(text) <= size else text[: max(0, size - 1)] + "…") or None

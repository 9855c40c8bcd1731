"""Reading transcribed speech, and wording short answers."""

import re

from pebble_mcp.store.text import clean

# Rules are for sentences; anything longer is a note.
_MAX_RULE_CHARACTERS = 300
_QUOTE_BYTES = 160
_POLITE = (
    r"^(?:(?:hey|hi|ok|okay|so|um|uh|please|pebble|can you|could you|would you|tell me)\b,? )*"
)
_FILLER = """
a about again all am an and any anything are as at be been by can could did do does find for from
get had has have he her here his how i i'd i'm i've if in into is it it's its just know last latest
many me mention mentioned much my of on once or our please read recent recently said say she should
show so some something tell than that the their them then there these they thing things think this
those thought to told us want wanted was we were what what's when when's where where's which who
who's why will with would write wrote you your note notes noted idea ideas journal down back search
capture captured save saved look up
"""
_FILLER_WORDS = frozenset(_FILLER.split())


def plain(text: str) -> str:
    """One line, without the courtesies and the closing mark that transcription adds."""
    line = " ".join(text.replace("’", "'").split()).rstrip(" .?!")
    return re.sub(rf"{_POLITE}|,? (?:please|for me|thanks)$", "", line, flags=re.IGNORECASE)


def is_short(text: str) -> bool:
    return len(text) <= _MAX_RULE_CHARACTERS


def match(text: str, *patterns: str) -> re.Match[str] | None:
    """The first pattern that fits the whole sentence."""
    if not is_short(line := plain(text)):
        return None
    return next(filter(None, (re.fullmatch(it, line, re.IGNORECASE) for it in patterns)), None)


def keywords(text: str) -> list[str]:
    words = (re.sub(r"^\W+|(?<=\w)\W+$", "", word[:80]) for word in plain(text).lower().split())
    kept = (word.removesuffix("'s") for word in words if word not in _FILLER_WORDS)
    return [word for word in dict.fromkeys(kept) if word]


def folded(name: str) -> str:
    """A name as it sounds: no case, spaces or marks."""
    return "".join(filter(str.isalnum, name.casefold()))


def quote(text: str) -> str:
    return f"“{clean(text, _QUOTE_BYTES).rstrip('.')}”"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

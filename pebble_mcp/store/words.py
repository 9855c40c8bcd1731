"""Titles and queries as words, whatever their case, accents or punctuation."""

import re
import unicodedata
from functools import lru_cache

MAX_QUERY_WORDS = 24

# What a sentence says besides its subject, and what every listing says.
_FILLER_TEXT = """
    a about an and any anything app application apps are as at be best by called can could
    display displays do does face faces find for from get give good got has have how i im in is
    it its let lets like looking many me much my named need nice of on one or pebble please search
    show showing shows some something tell tells that the there this to use want watch watchapp
    watchapps watchface watchfaces what whats which who will with would you your
"""
FILLER = frozenset(_FILLER_TEXT.split())

# Unicode has no decomposition for these letters, and spells the signs out as letters.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "æ": "ae", "œ": "oe", "ı": "i"}
)
_SIGNS = re.compile("['’‘`´™℠]")
# These scripts put no spaces between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_SEAM = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=\d)(?=[A-Za-z])|(?<=[A-Za-z])(?=\d)"
)


def split(text: str) -> list[str]:
    text = _SIGNS.sub("", text)
    if not text.isascii():
        parts = unicodedata.normalize("NFKD", text).casefold().translate(_PLAIN)
        bare = "".join(part for part in parts if unicodedata.category(part)[0] != "M")
        text = unicodedata.normalize("NFC", bare)
    return _WORD.findall(text.lower())


def of_name(name: str) -> list[str]:
    """The words of a title or an author, with the parts of a word such as `TimeStyle2`."""
    return list(dict.fromkeys(split(name) + split(_SEAM.sub(" ", name))))


def key(name: str) -> str:
    """What all spellings of a name share. A name of only signs is its own key."""
    return "".join(split(name)) or name.strip()


def subject(words: list[str]) -> list[str]:
    """The words that say what is wanted; all of them, if none does."""
    return [word for word in words if word not in FILLER] or words


@lru_cache(maxsize=10_000)
def stem(word: str) -> str:
    """The start that an English word shares with its plural or its verb."""
    return re.sub(r"(?<=\w{4})(ies|ing|y)$|(?<=\w{2}[^su])s$", "", word)


def one_typo_apart(first: str, second: str) -> bool:
    """Whether one character is added, missing or wrong, or two are swapped."""
    if first == second:
        return False
    pairs = enumerate(zip(first, second, strict=False))
    start = next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))
    a, b = first[start:], second[start:]
    return a[1:] == b[1:] or a[1:] == b or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])

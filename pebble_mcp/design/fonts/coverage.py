"""What else a text will show as it changes: other digits, other times, other days."""

import re
from itertools import groupby

from pebble_mcp.design.fonts.faces import Font

_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"
_TIME = re.compile(r"(?<![0-9:])[0-9]{1,2}((?::[0-5][0-9]){1,2})(?![0-9:])(?:( ?)([AaPp][Mm])\b)?")


def characters(text: str) -> str:
    """The text's characters, and those that it needs at any other value, time or date."""
    needed = set(text) - {"\n"}
    if re.search("[0-9]", text):
        needed.update("0123456789")
    if re.search("[0-9]°", text):
        needed.add("-")
    for word in re.findall(r"[^\W\d_]+", text):
        for related in _related(word.title()):
            needed.update(_cased_like(word, related))
    return "".join(sorted(needed))


def as_regex(wanted: str) -> str:
    """A characterRegex for exactly these characters, which are sorted."""
    pieces = []
    for _, group in groupby(enumerate(wanted), lambda item: ord(item[1]) - item[0]):
        # Only letters and digits form ranges, which keeps the class easy to read and to edit.
        for ranged, run in groupby((character for _, character in group), str.isalnum):
            span = "".join(run)
            if ranged and len(span) > 3:
                pieces.append(f"{span[0]}-{span[-1]}")
            else:
                pieces.append(re.sub(r"[\\\[\]^-]", r"\\\g<0>", span))
    return f"[{''.join(pieces)}]"


def widest(text: str, font: Font) -> str:
    """The text with each time of day replaced by the time that is widest in this font."""

    def broadest(options: list[str]) -> str:
        return max(options, key=lambda option: sum(map(font.advance, option)))

    def replaced(found: re.Match[str]) -> str:
        hours = [f"{hour:02}" for hour in (range(1, 13) if found[3] else range(24))]
        if found[3] and not found[0].startswith("0"):
            hours = [hour.lstrip("0") for hour in hours]
        rest = (":" + broadest([f"{minute:02}" for minute in range(60)])) * found[1].count(":")
        half = found[2] + _cased_like(found[3], broadest(["AM", "PM"])) if found[3] else ""
        return broadest(hours) + rest + half

    return _TIME.sub(replaced, text)


def _related(word: str) -> list[str]:
    if word in ("Am", "Pm"):
        return ["Am", "Pm"]
    related = []
    for names in (_DAYS.split(), _MONTHS.split()):
        for spelt in (names, [name[:3] for name in names]):
            if word in spelt:
                related += spelt
    return related


def _cased_like(model: str, word: str) -> str:
    return word.upper() if model.isupper() else word.lower() if model.islower() else word.title()

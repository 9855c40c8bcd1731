"""Choosing among characters that a font draws alike: l or I, 0 or O."""

import re
from collections.abc import Sequence

_VOWELS = "aeiouyàáâäãåæèéêëìíîïòóôöõøùúûü"
# Words that start with I and a vowel, or with l and a consonant.
_ODD_STARTS = re.compile(r"(?P<I>.(on|ons|owa|an)|i.S)$|(?P<l>.(bs?|x|l[aeo].*))$")
_AFTER_LONE_L = re.compile(f"…|['’][h{_VOWELS}]")


def spell(choices: Sequence[str]) -> str:
    """One character from each choice: the one that its neighbours make likeliest."""
    # Emoji are also filed under the private codes of old phones.
    text = [min(options, key=lambda char: not char.isprintable()) for options in choices]
    doubts = [at for at, options in enumerate(choices) if len(options) > 1]
    certain = "".join("_" if _is_open(options) else options[0] for options in choices)
    for at in doubts:
        options = choices[at]
        before = re.split(r"[^\w']", certain[:at])[-1]
        after = re.split(r"\W", certain[at + 1 :])[0]
        if "0" in options and "O" in options:
            text[at] = "O" if _is_letter_o(before, after) else "0"
        elif "l" in options and "I" in options:
            # French has l'heure, and a line may be shortened after a word's first l.
            lone_l = not before and _AFTER_LONE_L.match(certain, at + 1)
            text[at] = "I" if not lone_l and _is_capital_i(before, after, certain) else "l"
        elif (before + after).islower():
            text[at] = next((char for char in options if char.islower()), text[at])
        elif (before + after).isdigit():
            text[at] = next((char for char in options if char.isdigit()), text[at])
    return "".join(text)


def _is_open(options: str) -> bool:
    return sum(char.isascii() and char.isalnum() for char in options) > 1


def _is_letter_o(before: str, after: str) -> bool:
    if not before and re.fullmatch(
        r"[%CFLmshdgx]|k[mg]|k?cal|steps|m[imsl]|min|[ap]m|[AP]M|bpm|mph", after
    ):
        return False
    # Beside an l or an I, or in a row of zeros: look further.
    before, after = before.rstrip("_"), after.lstrip("_")
    if before[-1:].isdigit() or after[:1].isdigit():
        return False
    return before[-1:].isalpha() or after[:1].isalpha()


def _is_capital_i(before: str, after: str, line: str) -> bool:
    letters = (before + after).replace("_", "")
    if not letters:
        return True
    if not before:
        if odd := _ODD_STARTS.match("_" + after):
            return odd["I"] is not None
        return after[0] not in _VOWELS
    if any(char.islower() for char in letters):
        # A capital within a word starts another: LogIn.
        return before.isupper() and len(before) > 1 and not after[:1].islower()
    if letters.isdigit():
        return False
    # "Al" and "All", against "AI" and "HI".
    if len(letters) > 1 or after.strip("_"):
        return True
    return not ("_" in before + after or line.startswith(("El ", "Al ")))

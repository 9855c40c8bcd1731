"""Splitting a flow's line into words, and quoting text so that it is one word again."""

from dataclasses import dataclass

from pebble_mcp.errors import InputError, quoted

# Word processors and chat windows curl quotes, sometimes the wrong way round.
_CLOSERS = {'"': '"', "'": "'"} | dict.fromkeys("“”„", '“”"') | dict.fromkeys("‘’", "‘’'")
_ESCAPES = {"n": "\n", "\\": "\\", '"': '"', "'": "'"}
_INVISIBLE = "\u200b\u2060\ufeff"


class StepError(InputError):
    """A line that cannot be understood."""

    def __init__(self, what: str, fix: str = "") -> None:
        super().__init__(what, "The flow was not run.", fix)


@dataclass(frozen=True)
class Word:
    text: str
    unquoted: str
    """The same with one `"` in place of each quoted part."""
    raw: str
    start: int

    @property
    def literal(self) -> bool:
        return '"' in self.unquoted

    def is_keyword(self, *keywords: str) -> bool:
        return not self.literal and self.text.lower() in keywords


class Words(list[Word]):
    """Those of a line that have not been read yet."""

    def __init__(self, line: str) -> None:
        words, end = _split(line)
        super().__init__(words)
        self.line, self.comment = line[:end], line[end:]
        self.source = self.line.strip().strip(_INVISIBLE)

    def peek(self, count: int) -> list[str]:
        return [word.text.lower() for word in self[:count]]

    def next(self, what: str) -> Word:
        if not self:
            raise StepError(f"{what} is missing.")
        return self.pop(0)

    def pairs(self) -> list[tuple[str, str, Word]]:
        """All that remain, as `KEY=VALUE`: each one's key, its value's text, and the word."""
        self.refuse_cut_word()
        found: dict[str, tuple[str, str, Word]] = {}
        while self or not found:
            word = self.next("KEY=VALUE")
            key, equals, text = word.text.partition("=")
            if not key or not equals:
                raise StepError(f"{quoted(word.text)} is not KEY=VALUE.", "Quote text with spaces.")
            if key in found:
                raise StepError(f"{quoted(key)} is given twice.", "Give each key once.")
            found[key] = key, text, word
        return list(found.values())

    def refuse_cut_word(self) -> None:
        """Where any text may stand, a `#` that touches a word was hardly meant as a comment."""
        if not self or not self.comment or self[-1].unquoted.endswith('"'):
            return
        touches = self.line.endswith(self[-1].raw) and self.comment[1:2].strip()
        if touches or self[-1].raw.endswith("="):
            raise StepError(
                "A # starts a comment, which cuts this text short.",
                'Put text in quotes, as "#FF0000". As a number, a colour is 0xFF0000.',
            )


def quote(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def quote_if_needed(text: str) -> str:
    plain = text and all(letter.isalnum() or letter in "./_-:+%*" for letter in text)
    return text if plain else quote(text)


def _split(line: str) -> tuple[list[Word], int]:
    """The words of a line, and where its comment starts."""
    words: list[Word] = []
    at = 0
    while at < len(line) and line[at] != "#":
        if line[at].isspace() or line[at] in _INVISIBLE:
            at += 1
            continue
        start, text, unquoted = at, "", ""
        while at < len(line) and line[at] != "#" and not line[at].isspace():
            # An apostrophe inside a word is only an apostrophe.
            if line[at] in _CLOSERS and not (line[at] in "'‘’" and text[-1:].isalnum()):
                inner, at = _quoted_text(line, at)
                text, unquoted = text + inner, unquoted + '"'
            else:
                letter = "" if line[at] in _INVISIBLE else line[at]
                text, unquoted = text + letter, unquoted + letter
                at += 1
        words.append(Word(text, unquoted, line[start:at], start))
    return words, at


def _quoted_text(line: str, at: int) -> tuple[str, int]:
    closers, text = _CLOSERS[line[at]], ""
    if not any(closer in line[at + 1 :] for closer in closers):
        closers += "”’"
    at += 1
    while at < len(line):
        if line[at] in closers:
            return text, at + 1
        escaped = _ESCAPES.get(line[at + 1 : at + 2]) if line[at] == "\\" else None
        text += escaped or line[at]
        at += 2 if escaped else 1
    raise StepError("A quote is not closed.", 'Close it, or write \\" for a quote inside text.')

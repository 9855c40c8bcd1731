"""JSON with the place of every value, read past the mistakes that people make.

`json` says where it gave up. This says what the mistake was, and lets an edit touch only its span.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

MAX_DEPTH = 60
MAX_MISTAKES = 20

_SPACE = re.compile(r"[ \t\r\n]*")
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200d\u202f\u2060\u3000\ufeff\x0b\x0c\x1a]+")
_COMMENT = re.compile(r"(?://|#)[^\r\n]*|/\*.*?\*/", re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\\r\n]|\\[^\r\n])*+"')
_MISQUOTED = re.compile(r"'[^'\r\n]*'|[“”„\"][^“”\"\r\n]*[“”\"]|[‘’][^‘’\r\n]*[‘’]")
_WORD = re.compile(r"[\w.+$-]+")
_CONFLICT = re.compile(r"<{7}|={7}|>{7}")


@dataclass(frozen=True)
class Mistake:
    offset: int
    message: str
    fix: str


@dataclass
class Node:
    start: int
    end: int
    value: Any
    lead: int
    """Where its key starts; in a list, where it does."""
    children: dict[str | int, "Node"] = field(default_factory=dict)


@dataclass(frozen=True)
class Parsed:
    root: Node | None
    """None if a mistake left the rest unreadable."""
    mistakes: list[Mistake]
    repeated: list[tuple[str, int]]
    """Keys that an object has twice, with the offset of the one that is ignored."""


class _UnreadableError(Exception):
    pass


def parse(text: str) -> Parsed:
    reader = _Reader(text)
    root = None
    with suppress(_UnreadableError):
        root = reader.value(0)
        if reader.peek():
            reader.mistake(
                "There is text after the last closing brace.", "Remove it, or that brace."
            )
    return Parsed(root, reader.mistakes, reader.repeated)


def line_at(text: str, offset: int) -> int:
    feeds, returns, both = (text.count(end, 0, offset) for end in ("\n", "\r", "\r\n"))
    return feeds + returns - both + 1


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.mistakes: list[Mistake] = []
        self.repeated: list[tuple[str, int]] = []

    def mistake(self, message: str, fix: str, offset: int | None = None) -> None:
        self.mistakes.append(Mistake(self.at if offset is None else offset, message, fix))
        if len(self.mistakes) >= MAX_MISTAKES:
            raise _UnreadableError

    def give_up(self, message: str, fix: str, offset: int | None = None) -> _UnreadableError:
        self.mistake(message, fix, offset)
        return _UnreadableError()

    def take(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self.text, self.at)
        self.at = match.end() if match else self.at
        return match[0] if match else ""

    def peek(self) -> str:
        """The next character that means something; empty at the end."""
        while True:
            self.take(_SPACE)
            start = self.at
            if self.take(_COMMENT):
                self.mistake("JSON has no comments.", "Remove the comment.", start)
            elif odd := self.take(_ODD_SPACE):
                message = f"There is an invisible character here, U+{ord(odd[0]):04X}."
                self.mistake(message, "Type the line again with plain spaces.", start)
            elif _CONFLICT.match(self.text, start):
                raise self.give_up("A merge conflict is unresolved.", "Keep one side of it.")
            else:
                return self.text[start : start + 1]

    def value(self, depth: int) -> Node:
        opener = self.peek()
        start = self.at
        if opener not in ("{", "["):
            value = self.scalar()
            return Node(start, self.at, value, start)
        if depth > MAX_DEPTH:
            raise self.give_up(f"Values are nested over {MAX_DEPTH} deep.", "Flatten them.")
        children = self.members(opener, depth)
        values = {key: child.value for key, child in children.items()}
        value = values if opener == "{" else list(values.values())
        return Node(start, self.at, value, start, children)

    def members(self, opener: str, depth: int) -> dict[str | int, Node]:
        start, closer = self.at, "}" if opener == "{" else "]"
        self.at += 1
        children: dict[str | int, Node] = {}
        comma = last_end = None
        while (mark := self.peek()) != closer:
            if mark in ("", "}", "]") or (mark == ":" and opener == "["):
                line = line_at(self.text, start)
                raise self.give_up(
                    f"The {opener} of line {line} is not closed.",
                    f"Add its {closer}. If the file was cut short, restore it.",
                    last_end,
                )
            if last_end and comma is None:
                self.mistake("A comma is missing after this value.", "Add it.", last_end)
            lead = self.at
            key = self.key() if opener == "{" else len(children)
            child = self.value(depth + 1)
            child.lead = lead
            if key in children:
                self.repeated.append((str(key), children[key].lead))
            children[key] = child
            last_end, comma = child.end, None
            while self.peek() == ",":
                if comma is not None:
                    self.mistake("There are two commas in a row.", "Remove one.")
                comma = self.at
                self.at += 1
        if comma is not None:
            self.mistake(f"JSON allows no comma before {closer}.", "Remove the comma.", comma)
        self.at += 1
        return children

    def key(self) -> str:
        start = self.at
        if (key := self.string()) is None:
            if not (key := self.take(_WORD)):
                raise self.unexpected("a key in double quotes")
            self.mistake(f"The key {key[:40]} has no quotes.", f'Write "{key[:40]}".', start)
        if self.peek() != ":":
            raise self.unexpected(f'a colon after "{key[:40]}"')
        self.at += 1
        return key

    def scalar(self) -> object:
        start = self.at
        if (text := self.string()) is not None:
            return text
        if not (word := self.take(_WORD)):
            raise self.unexpected("a value")
        try:
            return json.loads(word)
        except ValueError:
            plain = {"true": "true", "false": "false", "none": "null", "null": "null"}
            meant = plain.get(word.lower(), f'"{word[:40]}"')
            self.mistake(f"{word[:40]} is not a JSON value.", f"Write {meant}.", start)
            return json.loads(meant)

    def string(self) -> str | None:
        start = self.at
        if literal := self.take(_STRING):
            try:
                return str(json.loads(literal))
            except ValueError:
                self.mistake(
                    "This text holds a tab, or a backslash that starts no JSON escape.",
                    r"Write \t for a tab, \\ for a backslash, and / in paths.",
                    start,
                )
        elif literal := self.take(_MISQUOTED):
            kind = "single" if literal[0] == "'" else "curly"
            self.mistake(f"This text is in {kind} quotes.", 'Use straight double quotes: ".', start)
        elif self.text.startswith('"', start):
            raise self.give_up(
                "This text has no closing quote on its line.",
                "Add the quote. If the file was cut short, restore it.",
            )
        return literal[1:-1] if literal else None

    def unexpected(self, wanted: str) -> _UnreadableError:
        found = repr(self.text[self.at]) if self.at < len(self.text) else "the end of the file"
        return self.give_up(f"Expected {wanted}, but found {found}.", "Correct the JSON here.")

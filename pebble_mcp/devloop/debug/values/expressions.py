"""C expressions that only read: names, `.`, `->`, `[]` and `*`."""

import re

from pebble_mcp.devloop.debug.values.names import Names
from pebble_mcp.devloop.debug.values.value import Value
from pebble_mcp.errors import InputError, LimitError, NotFoundError, choose_from, quoted

MAX_CHARACTERS = 200

_TOKEN = re.compile(r"(?:[\w.-]+::)?[^\W\d]\w*|0[xX][\da-fA-F]+|\d+|->|\S")
_FORMS = "Use names with `.`, `->`, `[]` and `*`, such as s_stops[1].name or *s_state."


def evaluate(expression: str, names: Names) -> Value:
    if len(expression) > MAX_CHARACTERS:
        raise LimitError(
            "The expression is too long.", f"The limit is {MAX_CHARACTERS} characters.", _FORMS
        )
    parser = _Parser(expression, names)
    found = parser.expression()
    parser.expect("")
    return parser.variable(found)


class _Parser:
    def __init__(self, text: str, names: Names) -> None:
        self._text, self._names = text, names
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]

    def expression(self) -> Value | int:
        if self._take("*"):
            return self._element(self.expression(), 0)
        found = self._primary()
        while self._tokens[-1] in (".", "->", "["):
            if self._tokens.pop() == "[":
                index = self.expression()
                self.expect("]")
                found = self._element(found, self._index(index))
            else:
                found = self._member(self.variable(found), self._word())
        return found

    def expect(self, token: str) -> None:
        if self._tokens[-1] != token:
            raise self._unexpected()
        if token:
            self._tokens.pop()

    def variable(self, found: Value | int) -> Value:
        if isinstance(found, int):
            raise self._error(f"{found} is a constant, not a variable.")
        return found

    def _primary(self) -> Value | int:
        if self._take("("):
            found = self.expression()
            self.expect(")")
            return found
        if re.fullmatch(r"0[xX][\da-fA-F]+|\d+", self._tokens[-1]):
            digits = self._tokens.pop()
            return int(digits, 10 if digits.isdigit() else 16)
        return self._names.find(self._word())

    def _index(self, index: Value | int) -> int:
        if isinstance(index, Value) and index.type.kind not in ("int", "enum", "bool"):
            raise self._error("An index must be an integer.")
        return index if isinstance(index, int) else index.number()

    def _element(self, found: Value | int, index: int) -> Value:
        value = self.variable(found)
        if value.type.kind not in ("array", "pointer"):
            raise self._error(f"{value.type.name or 'That'} is neither an array nor a pointer.")
        if value.type.length and value.type.kind == "array" and not 0 <= index < value.type.length:
            raise self._error(f"Index {index} is outside an array of {value.type.length}.")
        if not value.type.target.size:
            raise self._error(
                f"The app's symbols do not say what a {value.type.target.name or 'void'} holds."
            )
        if value.type.kind == "pointer" and not value.number():
            raise self._error("It goes through a pointer that is NULL.")
        return value.element(index)

    def _member(self, value: Value, name: str) -> Value:
        # As in gdb, `.` and `->` stand for each other.
        if value.type.kind == "pointer":
            value = self._element(value, 0)
        if name not in value.type.members:
            raise NotFoundError(
                f"{value.type.name or 'That'} has no member {quoted(name)}.",
                f"The expression is {quoted(self._text)}.",
                choose_from(name, value.type.members) if value.type.members else _FORMS,
            )
        return value.member(value.type.members[name])

    def _word(self) -> str:
        if not re.match(r"\w", self._tokens[-1]):
            raise self._unexpected()
        return self._tokens.pop()

    def _take(self, token: str) -> bool:
        return self._tokens[-1] == token and bool(self._tokens.pop())

    def _unexpected(self) -> InputError:
        token = self._tokens[-1]
        if token == "(":
            return self._error("It calls a function, and reading never runs code in the app.")
        return self._error(f"{quoted(token)} is not understood." if token else "It ends too soon.")

    def _error(self, why: str) -> InputError:
        return InputError(f"Could not read {quoted(self._text)}.", why, _FORMS)

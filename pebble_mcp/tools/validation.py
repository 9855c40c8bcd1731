"""The check of an argument's value. pydantic decides; this adds other spellings, and our words."""

import json
import re
from functools import partial
from types import GenericAlias
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError

from pebble_mcp.errors import InputError, choose_from, quoted

if TYPE_CHECKING:
    from pebble_mcp.tools.arguments import Arg, Parameter


class Validator:
    def __init__(self, parameter: "Parameter") -> None:
        self._parameter = parameter.item or parameter
        self._adapter: TypeAdapter[object] = TypeAdapter(_type_of(parameter))

    def validate(self, value: object) -> object:
        try:
            return self._adapter.validate_python(value)
        except ValidationError as error:
            first = error.errors()[0]
        name = self._parameter.name
        what = f"{name} cannot be {quoted(first['input'] if first['loc'] else value)}."
        if first["type"] == "literal_error":
            advice = choose_from(first["input"], self._parameter.arg.choices)
            raise InputError(what, "It takes one of a fixed set of values.", advice)
        why = f"It must be {_wanted(self._parameter)}."
        raise InputError(what, why, f"Call again with {name} corrected.")


def _type_of(parameter: "Parameter") -> Any:
    kind: Any = parameter.kind
    arg = parameter.arg
    if parameter.item:
        return Annotated[GenericAlias(list, _type_of(parameter.item)), BeforeValidator(_as_list)]
    if kind is bool:
        return Annotated[bool, BeforeValidator(lambda value: str(value).strip())]
    if kind in (int, float):
        limits = Field(ge=arg.minimum, le=arg.maximum, allow_inf_nan=False)
        # Through text, so that true is no number, and 1e3 is a whole one.
        return Annotated[kind, limits, BeforeValidator(lambda value: float(str(value)))]
    if kind is dict:
        return Annotated[dict[Any, Any], BeforeValidator(_from_json)]
    as_text = BeforeValidator(partial(_as_text, arg))
    if parse := arg.parse:
        return Annotated[str, as_text, AfterValidator(lambda text: parse(text))]
    if arg.choices:
        return Annotated[Literal[arg.choices], BeforeValidator(partial(_as_choice, arg)), as_text]
    return Annotated[str, as_text]


def _wanted(parameter: "Parameter") -> str:
    low, high = parameter.arg.minimum, parameter.arg.maximum
    words = {
        "boolean": "true or false",
        "integer": "a whole number",
        "number": "a number",
        "object": "an object",
    }.get(parameter.json_type, "text")
    words += f" from {low:g}" if low is not None else ""
    return words + (f" up to {high:g}" if high is not None else "")


def _as_list(value: object) -> list[object]:
    if isinstance(items := _from_json(value), list):
        return items
    if not isinstance(value, str):
        return [value]
    # Commas inside brackets belong to an item, as in rgb(0,0,85).
    return [item.strip() for item in re.split(r",(?![^(]*\))", value) if item.strip()]


def _as_text(arg: "Arg", value: object) -> str:
    # Some hosts parse a string argument that looks like JSON before they send it.
    if arg.parse and isinstance(value, dict | list):
        return json.dumps(value)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError("not text")
    return str(value).encode(errors="replace").decode()


def _as_choice(arg: "Arg", text: str) -> str:
    spellings = {choice: choice for choice in arg.choices} | dict(arg.aliases or {})
    return next((to for word, to in spellings.items() if _folded(word) == _folded(text)), text)


def _folded(word: str) -> str:
    return re.sub(r"[\s_-]+", "", word).casefold()


def _from_json(value: object) -> object:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None

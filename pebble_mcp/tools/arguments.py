"""A function's parameters, as a flat JSON schema and as the names that a call may give.

pydantic checks the values, in `validation`. It does not write the schemas: they would cost start-up
time and the agent's tokens.
"""

import inspect
import types
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Union, get_args, get_origin

from pebble_mcp import platforms
from pebble_mcp.errors import InputError, choose_from, quoted
from pebble_mcp.platforms import Platform
from pebble_mcp.tools.context import current

if TYPE_CHECKING:
    from pebble_mcp.tools.validation import Validator

REQUIRED: Any = inspect.Parameter.empty

_JSON_TYPES: dict[object, str] = {
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
}
# What different tools call the same thing, so that a refusal can name the one that was meant.
_SYNONYMS = (
    ("platform", "hardware", "platforms"),
    ("limit", "max_results"),
    ("target", "project_dir", "path", "source", "svg_text", "flow_text", "file"),
    ("flow_text", "steps"),
    ("out_path", "out_dir", "dest_dir"),
)


# Compared by identity, since Python 3.11 hashes what stands in a union and aliases are a dict.
@dataclass(frozen=True, eq=False)
class Arg:
    """What the type of a parameter cannot say. For a list, it applies to each item."""

    description: str = ""
    minimum: float | None = None
    maximum: float | None = None
    choices: tuple[str, ...] = ()
    """The schema's enum, where the type is not a `Literal`."""
    aliases: Mapping[str, str] | None = None
    """Other spellings of the choices, which the schema does not list."""
    parse: Callable[[str], object] | None = None
    """Turns the text into the parameter's type, in place of the usual checks."""


def resolve_path(text: str) -> Path:
    return current().workspace.resolve(text)


_BY_TYPE = {
    Platform: Arg(choices=platforms.NAMES, parse=platforms.find),
    Path: Arg(parse=resolve_path),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: object
    item: "Parameter | None"
    arg: Arg
    default: Any = REQUIRED

    @property
    def json_type(self) -> str:
        return _JSON_TYPES.get(self.kind, "string")

    def schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = {"type": self.json_type}
        if self.item:
            schema["items"] = self.item.schema()
        else:
            limits = {"minimum": self.arg.minimum, "maximum": self.arg.maximum}
            schema |= {key: value for key, value in limits.items() if value is not None}
            if self.arg.choices:
                schema["enum"] = list(self.arg.choices)
        if self.arg.description:
            schema["description"] = self.arg.description
        # An empty or false default goes without saying.
        if self.default is not REQUIRED and self.default:
            simple = isinstance(self.default, int | float)
            schema["default"] = self.default if simple else str(self.default)
        return schema

    def convert(self, value: object) -> object:
        return self._validator.validate(value)

    @cached_property
    def _validator(self) -> "Validator":
        from pebble_mcp.tools.validation import Validator

        return Validator(self)


def parameters_of(function: Callable[..., object]) -> list[Parameter]:
    return [
        replace(_parameter(name, item.annotation), default=item.default)
        for name, item in inspect.signature(function).parameters.items()
    ]


def check(tool: str, parameters: list[Parameter], given: Mapping[str, object]) -> dict[str, object]:
    """The keyword arguments for the function. Null counts as not given."""
    converted = {}
    for parameter in parameters:
        value = given.get(parameter.name)
        blank = value == "" and parameter.default is not REQUIRED and parameter.kind is not str
        if value is not None and not blank:
            converted[parameter.name] = parameter.convert(value)
        elif parameter.default is REQUIRED:
            raise InputError(
                f"{tool} needs {parameter.name}.",
                parameter.arg.description or "It has no default.",
                f"Call again with {parameter.name}.",
            )
    return converted


def refuse_unknown(tool: str, names: list[str], given: Mapping[str, object]) -> None:
    for name in given:
        if name not in names:
            synonyms = (it for group in _SYNONYMS if name in group for it in group if it in names)
            raise InputError(
                f"{tool} has no argument {quoted(name)}.",
                "Unknown arguments are refused, so that a typo is not silently ignored.",
                choose_from(next(synonyms, name), names),
            )


def _parameter(name: str, annotation: Any, arg: Arg | None = None) -> Parameter:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _parameter(name, parts[0], _merged(*parts[1:], arg))
    if origin in (Union, types.UnionType):
        return _parameter(name, parts[0], arg)
    if origin is Literal:
        return Parameter(name, str, None, _merged(Arg(choices=parts), arg))
    if origin is list:
        item = _parameter(name, parts[0], replace(arg or Arg(), description=""))
        return Parameter(name, list, item, arg or Arg())
    return Parameter(name, origin or annotation, None, _merged(_BY_TYPE.get(annotation), arg))


def _merged(*args: Arg | None) -> Arg:
    """Later ones win, field by field."""
    given = (item for arg in args if arg for item in vars(arg).items())
    return Arg(**{key: value for key, value in given if value not in (None, "", ())})

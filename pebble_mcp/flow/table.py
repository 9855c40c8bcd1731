"""The one table of steps. Parsing, printing, the guide and the Python methods all come from it."""

from collections.abc import Callable
from dataclasses import MISSING, Field, dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from pebble_mcp.devloop.debug.trace.kinds import Trace
from pebble_mcp.errors import quoted
from pebble_mcp.flow.arguments import Argument
from pebble_mcp.flow.words import StepError, Words

if TYPE_CHECKING:
    from pebble_mcp.flow.parser import Flow, Statement
    from pebble_mcp.flow.session import Session, Setup


@dataclass(frozen=True)
class Step:
    """Each field is `Annotated` with its kind of argument. The docstring is the step's meaning."""

    keyword: ClassVar[str]
    usage: ClassVar[str]

    def __post_init__(self) -> None:
        for field, argument in self.arguments():
            if (value := getattr(self, field.name)) is not field.default:
                object.__setattr__(self, field.name, argument.check(value))

    def __str__(self) -> str:
        given = ((getattr(self, field.name), field, it) for field, it in self.arguments())
        shown = (argument.show(value) for value, field, argument in given if value != field.default)
        return " ".join([self.keyword, *shown])

    @classmethod
    def arguments(cls) -> list[tuple[Field[Any], Argument]]:
        return [(field, getattr(field.type, "__metadata__")[0]) for field in fields(cls)]  # noqa: B009

    @classmethod
    def meaning(cls) -> str:
        return " ".join((cls.__doc__ or "").split())

    @classmethod
    def parse(cls, words: Words) -> Self:
        """From the words after the keyword."""
        ordered = [it for it in reversed(cls.arguments()) if it[1].at_end]
        ordered += [it for it in cls.arguments() if not it[1].at_end]
        taken = {
            field.name: argument.take(words)
            for field, argument in ordered
            if words or field.default is MISSING
        }
        step = cls(**{name: value for name, value in taken.items() if value is not MISSING})
        if words:
            raise StepError(f"{quoted(words[0].text)} is one word too many.")
        return step

    def add_to(self, flow: "Flow", statement: "Statement") -> None:
        """A step that shapes the flow overrides this, and not `run`."""
        flow.steps.append(statement)

    def traces(self) -> Trace:
        """What the debugger has to follow for it, from the flow's start."""
        return Trace.NOTHING

    def prepare(self, setup: "Setup") -> None:
        """Build or read what it needs, before any step runs."""

    def run(self, session: "Session") -> None:
        raise NotImplementedError


S = TypeVar("S", bound=type[Step])

STEPS: dict[str, type[Step]] = {}


def step(keyword: str, arguments: str = "") -> Callable[[S], S]:
    def register(record: S) -> S:
        record.keyword, record.usage = keyword, f"{keyword} {arguments}".strip()
        STEPS[keyword] = record
        return record

    return register

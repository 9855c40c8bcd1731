"""Steps that shape a flow, and do nothing on the watch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from pebble_mcp import platforms
from pebble_mcp.flow.arguments import Argument, Whole
from pebble_mcp.flow.table import Step, step
from pebble_mcp.flow.words import StepError, Words
from pebble_mcp.platforms import Platform

if TYPE_CHECKING:
    from pebble_mcp.flow.parser import Flow, Statement


MAX_STEPS = 20_000


class _Platforms(Argument):
    def take(self, words: Words) -> list[str]:
        names = [words.next(self.what).text for _ in range(len(words) or 1)]
        return [part for name in names for part in name.split(",") if part] or names

    def check(self, value: Any) -> tuple[Platform, ...]:
        names = value if isinstance(value, list | tuple) else [value]
        return tuple(platforms.find(str(name)) for name in names)

    def show(self, value: Any) -> str:
        return " ".join(map(str, value))


@step("platforms", "NAME…")
@dataclass(frozen=True)
class Platforms(Step):
    """Run the whole flow on each of these."""

    names: Annotated[tuple[Platform, ...], _Platforms("A platform")]

    def add_to(self, flow: "Flow", statement: "Statement") -> None:
        flow.platforms = list(dict.fromkeys([*flow.platforms, *self.names]))


@step("repeat", "N")
@dataclass(frozen=True)
class Repeat(Step):
    """Run the steps up to `end` N times."""

    times: Annotated[int, Whole("The count", 1, 10_000)]

    def add_to(self, flow: "Flow", statement: "Statement") -> None:
        flow.open_blocks.append((statement.line, len(flow.steps), self.times))


@step("end")
@dataclass(frozen=True)
class End(Step):
    """Closes a `repeat`."""

    def add_to(self, flow: "Flow", statement: "Statement") -> None:
        if not flow.open_blocks:
            raise StepError("This `end` has no `repeat`.", "Remove it, or open one: `repeat N`.")
        _, first, times = flow.open_blocks.pop()
        if first + len(flow.steps[first:]) * times > MAX_STEPS:
            raise StepError(f"Repeated, the flow has over {MAX_STEPS:,} steps.", "Repeat less.")
        flow.steps[first:] *= times

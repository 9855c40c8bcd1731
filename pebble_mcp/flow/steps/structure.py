"""Steps that shape a flow, and do nothing on the watch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from pebble_mcp import platforms
from pebble_mcp.flow.arguments import Argument
from pebble_mcp.flow.table import Step, step
from pebble_mcp.flow.words import Words
from pebble_mcp.platforms import Platform

if TYPE_CHECKING:
    from pebble_mcp.flow.parser import Flow, Statement


class _Platforms(Argument):
    def take(self, words: Words) -> list[str]:
        names = [words.next(self.what).text for _ in range(len(words) or 1)]
        return [part for name in names for part in name.split(",") if part] or names

    def check(self, value: Any) -> tuple[Platform, ...]:
        return tuple(platforms.find(str(name)) for name in value)

    def show(self, value: Any) -> str:
        return " ".join(map(str, value))


@step("platforms", "NAME…")
@dataclass(frozen=True)
class Platforms(Step):
    """Run the whole flow on each of these."""

    names: Annotated[tuple[Platform, ...], _Platforms("A platform")]

    def add_to(self, flow: "Flow", statement: "Statement") -> None:
        flow.platforms = list(dict.fromkeys([*flow.platforms, *self.names]))

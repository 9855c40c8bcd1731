"""A tool is one record. The tool list, the CLI, the reference and the snapshots come from it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pebble_mcp.capabilities import Tier
from pebble_mcp.tools.arguments import REQUIRED, Arg, Parameter, parameters_of
from pebble_mcp.tools.context import Scope
from pebble_mcp.tools.reply import Reply

F = TypeVar("F", bound=Callable[..., Reply])


class Effect(Enum):
    READS = "Changes nothing, beyond the output folder and the cache"
    WRITES = "Writes files or changes the emulator's state"
    DESTROYS = "Can erase or overwrite data"
    PUBLISHES = "Changes something on a public service"


def _job_parameters(
    job: Annotated[str, Arg("From an unfinished call: wait again")] = "",
    cancel: Annotated[bool, Arg("Stop that job")] = False,
) -> None:
    """The parameters that the pipeline serves for a resumable tool."""


JOB_PARAMETERS = parameters_of(_job_parameters)


@dataclass(frozen=True)
class Tool:
    name: str
    tier: Tier
    effect: Effect
    function: Callable[..., Reply]
    toolsets: frozenset[str]
    resumable: bool
    """Work that outlasts a call goes on, and the call returns a `job`."""

    @cached_property
    def description(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @cached_property
    def parameters(self) -> list[Parameter]:
        return parameters_of(self.function)

    @cached_property
    def all_parameters(self) -> list[Parameter]:
        return self.parameters + (JOB_PARAMETERS if self.resumable else [])

    @cached_property
    def listing(self) -> dict[str, Any]:
        """The tool as `tools/list` gives it."""
        schema: dict[str, Any] = {
            "type": "object",
            "properties": {item.name: item.schema() for item in self.all_parameters},
        }
        required = [item.name for item in self.parameters if item.default is REQUIRED]
        # `job` alone is a whole call, so a host must not insist on anything else.
        if required and not self.resumable:
            schema["required"] = required
        hints = {"readOnlyHint": self.effect is Effect.READS}
        if self.effect is not Effect.READS:
            hints["destructiveHint"] = self.effect is not Effect.WRITES
        hints["openWorldHint"] = self.tier in (Tier.STORE, Tier.ACCOUNT)
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": schema,
            "annotations": hints,
        }

    def within(self, scope: Scope) -> bool:
        return self.in_toolset(scope) and (self.effect is Effect.READS or not scope.read_only)

    def in_toolset(self, scope: Scope) -> bool:
        return scope.toolset in self.toolsets or (scope.companion and "all" in self.toolsets)


TOOLS: dict[str, Tool] = {}


def tool(
    tier: Tier,
    effect: Effect,
    *,
    compact: bool = False,
    ring: bool = False,
    resumable: bool = False,
) -> Callable[[F], F]:
    """Register a function as the tool of its name. Its docstring is the description."""
    toolsets = frozenset(["ring"] if ring else ["all", "compact"] if compact else ["all"])

    def register(function: F) -> F:
        name = function.__name__
        TOOLS[name] = Tool(name, tier, effect, function, toolsets, resumable)
        return function

    return register

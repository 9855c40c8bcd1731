"""Looking inside the app and its phone."""

from dataclasses import dataclass
from typing import Annotated, Any

from pebble_mcp.devloop.debug.trace.kinds import Trace
from pebble_mcp.devloop.session import inspection
from pebble_mcp.flow.arguments import Choice, Rest
from pebble_mcp.flow.session import Session
from pebble_mcp.flow.table import Step, step

_TRACES = {"heap": Trace.HEAP, "calls": Trace.CALLS, "energy": Trace.ENERGY}


class _Expression(Rest):
    def check(self, value: Any) -> str:
        return str(value).strip()


@step("inspect", "WHAT [EXPRESSION]")
@dataclass(frozen=True)
class Inspect(Step):
    """What `emu_inspect` gives, under `inspected` in the result."""

    what: Annotated[str, Choice("The topic", inspection.TOPICS)]
    expression: Annotated[str, _Expression("The expression")] = ""

    def traces(self) -> Trace:
        return _TRACES.get(self.what, Trace.NOTHING)

    def run(self, session: Session) -> None:
        if self.expression and self.what not in inspection.TAKE_EXPRESSION:
            session.note(f"The expression was not used: {self.what} takes none.")
        session.result.inspected.append({self.what: session.inspect(self.what, self.expression)})

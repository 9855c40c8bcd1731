"""A rule is a pure function from what was gathered to what it suspects."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from pebble_mcp.audit.findings import Severity
from pebble_mcp.audit.samples import Runs
from pebble_mcp.devloop.watch.frame import Frame


@dataclass(frozen=True)
class Suspect:
    """It becomes a finding once its flow has failed."""

    rule: str
    severity: Severity
    cause: tuple[object, ...]
    """Equal for one bug, wherever it shows."""
    message: str
    fix: str
    steps: Sequence[str]
    check: str | None = None
    """The expectation that fails. Without one, the steps end in the fault that is the `cause`."""
    shrinks: bool = False
    """False where the check would also fail on a good app if a step were left out."""
    file: str | None = None
    line: int | None = None
    frame: Frame | None = None


Rule = Callable[[Runs], Iterator[Suspect]]

_RULES: list[Rule] = []


def rule(function: Rule) -> Rule:
    _RULES.append(function)
    return function


def suspects(runs: Runs, wanted: Sequence[str]) -> list[Suspect]:
    """One for each cause, worst first."""
    found = (it for function in _RULES for it in function(runs) if it.rule in wanted)
    by_cause: dict[object, Suspect] = {}
    for suspect in sorted(found, key=lambda it: list(Severity).index(it.severity)):
        by_cause.setdefault(suspect.cause, suspect)
    return list(by_cause.values())

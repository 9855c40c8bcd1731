"""Crashes, hangs and JavaScript errors, each under the rule of what brought it about."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pebble_mcp.audit.findings import Severity
from pebble_mcp.audit.rules.table import Suspect, rule
from pebble_mcp.audit.samples import Run, Runs, cause_of

_FIXES = {
    "network": "Check the status, and put JSON.parse and the use of its result in try/catch.",
    "settings": "Handle every value that the page can give. Decode the response only if it does "
    "not start with {, since phones have decoded it already.",
    "storage": "Give what is missing a default, and check a version or size before using data.",
}
_READ_NOTHING = re.compile(r"of null|null is not an object")


@rule
def faults(runs: Runs) -> Iterator[Suspect]:
    for run in runs.of():
        if not (fault := run.fault) or run.rule == "previous":
            continue
        last, name = run.samples[-1], _rule_of(run)
        when = run.when or f"at `{last.step}`"
        who = "" if fault.kind else "The phone code throws "
        suspect = Suspect(
            name,
            Severity.ERROR,
            cause_of(fault),
            f"{who}{fault.message[:300]}, {when}.",
            fault.hint or _FIXES.get(name, "Fix the line, or catch the error."),
            run.steps_to(last),
            shrinks=True,
            file=fault.file,
            line=fault.line,
            frame=last.frame,
        )
        yield suspect
        # It is a crash too, for an audit that has only that rule.
        yield replace(suspect, rule="crash")


def _rule_of(run: Run) -> str:
    """`localStorage` gives null for what is not stored."""
    first = run.scenario == "launch" and run.rule == "crash" and not run.tagged("settled")
    return (
        "storage" if first and run.fault and _READ_NOTHING.search(run.fault.message) else run.rule
    )

"""Proving a suspicion: its flow is run, and shrunk to the steps that it needs to fail."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from pebble_mcp.audit.probe import Probe, fresh_session
from pebble_mcp.audit.rules import Suspect
from pebble_mcp.audit.samples import cause_of
from pebble_mcp.errors import DeadlineError, FlowError
from pebble_mcp.flow import parser, runner

MAX_TRIES = 10
"""After the flow that fails has been found."""

Fails = Callable[[Sequence[str]], bool]

_INSTALLS = ("app ", "pbw ")
_STATES = ("time ", "clock ", "settings ", "battery ", "quickview ")


def proven_flow(probe: Probe, suspect: Suspect) -> str | None:
    """A flow that was seen to fail for the suspect's reason, if one does."""

    def text(steps: Sequence[str]) -> str:
        lines = [f"platforms {probe.runs.platform}", *steps, suspect.check]
        return "".join(f"{line}\n" for line in lines if line)

    def fails(steps: Sequence[str]) -> bool:
        # Several lines that leak share one flow.
        key = text(steps), None if suspect.check else suspect.cause
        if key not in probe.replayed:
            probe.replayed[key] = fails_now(steps)
        return probe.replayed[key]

    def fails_now(steps: Sequence[str]) -> bool:
        flow = parser.parse(text(steps))
        with fresh_session(probe.backend, probe.setup, probe.out_dir) as session:
            result = runner.run_steps(flow, session)
        if not result.failures:
            return False
        failure, fault = result.failures[0], result.incidents.fault
        if isinstance(failure.error, DeadlineError):
            raise failure.error
        if suspect.check:
            at_check = failure.line == flow.steps[-1].line
            return at_check and not fault and isinstance(failure.error, FlowError)
        return bool(fault and cause_of(fault) == suspect.cause)

    # The check turns on the counting that this step was for.
    steps = [step for step in suspect.steps if step != "inspect energy"]
    if not suspect.check:
        # The phone code's fault can come a moment after its step.
        steps += [] if steps[-1].startswith(("advance", "wait")) else ["wait 1"]
    found = shrunk(steps, fails) if suspect.shrinks else steps if fails(steps) else None
    return text(found) if found else None


def shrunk(steps: Sequence[str], fails: Fails) -> list[str] | None:
    """The fewest of `steps` that were seen to fail. Those up to the install always stay."""
    start = next(at for at, step in enumerate(steps) if step.startswith(_INSTALLS)) + 1
    end = len(steps) - (steps[-1] == "wait 1")
    head, body, tail = list(steps[:start]), list(steps[start:end]), list(steps[end:])
    tried = []

    def still_fails(candidate: list[str]) -> bool:
        if candidate in tried:
            return False
        tried.append(candidate)
        return fails(head + candidate + tail)

    best = next(filter(still_fails, (body[-1:], _without_overridden(body), body)), None)
    if best is None:
        return None
    limit = len(tried) + MAX_TRIES
    # A flow that is longer than it need be is better than none.
    with suppress(DeadlineError):
        while True:
            allowed = (it for it in _smaller(best) if len(tried) < limit)
            if (smaller := next(filter(still_fails, allowed), None)) is None:
                break
            best = smaller
    return head + best + tail


def _without_overridden(body: list[str]) -> list[str]:
    """Of the steps that set one thing, only the last. What came before a relaunch goes too."""
    start = max((at + 1 for at, step in enumerate(body[:-1]) if step == "relaunch"), default=0)
    kept = []
    for at, step in enumerate(body[start:], start):
        kind = next((it for it in _STATES if step.startswith(it)), None)
        if not kind or not any(later.startswith(kind) for later in body[at + 1 :]):
            kept.append(step)
    return kept


def _smaller(body: list[str]) -> Iterator[list[str]]:
    """With half of a step's settings, or without a run of steps, longest first. The last step
    is the one that showed the fault."""
    for at, step in enumerate(body):
        if step.startswith("settings {") and len(values := [*json.loads(step[9:]).items()]) > 1:
            for half in (values[: len(values) // 2], values[len(values) // 2 :]):
                shorter = f"settings {json.dumps(dict(half), ensure_ascii=False)}"
                yield [*body[:at], shorter, *body[at + 1 :]]
    size = len(body) // 2
    while size:
        for at in range(0, len(body) - size, size):
            yield body[:at] + body[at + size :]
        size //= 2

"""What spends the battery for nothing, and vibrations that nobody asked for."""

from collections.abc import Iterator

from pebble_mcp.audit.findings import Severity
from pebble_mcp.audit.rules.table import Suspect, rule
from pebble_mcp.audit.samples import Runs, Sample
from pebble_mcp.devloop.debug.commands.calls import Activity, Source

_WAKEUPS_PER_MINUTE, _REQUESTS_PER_MINUTE = 20, 3
_FIXES = {
    "tick": "Subscribe with MINUTE_UNIT, and with SECOND_UNIT only while seconds show.",
    "timer": "Let the timer end when nothing moves, or give it a longer delay.",
    "alloy": "Draw on minutechange, and on secondchange or a timer only while something moves.",
}
_OTHER_FIX = "Unsubscribe when it is not needed, or ask for larger batches at a lower rate."


@rule
def wakeups(runs: Runs) -> Iterator[Suspect]:
    for run in runs.of("idle"):
        for sample in run.tagged("counted")[-1:]:
            if not (seen := sample.activity):
                continue
            counts, minutes = seen.counts, seen.seconds / 60
            count, changes = sum(counts.wakeups.values()), counts.redraws - counts.unchanged_redraws
            counted = "wakeups"
            if runs.alloy:
                # Its engine runs a timer without end, which no app can stop.
                counted, count = "redraws", counts.redraws
            if count < _WAKEUPS_PER_MINUTE * minutes or changes > 2 * minutes:
                continue
            kind = "alloy" if runs.alloy else counts.wakeups.most_common(1)[0][0]
            source = _source(seen, kind)
            wakes = f"wakes about {_rounded(count / minutes)} times a minute, by {kind} events, and"
            redraws = f"redraws about {_rounded(counts.redraws / minutes)} times"
            does = f"{redraws} a minute" if runs.alloy else f"{wakes} {redraws}"
            yield Suspect(
                "energy",
                # An app is open for a moment, and a face all day.
                Severity.WARNING if runs.face else Severity.NOTE,
                ("wakeups", kind),
                f"It {does}. The picture changes at most twice a minute.",
                _FIXES.get(kind, _OTHER_FIX),
                run.steps_to(sample),
                f"expect energy {counted} below {max(2, int(_WAKEUPS_PER_MINUTE * minutes))}",
                file=source.file if source else None,
                line=source.line if source else None,
            )


@rule
def requests(runs: Runs) -> Iterator[Suspect]:
    for run in runs.of("idle"):
        for sample in run.tagged("counted")[1:]:
            if len(sample.hosts) >= _REQUESTS_PER_MINUTE:
                yield Suspect(
                    "energy",
                    Severity.WARNING if runs.face else Severity.NOTE,
                    ("requests",),
                    f"With the phone offline it makes about {_rounded(len(sample.hosts))} requests "
                    f"a minute, as to {sample.hosts[0]}.",
                    "Ask less often, and wait longer after each failure.",
                    run.steps_to(sample),
                    f"expect energy requests below {_REQUESTS_PER_MINUTE}",
                )


@rule
def vibration_at_launch(runs: Runs) -> Iterator[Suspect]:
    for run, sample in runs.samples("launch"):
        fix = "Vibrate on a change, not on the first value: call the drawing code alone at launch."
        yield from _vibrations(sample, run.steps_to(sample), "at launch", fix)


@rule
def vibration_in_quiet_time(runs: Runs) -> Iterator[Suspect]:
    for run in runs.of("quiet"):
        for sample in run.tagged("quiet"):
            fix = "Check quiet_time_is_active() first."
            yield from _vibrations(sample, run.steps_to(sample), "in Quiet Time", fix)


def _vibrations(sample: Sample, steps: list[str], when: str, fix: str) -> Iterator[Suspect]:
    for it in sample.vibrations:
        yield Suspect(
            "vibration",
            Severity.WARNING,
            ("vibration", when, it.file, it.line),
            f"It vibrates {when}.",
            fix,
            steps,
            "expect no vibration within 1",
            file=it.file,
            line=it.line,
        )


def _source(seen: Activity, kind: str) -> Source | None:
    if kind == "timer":
        return max(seen.timers, key=lambda it: it.count or 0, default=None)
    return next((it for it in seen.subscriptions if it.call.startswith(kind.split("_")[0])), None)


def _rounded(count: float) -> str:
    """To one digit, so that two audits say the same."""
    return f"{float(f'{count:.1g}'):,.0f}"

"""The audit as a step, and the expectations with which its findings' flows end."""

from dataclasses import dataclass
from typing import Annotated, Any

from pebble_mcp.audit import RULES
from pebble_mcp.devloop.debug import topics
from pebble_mcp.devloop.debug.trace.kinds import Trace
from pebble_mcp.devloop.phone import report
from pebble_mcp.devloop.phone.traffic import Message
from pebble_mcp.devloop.session import observation
from pebble_mcp.devloop.watch.device import no_app
from pebble_mcp.errors import FlowError, WatchError, quoted
from pebble_mcp.flow.arguments import Choice, Whole
from pebble_mcp.flow.session import Session
from pebble_mcp.flow.steps.basics import FileName
from pebble_mcp.flow.steps.checks import DEADLINE_SECONDS, LATER, AbsentText, Within
from pebble_mcp.flow.table import Step, step
from pebble_mcp.flow.words import Words

_COUNTS = ("wakeups", "redraws", "unchanged_redraws", "messages", "requests", "vibration_ms")
_SEVERITIES = ("error", "warning", "note")
_SHOWN_FINDINGS = 4


class _Count(Choice):
    def take(self, words: Words) -> Any:
        name = super().take(words)
        Choice("The word after the count", ("below",)).check(words.next("`below`").text)
        return name

    def show(self, value: Any) -> str:
        return f"{value} below"


@step("audit", "[RULE|all] [error|warning|note]")
@dataclass(frozen=True)
class Audit(Step):
    """Audit the app on this platform, as `pebble_audit` does, on an emulator of its own. It fails
    on a finding of this severity or worse."""

    rule: Annotated[str, Choice("The rule", ("all", *RULES))] = "all"
    severity: Annotated[str, Choice("The severity", _SEVERITIES)] = "error"

    def __str__(self) -> str:
        return f"audit {self.rule} {self.severity}".removesuffix(" error").removesuffix(" all")

    def run(self, session: Session) -> None:
        # The audit is made of steps, so it cannot be imported with them.
        from pebble_mcp.audit import report as audit_report
        from pebble_mcp.audit.auditor import Auditor, Request

        app, setup = session.do(lambda device: device.app), session.setup
        if not app or not app.pbw:
            raise no_app()
        project = app.pbw.parent.parent
        built = app.pbw.parent.name == "build" and (project / "wscript").exists()
        rules = () if self.rule == "all" else (self.rule,)
        request = Request(str(project if built else app.pbw), [session.device.platform], rules)
        out_dir = session.out_dir / "audit"
        audit = Auditor(request, setup.settings, setup.workspace, out_dir).run()
        page = audit_report.write(audit, out_dir, setup.settings.cache_dir)
        shown = audit.findings[:_SHOWN_FINDINGS]
        found = {"summary": audit.tally, "findings": shown, "skipped": audit.skipped}
        session.result.inspected.append({"audit": found | {"report": page}})
        failing = _SEVERITIES[: _SEVERITIES.index(self.severity) + 1]
        if shown and shown[0].severity in failing:
            why = f"{shown[0].place} {shown[0].message}".strip()
            raise FlowError(f"The audit has {audit.tally}.", why, shown[0].fix)
        if audit.trouble:
            raise WatchError("The audit is unfinished.", audit.trouble, f"See {page}.")


@step("expect no warning", '"…"')
@dataclass(frozen=True)
class ExpectNoWarning(Step):
    """None of the screen's `warnings` holds this, nor the reason for a dropped message."""

    text: AbsentText
    within: Within = 2.0

    def run(self, session: Session) -> None:
        def look() -> str | None:
            device = session.device
            frame = device.camera.shot()
            warnings = observation.with_layers(device, frame, session.read(frame)).warnings
            dropped = report.dropped(device, session.logs.traffic.of_launch(Message))
            return next((it for it in (*warnings, *dropped) if self.text in it), None)

        found, held = session.until_shown(self.within, look, lambda it: it is None)
        if not held:
            raise FlowError(f"A warning holds {quoted(self.text, 200)}.", str(found), LATER)


@step("expect same", "NAME")
@dataclass(frozen=True)
class ExpectSame(Step):
    """The screen equals that of this flow's earlier `shot NAME`."""

    name: FileName
    within: Within = DEADLINE_SECONDS

    def run(self, session: Session) -> None:
        frames = [it.screen.frame for it in session.result.shots if it.name == self.name]
        if not frames:
            why = "No earlier step has taken it."
            raise FlowError(f"There is no shot {self.name}.", why, f"Add `shot {self.name}`.")
        look = session.device.camera.shot
        if not session.until_shown(self.within, look, lambda it: it == frames[-1])[1]:
            why = f"It stayed so for {self.within:g} s."
            raise FlowError(f"The screen differs from the shot {self.name}.", why, LATER)


@step("expect energy", "COUNT below N")
@dataclass(frozen=True)
class ExpectEnergy(Step):
    """Since the last `mark`, or else the launch, one of the `counts` of `inspect energy` is under
    N: `expect energy wakeups below 20`."""

    count: Annotated[str, _Count("The count", _COUNTS)]
    limit: Annotated[int, Whole("N", 1, 1_000_000_000)]

    def traces(self) -> Trace:
        return Trace.ENERGY

    def run(self, session: Session) -> None:
        seen = session.do(lambda device: topics.energy(device, ""))
        if seen.counts is None:
            why = "Less than a second was counted."
            raise FlowError("There is no count yet.", why, "Put `advance 1m` or `wait 5` first.")
        if (count := seen.counts[self.count]) >= self.limit:
            raise FlowError(
                f"The count of {self.count} is {count:,}, not below {self.limit:,}.",
                f"That is in {seen.seconds:g} s.",
                "`inspect energy` names the subscriptions and timers.",
            )

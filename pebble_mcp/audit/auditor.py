"""An audit from start to end: the app is read, run on each platform, and judged."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pebble_mcp import work
from pebble_mcp.audit import RULES, SOURCE_RULES, replay, rules, source
from pebble_mcp.audit.findings import Audit, Finding, Severity, Skipped
from pebble_mcp.audit.probe import Probe
from pebble_mcp.audit.samples import Runs
from pebble_mcp.audit.scenarios import SCENARIOS, Scenario
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.emulator import hooks, scratch
from pebble_mcp.devloop.session.pool import Emulators
from pebble_mcp.devloop.watch import apps
from pebble_mcp.devloop.watch.timeouts import stretched
from pebble_mcp.errors import DeadlineError, InputError, WatchError
from pebble_mcp.flow.session import Setup
from pebble_mcp.flow.words import quote_if_needed
from pebble_mcp.locks import locked
from pebble_mcp.platforms import DEFAULT, Platform
from pebble_mcp.settings import Settings
from pebble_mcp.workspace import Workspace

GATHER_SECONDS, REPLAY_SECONDS = 240, 120
"""For each platform."""

_QUEUE_SECONDS = 3600


@dataclass(frozen=True)
class Request:
    target: str
    """A project, a bundle or a store id."""
    platforms: Sequence[Platform] = ()
    rules: Sequence[str] = ()
    previous: str | None = None


@contextmanager
def own_emulators(settings: Settings) -> Iterator[Emulators]:
    """Emulators that start empty and offline, and leave nothing. One audit has them at a time."""
    folder = hooks.run_folder() / "audit"
    pool = Emulators(replace(settings, window="never", debug="memory"))
    with locked(folder.with_suffix(".lock"), "the audit's emulators", _QUEUE_SECONDS):
        # An audit that was killed has left its own behind.
        with scratch.inside(folder):
            pool.stop(None, wipe=False)
        shutil.rmtree(folder)
        with scratch.inside(folder):
            try:
                yield pool
            finally:
                with work.shielded():
                    pool.stop(None, wipe=False)
                    pool.close()
                shutil.rmtree(folder, ignore_errors=True)


class Auditor:
    """Building comes first and apart, since it uses the user's own folders."""

    def __init__(
        self, request: Request, settings: Settings, workspace: Workspace, out_dir: Path
    ) -> None:
        self._began, self._out_dir = time.monotonic(), out_dir
        self._setup = Setup(settings, workspace)
        self._chosen = list(dict.fromkeys(request.platforms))
        self._install, self._origin, package = self._obtain(request.target)
        for platform in self._chosen:
            apps.check_fit(package, platform)
        self._package, self._previous = package, None
        self.audit = Audit(
            package.bundle, tuple(it for it in RULES if it in (request.rules or RULES))
        )
        self._causes: dict[object, int] = {}
        if request.previous:
            self._previous, _, old = self._obtain(request.previous)
            if old.bundle.uuid != package.bundle.uuid:
                raise InputError(
                    "previous is another app.",
                    f"Its UUID is {old.bundle.uuid}, so it shares no data with this one.",
                    "Give an earlier version of the same app, or leave it out.",
                )

    def run(self) -> Audit:
        self.read_source()
        if platforms := self.platforms():
            with own_emulators(self._setup.settings) as pool:
                for platform in platforms:
                    self.run_on(platform, pool)
                    pool.stop(platform, wipe=False)
        return self.finished()

    def read_source(self) -> None:
        audit = self.audit
        audit.findings += source.findings(self._origin, audit.app, self._install, audit.rules)

    def platforms(self) -> list[Platform]:
        """Those that are wanted and have an emulator. The others are noted."""
        if set(self.audit.rules) <= set(SOURCE_RULES):
            return []
        installed = sdk.require_sdk()
        wanted = self._chosen or sorted(self.audit.app.platforms, key=lambda it: it is not DEFAULT)
        if absent := [it for it in wanted if not (installed.platform_dir(it) / "qemu").is_dir()]:
            names = " ".join(map(str, absent))
            reason = f"SDK {installed.version} has no emulator for {names}."
            self.audit.skipped.append(Skipped("all", names, reason))
            if self._chosen or absent == wanted:
                self.audit.trouble = reason
        return [it for it in wanted if it not in absent]

    def run_on(self, platform: Platform, pool: Emulators) -> None:
        audit, app = self.audit, self.audit.app
        binary = app.binary_for(platform)
        runs = Runs(platform, app.watchface, alloy=bool(binary and binary.is_alloy))
        # Replays save pictures that nobody needs.
        folder = hooks.run_folder() / "shots"
        backend = pool.backend(platform)
        probe = Probe(
            backend, self._setup, folder, app, self._install, self._previous, audit.rules, runs
        )
        self._gather(probe)
        self._judge(probe)
        audit.skipped += probe.skipped
        audit.platforms += [platform.name] if runs.runs else []
        audit.screens += [it.frame for _, it in runs.samples() if it.frame and it.tag][:1]

    def finished(self) -> Audit:
        audit = self.audit
        audit.findings.sort(
            key=lambda it: (list(Severity).index(it.severity), RULES.index(it.rule))
        )
        for number, finding in enumerate(audit.findings):
            if finding.frame:
                path = finding.frame.save(self._out_dir / f"{number + 1:02}-{finding.rule}.png")
                audit.findings[number] = replace(finding, path=path)
        where: dict[tuple[str, str], list[str]] = {}
        for row in audit.skipped:
            where.setdefault((row.rule, row.reason), []).append(row.platform)
        audit.skipped = [Skipped(rule, " ".join(it), why) for (rule, why), it in where.items()]
        audit.seconds = time.monotonic() - self._began
        return audit

    def _obtain(self, target: str) -> tuple[str, Path, apps.Package]:
        """The step that installs it, its project or bundle, and what is installed."""
        setup = self._setup
        found = apps.locate(target, setup.workspace)
        package = apps.obtain(found, setup.settings, self._chosen)
        package.bundle.require_runnable()
        name, root = str(found), setup.workspace.root.resolve()
        if isinstance(found, Path) and found.is_relative_to(root):
            name = found.relative_to(root).as_posix()
        setup.packages[name] = package
        origin = found if isinstance(found, Path) else package.pbw
        keyword = "pbw" if origin == package.pbw else "app"
        return f"{keyword} {quote_if_needed(name)}", origin, package

    def _gather(self, probe: Probe) -> None:
        scenarios = [it for it in SCENARIOS if probe.wants(it.rules)]
        deadline = time.monotonic() + stretched(GATHER_SECONDS)
        for number, scenario in enumerate(scenarios):
            title = f"{probe.runs.platform}, {scenario.name}"
            if not probe.launches:
                reason = "Nothing more ran, as the app fails at launch."
                # Without a finding to explain it, that must not look like a pass.
                explained = probe.runs.runs and probe.runs.runs[-1].fault and probe.wants("crash")
                probe.skip(scenarios[0].rules, reason)
                self.audit.trouble = self.audit.trouble or (None if explained else reason)
                return
            try:
                with _stage(title, number, len(scenarios) + 1, deadline):
                    _play(scenario, probe)
            except DeadlineError as error:
                unfinished = dict.fromkeys(" ".join(it.rules for it in scenarios[number:]).split())
                self._give_up(probe, " ".join(unfinished), f"{error.what} {error.why}")
                return
            except WatchError as error:
                self._give_up(
                    probe, scenario.rules, f"In {scenario.name}: {error.what} {error.why}"
                )

    def _judge(self, probe: Probe) -> None:
        findings, platform = self.audit.findings, probe.runs.platform
        deadline = time.monotonic() + stretched(REPLAY_SECONDS)
        for it in rules.suspects(probe.runs, self.audit.rules):
            if (known := self._causes.get(it.cause)) is not None:
                also = f"{findings[known].platform} {platform}"
                findings[known] = replace(findings[known], platform=also)
                continue
            try:
                with _stage(f"{platform}, replaying a finding of {it.rule}", None, None, deadline):
                    flow = replay.proven_flow(probe, it)
            except (DeadlineError, WatchError) as error:
                self._give_up(probe, it.rule, f"Seen, not replayed: {it.message} {error.why}")
                continue
            if not flow:
                probe.skip(it.rule, f"Seen once, and not again in its replay: {it.message}")
                continue
            self._causes[it.cause] = len(findings)
            row = (it.rule, it.severity, platform.name, it.message, it.fix, flow, it.file, it.line)
            findings.append(Finding(*row, frame=it.frame))

    def _give_up(self, probe: Probe, names: str, reason: str) -> None:
        probe.skip(names, reason)
        self.audit.trouble = self.audit.trouble or reason


def _play(scenario: Scenario, probe: Probe) -> None:
    """The older QEMU stalls now and then on a busy machine. Input may be repeated here, since the
    phone is offline and each run starts afresh."""
    kept = len(probe.runs.runs)
    try:
        scenario.play(probe, scenario.rules)
    except WatchError as error:
        del probe.runs.runs[kept:]
        scenario.play(probe, scenario.rules)
        # The app may have been the cause, so it is not passed over in silence.
        probe.skip(scenario.rules, f"In {scenario.name}, but not at the second try: {error.what}")


@contextmanager
def _stage(title: str, done: int | None, total: int | None, deadline: float) -> Iterator[None]:
    """Every step reports progress, and a long one does so each second, so it ends here."""

    def reword(progress: work.Progress) -> work.Progress:
        if time.monotonic() > deadline:
            raise DeadlineError(
                "The audit ran out of time.",
                f"It had come to: {title}.",
                "Audit fewer rules at once, or free the machine.",
            )
        return work.Progress(f"{title}: {progress.message}", done, total)

    with work.rewording(reword):
        yield

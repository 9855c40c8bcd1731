"""Deciding whether to build, and how much, and running the build."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pebble_mcp import bundle, outcomes, work
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.build import changes, diagnostics, inputs, memory, record, warm
from pebble_mcp.devloop.build.record import Record
from pebble_mcp.devloop.build.targets import buildable, left_out
from pebble_mcp.devloop.project import Problem, Project, find_project
from pebble_mcp.devloop.project.check_files import builds_with_cmake
from pebble_mcp.devloop.project.manifest import ManifestError
from pebble_mcp.devloop.project.problems import first_rows, merged
from pebble_mcp.devloop.project.traits import traits_of
from pebble_mcp.devloop.sdk import process
from pebble_mcp.errors import BuildError, PebbleError
from pebble_mcp.files import write_atomic
from pebble_mcp.locks import locked
from pebble_mcp.platforms import Platform

BUILD_SECONDS = 600

_ERROR_BYTES = 2400
_ENVIRONMENT = {
    # Desktop hosts set no locale, and the SDK reads manifests in the locale's encoding.
    "PYTHONUTF8": "1",
    "LANGUAGE": "en",
    # The CLI runs `npm install` at every build of a project that has dependencies.
    "npm_config_prefer_offline": "true",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_update_notifier": "false",
    "npm_config_fetch_retries": "0",
}
_FAULTS_IN_CODE = ("compile", "link", "size", "javascript")


@dataclass(frozen=True)
class Built:
    project: Project
    pbw: Path
    """For a library, which has no bundle, its dist.zip."""
    rebuilt: bool
    warnings: list[Problem]
    memory: dict[str, memory.Usage]
    log: Path
    cleaned: str | None = None
    """Why the build folder was emptied first, if it was."""


def ensure_built(
    path: Path, cache_dir: Path, *, clean: bool = False, only: Collection[Platform] = ()
) -> Built:
    """Build the project at `path` unless its bundle is up to date. `clean` builds it afresh.

    With `only`, a bundle for those platforms will do. If one is made, it is a hidden file that is
    no `.pbw`, with no warnings reported, and the outdated whole bundle is removed.
    """
    try:
        root = find_project(path).root
        installed = sdk.require_sdk()
        record_path = record.path_for(root, cache_dir)
        with locked(record_path.with_suffix(".lock"), f"the build of {root.name}", BUILD_SECONDS):
            # Read again, since it may have been edited during the wait.
            project = find_project(root)
            last = record.load(record_path)
            files = inputs.snapshot(root, last.places, last.files)
            wanted = sorted(platform.name for platform in only)
            if clean or not (product := last.current(root, files, installed, wanted)):
                return _Build(project, installed, cache_dir, last).run(clean, wanted)
            if files != last.files:
                record.save(record_path, replace(last, files=files))
            return _result(project, product, last, record_path, rebuilt=False)
    except ManifestError as error:
        raise _failure(path.name, cache_dir, "manifest", error.problems) from None


def is_built(project: Project, cache_dir: Path) -> bool:
    """Whether the project's whole bundle is up to date."""
    last, installed = record.load(record.path_for(project.root, cache_dir)), sdk.find_sdk()
    files = inputs.snapshot(project.root, last.places, last.files)
    return bool(installed and last.current(project.root, files, installed, []))


def completed(pbw: Path, cache_dir: Path) -> Path:
    """`pbw`, built first if it is a project's bundle that a build for some platforms removed."""
    root = pbw.parent.parent
    is_bundle = pbw == root / "build" / f"{root.name}.pbw"
    if is_bundle and not pbw.exists() and record.load(record.path_for(root, cache_dir)).pending:
        return ensure_built(root, cache_dir).pbw
    return pbw


class _Build:
    def __init__(self, project: Project, installed: sdk.Sdk, cache_dir: Path, last: Record) -> None:
        self.project, self.root, self.sdk = project, project.root, installed
        self.cache_dir, self.last = cache_dir, last
        self.record_path = record.path_for(project.root, cache_dir)
        self.targets = buildable(project, installed)
        places = inputs.watched(project)
        # Taken first, so that an edit made during the build leaves the project stale.
        files = inputs.snapshot(self.root, places, last.files)
        self.edited = inputs.changed(last.files, files)
        self.now = replace(
            last,
            sdk=repr(installed),
            places=places,
            files=files,
            passed=False,
            parts={} if self.edited else last.parts,
            pending=sorted(self.edited.union(last.pending)),
        )

    def run(self, clean: bool, wanted: list[str]) -> Built:
        reason = "it was asked for" if clean else self._reason_to_clean()
        if not reason and (built := self._with_waf_loaded(wanted)):
            return built
        # Here, to keep the font and image libraries off the path of an edit to the code.
        from pebble_mcp.devloop.build import faults

        if found := faults.before_building(self.project, self.sdk):
            raise ManifestError(found)
        cleaned = reason if reason and changes.clean(self.root) else None
        if reason:
            self.now = replace(self.now, compiler_warnings=[], parts={})
        self._begin(self.now.pending)
        # Without -k, waf stops at the first file that fails, and hides the errors in the others.
        flags = [] if builds_with_cmake(self.project, traits_of(self.sdk)) else ["--", "-k"]
        finished = process.run_pebble(
            ["build", *flags], seconds=BUILD_SECONDS, cwd=self.root, env=_ENVIRONMENT
        )
        findings = self._end(finished)
        self.now = replace(self.now, sdk_warnings=_warnings(findings, by_sdk=True))
        return replace(self._whole(finished, findings), cleaned=cleaned)

    def _reason_to_clean(self) -> str | None:
        last = self.last
        if last.running:
            return "the last build was stopped"
        replaced = last.passed and last.product_signature != record.signature(
            self.root / last.product
        )
        if not last.sdk or replaced or last.setup != record.setup_signature(self.root):
            return "the last build was not made here"
        if last.sdk != repr(self.sdk):
            return "the SDK changed"
        return changes.reason_to_clean(self.project, last.files, self.now.files)

    def _with_waf_loaded(self, wanted: list[str]) -> Built | None:
        """After an edit to the code alone. None if the CLI has to do it."""
        setup = warm.setup_of(self.root, self.sdk)
        native = self.project.project_type == "native"
        if not setup or not native or not all(map(changes.is_code, self.edited)):
            return None
        some = wanted if set(wanted) < set(self.targets) else []
        name = f".{'.'.join(some)}{record.PART_SUFFIX}"
        # A whole build compiles again what a partial one did, to hear all platforms' warnings.
        self._begin(self.edited if some else self.now.pending)
        if some:
            changes.remove([self.root / self.last.product] if self.last.product else [])
        scripts = any(map(changes.is_script, self.now.pending))
        finished = warm.build(
            self.root, setup, some, name, javascript=scripts, seconds=BUILD_SECONDS
        )
        if not finished:
            return None
        findings = self._end(finished)
        product = self.root / "build" / name
        errors = (item for item in findings if item.problem.severity == "error")
        if finished.exit_code and not any(item.stage in _FAULTS_IN_CODE for item in errors):
            return None
        if not some:
            return self._whole(finished, findings)
        if finished.exit_code:
            raise self._explained(finished, findings, some)
        if not product.is_file():
            return None
        self._passed(parts=self.now.parts | {name: record.signature(product)})
        return _result(self.project, product, self.now, self.record_path, rebuilt=True)

    def _begin(self, changed: Collection[str]) -> None:
        work.progress(f"Building {self.project.name}")
        record.save(self.record_path, replace(self.now, running=True))
        changes.discard_outputs(self.root, changed, self.now.files)

    def _end(self, finished: process.Finished) -> list[diagnostics.Finding]:
        with suppress(PebbleError):
            write_atomic(self.record_path.with_suffix(".log"), finished.output)
        files = inputs.doubting_edits(self.root, self.now.places, self.now.files)
        self.now = replace(
            self.now, files=files, setup=record.setup_signature(self.root), running=False
        )
        return diagnostics.read(finished.output, self.root)

    def _whole(self, finished: process.Finished, findings: list[diagnostics.Finding]) -> Built:
        from pebble_mcp.devloop.build import faults

        # An incremental build is silent about the files that it does not compile again.
        compiled = diagnostics.compile_steps(finished.output)
        kept = (
            row
            for row in self.now.compiler_warnings
            if row.file and row.file not in self.now.pending and row.file not in compiled
        )
        warnings = merged([*_warnings(findings, by_sdk=False), *kept], self.targets)
        self.now = replace(self.now, compiler_warnings=warnings)
        product = _product(self.project)
        if finished.exit_code or not product:
            raise self._explained(finished, findings, self.targets)
        app = None if self.project.library else bundle.read(product)
        by_sdk = self.now.sdk_warnings + _warnings(findings, by_sdk=True)
        others = faults.after_building(self.project, app, by_sdk)
        self._passed(
            passed=True,
            pending=[],
            product=product.relative_to(self.root).as_posix(),
            product_signature=record.signature(product),
            other_warnings=left_out(self.project, self.sdk) + others,
            memory=memory.usage(app) if app else {},
        )
        return _result(self.project, product, self.now, self.record_path, rebuilt=True)

    def _passed(self, **fields: Any) -> None:
        self.now = replace(self.now, **fields)
        record.save(self.record_path, self.now)
        outcomes.record(self.cache_dir, "build", self.project.name, passed=True)

    def _explained(
        self,
        finished: process.Finished,
        findings: list[diagnostics.Finding],
        targets: Sequence[str],
    ) -> BuildError:
        from pebble_mcp.devloop.build import causes

        record.save(self.record_path, self.now)
        stage, errors = causes.explain(findings, finished.output, self.project, self.sdk, targets)
        if stage == "build" and not finished.exit_code:
            fix = "Check that the build script still makes a bundle in build/."
            errors = [Problem(None, None, "The build ended well, but made no bundle.", fix)]
        tail, log = diagnostics.tail(finished.output), self.record_path.with_suffix(".log")
        return _failure(self.project.name, self.cache_dir, stage, errors, tail=tail, log=log)


def _warnings(findings: list[diagnostics.Finding], *, by_sdk: bool) -> list[Problem]:
    rows = (item.problem for item in findings if (item.stage == "sdk") == by_sdk)
    return [row for row in rows if row.severity == "warning"]


def _product(project: Project) -> Path | None:
    root = project.root
    usual = root / ("dist.zip" if project.library else f"build/{root.name}.pbw")
    if usual.is_file():
        return usual
    return max(root.glob("build/*.pbw"), key=lambda path: path.stat().st_mtime, default=None)


def _result(
    project: Project, pbw: Path, made: Record, record_path: Path, *, rebuilt: bool
) -> Built:
    log = record_path.with_suffix(".log")
    if pbw.suffix == record.PART_SUFFIX:
        return Built(project, pbw, rebuilt, [], {}, log)
    warnings = made.other_warnings + made.compiler_warnings
    return Built(project, pbw, rebuilt, warnings, made.memory, log)


def _failure(
    name: str, cache_dir: Path, stage: str, errors: list[Problem], **details: object
) -> BuildError:
    outcomes.record(cache_dir, "build", name, passed=False, detail=str(errors[0]))
    shown = first_rows(errors, _ERROR_BYTES)
    return BuildError(
        f"{name} did not build.",
        str(errors[0]),
        "Correct what `errors` lists, starting with the first, then try again.",
        success=False,
        stage=stage,
        errors=shown,
        more_errors=len(errors) - len(shown) or None,
        **details,
    )

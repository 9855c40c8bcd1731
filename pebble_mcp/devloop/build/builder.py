"""Deciding whether to build and whether to clean first, and running the build."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pebble_mcp import bundle, outcomes, work
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.build import diagnostics, inputs, memory, record
from pebble_mcp.devloop.build.record import Record
from pebble_mcp.devloop.build.targets import buildable, left_out
from pebble_mcp.devloop.project import Problem, Project, find_project
from pebble_mcp.devloop.project.check_files import builds_with_cmake
from pebble_mcp.devloop.project.manifest import ManifestError
from pebble_mcp.devloop.project.problems import first_rows, merged
from pebble_mcp.devloop.project.traits import traits_of
from pebble_mcp.devloop.sdk import process
from pebble_mcp.errors import BuildError, PebbleError, file_error
from pebble_mcp.files import write_atomic
from pebble_mcp.locks import locked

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
# Words of an SDK's warning, and of the row of `check` that says the same with a line and a fix.
_SAID_BY_BOTH = (
    ("resources are too large", "The resources come to"),
    ("menuIcon", "The menu icon"),
    ("microphone", "WatchMicrophone"),
)
_SIGNS_OF_A_BUILD = ("c4che", "config.log", "CMakeCache.txt", "mods")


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


def ensure_built(path: Path, cache_dir: Path, *, clean: bool = False) -> Built:
    """Build the project at `path` unless its bundle is up to date. `clean` builds it afresh."""
    try:
        root = find_project(path).root
        installed = sdk.require_sdk()
        record_path = record.path_for(root, cache_dir)
        with locked(record_path.with_suffix(".lock"), f"the build of {root.name}", BUILD_SECONDS):
            # Read again, since it may have been edited during the wait.
            project = find_project(root)
            last = record.load(record_path)
            files = inputs.snapshot(root, last.places, last.files)
            if clean or not _is_current(root, last, files, installed):
                return _build(project, installed, last, cache_dir, clean)
            if files != last.files:
                record.save(record_path, replace(last, files=files))
            return _result(project, last, record_path, rebuilt=False)
    except ManifestError as error:
        raise _failure(path.name, cache_dir, "manifest", error.problems) from None


def is_built(project: Project, cache_dir: Path) -> bool:
    """Whether the project's bundle is up to date."""
    last, installed = record.load(record.path_for(project.root, cache_dir)), sdk.find_sdk()
    files = inputs.snapshot(project.root, last.places, last.files)
    return installed is not None and _is_current(project.root, last, files, installed)


def _is_current(root: Path, last: Record, files: inputs.Snapshot, installed: sdk.Sdk) -> bool:
    return (
        last.passed
        and last.sdk == repr(installed)
        and last.product_signature == _signature(root / last.product)
        and not inputs.changed(last.files, files)
    )


def _build(
    project: Project, installed: sdk.Sdk, last: Record, cache_dir: Path, clean: bool
) -> Built:
    root, record_path = project.root, record.path_for(project.root, cache_dir)
    if faults := _early_faults(project, installed):
        raise ManifestError(faults)
    places = inputs.watched(project)
    # Taken first, so that an edit made during the build leaves the project stale.
    files = inputs.snapshot(root, places, last.files)
    changed = inputs.changed(last.files, files)
    reason = "it was asked for" if clean else _reason_to_clean(root, last, changed, installed)
    cleaned = reason if reason and _clean(root) else None
    now = replace(last, sdk=repr(installed), places=places, files=files, passed=False)
    record.save(record_path, replace(now, compiler_warnings=[]))

    log = record_path.with_suffix(".log")
    finished = _run(project, log)
    now = replace(now, files=inputs.doubting_edits(root, places, files))
    findings = diagnostics.read(finished.output, root)
    # An incremental build is silent about the files that it does not compile again.
    compiled = diagnostics.compile_steps(finished.output)
    kept = (
        row
        for row in ([] if reason else last.compiler_warnings)
        if row.file and row.file not in changed and row.file not in compiled
    )
    warnings = [item for item in findings if item.problem.severity == "warning"]
    warned = (item.problem for item in warnings if item.stage != "sdk")
    now = replace(now, compiler_warnings=merged([*warned, *kept], buildable(project, installed)))
    product = _product(project)
    if finished.exit_code or not product:
        record.save(record_path, now)
        raise _explained(project, installed, findings, finished, cache_dir, log)
    app = None if project.library else bundle.read(product)
    now = replace(
        now,
        passed=True,
        product=product.relative_to(root).as_posix(),
        product_signature=_signature(product),
        other_warnings=left_out(project, installed) + _late_faults(project, app, warnings),
        memory=memory.usage(app) if app else {},
    )
    record.save(record_path, now)
    outcomes.record(cache_dir, "build", project.name, passed=True)
    return replace(_result(project, now, record_path, rebuilt=True), cleaned=cleaned)


def _run(project: Project, log: Path) -> process.Finished:
    work.progress(f"Building {project.name}")
    # Without -k, waf stops at the first file that fails, and hides the errors in the others.
    flags = [] if builds_with_cmake(project, traits_of(sdk.find_sdk())) else ["--", "-k"]
    finished = process.run_pebble(
        ["build", *flags], seconds=BUILD_SECONDS, cwd=project.root, env=_ENVIRONMENT
    )
    with suppress(PebbleError):
        write_atomic(log, finished.output)
    return finished


def _explained(
    project: Project,
    installed: sdk.Sdk,
    findings: list[diagnostics.Finding],
    finished: process.Finished,
    cache_dir: Path,
    log: Path,
) -> BuildError:
    # Here, to keep the font and image libraries off the path of a project that is up to date.
    from pebble_mcp.devloop.build import causes

    stage, errors = causes.explain(findings, finished.output, project, installed)
    if stage == "build" and not finished.exit_code:
        fix = "Check that the build script still makes a bundle in build/."
        errors = [Problem(None, None, "The build ended well, but made no bundle.", fix)]
    tail = diagnostics.tail(finished.output)
    return _failure(project.name, cache_dir, stage, errors, tail=tail, log=log)


def _early_faults(project: Project, installed: sdk.Sdk) -> list[Problem]:
    """What is sure to fail. The SDK judges all else, since a build script can do anything."""
    from pebble_mcp.devloop.project import check_resources

    slips = project.manifest.encoding_problems() + project.manifest.syntax_problems()
    return slips or list(check_resources.giant_fonts(project, traits_of(installed)))


def _late_faults(
    project: Project, app: bundle.Bundle | None, printed: list[diagnostics.Finding]
) -> list[Problem]:
    """What the SDK lets through, to fail on the watch or in the store."""
    from pebble_mcp.devloop.project import check, check_resources

    found = check.problems_of(project)
    if app and not any(row.fix == check_resources.SHRINK for row in found):
        found += check.oversize_packs(app)
    ours = " ".join(row.message for row in found)
    for row in (item.problem for item in printed if item.stage == "sdk"):
        if not any(theirs in row.message and own in ours for theirs, own in _SAID_BY_BOTH):
            found.append(row)
    return merged(replace(row, severity="warning") for row in found)


def _reason_to_clean(root: Path, last: Record, changed: set[str], installed: sdk.Sdk) -> str | None:
    """waf keeps message keys and resource ids from an earlier configuration."""
    if not last.sdk or (last.passed and last.product_signature != _signature(root / last.product)):
        return "the last build was not made here"
    if last.sdk != repr(installed):
        return "the SDK changed"
    return next((f"{name} changed" for name in inputs.CONFIGURATION if name in changed), None)


def _clean(root: Path) -> bool:
    """As `pebble clean` does, without its second of start-up."""
    folder = root / "build"
    if not any((folder / name).exists() for name in _SIGNS_OF_A_BUILD):
        return False
    try:
        for item in folder.iterdir():
            if item.is_dir() and not item.is_symlink():
                shutil.rmtree(item)
            else:
                item.unlink()
    except OSError as error:
        raise file_error(error) from error
    return True


def _product(project: Project) -> Path | None:
    root = project.root
    usual = root / ("dist.zip" if project.library else f"build/{root.name}.pbw")
    if usual.is_file():
        return usual
    return max(root.glob("build/*.pbw"), key=lambda path: path.stat().st_mtime, default=None)


def _signature(path: Path) -> str:
    try:
        return inputs.signature(path.stat())
    except OSError:
        return "absent"


def _result(project: Project, made: Record, record_path: Path, *, rebuilt: bool) -> Built:
    warnings = made.other_warnings + made.compiler_warnings
    log = record_path.with_suffix(".log")
    return Built(project, project.root / made.product, rebuilt, warnings, made.memory, log)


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

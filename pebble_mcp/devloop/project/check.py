"""Checking a project or a bundle, without the CLI."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pebble_mcp import bundle
from pebble_mcp.devloop import sdk
from pebble_mcp.devloop.project import (
    check_code,
    check_files,
    check_manifest,
    check_permissions,
    check_resources,
    check_scripts,
)
from pebble_mcp.devloop.project.find import find_project
from pebble_mcp.devloop.project.manifest import ManifestError
from pebble_mcp.devloop.project.model import APPINFO_JSON, Project, Summary
from pebble_mcp.devloop.project.problems import Problem, merged
from pebble_mcp.devloop.project.sources import Source, sources_of
from pebble_mcp.devloop.project.traits import traits_of
from pebble_mcp.platforms import NAMES

MAX_PROBLEMS = 2000
"""Of each kind, counted per platform."""

_SCRIPT = "pebble-js-app.js"


@dataclass(frozen=True)
class Checked:
    project: Summary | None
    """None if it could not be read."""
    problems: list[Problem]


def check(path: Path) -> Checked:
    if path.suffix.lower() == ".pbw" and not path.is_dir():
        return _check_bundle(path)
    try:
        project = find_project(path)
    except ManifestError as error:
        return Checked(None, error.problems)
    return Checked(project.summary, problems_of(project))


def problems_of(project: Project) -> list[Problem]:
    if project.manifest.parsed.root is None:
        return project.manifest.syntax_problems()
    traits = traits_of(sdk.find_sdk())
    sources = sources_of(project.root)
    parts = (
        project.manifest.encoding_problems(),
        project.manifest.syntax_problems(),
        check_manifest.problems(project, traits),
        check_resources.problems(project, traits),
        check_files.problems(project, sources, traits),
        check_code.problems(project, sources, traits),
        check_scripts.problems(
            check_scripts.phone_scripts(sources), bundler=bool(project.get("enableMultiJS"))
        ),
    )
    found = (problem for part in parts for problem in islice(part, MAX_PROBLEMS))
    return merged(found, [platform.name for platform in project.platforms])


def _check_bundle(path: Path) -> Checked:
    try:
        app = bundle.read(path)
    except bundle.BundleError as error:
        return Checked(None, [Problem(path.name, None, error.why, error.next)])
    names = [platform.name for platform in app.platforms]
    kind = "plugin" if not names else "face" if app.watchface else "app"
    summary = Summary(path, app.name, kind, app.uuid, app.version, names)
    return Checked(summary, merged([*_bundle_problems(app), *oversize_packs(app)], names))


def oversize_packs(app: bundle.Bundle) -> Iterator[Problem]:
    for platform, binary in app.binaries.items():
        size = len(binary.resources or b"")
        if fault := check_resources.pack_fault(size, platform):
            message = f"The resources come to {size // 1024} KB, and {fault[0]}."
            yield Problem(None, None, message, check_resources.SHRINK, fault[1], (platform.name,))


def _bundle_problems(app: bundle.Bundle) -> Iterator[Problem]:
    if not app.binaries:
        return
    try:
        app.require_runnable()
    except bundle.BundleError as error:
        yield Problem(None, None, f"{error.what} {error.why}", error.next)
        return
    again = "Build it again with clean=true."
    stated = str(app.appinfo.get("uuid")).lower()
    for uuid in {binary.uuid for binary in app.binaries.values()} - {stated}:
        message = f"It gives the UUID {stated[:40]}, and a binary has {uuid}."
        yield Problem(APPINFO_JSON, None, message, again)
    if check_manifest.is_placeholder(app.uuid):
        yield Problem(
            APPINFO_JSON, None, check_manifest.PLACEHOLDER, check_manifest.NEW_UUID, "warning"
        )
    promised = app.appinfo.get("targetPlatforms")
    built = {platform.name for platform in app.platforms}
    if isinstance(promised, list) and (
        absent := [name for name in NAMES if name in promised and name not in built]
    ):
        message = f"targetPlatforms names {', '.join(absent)}, for which there is no binary."
        yield Problem(APPINFO_JSON, None, message, again, "warning")
    if app.has_javascript:
        try:
            with zipfile.ZipFile(io.BytesIO(app.data)) as archive, archive.open(_SCRIPT) as script:
                text = script.read(bundle.MAX_BYTES).decode(errors="replace")
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
            yield Problem(_SCRIPT, None, "The phone-side script is damaged.", again)
            return
        asked = check_permissions.asked_for(
            app.appinfo.get("manifestVersion"), app.appinfo.get("usesPermissions"), by_default=False
        )
        yield from check_permissions.problems([Source(_SCRIPT, text)], app.capabilities, asked)
        yield from check_scripts.problems([Source(_SCRIPT, text)], bundler=False)

"""Screenshots for a listing, taken by running a flow on the very bundle that is to be published."""

from dataclasses import dataclass, replace
from pathlib import Path

from pebble_mcp import bundle as bundles
from pebble_mcp.account.portal import MAX_SCREENSHOTS
from pebble_mcp.devloop.project import find_project
from pebble_mcp.devloop.session.pool import Emulators
from pebble_mcp.devloop.watch import apps
from pebble_mcp.devloop.watch.apps import Package
from pebble_mcp.errors import FlowError, InputError
from pebble_mcp.flow import parser, runner
from pebble_mcp.flow.export import export_for_store
from pebble_mcp.flow.parser import Flow, Statement
from pebble_mcp.flow.session import Setup
from pebble_mcp.flow.steps.basics import App, Pbw
from pebble_mcp.settings import Settings
from pebble_mcp.store.text import shorten
from pebble_mcp.workspace import Workspace

_SHOOTING_STEPS = ("shot", "expect shot")
_RULES_BYTES = 400


@dataclass(frozen=True)
class Shots:
    paths: list[Path]
    """Named for their platforms, like `emery_1_start.png`."""
    warnings: list[str]


def shoot(
    file: Path, package: Package, emulators: Emulators, settings: Settings, workspace: Workspace
) -> Shots:
    """Run the flow on each of the bundle's platforms, or on those of them that the flow names."""
    flow = parser.read(file)
    flow.require_valid()
    if not any(it.step.keyword in _SHOOTING_STEPS for it in flow.steps):
        raise InputError(
            f"{file.name} takes no screenshot.",
            "It has no `shot` step.",
            "Add `shot NAME` wherever the screen should go into the listing.",
        )
    built = package.bundle.platforms
    platforms = [item for item in built if item in (flow.platforms or built)]
    if not platforms:
        raise InputError(
            f"{file.name} names no platform of this app.",
            f"The app is built for {', '.join(item.name for item in built)}.",
            "Remove its `platforms` step, so that it runs on each.",
        )
    setup = Setup(settings, workspace, file)
    folder = workspace.new_output(flow.name)
    run = runner.run_flow(_launching(flow, package, setup), emulators, setup, folder, platforms)
    if run.failures:
        error = run.failures[0].as_error()
        details = error.details | {"safety_rules": flow.safety_rules or None}
        details |= run.failures[0].pictures
        raise FlowError(f"{file.name}: {error.what}", error.why, error.next, **details)
    warnings = []
    if (taken := len(run.runs[0].shots)) > MAX_SCREENSHOTS:
        warnings.append(f"{file.name} takes {taken} shots; the first {MAX_SCREENSHOTS} are used.")
    if rules := shorten(" ".join(flow.safety_rules), _RULES_BYTES):
        warnings.append(f"The safety rules of {file.name}: {rules}")
    return Shots(export_for_store(run, folder / "store"), warnings)


def _launching(flow: Flow, package: Package, setup: Setup) -> Flow:
    """The flow, starting with this bundle, which also serves each of its `app` and `pbw` steps.

    Building the flow's own target could picture other code than what is uploaded.
    """
    for it in flow.steps:
        if isinstance(it.step, App):
            if _uuid_of(str(it.step.target), setup) != package.bundle.uuid:
                raise InputError(
                    f"Line {it.line} of the flow {flow.name} starts another app.",
                    f"Its screenshots would not show {package.pbw.name}.",
                    "Remove that line; the bundle that is being published is then started.",
                )
            setup.packages[str(it.step.target)] = package
    if setup.packages:
        return flow
    setup.packages[str(package.pbw)] = package
    start = Statement(1, f"pbw {package.pbw.name}", Pbw(package.pbw))
    return replace(flow, steps=[start, *flow.steps])


def _uuid_of(target: str, setup: Setup) -> str | None:
    """None for an app in the store, which is never the release that is being made."""
    source = apps.locate(target, setup.workspace, setup.base_for(target))
    if isinstance(source, str):
        return None
    is_bundle = source.suffix.lower() == ".pbw" and not source.is_dir()
    return bundles.read(source).uuid if is_bundle else find_project(source).uuid

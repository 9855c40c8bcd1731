"""Many flow files run as one test suite."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pebble_mcp.devloop.session.pool import Emulators
from pebble_mcp.errors import NotFoundError, PebbleError
from pebble_mcp.files import safe_name
from pebble_mcp.flow import parser, runner
from pebble_mcp.flow.results import Failure, PlatformRun
from pebble_mcp.flow.results import Verdict as Verdict
from pebble_mcp.flow.session import Setup
from pebble_mcp.flow.words import StepError
from pebble_mcp.platforms import Platform

_NOT_SEARCHED = ("build", "node_modules")


@dataclass(frozen=True)
class Case:
    """One flow on one platform."""

    name: str
    run: PlatformRun
    safety_rules: Sequence[str] = ()

    @property
    def title(self) -> str:
        return f"{self.name} on {self.run.platform}" if self.run.platform else self.name

    @property
    def verdict(self) -> Verdict:
        return self.run.verdict


def find_flows(paths: Sequence[Path]) -> list[Path]:
    """Each file, and the `.flow` files anywhere under each folder."""
    found: list[Path] = []
    for path in paths:
        files = sorted(_flows_under(path)) if path.is_dir() else [path]
        if not (files and path.exists()):
            raise NotFoundError(
                f"There is no flow at {path}.",
                "The folder holds no .flow file." if path.is_dir() else "It does not exist.",
                "Name a flow's file, or a folder of .flow files.",
            )
        found += files
    return list(dict.fromkeys(found))


def run_file(
    emulators: Emulators, setup: Setup, out_dir: Path, platforms: list[Platform]
) -> list[Case]:
    """Run `setup.file`. One that cannot be read is a case too, so that a suite goes on."""
    file, root = setup.file, setup.workspace.root.resolve()
    assert file
    name = (file.relative_to(root) if file.is_relative_to(root) else file).as_posix()
    try:
        flow = parser.read(file)
    except PebbleError as error:
        return [_not_run(name, [Failure(1, "", None, error)])]
    if flow.errors:
        mistakes = (Failure(it.line, "", None, StepError(it.message, it.fix)) for it in flow.errors)
        return [_not_run(name, list(mistakes))]
    run = runner.run_flow(flow, emulators, setup, out_dir, platforms)
    return [Case(name, part, flow.safety_rules) for part in run.runs]


def folder_for(file: Path, number: int) -> str:
    """Flows in different folders can share a name."""
    return f"{number:02}-{safe_name(file.stem)}"


def tally(cases: Sequence[Case]) -> str:
    counts = ((sum(case.verdict is it for case in cases), it.value) for it in Verdict)
    return ", ".join(f"{count} {word}" for count, word in counts if count)


def _not_run(name: str, failures: list[Failure]) -> Case:
    return Case(name, PlatformRun(None, failures=failures, could_run=False))


def _flows_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _NOT_SEARCHED and name[0] != "."]
        # macOS leaves a `._name` twin of each file in archives and on shared disks.
        visible = (name for name in names if name[0] != ".")
        yield from (Path(parent, name) for name in visible if name.lower().endswith(".flow"))

"""What the last build of a project read and made, kept in the cache folder."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pebble_mcp.devloop.build import inputs, warm
from pebble_mcp.devloop.build.inputs import Snapshot
from pebble_mcp.devloop.build.memory import Usage
from pebble_mcp.devloop.project import Problem
from pebble_mcp.devloop.sdk import Sdk
from pebble_mcp.errors import PebbleError
from pebble_mcp.files import write_atomic

PART_SUFFIX = ".partial"


@dataclass(frozen=True)
class Record:
    sdk: str = ""
    places: list[str] = field(default_factory=list)
    files: Snapshot = field(default_factory=dict)
    setup: str = ""
    """The signatures of the configuration and of the installed packages."""
    running: bool = False
    """Still set if the build was stopped, which leaves waf's own records behind its files."""
    passed: bool = False
    """Whether the whole bundle is made from `files`."""
    parts: dict[str, str] = field(default_factory=dict)
    """The bundles for some platforms that are made from `files`: signatures by file name."""
    pending: list[str] = field(default_factory=list)
    """The files that have changed since the last build for all platforms."""
    product: str = ""
    """The bundle's path below the project."""
    product_signature: str = ""
    compiler_warnings: list[Problem] = field(default_factory=list)
    sdk_warnings: list[Problem] = field(default_factory=list)
    """From the last run of the CLI, since only that configures."""
    other_warnings: list[Problem] = field(default_factory=list)
    memory: dict[str, Usage] = field(default_factory=dict)

    def current(self, root: Path, files: Snapshot, sdk: Sdk, wanted: list[str]) -> Path | None:
        """An up-to-date bundle: the whole one, or one that has the `wanted` platforms."""
        if (self.sdk, self.setup) != (repr(sdk), setup_signature(root)) or inputs.changed(
            self.files, files
        ):
            return None
        if self.passed and self.product_signature == signature(root / self.product):
            return root / self.product
        for name, mark in self.parts.items():
            covers = wanted and set(wanted) <= set(name.split("."))
            if covers and mark == signature(root / "build" / name):
                return root / "build" / name
        return None


def setup_signature(root: Path) -> str:
    files = (warm.lock_file(root), root / "node_modules" / ".package-lock.json")
    return ", ".join(signature(file) for file in files if file)


def signature(path: Path) -> str:
    try:
        return inputs.signature(path.stat())
    except OSError:
        return "absent"


def path_for(root: Path, cache_dir: Path) -> Path:
    """The project's lock and log lie beside it, with other suffixes."""
    return cache_dir / "builds" / f"{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}.json"


def load(path: Path) -> Record:
    """An empty record stands for one that is absent or damaged."""
    try:
        saved = json.loads(path.read_bytes())
        for key in ("compiler_warnings", "sdk_warnings", "other_warnings"):
            saved[key] = [
                Problem(**row | {"platforms": row["platforms"] and tuple(row["platforms"])})
                for row in saved[key]
            ]
        saved["memory"] = {name: Usage(**row) for name, row in saved["memory"].items()}
        return Record(**saved)
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        return Record()


def save(path: Path, record: Record) -> None:
    # Without its record a project is only built once more.
    with suppress(PebbleError):
        write_atomic(path, json.dumps(record, default=vars))

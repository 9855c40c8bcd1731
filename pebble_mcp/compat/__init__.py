"""Released import paths keep working through this one table of moved names.

Nothing here is imported until an old path is asked for. Where a released name no longer fits the
code, its adapter is a module of this package, and the table points at it.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

MOVED: dict[str, str | tuple[str, ...]] = {
    "devloop.api": "devloop.sdk.api",
    "devloop.camera": "devloop.watch.camera",
    "devloop.device": "devloop.watch.device",
    "devloop.emulators": "devloop.session.pool",
    "devloop.headers": "devloop.sdk.headers",
    "devloop.incidents": "devloop.session.incidents",
    "devloop.install": "devloop.watch.apps",
    "devloop.log_reader": "devloop.session.log_reader",
    "devloop.phone:Phone": "devloop.session.real_phone:Phone",
    "devloop.phone_side": "devloop.phone.messages",
    "devloop.pins": "devloop.phone.pins",
    "devloop.process": "devloop.sdk.process",
    "devloop.screen": "devloop.session.observation",
    "devloop.state_file": "devloop.emulator.state_file",
    "devloop.symbols": "devloop.debug.symbols",
    "devloop.turn": "devloop.session.session",
    "devloop.watch_state": "devloop.watch.state",
    "devloop.turn:Turn": "devloop.session.session:WatchSession",
    "flow.interactive": "compat.interactive",
    "flow.parser:Step": "flow.parser:Statement",
    "tools.watching:capture": "compat.interactive:capture",
    "tools.watching:news": "compat.interactive:news",
    "devloop.outcomes": "outcomes",
    "ring.errands": "ring.background",
    "tools.jobs": ("compat.jobs", "jobs"),
}
"""Paths are relative to `pebble_mcp`. A row is one of:

    "old.module": "new.module"               every name that the old module lacks
    "old.module": ("first", "second")        the same, from the first of these that has it
    "old.module:name": "new.module:name"     one name, which may have been renamed

The old module may be gone, or may still exist without the name.
"""

_ROOT = "pebble_mcp."


def _forward(module: ModuleType) -> None:
    """Make `module` look up the names that it lacks in the table."""
    old = module.__name__.removeprefix(_ROOT)
    homes = MOVED.get(old, ())

    def moved(name: str) -> object:
        if place := MOVED.get(f"{old}:{name}"):
            home, _, new_name = str(place).partition(":")
            return getattr(importlib.import_module(_ROOT + home), new_name or name)
        if not name.startswith("__"):
            for home in [homes] if isinstance(homes, str) else homes:
                if hasattr(found := importlib.import_module(_ROOT + home), name):
                    return getattr(found, name)
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

    vars(module)["__getattr__"] = moved


class _SourceLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _forward(module)


class _Importer:
    """Finds the modules of the table, and loads those that have no file any more."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(_ROOT):
            return None
        old = name.removeprefix(_ROOT)
        modules = {row.partition(":")[0] for row in MOVED}
        is_package = any(module.startswith(f"{old}.") for module in modules)
        if old not in modules and not is_package:
            return None
        spec = PathFinder.find_spec(name, path)
        # A folder with no origin is what a removed package's __pycache__ leaves behind.
        if spec is None or spec.origin is None:
            return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]
        if old in modules:
            spec.loader = _SourceLoader(name, spec.origin)
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _forward(module)


def install() -> None:
    sys.meta_path.insert(0, _Importer())

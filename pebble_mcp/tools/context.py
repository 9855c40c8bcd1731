"""What a tool can ask about the call that it serves."""

import logging
import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pebble_mcp.settings import Settings
from pebble_mcp.workspace import Workspace

T = TypeVar("T")


@dataclass(frozen=True)
class Scope:
    """What a caller may do."""

    toolset: str = "all"
    read_only: bool = False
    confined: bool = False

    @property
    def ring(self) -> bool:
        return self.toolset == "ring"

    @property
    def companion(self) -> bool:
        return self.toolset == "companion"


class Services:
    """Objects that live as long as the server, each made on first use."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._made: dict[Callable[[Settings], Any], Any] = {}
        self._lock = threading.RLock()

    def get(self, factory: Callable[[Settings], T]) -> T:
        with self._lock:
            if factory not in self._made:
                self._made[factory] = factory(self._settings)
            service: T = self._made[factory]
            return service

    def close(self) -> None:
        with self._lock:
            made, self._made = self._made, {}
        for service in reversed(made.values()):
            try:
                if hasattr(service, "close"):
                    service.close()
            except Exception:
                logging.getLogger(__name__).exception("Could not close %r", service)


@dataclass(frozen=True)
class Call:
    settings: Settings
    scope: Scope
    workspace: Workspace
    services: Services
    one_shot: bool
    """The process ends after this call, so emulators stay up for the next one."""
    given: frozenset[str] = frozenset()
    """The arguments that the caller passed. Null and empty text count as not passed."""
    unused: dict[str, str] = field(default_factory=dict)
    """The reason why each of some of them was not used."""


CALL: ContextVar[Call] = ContextVar("call")


def current() -> Call:
    return CALL.get()


def unused(names: str, why: str) -> None:
    """Note in the result that these arguments had no effect, for those that the caller passed.

    For example: `unused("button duration_ms", "tap is a wrist flick")`.
    """
    call = current()
    call.unused.update({name: why for name in names.split() if name in call.given})


def service(factory: Callable[[Settings], T]) -> T:
    """The server's one `factory(settings)`. Its `close`, if any, runs at exit."""
    return current().services.get(factory)

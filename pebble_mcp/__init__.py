"""Make Pebble smartwatch apps from a coding agent, or test them from Python."""

import pkgutil
from typing import TYPE_CHECKING

from pebble_mcp import compat

if TYPE_CHECKING:
    from pebble_mcp.devloop.session.observation import Observation
    from pebble_mcp.errors import PebbleError
    from pebble_mcp.testing.watch import Watch

__all__ = ["Observation", "PebbleError", "Watch", "__version__"]
__version__ = "0.3.0"

# Imported on use, since every server start and every pytest run passes through here.
_HOMES = {
    "Observation": "devloop.session.observation",
    "PebbleError": "errors",
    "Watch": "testing.watch",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{_HOMES[name]}:{name}")


compat.install()

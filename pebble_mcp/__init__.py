"""Make Pebble smartwatch apps from a coding agent."""

from pebble_mcp import compat

__version__ = "0.2.0"

compat.install()

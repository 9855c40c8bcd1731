"""The rules. Importing this package fills the table."""

from pebble_mcp.audit.rules import energy, faults, memory, phone, screen  # noqa: F401
from pebble_mcp.audit.rules.table import Suspect, suspects

__all__ = ["Suspect", "suspects"]

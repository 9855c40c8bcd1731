"""Building a project with the `pebble` CLI, only when something that it reads has changed."""

from pebble_mcp.devloop.build.builder import Built, completed, ensure_built, is_built

__all__ = ["Built", "completed", "ensure_built", "is_built"]

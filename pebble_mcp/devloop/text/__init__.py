"""Reading the screen as text, by matching the very bitmaps that the watch draws with."""

from functools import lru_cache
from pathlib import Path

from pebble_mcp.bundle import Bundle
from pebble_mcp.devloop.sdk import Sdk
from pebble_mcp.devloop.text.index import Index
from pebble_mcp.devloop.text.reader import Line, Reader, Reading
from pebble_mcp.devloop.text.sources import (
    MAX_APP_GLYPHS,
    TextUnavailable,
    custom_index,
    font_names,
    system_index,
)
from pebble_mcp.platforms import Platform

__all__ = ["Line", "Reader", "Reading", "TextUnavailable", "reader_for"]

_TOO_MANY_GLYPHS = f"Some of the app's fonts are not read: the limit is {MAX_APP_GLYPHS:,} glyphs."

_reader = lru_cache(maxsize=8)(Reader)


def reader_for(platform: Platform, sdk: Sdk | None, app: Bundle | None, cache_dir: Path) -> Reader:
    """A reader with the SDK's fonts and the app's own. Cheap enough to call for every screen."""
    binary = app.binary_for(platform) if app else None
    indexes: list[Index] = []
    warnings: list[str] = []
    if app and binary and binary.resources:
        custom, whole = custom_index(platform, binary.resources, font_names(app, binary))
        if custom.anchors:
            indexes.append(custom)
        if not whole:
            warnings.append(_TOO_MANY_GLYPHS)
    try:
        indexes.append(system_index(platform, sdk, cache_dir))
    except TextUnavailable as error:
        if not indexes:
            raise
        warnings.append(f"Only the app's own fonts are read. {error.why}")
    return _reader(platform, tuple(indexes), binary.app if binary else b"", tuple(warnings))

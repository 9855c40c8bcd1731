"""Serve MCP over stdio, or over HTTP."""

import argparse
import ctypes
import gc
import sys
from functools import partial

from pebble_mcp.commands import load_settings
from pebble_mcp.errors import InputError
from pebble_mcp.tools.pipeline import Pipeline

_M_ARENA_MAX = -8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--http", action="store_true", help="serve HTTP; clients need a token")
    parser.add_argument("--host", help="the address to listen on; by default loopback")
    parser.add_argument("--port", help="0 takes any free port")


def run(options: argparse.Namespace) -> int:
    flags = vars(options)
    if not flags.get("http") and (flags.get("host") or flags.get("port")):
        raise InputError("--host and --port need --http.", "Stdio has no address.", "Add --http.")
    _share_one_heap()
    pipeline = Pipeline(partial(load_settings, options))
    # Start-up makes many objects and frees few, so collecting meanwhile is wasted.
    gc.disable()
    if flags.get("http"):
        import pebble_mcp.http_mcp  # noqa: F401 - the slow import, while the collector is off
        from pebble_mcp.http import serve_http as serve
    else:
        from pebble_mcp.server import serve_stdio as serve
    gc.freeze()
    gc.enable()
    serve(pipeline)
    return 0


def _share_one_heap() -> None:
    """Each call runs in a new thread, and glibc spreads threads over eight heaps for each core.
    Every heap keeps what its largest call has freed, so the server would grow call by call."""
    if sys.platform == "linux" and (tune := getattr(ctypes.CDLL(None), "mallopt", None)):
        tune(_M_ARENA_MAX, 1)

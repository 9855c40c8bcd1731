"""Serve the web console on loopback, and print a link that signs in."""

import argparse
from functools import partial

from pebble_mcp.commands import load_settings
from pebble_mcp.tools.pipeline import Pipeline

# Beside the default of `serve --http`, so that both can run.
_PORT = 8766


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", default=_PORT, help=f"by default {_PORT}; 0 takes any free port")
    parser.set_defaults(host="127.0.0.1")


def run(options: argparse.Namespace) -> int:
    from pebble_mcp.http import serve_console

    serve_console(Pipeline(partial(load_settings, options)))
    return 0

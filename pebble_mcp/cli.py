"""The `pebble-mcp` command. Only serving imports `mcp`, which takes most of a second."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pebble_mcp import __version__, settings
from pebble_mcp.commands import (
    COULD_NOT_RUN,
    audit,
    call,
    companion,
    console,
    doctor,
    journal,
    load_settings,
    serve,
    test,
)
from pebble_mcp.errors import PebbleError
from pebble_mcp.tools.reply import compact, plain

_COMMANDS = {
    "serve": serve,
    "doctor": doctor,
    "call": call,
    "test": test,
    "audit": audit,
    "journal": journal,
    "console": console,
    "companion": companion,
}


def main(argv: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows would otherwise use a code page that lacks most of Unicode.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        run = _print_config if "print_config" in options else options.command.run
        return int(run(options))
    except PebbleError as error:
        print(f"pebble-mcp: {error.what}\n{error.why}\n{error.next}", file=sys.stderr)
        return COULD_NOT_RUN
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would try the pipe again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0


def _parser() -> argparse.ArgumentParser:
    # Suppressed defaults let a flag stand before or after the command.
    common = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    common.add_argument("--config", type=Path, metavar="FILE", help="the settings file")
    common.add_argument(
        "--toolset", type=str.lower, choices=settings.SERVER_TOOLSETS, help="which tools are listed"
    )
    common.add_argument("--read-only", action="store_true", help="only tools that change nothing")
    common.add_argument(
        "--print-config", action="store_true", help="show each setting and where it came from"
    )
    parser = argparse.ArgumentParser(
        prog="pebble-mcp",
        description="An MCP server for making Pebble apps. With no command it serves stdio.",
        parents=[common],
    )
    parser.add_argument("--version", action="version", version=f"pebble-mcp {__version__}")
    parser.set_defaults(command=serve)
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, command in _COMMANDS.items():
        about = command.__doc__
        subparser = commands.add_parser(name, parents=[common], help=about, description=about)
        subparser.set_defaults(command=command)
        if hasattr(command, "add_arguments"):
            command.add_arguments(subparser)
    return parser


def _print_config(options: argparse.Namespace) -> int:
    for name, value, source in load_settings(options).rows():
        print(f"{name} = {compact(plain(value))}  # {source}")
    return 0

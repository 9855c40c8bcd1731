"""Run one tool and print its result."""

import argparse

from pebble_mcp.commands import FAILED, one_shot, show_progress
from pebble_mcp.errors import InputError, quoted
from pebble_mcp.work import Work


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tool", help="its name, such as color_nearest")
    parser.add_argument("arguments", nargs="*", metavar="key=value", help="a list is key=a,b")


def run(options: argparse.Namespace) -> int:
    given = {}
    for pair in options.arguments:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(
                f"{quoted(pair)} is not an argument.",
                "Arguments have the form key=value.",
                "For example: pebble-mcp call color_nearest color=orange",
            )
        if key in given:
            raise InputError(
                f"{quoted(key)} is given twice.", "One would be lost.", "Write a list as key=a,b"
            )
        given[key] = value
    with one_shot(options) as pipeline:
        result = pipeline.call(options.tool, given, caller=Work(on_progress=show_progress))
    print(result.text)
    return FAILED if result.is_error else 0

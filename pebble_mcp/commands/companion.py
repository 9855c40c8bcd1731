"""Export or erase the companion's data."""

import argparse
import json

from pebble_mcp.commands import load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("export", "erase"), help="export prints JSON")


def run(options: argparse.Namespace) -> int:
    from pebble_mcp.companion.store import Store

    store = Store(load_settings(options))
    if options.action == "export":
        print(json.dumps(store.export(), indent=2, ensure_ascii=False))
    else:
        store.erase()
        print(f"{store.name} starts afresh.")
    return 0

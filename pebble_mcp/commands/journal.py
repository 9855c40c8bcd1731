"""List, search, export or delete the notes of the journal."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from pebble_mcp.commands import FAILED, load_settings
from pebble_mcp.errors import InputError, NotFoundError
from pebble_mcp.files import write_atomic

if TYPE_CHECKING:
    from pebble_mcp.ring.journal import Journal

Row = dict[str, object]

_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(act=_list, words=[], limit=_SHOWN)
    actions = parser.add_subparsers(metavar="ACTION")

    def action(name: str, about: str) -> argparse.ArgumentParser:
        added = actions.add_parser(name, help=about, description=about)
        added.add_argument("--config", type=Path, metavar="FILE", default=argparse.SUPPRESS)
        return added

    listing = action("list", "the newest entries; the default")
    search = action("search", "the entries that have all of these words, in any form")
    search.add_argument("words", nargs="+", metavar="WORD", help="in any order")
    for each in (listing, search):
        each.add_argument(
            "--limit", type=_count, default=_SHOWN, help=f"default {_SHOWN}; 0 for all"
        )
    export = action("export", "every entry, oldest first")
    export.add_argument("file", nargs="?", type=Path, help=".json or .csv; by default stdout")
    export.set_defaults(act=_export)
    delete = action("delete", "erase entries for good")
    which = delete.add_mutually_exclusive_group(required=True)
    which.add_argument(
        "ids", nargs="*", type=_count, default=[], metavar="ID", help="as `list` shows"
    )
    which.add_argument("--all", action="store_true", help="every entry")
    delete.set_defaults(act=_delete)


def run(options: argparse.Namespace) -> int:
    from pebble_mcp.ring.journal import Journal

    return int(options.act(Journal(load_settings(options)), options))


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 16):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _list(journal: "Journal", options: argparse.Namespace) -> int:
    query = " ".join(options.words)
    entries = journal.search(query, options.limit + 1 if options.limit else -1, view="all")
    for entry in entries[: options.limit or None]:
        print(_line(journal.row(entry)))
    if 0 < options.limit < len(entries):
        print("There are more: raise --limit, or give 0 for all.", file=sys.stderr)
    if not entries:
        nothing = f"No entry has the words {query!r}." if query else "The journal is empty."
        print(f"{nothing} ({journal.path})", file=sys.stderr)
    return FAILED if query and not entries else 0


def _line(row: Row) -> str:
    from pebble_mcp.store.text import clean

    def minute(key: str) -> str:
        return str(row[key])[:16].replace("T", " ")

    state = f"  [{'done' if 'done' in row else 'due'} {minute('due')}]" if "due" in row else ""
    outcome = f"  -> {row['outcome']}" if "outcome" in row else ""
    # Cleaned, as a terminal would obey the escape codes in a note.
    text = clean(f"{row['text']}{state}{outcome}", 500_000)
    return f"{row['id']:>5}  {minute('at')}  {row['kind']:<8}  {text}"


def _export(journal: "Journal", options: argparse.Namespace) -> int:
    from pebble_mcp.ring import export

    file: Path | None = options.file
    if file and file.suffix.lower() not in (".json", ".csv"):
        raise InputError(
            f"{file} is neither .json nor .csv.", "Its ending chooses the format.", "Rename it."
        )
    rows = export.rows(journal)
    text = export.as_csv(rows) if file and file.suffix.lower() == ".csv" else export.as_json(rows)
    if file:
        print(f"Wrote {len(rows):,} to {write_atomic(file.expanduser(), text)}")
    else:
        sys.stdout.write(text)
    return 0


def _delete(journal: "Journal", options: argparse.Namespace) -> int:
    entries = journal.search(view="all") if options.all else journal.by_ids(options.ids)
    found = {entry.id for entry in entries}
    if missing := sorted(set(options.ids) - found):
        raise NotFoundError(
            f"The journal has no entry {', '.join(map(str, missing))}.",
            "Nothing was deleted.",
            "`pebble-mcp journal list` shows the ids.",
        )
    journal.erase(found)
    print(f"Deleted {len(found):,}.")
    return 0

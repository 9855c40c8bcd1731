"""The whole journal as JSON or CSV."""

import csv
import io
import json
from collections.abc import Sequence

from pebble_mcp.ring.journal import Journal

Row = dict[str, object]

_COLUMNS = ("id", "at", "kind", "text", "due", "done", "outcome", "source")


def rows(journal: Journal) -> list[Row]:
    """Every entry, oldest first."""
    return [journal.row(entry) for entry in reversed(journal.search(view="all"))]


def as_json(rows: Sequence[Row]) -> str:
    return json.dumps(rows, ensure_ascii=False, indent=1) + "\n"


def as_csv(rows: Sequence[Row]) -> str:
    # Excel needs the mark to read UTF-8, and would run a cell that starts like a formula.
    out = io.StringIO()
    out.write("\ufeff")
    writer = csv.writer(out)
    writer.writerow(_COLUMNS)
    for row in rows:
        cells = (str(row.get(column, "")) for column in _COLUMNS)
        writer.writerow(
            f"'{cell}" if cell.startswith(tuple("=+-@\t\r")) else cell for cell in cells
        )
    return out.getvalue()

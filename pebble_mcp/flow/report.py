"""Results as one HTML file with its pictures inside, from the templates of the console."""

import base64
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from pebble_mcp import pages
from pebble_mcp.files import write_atomic
from pebble_mcp.flow.record import Part, Record
from pebble_mcp.flow.suite import Case, tally


def write(cases: Sequence[Case], path: Path, cache_dir: Path | None = None) -> Path:
    record = Record(f"Flows: {tally(cases)}")
    for case in cases:
        record.add_run(case.title, case.run, case.safety_rules)
    return write_record(record, path, cache_dir)


def write_record(record: Record, path: Path, cache_dir: Path | None = None) -> Path:
    """With `cache_dir`, the screens of what failed are read as text too."""

    @cache
    def address(file: str) -> str:
        data, media_type = record.image(file)
        return f"data:{media_type};base64,{base64.b64encode(data).decode()}"

    def texts(part: Part) -> dict[str, str]:
        return record.texts(part, cache_dir) if cache_dir and part.verdict != "passed" else {}

    page = pages.render("report.html", record=record, address=address, texts=texts)
    return write_atomic(path, page)

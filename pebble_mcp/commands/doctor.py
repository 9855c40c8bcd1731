"""Show what works on this machine, and how to fix the rest."""

import argparse
import json
from typing import Any

from pebble_mcp.commands import FAILED, one_shot
from pebble_mcp.ring.place import journal_path
from pebble_mcp.tools.context import Scope
from pebble_mcp.tools.pipeline import Pipeline


def examine(pipeline: Pipeline) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(pipeline.call("capabilities", {}, Scope()).text)
    files = {"settings": pipeline.settings.file, "journal": journal_path(pipeline.settings)}
    for key, path in files.items():
        report[key] = f"{path}{'' if path and path.exists() else ' (absent)'}"
    return report


def run(options: argparse.Namespace) -> int:
    with one_shot(options) as pipeline:
        report = examine(pipeline)
    locked = report.pop("locked", {})
    for key, value in report.items():
        if isinstance(value, bool):
            value = "open" if value else "locked"
        elif isinstance(value, list):
            value = ", ".join(value) or "none"
        print(f"{key:<16}{value}")
        if gate := locked.get(key):
            for line in (f"Tools: {', '.join(gate['tools'])}", gate["why"], f"Fix: {gate['fix']}"):
                print(f"{'':<16}{line}")
    return FAILED if "error" in report else 0

"""What is generated from the tool records and the table of steps.

`uv run python -m tests.surface` writes it, and tests/test_surface.py fails while it is out of date.
"""

import json
import re

from pebble_mcp.flow import syntax
from pebble_mcp.tools.arguments import REQUIRED
from pebble_mcp.tools.registry import TOOLS
from tests.places import REPO

SNAPSHOTS = REPO / "tests" / "snapshots"

_GENERATED = re.compile(r"(<!-- generated -->\n).*(<!-- end -->)", re.DOTALL)


def generated():
    """Each file's wanted text."""
    files = {
        SNAPSHOTS / f"{name}.json": json.dumps(tool.listing, indent=2, ensure_ascii=False) + "\n"
        for name, tool in TOOLS.items()
    }
    reference = "\n".join(map(_section, TOOLS.values()))
    for name, part in (("TOOL-SURFACE.md", reference), ("docs/flows.md", syntax.table() + "\n")):
        page = (REPO / name).read_text(encoding="utf-8")
        found = _GENERATED.search(page)
        files[REPO / name] = page[: found.end(1)] + part + page[found.start(2) :]
    return files


def _section(tool):
    facts = [f"`{tool.tier.value}`" if tool.tier.value else "Always open", tool.effect.value]
    facts += [f"Toolsets: {', '.join(sorted(tool.toolsets))}"] + (
        ["Takes `job`"] if tool.resumable else []
    )
    rows = ["| Parameter | Type | Default | Meaning |", "|---|---|---|---|"]
    rows += map(_row, tool.parameters)
    table = "\n".join(rows) if tool.parameters else ""
    return f"### {tool.name}\n\n{tool.description}\n\n{'. '.join(facts)}.\n\n{table}\n"


def _row(parameter):
    schema = parameter.schema()
    item = schema.get("items", schema)
    kind = ", ".join(f"`{word}`" for word in item.get("enum", ())) or item["type"]
    if "maximum" in item:
        kind += f", {item.get('minimum', 0):g} to {item['maximum']:g}"
    default = f"`{json.dumps(schema['default']).strip(chr(34))}`" if "default" in schema else ""
    cells = (
        f"`{parameter.name}`",
        f"list of {kind}" if "items" in schema else kind,
        "required" if parameter.default is REQUIRED else default,
        schema.get("description", "").replace("|", r"\|"),
    )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    SNAPSHOTS.mkdir(exist_ok=True)
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8", newline="\n")

"""What is generated from the tools, the steps, the settings and the command line.

`uv run python -m tests.surface` writes it, and tests/test_surface.py fails while it is out of date.
"""

import argparse
import ast
import inspect
import json
import re
import textwrap
from itertools import pairwise

from pebble_mcp import cli, platforms, settings
from pebble_mcp.flow import syntax
from pebble_mcp.testing.steps import Steps
from pebble_mcp.tools.arguments import REQUIRED
from pebble_mcp.tools.registry import TOOLS
from tests.places import REPO

SNAPSHOTS = REPO / "tests" / "snapshots"

_START, _END = "<!-- generated -->\n", "<!-- end -->"
_GENERATED = re.compile(f"{_START}.*?{_END}", re.DOTALL)
_FOLDERS = {
    "repo_root": "the working directory",
    "out_dir": "`out` in `cache_dir`",
    "cache_dir": "the cache folder",
    "data_dir": "the data folder",
}


def generated():
    """Each file's wanted text."""
    files = {
        SNAPSHOTS / f"{name}.json": json.dumps(tool.listing, indent=2, ensure_ascii=False) + "\n"
        for name, tool in TOOLS.items()
    }
    files[REPO / "pebble_mcp" / "testing" / "steps.pyi"] = _stub()
    pages = {
        "TOOL-SURFACE.md": [_platforms(), "\n\n".join(map(_section, TOOLS.values()))],
        "docs/flows.md": [syntax.reference()],
        "docs/settings.md": [_settings(), _commands()],
    }
    for name, parts in pages.items():
        *written, last = _GENERATED.split((REPO / name).read_text(encoding="utf-8"))
        pairs = zip(written, parts, strict=True)
        files[REPO / name] = "".join(f"{it}{_START}{part}\n{_END}" for it, part in pairs) + last
    return files


def _table(titles, rows):
    lines = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([f"| {' | '.join(titles)} |", "|---" * len(titles) + "|", *lines])


def _platforms():
    rows = (
        (
            f"`{it.name}`",
            ", ".join(it.watches),
            f"{it.width}x{it.height}{', round' if it.round else ''}, {it.colors} colours",
            ", ".join(it.runs),
        )
        for it in platforms.PLATFORMS.values()
    )
    return _table(("Platform", "Watches", "Screen", "Runs builds for, best first"), rows)


def _settings():
    body = ast.parse(inspect.getsource(settings.Settings)).body[0].body
    meanings = {
        field.target.id: " ".join(after.value.value.split())
        for field, after in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }
    rows = []
    for name in settings.VARIABLES:
        value = getattr(settings.Settings(), name)
        default = _FOLDERS.get(name) or ("" if value in (None, ()) else _literal(value))
        rows.append((f"`{name}`", default, meanings[name]))
    return _table(("Setting", "Default", "Meaning"), rows)


def _commands():
    parser = cli._parser()
    shared = {it.dest for it in parser._actions}
    flags = (it for it in parser._actions if it.option_strings)
    rows = [("any", *_flag(it)) for it in flags if it.dest not in ("help", "version")]
    return _table(("Command", "Argument", "Meaning"), [*rows, *_subcommands(parser, shared)])


def _subcommands(parser, shared):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield f"`{command.prog.removeprefix('pebble-mcp ')}`", "", command.description
                own = (it for it in command._actions if it.dest not in shared)
                yield from (("", *_flag(it)) for it in own)
                yield from _subcommands(command, shared)


def _flag(action):
    value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
    value += "…" if action.nargs in ("+", "*") else ""
    usage = " ".join([*action.option_strings, value]).strip()
    choices = f" ({', '.join(f'`{it}`' for it in action.choices)})" if action.choices else ""
    return f"`{usage}`", action.help + choices


def _literal(value):
    return f"`{json.dumps(value).strip(chr(34)).removesuffix('.0')}`"


def _stub():
    """The methods of `Watch`, as an editor needs them."""
    body = "class Steps:\n    def _run(self, step: pebble_mcp.flow.table.Step) -> None: ...\n"
    modules = {"pebble_mcp.flow.table"}
    for name, method in vars(Steps).items():
        if name[0] != "_":
            parameters = ["self"]
            for it in list(inspect.signature(method).parameters.values())[1:]:
                kind = it.annotation.__origin__
                kind = inspect.formatannotation(kind) if isinstance(kind, type) else repr(kind)
                modules.update(re.findall(r"([\w.]+)\.\w+", kind))
                default = "" if it.default is it.empty else f" = {it.default!r}"
                parameters.append(f"{it.name}: {kind}{default}")
            doc = textwrap.indent(textwrap.fill(f'"""{method.__doc__} """', 92), " " * 8)
            body += f"    def {name}({', '.join(parameters)}) -> None:\n{doc}\n"
    head = "# Generated by `python -m tests.surface`.\n# ruff: noqa\n# fmt: off\n"
    return head + "".join(f"import {module}\n" for module in sorted(modules)) + f"\n{body}"


def _section(tool):
    facts = [f"`{tool.tier.value}`" if tool.tier.value else "Always open", tool.effect.value]
    facts += [f"Toolsets: {', '.join(sorted(tool.toolsets))}"] + (
        ["Takes `job`"] if tool.resumable else []
    )
    table = _table(("Parameter", "Type", "Default", "Meaning"), map(_row, tool.parameters))
    return f"### {tool.name}\n\n{tool.description}\n\n{'. '.join(facts)}.\n\n{table}"


def _row(parameter):
    schema = parameter.schema()
    item = schema.get("items", schema)
    kind = ", ".join(f"`{word}`" for word in item.get("enum", ())) or item["type"]
    if tuple(item.get("enum", ())) == platforms.NAMES:
        kind = "platform"
    if "maximum" in item:
        kind += f", {item.get('minimum', 0):g} to {item['maximum']:g}"
    default = _literal(schema["default"]) if "default" in schema else ""
    return (
        f"`{parameter.name}`",
        f"list of {kind}" if "items" in schema else kind,
        "required" if parameter.default is REQUIRED else default,
        schema.get("description", "").replace("|", r"\|"),
    )


if __name__ == "__main__":
    SNAPSHOTS.mkdir(exist_ok=True)
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8", newline="\n")

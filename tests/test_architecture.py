import ast
import importlib.metadata
import re
import subprocess
import sys
import tomllib
from contextlib import suppress
from functools import cache

import pytest

from tests.places import REPO

PACKAGE = REPO / "pebble_mcp"
LAYERS = [
    {"errors", "work", "jobs", "files", "locks", "database", "workspace", "__version__"},
    {"settings", "platforms", "bundle", "tokens", "pages", "outcomes"},
    {"store", "design"},
    {"devloop"},
    # An audit is made of steps, and is one.
    {"flow", "audit"},
    {"account", "testing"},
    {"ring", "companion"},
    {"capabilities"},
    {"tools"},
    {"resources", "prompts", "subscriptions"},
    {
        "server",
        "console",
        "http",
        "http_access",
        "http_mcp",
        "http_gate",
        "cli",
        "commands",
        "__main__",
    },
    {"compat"},
]
# What our hooks import where they run: in the CLI and the simulated phone.
IN_THE_SDKS_PYTHON = {"pebble_tool", "pypkjs", "gevent", "geventwebsocket", "requests", "urllib3"}
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}
MODULES = sorted(path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")


@cache
def imports_of(path):
    return list(_imports(path))


def _imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_go_one_way():
    wrong = []
    for path in MODULES:
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for top, *rest in imports_of(path):
            if top == "mcp" and RANK[part] < RANK["server"]:
                wrong.append((path.name, "mcp"))
            if top == "pebble_mcp" and (
                RANK[rest[0]] > RANK[part] or {rest[0], part} == {"store", "design"}
            ):
                wrong.append((path.name, rest[0]))
    assert wrong == []


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        (
            "pebble_mcp.cli",
            {"mcp", "pydantic", "chardet", "PIL", "httpx", "libpebble2", "sqlite3", "psutil"},
        ),
        ("pebble_mcp.http, pebble_mcp.http_mcp", {"jinja2", "icalendar", "sqlite3", "PIL"}),
        ("pebble_mcp.server", {"PIL", "httpx", "libpebble2", "svgelements", "sqlite3", "psutil"}),
    ],
)
def test_start_up_imports_only_what_listing_needs(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert unwanted.isdisjoint(loaded)


def modules_of(requirements):
    """The top-level names that these distributions install. One that is absent has its own."""
    for line in requirements:
        name = re.match(r"[\w.-]+", line)[0]
        yield name.replace("-", "_")
        with suppress(importlib.metadata.PackageNotFoundError):
            record = importlib.metadata.distribution(name).read_text("RECORD")
            yield from re.findall(r"^\w+", record, re.MULTILINE)


@pytest.mark.parametrize("folder", ["pebble_mcp", "tests"])
def test_every_imported_package_is_declared(folder):
    """One that only comes along with another can go with that one's next release."""
    pyproject = tomllib.loads((REPO / "pyproject.toml").read_text(encoding="utf-8"))
    project = pyproject["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    groups += pyproject["dependency-groups"].values() if folder == "tests" else []
    allowed = {"pebble_mcp", folder, *sys.stdlib_module_names, *IN_THE_SDKS_PYTHON}
    allowed.update(*map(modules_of, groups))
    undeclared = {
        (top, path.name)
        for path in (REPO / folder).rglob("*.py")
        for top, *_ in imports_of(path)
        if top not in allowed
    }
    assert undeclared == set()

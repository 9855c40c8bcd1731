import ast
import subprocess
import sys

import pytest

from tests.places import REPO

PACKAGE = REPO / "pebble_mcp"
LAYERS = [
    {"errors", "work", "files", "locks", "workspace", "__version__"},
    {"settings", "platforms", "bundle"},
    {"store", "design"},
    {"devloop"},
    {"flow"},
    {"account"},
    {"ring"},
    {"capabilities"},
    {"tools"},
    {"resources", "prompts", "subscriptions"},
    {"server", "http", "http_gate", "cli", "commands", "__main__"},
    {"compat"},
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}
MODULES = sorted(path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")


def imports_of(path):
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
        ("pebble_mcp.cli", {"mcp", "pydantic", "PIL", "httpx", "libpebble2", "sqlite3", "psutil"}),
        ("pebble_mcp.server", {"PIL", "httpx", "libpebble2", "svgelements", "sqlite3", "psutil"}),
    ],
)
def test_start_up_imports_only_what_listing_needs(module, unwanted):
    script = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert unwanted.isdisjoint(loaded)

import importlib.util
import subprocess
import sys

import pytest

from pebble_mcp import compat

ROWS = {
    "gone": "errors",
    "attic.split": ("errors", "files"),
    "attic.split:Oops": "errors:InputError",
    "work:megabyte": "files:MB",
}


@pytest.mark.parametrize(
    "program",
    [
        "import pebble_mcp.gone; assert pebble_mcp.gone.InputError is errors.InputError",
        "from pebble_mcp import gone; assert gone.quoted is errors.quoted",
        "from pebble_mcp.attic import split; assert split.read_text is files.read_text",
        "from pebble_mcp.attic.split import Oops; assert Oops is errors.InputError",
        "from pebble_mcp.work import Work, megabyte; assert megabyte == files.MB",
        "from pebble_mcp import gone; assert not hasattr(gone, 'never_there')",
    ],
)
def test_each_kind_of_row_serves_each_kind_of_import(program):
    start = f"from pebble_mcp import compat; compat.MOVED.update({ROWS})"
    script = f"{start}; from pebble_mcp import errors, files; {program}"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_row_leads_somewhere():
    for old, homes in compat.MOVED.items():
        module, _, name = old.partition(":")
        found = importlib.import_module(f"pebble_mcp.{module}")
        if name:
            assert hasattr(found, name), old
        else:
            for home in [homes] if isinstance(homes, str) else homes:
                assert importlib.util.find_spec(f"pebble_mcp.{home}"), old

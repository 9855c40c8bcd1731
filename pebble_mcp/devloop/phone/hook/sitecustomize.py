"""Python runs this as it starts, in the CLI and all that the CLI starts."""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path


def _run_the_module_that_this_hides() -> None:
    others = [entry for entry in sys.path if Path(entry) != Path(__file__).parent]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    _run_the_module_that_this_hides()
    if sys.orig_argv[1:3] == ["-m", "pypkjs"]:
        sys.path.insert(0, str(Path(__file__).with_name("lib")))
        # gevent must patch the standard library before anything else imports it.
        importlib.import_module("pypkjs.runner.websocket")
        importlib.import_module("pebble_mcp.devloop.phone.hook.main").install()

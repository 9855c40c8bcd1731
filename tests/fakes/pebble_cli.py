"""A stand-in for the `pebble` program. `install` puts it, and an SDK, on a test's machine.

A command such as `build` is served by `tests/fakes/pebble_<command>.py`, through its `main`.
"""

import importlib
import json
import os
import sys
from pathlib import Path

SDK_VERSION = "4.9.148"


def install(with_sdk=True):
    """Returns the SDK's folder."""
    from pebble_mcp.devloop import sdk

    program = Path.home() / ".local" / "bin" / "pebble"
    program.parent.mkdir(parents=True, exist_ok=True)
    program.write_text(
        f"#!{sys.executable}\n"
        "import sys\n"
        f"sys.path.insert(0, {str(Path(__file__).resolve().parents[2])!r})\n"
        "from tests.fakes.pebble_cli import main\n"
        "sys.exit(main(sys.argv[1:]))\n"
    )
    program.chmod(0o755)
    root = sdk.home() / "SDKs" / SDK_VERSION
    if with_sdk:
        (root / "sdk-core").mkdir(parents=True)
        (root / "sdk-core" / "manifest.json").write_text(json.dumps({"version": SDK_VERSION}))
        root.with_name("current").symlink_to(root)
    return root


def announce_updates():
    """From now on every run ends with the notices of a newer CLI and a newer SDK."""
    (Path.home() / "pebble-updates").touch()


def calls():
    """Every run so far, as `{"arguments", "cwd", "env"}`."""
    record = Path.home() / "pebble-calls.jsonl"
    return [json.loads(line) for line in record.read_text().splitlines()] if record.exists() else []


def main(arguments):
    entry = {"arguments": arguments, "cwd": str(Path.cwd()), "env": dict(os.environ)}
    with (Path.home() / "pebble-calls.jsonl").open("a") as record:
        record.write(json.dumps(entry) + "\n")
    command = importlib.import_module(f"tests.fakes.pebble_{arguments[0].replace('-', '_')}")
    exit_code = command.main(arguments[1:])
    if (Path.home() / "pebble-updates").exists():
        print("WARNING:pebble_tool.sdk.manager:eng-dash list failed (offline)", file=sys.stderr)
        for name, how in (
            ("SDK", "pebble sdk install latest"),
            ("pebble-tool", "uv tool upgrade pebble-tool"),
        ):
            print(
                f"\n\x1b[1m\x1b[33mA new {name} is available: v99.0 (current: v5.0)\x1b[0m"
                f"\n\x1b[33m  Update with: {how}\x1b[0m",
                file=sys.stderr,
            )
    return exit_code

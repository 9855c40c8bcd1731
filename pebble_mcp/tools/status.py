"""What this server can do on this machine."""

from pathlib import Path
from typing import Annotated

from pebble_mcp import __version__
from pebble_mcp.capabilities import Tier, probe
from pebble_mcp.devloop import sdk
from pebble_mcp.errors import PebbleError
from pebble_mcp.tools.arguments import Arg
from pebble_mcp.tools.context import current
from pebble_mcp.tools.registry import TOOLS, Effect, tool
from pebble_mcp.tools.reply import Reply


@tool(Tier.ALWAYS, Effect.READS, compact=True)
def capabilities(
    project_dir: Annotated[Path | None, Arg("Also describe this project")] = None,
) -> Reply:
    """Show which tiers work here (appstore, design, dev loop, account), the exact fix for each
    locked one, versions and running emulators. Call it when a tool is missing from the list."""
    from pebble_mcp.devloop.emulator import state_file

    call = current()
    locked = probe(call.settings)
    cli, installed = sdk.find_cli(), sdk.find_sdk()
    return Reply(
        {
            **{tier.value: tier not in locked for tier in Tier if tier.value},
            "version": __version__,
            "locked": {
                tier.value: {
                    "tools": [item.name for item in TOOLS.values() if item.tier is tier],
                    "why": gate.why,
                    "fix": gate.fix,
                }
                for tier, gate in locked.items()
            },
            "cli": cli,
            "cli_version": sdk.cli_version(cli) if cli else None,
            "sdk_version": installed.version if installed else None,
            "sdk_missing": sdk.INSTALL_SDK if cli and not installed else None,
            "emulators": [row.platform for row in state_file.running()],
            "store": call.settings.store,
            "root": call.workspace.root,
            "out_dir": call.workspace.out_dir,
            "project": _described(project_dir) if project_dir else None,
        }
    )


def _described(path: Path) -> dict[str, object]:
    """A path that holds no project is part of the answer, not a failure of the call."""
    from pebble_mcp.devloop.build import is_built
    from pebble_mcp.devloop.project import find_project

    try:
        project = find_project(path)
        return vars(project.summary) | {"built": is_built(project, current().settings.cache_dir)}
    except PebbleError as error:
        return {"path": path, **error.summary}

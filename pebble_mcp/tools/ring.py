"""The toolset of the Index 01 ring. The phone's small model reads only names and descriptions."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pebble_mcp.capabilities import Tier, probe
from pebble_mcp.errors import LockedError
from pebble_mcp.tools import envelope, watching
from pebble_mcp.tools.arguments import Arg
from pebble_mcp.tools.context import current, service
from pebble_mcp.tools.registry import Effect, tool
from pebble_mcp.tools.reply import Reply
from pebble_mcp.tools.store import appstore

if TYPE_CHECKING:
    from pebble_mcp.flow.results import FlowRun
    from pebble_mcp.ring.voice import Reach, Voice

Words = Annotated[str, Arg("The user's exact words, whole")]


@tool(Tier.ALWAYS, Effect.WRITES, ring=True)
def capture(text: Words) -> Reply:
    """Save an idea, a bug or any note to the user's journal. Use it when no other tool fits."""
    return envelope.action("capture", _voice().capture(text))


@tool(Tier.ALWAYS, Effect.READS, ring=True)
def ask(text: Words) -> Reply:
    """Answer a question from the user's notes, the Pebble appstore (hearts, author, version), the
    last build or test, or the web. "How did it go" gives the outcome of earlier work."""
    save = not current().scope.read_only
    return envelope.answer(text, _voice().ask(text, _reach(), save=save))


@tool(Tier.ALWAYS, Effect.WRITES, ring=True)
def schedule(text: Words) -> Reply:
    """Save a reminder. Keep the day and time in the text as spoken, such as "tomorrow at 9"."""
    return envelope.action("schedule", _voice().schedule(text))


@tool(Tier.ALWAYS, Effect.WRITES, ring=True)
def do(text: Words) -> Reply:
    """Run one of the user's test flows by name, say what is due, or mark a reminder done. It never
    publishes or deletes."""
    return envelope.action("do", _voice().do(text, _reach()))


def _voice() -> "Voice":
    from pebble_mcp.ring.voice import Voice

    voice = service(Voice)
    if current().one_shot:
        voice.wait_for_jobs()
    return voice


def _reach() -> "Reach":
    from pebble_mcp.ring.voice import Reach

    return Reach(appstore, _run_flow)


def _run_flow(path: Path) -> "FlowRun":
    from pebble_mcp.flow import parser, runner
    from pebble_mcp.flow.session import Setup

    call = current()
    if gate := probe(call.settings).get(Tier.DEVLOOP):
        raise LockedError("Flows need the pebble CLI on the server.", gate.why, gate.fix)
    # The owner listed this file, so it may name paths that a caller could not.
    workspace = replace(call.workspace, confined=False)
    flow, setup = parser.read(path), Setup(call.settings, workspace, path)
    return runner.run_flow(flow, watching.emulators(), setup, workspace.new_output(flow.name))

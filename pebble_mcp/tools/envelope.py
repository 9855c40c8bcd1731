"""Results as the ring's phone app wants them. Only this envelope reaches the wrist.

The app decodes strictly: an unknown key ends the user's turn.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from pebble_mcp.errors import DeadlineError, PebbleError
from pebble_mcp.tools.context import Call
from pebble_mcp.tools.reply import Reply, Result, compact, plain, redacted

if TYPE_CHECKING:
    from pebble_mcp.ring.background import Outcome

ANSWER_SECONDS = 7.5


def answer(question: str, outcome: "Outcome") -> Reply:
    data = {"type": "SupportingData", "summary": outcome.text, "question": question[:300]}
    return Reply(data) if outcome.succeeded else _failure(outcome.text)


def action(tool: str, outcome: "Outcome") -> Reply:
    # The watch shows the title alone, so that is the whole sentence.
    data = {"type": "ActionLogged", "toolName": tool, "title": outcome.text, "success": True}
    return Reply(data) if outcome.succeeded else _failure(outcome.text)


def rescue(error: PebbleError, given: Mapping[str, object], call: Call) -> Reply:
    """Save the words of a call that failed, under whatever name they came."""
    from pebble_mcp.ring.schema import JournalError
    from pebble_mcp.ring.voice import Voice

    values = (item for item in given.values() if item is not None)
    words = " ".join(item if isinstance(item, str) else compact(item) for item in values).strip()
    if not words:
        return _failure(error.what)
    if not (call.scope.read_only or isinstance(error, JournalError | DeadlineError)):
        try:
            entry, _ = call.services.get(Voice).journal.add_once(words, outcome=error.what)
            return _failure(f"{error.what} Your words are in the journal, as note {entry.id}.")
        except Exception as second:
            error = second if isinstance(second, PebbleError) else error
    # The fallback has the phone keep the words as a note of its own.
    return _failure(f"Not saved on the server. {error.what} {error.why}", forceFallbackTool=True)


def build(reply: Reply, secrets: Sequence[str]) -> Result:
    if reply.failure:
        reply = _failure(reply.failure.what)
    semantic = redacted(plain(reply.data), secrets)
    text = semantic.get("summary") or semantic.get("title") or semantic["userErrorMessage"]
    return Result(
        text,
        is_error=semantic["type"] == "GenericFailure",
        structured={"output": text, "semanticResult": semantic},
        meta={"coreSchema": 1},
    )


def _failure(message: str, **flags: bool) -> Reply:
    return Reply({"type": "GenericFailure", "userErrorMessage": message, **flags})

"""A model's choice among the actions of `do`, for words that no rule fits.

The model sees the owner's sentence and the list below, never a note or a web page. It returns a
name from the list and nothing else: the action takes its details from the owner's own words.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pebble_mcp.ring import speech
from pebble_mcp.store.text import clean

if TYPE_CHECKING:
    from pebble_mcp.ring.model import Model

RUN = "run "
REPORTS = {
    "due today": "what is due today",
    "due tomorrow": "what is due tomorrow",
    "due this week": "what is due this week",
    "last build": "how did the last build go",
    "last test": "how did the last test go",
}
"""Each with the sentence that the rules know it by."""

_ABOUT_TESTING = r".*\b(?:tests?|flows?|still works?)\b.*"
_ABOUT_FINISHING = r".*\b(?:done|did|already|complete|finish|off|i've|\w{3,}ed)\b.*"
_ACTIONS = {
    "none": "anything else, or if you are unsure",
    **{name: f"tell the user {question}" for name, question in REPORTS.items()},
    "list flows": "tell the user which tests can be run",
    "add reminder": "the user wants to be reminded of something at a time",
    "mark done": "the user says that they have finished a task",
    "save note": "the user wants something written down",
}


def choose(model: "Model", text: str, flows: Sequence[str]) -> str | None:
    actions = _ACTIONS | {f"{RUN}{name}": f"start the app's test called {name}" for name in flows}
    listed = "\n".join(f"- {name}: {meaning}" for name, meaning in actions.items())
    instructions = (
        f'Choose the action that the user asks for. Reply with JSON: {{"action": NAME}}.\n{listed}'
    )
    choice = model.choose(instructions, clean(text, 500), list(actions))
    return choice if choice and choice != "none" and _has_cue(choice, text) else None


def _has_cue(choice: str, text: str) -> bool:
    """A small model chooses almost at random, so what changes something needs a word in support."""
    if choice.startswith(RUN):
        named = set(speech.keywords(choice.removeprefix(RUN))) & set(speech.keywords(text))
        return bool(named or speech.match(text, _ABOUT_TESTING))
    return choice != "mark done" or bool(speech.match(text, _ABOUT_FINISHING))

"""A language model behind an OpenAI-compatible chat API. It is given no tools."""

import json
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from pebble_mcp.errors import LockedError, NetworkError
from pebble_mcp.files import MB
from pebble_mcp.ring.budget import Budget
from pebble_mcp.settings import Settings
from pebble_mcp.store.transport import Http, NoAnswerError, Response

# A local server may have to load the model first.
_TIMEOUT_SECONDS = 60
_MAX_REPLY_TOKENS = 120
# English takes about four bytes a token; the chat template adds a few dozen tokens.
_BYTES_PER_TOKEN = 3
_TEMPLATE_TOKENS = 40


class Model:
    def __init__(self, settings: Settings, budget: Budget, http: Http) -> None:
        self._settings = settings
        self._budget = budget
        self._http = http

    def complete(self, instructions: str, text: str, **options: object) -> str:
        """The reply's text. A reply that was cut short ends at its last whole sentence."""
        if not self._settings.model:
            raise LockedError(
                "The setting model is missing.", "model_url is set.", "Name a model of that server."
            )
        body = {
            "model": self._settings.model,
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": text},
            ],
            "max_tokens": _MAX_REPLY_TOKENS,
            "temperature": 0,
            **options,
        }
        prompt_tokens = len(f"{instructions}{text}".encode()) // _BYTES_PER_TOKEN + _TEMPLATE_TOKENS
        reserved = self._budget.reserve(prompt_tokens + _MAX_REPLY_TOKENS)
        try:
            response = self._post(body)
        except NoAnswerError as error:
            if not error.maybe_received:
                self._budget.settle(reserved, 0)
            raise NetworkError("The model did not answer.", error.what, error.next) from error
        if not response.ok:
            self._budget.settle(reserved, 0)
            raise self._refusal(response.status)
        reply = response.json()
        used = _at(reply, "usage", "total_tokens")
        if isinstance(used, int) and 0 < used < 10**9:
            self._budget.settle(reserved, used)
        return _content(reply)

    def choose(self, instructions: str, text: str, choices: Sequence[str]) -> str | None:
        """One of `choices`, or None if the model gave anything else."""
        schema = {
            "type": "object",
            "properties": {"action": {"type": "string", "enum": list(choices)}},
            "required": ["action"],
            "additionalProperties": False,
        }
        shape = {"name": "choice", "strict": True, "schema": schema}
        reply = self.complete(
            instructions, text, response_format={"type": "json_schema", "json_schema": shape}
        )
        try:
            choice = _at(json.loads(reply), "action")
        except (ValueError, RecursionError):
            return None
        return str(choice) if choice in choices else None

    def _post(self, body: dict[str, object]) -> Response:
        base = (self._settings.model_url or "").removesuffix("/chat/completions")
        url = f"{base}{'' if urlsplit(base).path else '/v1'}/chat/completions"
        key = self._settings.model_key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return self._http.send(
            "POST", url, headers=headers, json=body, seconds=_TIMEOUT_SECONDS, limit=MB
        )

    def _refusal(self, status: int) -> NetworkError:
        # Not the server's own words, which may quote the key.
        key = "refused model_key" if self._settings.model_key else "needs a key in model_key"
        reason = {
            401: key,
            403: key,
            404: "knows no such model or path: check model and model_url",
            429: "is limiting requests, or its quota is spent",
        }.get(status, f"answered with HTTP {status}")
        return NetworkError(f"The model's server {reason}.", f"HTTP {status}.", "Ask again later.")


def _content(reply: dict[str, Any]) -> str:
    content = _at(reply, "choices", 0, "message", "content")
    text = content if isinstance(content, str) else ""
    # Some servers leave a reasoning model's thoughts in the text.
    text = re.sub(r"<think>.*?(?:</think>|\Z)", "", text, flags=re.DOTALL).strip()
    if _at(reply, "choices", 0, "finish_reason") == "length":
        text = text[: max(map(text.rfind, (". ", ".\n", "! ", "? "))) + 1]
    if not text:
        raise NetworkError(
            "The model's reply was empty.",
            f"It has {_MAX_REPLY_TOKENS} tokens, which a reasoning model may spend on thoughts.",
            "Choose a model that answers at once.",
        )
    return text


def _at(value: Any, *path: str | int) -> object:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value

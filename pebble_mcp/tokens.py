"""Tokens made in the console. Each is a file named by its hash, so the token is kept nowhere.

A request reads that one file and revoking removes it, so every server with the same `data_dir`
agrees at once, with no lock. The file's modification time is the token's last use.
"""

import hashlib
import json
import os
import re
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pebble_mcp.errors import InputError, NotFoundError, choose_from, file_error, quoted
from pebble_mcp.files import write_atomic
from pebble_mcp.settings import TOOLSETS, Settings

CONSOLE = "console"
CALENDAR = "calendar"
FACE = "face"
SCOPES = (*TOOLSETS, CONSOLE, CALENDAR, FACE)
MAX_NAME = 60

# 1980, the earliest time that every file system and archive can hold.
_NEVER = 315_619_200


@dataclass(frozen=True)
class Token:
    digest: str
    name: str
    scope: str
    read_only: bool
    created: float
    last_used: float | None


def digest(secret: str) -> str:
    """Unsalted, as the secrets are random. One length, so comparing reveals nothing of theirs."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.data_dir / "tokens"

    def create(self, name: str, scope: str, read_only: bool = False) -> str:
        """The new token, which cannot be shown again."""
        name = " ".join(name.split())
        if not 0 < len(name) <= MAX_NAME:
            raise InputError(
                f"A token needs a name of 1 to {MAX_NAME} characters.",
                "It is how you will know which one to revoke.",
                "Name it after the device that will hold it.",
            )
        if scope not in SCOPES:
            why = "A scope says what the token opens."
            raise InputError(f"There is no scope {quoted(scope)}.", why, choose_from(scope, SCOPES))
        secret = f"pbl_{secrets.token_urlsafe(24)}"
        about = {"name": name, "scope": scope, "read_only": read_only, "created": time.time()}
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path = write_atomic(self._path(digest(secret)), json.dumps(about))
            os.utime(path, (_NEVER, _NEVER))
        except OSError as error:
            raise file_error(error, self._folder) from error
        return secret

    def find(self, digest: str) -> Token | None:
        """A damaged file opens nothing."""
        try:
            path = self._path(digest)
            used = path.stat().st_mtime
            about = json.loads(path.read_bytes())
            token = Token(digest, **about, last_used=used if used > _NEVER else None)
        except (OSError, ValueError, TypeError, NotFoundError):
            return None
        return token if token.scope in SCOPES else None

    def all(self) -> list[Token]:
        found = (self.find(path.stem) for path in self._folder.glob("*.json"))
        return sorted(filter(None, found), key=lambda token: -token.created)

    def record_use(self, digest: str) -> None:
        with suppress(OSError):
            os.utime(self._path(digest))

    def revoke(self, digest: str) -> None:
        try:
            self._path(digest).unlink(missing_ok=True)
        except OSError as error:
            raise file_error(error) from error

    def _path(self, digest: str) -> Path:
        if not re.fullmatch("[0-9a-f]{64}", digest):
            raise NotFoundError("There is no such token.", "Its id is wrong.", "Reload the page.")
        return self._folder / f"{digest}.json"

"""Which token opens what: those of the settings, and those made in the console."""

import hmac
import ipaddress
import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from pebble_mcp import tokens
from pebble_mcp.errors import InputError, LockedError
from pebble_mcp.settings import SERVER_TOOLSETS, TOOLSETS, HttpToken, Settings
from pebble_mcp.tools.context import Scope

MIN_EXPOSED_TOKEN = 16
MCP = "mcp"

_MAKE_ONE = 'python3 -c "import secrets; print(secrets.token_urlsafe(24))" makes one.'


@dataclass
class Allowance:
    """A minute's worth of requests, which refills evenly."""

    per_minute: int
    _used: float = 0.0
    _at: float = field(default_factory=time.monotonic)

    def take(self) -> int:
        """0 if a request may pass, else the seconds until one may."""
        now, rate = time.monotonic(), self.per_minute / 60
        self._used, self._at = max(0.0, self._used - (now - self._at) * rate), now
        if (over := self._used + 1 - self.per_minute) > 0:
            return math.ceil(over / rate)
        self._used += 1
        return 0


@dataclass(frozen=True)
class Grant:
    digest: str = field(repr=False)
    scope: Scope
    opens: str = MCP
    """`mcp`, `console`, `calendar` or `face`. A token opens only one of them."""


def grants_of(settings: Settings) -> list[Grant]:
    """What each token of the settings may do."""
    rows = [HttpToken(settings.http_token)] if settings.http_token else []
    rows += settings.http_tokens
    if settings.console_token:
        rows.append(HttpToken(settings.console_token, tokens.CONSOLE))
    _check_tokens([row.token for row in rows], _is_exposed(settings))
    return [_grant(settings, tokens.digest(it.token), it.toolset, it.read_only) for it in rows]


def _grant(settings: Settings, digest: str, scope: str, read_only: bool) -> Grant:
    """The server's own toolset and read-only bound every token."""
    toolset, opens = (scope, MCP) if scope in TOOLSETS else ("all", scope)
    narrower = max(toolset, settings.toolset, key=SERVER_TOOLSETS.index)
    narrower = settings.toolset if toolset == "all" else narrower
    return Grant(digest, Scope(narrower, read_only or settings.read_only, confined=True), opens)


class Access:
    """Stored tokens are looked up at each request, so making or revoking one needs no restart."""

    def __init__(self, settings: Settings, fixed: Sequence[Grant]) -> None:
        self._settings = settings
        self._fixed = fixed
        self._stored = tokens.Tokens(settings)
        self._allowances: dict[str | None, Allowance] = {}

    def require_a_token(self) -> None:
        if not (self._fixed or self._stored.all()):
            raise LockedError(
                "HTTP needs a bearer token.",
                "Whoever can reach the port could otherwise run code as you.",
                "Set PEBBLE_MCP_HTTP_TOKEN, list http_tokens in the settings file, "
                f"or make one in `pebble-mcp console`. {_MAKE_ONE}",
            )

    def admit(self, secret: str, opens: str) -> Grant | None:
        grant = self.find(tokens.digest(secret))
        if not grant or grant.opens != opens:
            return None
        self.record_use(grant)
        return grant

    def record_use(self, grant: Grant) -> None:
        self._stored.record_use(grant.digest)

    def find(self, digest: str) -> Grant | None:
        for grant in self._fixed:
            if hmac.compare_digest(grant.digest, digest):
                return grant
        token = self._stored.find(digest)
        return _grant(self._settings, digest, token.scope, token.read_only) if token else None

    def seconds_to_wait(self, grant: Grant | None) -> int:
        """Strangers share an allowance of their own, so that they cannot lock the owner out."""
        fresh = Allowance(self._settings.requests_per_minute)
        return self._allowances.setdefault(grant.digest if grant else None, fresh).take()


def bearer(authorizations: Sequence[str]) -> str:
    """The token in a request's Authorization headers, or "" unless there is just one."""
    words = authorizations[0].split() if len(authorizations) == 1 else []
    return words[1] if len(words) == 2 and words[0].lower() == "bearer" else ""


def _is_exposed(settings: Settings) -> bool:
    try:
        loopback = ipaddress.ip_address(settings.host).is_loopback
    except ValueError:
        loopback = settings.host == "localhost"
    return bool(settings.allowed_hosts) or not loopback


def _check_tokens(secrets: Sequence[str], exposed: bool) -> None:
    if not all(re.fullmatch("[!-~]+", token) for token in secrets):
        raise InputError(
            "An HTTP token has a space or a character outside ASCII.",
            "A header could not carry it. The word Bearer goes in the client's setting only.",
            f"Correct the token. {_MAKE_ONE}",
        )
    if exposed and min(map(len, secrets)) < MIN_EXPOSED_TOKEN:
        raise InputError(
            "An HTTP token is too short for a server that other machines can reach.",
            f"It needs at least {MIN_EXPOSED_TOKEN} characters, or it could be guessed.",
            f"Use a longer token. {_MAKE_ONE}",
        )
    if len(set(secrets)) < len(secrets):
        raise InputError(
            "The same HTTP token is given twice.",
            "What it may do would be unclear.",
            "Keep one of the two, in http_token, http_tokens or console_token.",
        )

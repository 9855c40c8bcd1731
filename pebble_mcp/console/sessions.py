"""Who is signed in. A session lasts no longer than its token, or than the server."""

import secrets
import time
from dataclasses import dataclass, field

from pebble_mcp.http_access import Access, Grant

LIFETIME_SECONDS = 30 * 86400
_MAX_SESSIONS = 200


@dataclass
class Session:
    grant: Grant
    id: str = field(default_factory=secrets.token_urlsafe, repr=False)
    csrf: str = field(default_factory=secrets.token_urlsafe, repr=False)
    """Sent with every change. Another site's page can send the cookie, but cannot read this."""
    began: float = field(default_factory=time.time)
    flash: dict[str, object] = field(default_factory=dict, repr=False)
    """What the next page shows once."""


class Sessions:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._by_id: dict[str, Session] = {}

    def begin(self, grant: Grant) -> Session:
        if len(self._by_id) >= _MAX_SESSIONS:
            del self._by_id[next(iter(self._by_id))]
        session = Session(grant)
        self._by_id[session.id] = session
        return session

    def find(self, session_id: str) -> Session | None:
        session = self._by_id.get(session_id)
        if not session or time.time() - session.began > LIFETIME_SECONDS:
            return None
        if not self._access.find(session.grant.digest):
            return None
        self._access.record_use(session.grant)
        return session

    def end(self, session: Session) -> None:
        self._by_id.pop(session.id, None)

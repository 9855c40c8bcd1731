"""Which builds were audited, for the publish preview to tell."""

import hashlib
from contextlib import suppress
from pathlib import Path

from pebble_mcp.audit import RULES
from pebble_mcp.audit.findings import Audit
from pebble_mcp.bundle import Bundle
from pebble_mcp.errors import PebbleError
from pebble_mcp.files import read_text, write_atomic
from pebble_mcp.platforms import PLATFORMS, Platform


def save(cache_dir: Path, audit: Audit) -> None:
    """For each platform, since a bundle that was built for some is not the one published."""
    scope = "" if audit.rules == RULES else f" by {', '.join(audit.rules)} alone"
    outcome = f"{audit.tally}{scope}{', unfinished' if audit.trouble else ''}"
    # The audit has ended as it did, whether or not this can be saved.
    with suppress(PebbleError):
        for name in audit.platforms:
            write_atomic(_path(cache_dir, audit.app, PLATFORMS[name]), outcome)


def describe(cache_dir: Path, app: Bundle) -> str:
    by_outcome: dict[str | None, list[str]] = {}
    for platform in app.platforms:
        outcome = None
        with suppress(PebbleError):
            outcome = read_text(_path(cache_dir, app, platform))
        by_outcome.setdefault(outcome, []).append(platform.name)
    missing = by_outcome.pop(None, [])
    if not by_outcome:
        return "This build was not audited. pebble_audit finds crashes before users do."
    said = [f"Audited on {', '.join(names)}: {outcome}." for outcome, names in by_outcome.items()]
    return " ".join([*said, *([f"Not on {', '.join(missing)}."] if missing else [])])


def _path(cache_dir: Path, app: Bundle, platform: Platform) -> Path:
    binary = app.binary_for(platform)
    parts = [binary.app, binary.resources, binary.worker] if binary else []
    digest = hashlib.sha256(platform.name.encode())
    for part in (*parts, app.member("pebble-js-app.js")):
        digest.update(hashlib.sha256(part or b"").digest())
    return cache_dir / "audits" / digest.hexdigest()[:32]

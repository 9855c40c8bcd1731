"""What a person needs to see before an app goes public."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL.Image import Image

from pebble_mcp.account import pictures
from pebble_mcp.account.draft import Draft
from pebble_mcp.account.portal import Submission
from pebble_mcp.audit import stamps
from pebble_mcp.platforms import Platform
from pebble_mcp.store.text import shorten


@dataclass(frozen=True)
class Preview:
    kind: str
    """`new app` or `release`."""
    will: list[str]
    store: str
    developer: str | None
    app_id: str | None
    name: str
    type: str
    version: str
    store_version: str | None
    uuid: str
    platforms: list[Platform]
    category: str | None
    description: str | None
    release_notes: str | None
    source: str | None
    screenshots: Mapping[Platform, str] | None
    artwork: Mapping[str, str] | None
    pbw: str
    sha256: str
    audit: str


def describe(draft: Draft, submission: Submission, cache_dir: Path) -> Preview:
    account, listing, portal = draft.standing.account, draft.standing.listing, draft.portal
    name = shorten(submission.name, 100)
    what = (
        f'version {submission.version} of "{name}"'
        if draft.is_release
        else f'the new {submission.type} "{name}"'
    )
    return Preview(
        kind="release" if draft.is_release else "new app",
        will=[
            f"Publish {what} on {portal.service.name}. It goes public at once: there is no draft, "
            "and this server cannot take it back.",
            _screenshot_change(draft, submission),
            *portal.side_effects(submission, draft.standing),
        ],
        store=portal.service.origin,
        developer=account.name or account.developer_id,
        app_id=account.app_id,
        name=name,
        type=submission.type,
        version=submission.version,
        store_version=listing.version if listing else None,
        uuid=submission.bundle.uuid,
        platforms=submission.bundle.platforms,
        category=submission.category,
        description=_excerpt(submission.description, 800),
        release_notes=_excerpt(submission.release_notes, 400),
        source=submission.source or None,
        screenshots={
            platform: shorten(", ".join(shot.name for shot in shots), 90)
            for platform, shots in submission.screenshots.items()
        }
        or None,
        artwork={role: file.name for role, file in submission.artwork.items()} or None,
        pbw=str(draft.pbw),
        sha256=hashlib.sha256(submission.pbw.data).hexdigest(),
        audit=stamps.describe(cache_dir, submission.bundle),
    )


def sheet(submission: Submission) -> Image | None:
    groups = {platform.name: shots for platform, shots in submission.screenshots.items()}
    groups |= {role: [file] for role, file in submission.artwork.items()}
    return pictures.sheet(groups) if groups else None


def _screenshot_change(draft: Draft, submission: Submission) -> str:
    new, old = _count(submission.screenshots), _count(draft.standing.screenshots)
    if not draft.is_release:
        return f"Upload {new} screenshot(s)."
    if submission.replace_screenshots:
        return (
            f"Replace the store's {old} screenshot(s) with these {new}. The old ones are deleted."
        )
    if new:
        return (
            f"Add {new} screenshot(s) to the store's {old}; replace_screenshots would replace them."
        )
    return f"Keep the store's {old} screenshot(s)."


def _count(screenshots: Mapping[Platform, Sequence[object]]) -> int:
    return sum(map(len, screenshots.values()))


def _excerpt(text: str, limit: int) -> str | None:
    shown = shorten(text, limit)
    # Line breaks and quotes take two bytes each in a result.
    while len(json.dumps(shown, ensure_ascii=False).encode()) > limit:
        shown = shorten(shown, len(shown.encode()) * 9 // 10)
    return (text if shown == text else f"{shown} [all {len(text):,} characters are sent]") or None

"""Publishing to Rebble's store, through the API of its developer portal."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import Any
from urllib.parse import quote

from pebble_mcp import platforms, work
from pebble_mcp.account.portal import (
    MAX_SCREENSHOTS,
    Account,
    Portal,
    Standing,
    Submission,
    Write,
    Writes,
)
from pebble_mcp.account.service import dig
from pebble_mcp.bundle import Bundle
from pebble_mcp.errors import NotFoundError, quoted
from pebble_mcp.platforms import Platform
from pebble_mcp.store.ids import parse_app_id

_CATEGORIES = {
    None: "Faces",
    "daily": "Daily",
    "tools": "Tools & Utilities",
    "notifications": "Notifications",
    "remotes": "Remotes",
    "health": "Health & Fitness",
    "games": "Games",
}
_ARTWORK_FIELDS = {"icon_small": "small_icon", "icon_large": "large_icon", "banner": "banner"}
# What the server requires in a bundle's appinfo.json, and the manifest's key that gives it.
_APPINFO_FIELDS = {
    "uuid": "pebble.uuid",
    "versionLabel": "version",
    "sdkVersion": "pebble.sdkVersion",
    "appKeys": "pebble.messageKeys",
    "longName": "pebble.displayName",
    "shortName": "pebble.displayName",
    "targetPlatforms": "pebble.targetPlatforms",
    "watchapp": "pebble.watchapp",
    "resources": "pebble.resources",
}


class Rebble(Portal):
    dashboard = "https://dev-portal.rebble.io"
    max_file_bytes = None
    artwork_sizes = MappingProxyType(
        {"icon_small": (48, 48), "icon_large": (144, 144), "banner": (720, 320)}
    )
    keeps_patch_number = False
    conflict_advice = f"Check your developer account and the app at {dashboard}."

    def account(self, bundle: Bundle) -> Account:
        me = self.service.read("/api/v0/users/me/developer", "read your developer account")
        if me.get("needsSetup"):
            return Account(None, None, None)
        rows = me.get("applications")
        titles = {
            app_id: dig(row, "title")
            for row in (rows if isinstance(rows, list) else ())
            if (app_id := parse_app_id(str(dig(row, "id"))))
        }
        # The list has no UUIDs. The title usually saves reading every app.
        namesakes = [app_id for app_id, title in titles.items() if title == bundle.name]
        return Account(
            str(me.get("id")),
            self.service.quote(me.get("name") or "", 60) or None,
            self._with_uuid(namesakes, bundle.uuid) or self._with_uuid(list(titles), bundle.uuid),
        )

    def _with_uuid(self, app_ids: list[str], uuid: str) -> str | None:
        def uuid_of(app_id: str) -> str | None:
            with suppress(NotFoundError):
                return self.store.app(app_id).value.uuid
            return None

        uuids = work.in_parallel(uuid_of, app_ids, workers=4)
        return app_ids[uuids.index(uuid)] if uuid in uuids else None

    def screenshots(self, app_id: str, platform: Platform) -> list[str]:
        response = self.service.send("GET", f"/api/dp/app/{app_id}/screenshots/{platform}")
        with suppress(ValueError, RecursionError):
            if response.ok and isinstance(names := json.loads(response.body), list):
                return [str(name) for name in names]
        raise self.service.refusal(response, "read the app's screenshots")

    def required_artwork(self, watchface: bool) -> Sequence[str]:
        return () if watchface else ("icon_large", "banner")

    def bundle_faults(self, bundle: Bundle, is_release: bool) -> Iterator[tuple[str, str]]:
        info = bundle.appinfo
        missing = {field: key for field, key in _APPINFO_FIELDS.items() if field not in info}
        if not is_release and "watchapp" in info and dig(info, "watchapp", "watchface") is None:
            missing["watchapp.watchface"] = "pebble.watchapp.watchface"
        if missing:
            yield (
                f"The bundle's appinfo.json lacks what Rebble requires: {', '.join(missing)}.",
                f"Set {', '.join(dict.fromkeys(missing.values()))} in package.json, and build.",
            )
        targets = info.get("targetPlatforms")
        # The server wants a screenshot for each target of a new app, and we send one per binary.
        taken = platforms.NAMES if is_release else [item.name for item in bundle.platforms]
        for target in targets if isinstance(targets, list) else ():
            if target not in taken:
                yield (
                    f"targetPlatforms names {quoted(str(target))}, which has no binary here.",
                    "Remove it from pebble.targetPlatforms in package.json, and build.",
                )

    def writes(self, submission: Submission, standing: Standing) -> Writes:
        form = {"release_notes": submission.release_notes}
        files = [("pbw", submission.pbw)]
        if app_id := standing.account.app_id:
            release = Write("upload the release", f"/api/dp/app/{app_id}/release", form, files)
            return Writes((), release, list(_screenshot_writes(submission, standing)))
        form |= {
            "title": submission.name,
            "type": submission.type,
            "description": submission.description,
            "category": _CATEGORIES[submission.category],
            "source": submission.source,
        }
        if "timeline" in submission.bundle.capabilities:
            form["timeline_enabled"] = "true"
        artwork = {
            "icon_large": next(iter(submission.screenshots.values()))[0],
            **submission.artwork,
        }
        files += [(_ARTWORK_FIELDS[name], file) for name, file in artwork.items()]
        files += [
            (f"screenshot-{platform}-{number}", shot)
            for platform, shots in submission.screenshots.items()
            for number, shot in enumerate(shots, 1)
        ]
        name = {"name": _developer_name(submission)}
        enrol = Write("create your developer account", "/api/dp/onboard", json=name)
        return Writes(
            () if standing.account.developer_id else (enrol,),
            Write("upload the app", "/api/dp/submit", form, files),
        )

    def side_effects(self, submission: Submission, standing: Standing) -> list[str]:
        effects = []
        if not standing.account.developer_id:
            name = _developer_name(submission)
            effects.append(f'Create a developer account with the public name "{name}".')
        if not standing.account.app_id and "icon_large" not in submission.artwork:
            effects.append("Use the first screenshot as the large icon.")
        if not standing.account.app_id and "timeline" in submission.bundle.capabilities:
            effects.append("Turn on the timeline service for the app.")
        if not standing.listing or standing.listing.visible:
            effects.append("Be announced on Rebble's forum and Discord.")
        return effects

    def new_app_id(self, reply: dict[str, Any]) -> object:
        return reply.get("id")


def _developer_name(submission: Submission) -> str:
    return (submission.bundle.company or submission.name)[:60]


def _screenshot_writes(submission: Submission, standing: Standing) -> Iterator[Write]:
    """A release carries none. Each is a request, and a platform must keep one to five."""
    for platform, shots in submission.screenshots.items():
        path = f"/api/dp/app/{standing.account.app_id}/screenshots/{platform}"
        doing = f"delete an old {platform} screenshot"
        old = standing.screenshots[platform] if submission.replace_screenshots else ()
        deletions = [
            Write(doing, f"{path}/{quote(name, safe='')}", method="DELETE") for name in old
        ]
        for added, shot in enumerate(shots):
            while deletions and len(deletions) + added >= MAX_SCREENSHOTS:
                yield deletions.pop(0)
            yield Write(f"add the screenshot {shot.name}", path, files=[("screenshot", shot)])
        yield from deletions

"""Invented apps, and how each store and its search index would describe them."""

import hashlib
import uuid as uuids
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import format_datetime

from tests.fakes.bundles import make_pbw

# Stated apart from the product's table, so that a typo in either one shows.
RUNS = {
    "aplite": {"aplite"},
    "basalt": {"basalt", "aplite"},
    "chalk": {"chalk"},
    "diorite": {"diorite", "aplite"},
    "emery": {"emery", "basalt", "diorite", "aplite"},
    "flint": {"flint", "diorite", "aplite"},
    "gabbro": {"gabbro", "chalk"},
}


def id_of(text):
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


@dataclass
class App:
    title: str
    hearts: int | None = 0
    type: str = "watchface"
    author: str = "Example Works"
    description: str | None = "An invented app."
    builds: tuple = ("basalt", "emery")
    category: str = "Faces"
    version: str = "1.0"
    updated: datetime = datetime(2026, 3, 1, tzinfo=UTC)
    visible: bool = True
    id: str = ""
    uuid: str = ""
    pbw: bytes | None = None
    """What its download gives; by default a valid bundle."""
    older_builds: tuple = ()
    """Those of earlier releases, which Rebble lists it for too."""
    collections: tuple = ()
    screenshots: int = 2
    overrides: dict = field(default_factory=dict)
    """Fields of its JSON, as they should be sent."""

    def __post_init__(self):
        self.id = self.id or id_of(self.title)
        self.uuid = self.uuid or str(uuids.uuid5(uuids.NAMESPACE_OID, self.id))

    @property
    def developer_id(self):
        return id_of(f"developer {self.author}")

    @property
    def category_slug(self):
        return self.category.lower().replace("&", "and").replace(" ", "-")

    def runs_on(self, watch):
        return not RUNS[watch].isdisjoint(self.builds)

    def bundle(self):
        if self.pbw is not None:
            return self.pbw
        face = self.type == "watchface"
        return make_pbw(
            self.builds, uuid=self.uuid, name=self.title, version=self.version, watchface=face
        )

    def as_hit(self):
        return self._common(has_binary=True) | {"objectID": self.id} | self.overrides

    def as_listing(self, dialect, origin, watch):
        rebble = dialect == "rebble"
        date = (
            format_datetime(self.updated, usegmt=True)
            if rebble
            else self.updated.strftime("%Y-%m-%dT%H:%M:%S.000")
        )
        release = {"version": self.version, "published_date": date, "release_notes": "Fixes."}
        # Core's link is relative, and redirects.
        link = f"{origin}/pbw" if rebble else "/api/assets/pbw"
        listing = self._common(has_binary=rebble) | {
            "visible": self.visible,
            "created_at": date,
            "changelog": [release],
            "companions": {"ios": None, "android": None},
            "header_images": "" if rebble else [],
            "screenshot_images": [
                {"144x168": f"{origin}/img/{watch}/{number}.png"}
                for number in range(self.screenshots)
            ],
            "latest_release": release | {"pbw_file": f"{link}/{self.id}-{self.version}.pbw"},
            "hardware_platforms": [{"name": name, "sdk_version": "5.86"} for name in self.builds],
        }
        return listing | self.overrides

    def _common(self, has_binary):
        watches = {
            watch: {"supported": self.runs_on(watch), "firmware": {"major": 3}}
            | ({"has_binary": watch in self.builds} if has_binary else {})
            for watch in RUNS
        }
        phones = {"ios": {"supported": True}, "android": {"supported": True}}
        names = ("id", "uuid", "title", "author", "developer_id", "type", "category", "hearts")
        return {name: getattr(self, name) for name in names} | {
            "description": self.description,
            "capabilities": None,
            "website": None,
            "source": "",
            "compatibility": watches | phones,
        }

"""What publishing needs from a store. Core and Rebble each have a subclass of `Portal`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pebble_mcp.account.service import Service
from pebble_mcp.bundle import Bundle
from pebble_mcp.errors import NetworkError, NotFoundError
from pebble_mcp.platforms import Platform
from pebble_mcp.store.client import Store
from pebble_mcp.store.listing import APP, FACE, Listing

MAX_SCREENSHOTS = 5

Size = tuple[int, int]


@dataclass(frozen=True)
class File:
    name: str
    data: bytes = field(repr=False)
    media_type: str = "application/octet-stream"


@dataclass(frozen=True)
class Submission:
    """Everything that goes to the store, checked."""

    bundle: Bundle
    pbw: File
    version: str
    release_notes: str
    screenshots: Mapping[Platform, Sequence[File]]
    replace_screenshots: bool
    name: str
    description: str = ""
    category: str | None = None
    source: str = ""
    artwork: Mapping[str, File] = field(default_factory=dict)
    """By the keys of `Portal.artwork_sizes`."""

    @property
    def type(self) -> str:
        return FACE if self.bundle.watchface else APP


@dataclass(frozen=True)
class Account:
    developer_id: str | None
    """None until a developer account exists."""
    name: str | None
    app_id: str | None
    """This developer's app with the UUID in question."""


@dataclass(frozen=True)
class Standing:
    """What the store holds now."""

    account: Account
    listing: Listing | None
    """The app with the UUID, whoever owns it."""
    screenshots: Mapping[Platform, Sequence[str]]


@dataclass(frozen=True)
class Write:
    """One request that changes the store."""

    doing: str
    path: str
    form: Mapping[str, str] | None = None
    files: Sequence[tuple[str, File]] = ()
    json: Mapping[str, str] | None = None
    method: str = "POST"


@dataclass(frozen=True)
class Writes:
    before: Sequence[Write]
    upload: Write
    after: Sequence[Write] = ()


class Portal(ABC):
    dashboard: ClassVar[str]
    max_file_bytes: ClassVar[int | None]
    artwork_sizes: ClassVar[Mapping[str, Size]]
    keeps_patch_number: ClassVar[bool]
    """Whether it takes the manifest's version, rather than the bundle's two numbers."""
    conflict_advice: ClassVar[str]

    def __init__(self, service: Service, store: Store) -> None:
        self.service = service
        self.store = store

    @abstractmethod
    def account(self, bundle: Bundle) -> Account: ...

    @abstractmethod
    def screenshots(self, app_id: str, platform: Platform) -> list[str]:
        """A name for each screenshot that the store has for this very platform."""

    @abstractmethod
    def required_artwork(self, watchface: bool) -> Sequence[str]: ...

    def bundle_faults(self, bundle: Bundle, is_release: bool) -> Iterable[tuple[str, str]]:
        """What this store alone refuses in a bundle, each with its fix."""
        return ()

    @abstractmethod
    def writes(self, submission: Submission, standing: Standing) -> Writes: ...

    @abstractmethod
    def side_effects(self, submission: Submission, standing: Standing) -> list[str]:
        """What else `writes` brings about, as sentences for the preview."""

    @abstractmethod
    def new_app_id(self, reply: dict[str, Any]) -> object: ...

    def listing(self, app_id: str) -> Listing | None:
        """As it is now, never from the cache. None if the public cannot see it."""
        try:
            found = self.store.app(app_id, refresh=True)
        except NotFoundError:
            return None
        if found.stale:
            raise NetworkError(
                f"Could not read the app's listing from {self.service.name}.",
                "It did not answer, and an earlier copy would not show the newest version.",
                "Try again in a minute.",
            )
        return found.value

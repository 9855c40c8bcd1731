"""One appstore, as the tools and the other tiers use it."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pebble_mcp import work
from pebble_mcp.errors import (
    InputError,
    LimitError,
    NetworkError,
    NotFoundError,
    PebbleError,
    choose_from,
    quoted,
)
from pebble_mcp.platforms import DEFAULT, Platform
from pebble_mcp.settings import Settings
from pebble_mcp.store import details
from pebble_mcp.store.api import Api
from pebble_mcp.store.cache import Cache, Fetched, timestamp
from pebble_mcp.store.details import Comparison, Missing, Summary
from pebble_mcp.store.downloads import Download, Files
from pebble_mcp.store.filling import PARALLEL_REQUESTS, Filler, NoSuchListError, whole_store
from pebble_mcp.store.holds import Holds
from pebble_mcp.store.ids import parse_app_id, parse_developer_id, parse_uuid
from pebble_mcp.store.index import Index
from pebble_mcp.store.listing import Listing
from pebble_mcp.store.lists import Lists
from pebble_mcp.store.pages import TYPES, Found, Page, Sort, View, page_of
from pebble_mcp.store.search import Finder
from pebble_mcp.store.sites import site_of
from pebble_mcp.store.text import clean
from pebble_mcp.store.transport import Http

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_COMPARED = 20
MAX_SCREENSHOTS = 5
MAX_QUERY_BYTES = 500
"""Algolia refuses more than 512."""

_WHOLE_STORE_ORDERS: dict[str, Sort] = {
    "most-loved": "hearts",
    "all": "hearts",
    "recently-updated": "updated",
}
# The rest of a call is for the pages that are under way, and for the answer.
_SHARE_OF_A_CALL = 0.75
_UUID_SECONDS = 20
_DOWNLOAD_SECONDS = 25
_SIZE_SECONDS = 10


class Store:
    def __init__(self, settings: Settings) -> None:
        self.site = site_of(settings)
        folder = self.site.folder(settings.cache_dir)
        self._seconds = settings.call_seconds * _SHARE_OF_A_CALL
        self._http = Http(holds=Holds(folder / "holds"))
        cache = Cache(folder / "answers")
        self._api = Api(self.site, self._http, cache)
        self._files = Files(self.site, self._http, cache, folder / "files")
        filler = Filler(self._api, folder)
        index = Index(self.site, self._http, cache) if self.site.search_origin else None
        self._finder = Finder(index, filler)
        self._lists = Lists(self._api, filler)

    def link(self, app_id: str) -> str:
        """The listing's public page."""
        return self.site.link(app_id)

    def app(
        self, app_id: str, hardware: Platform = DEFAULT, *, refresh: bool = False
    ) -> Fetched[Listing]:
        """The listing with this id, link or UUID. `refresh` bypasses the cache; check `.stale`."""
        if uuid := parse_uuid(app_id):
            found = self.by_uuid(uuid, hardware, refresh=refresh)
        elif known := parse_app_id(app_id):
            found = self._one(f"id/{known}", hardware, refresh)
        else:
            raise InputError(
                f"{quoted(app_id)} is not a store id.",
                "An id has 24 hex digits. A listing's URL or an app's UUID serves too.",
                "Find the id with store_search.",
            )
        if found is None:
            raise NotFoundError(
                f"{self.site.title} has no app {uuid or parse_app_id(app_id)}.",
                "It may have been removed, or be in the other store (PEBBLE_MCP_STORE).",
                "Find the id with store_search.",
            )
        return found

    def by_uuid(
        self, uuid: str, hardware: Platform = DEFAULT, *, refresh: bool = False
    ) -> Fetched[Listing] | None:
        """The listing of the app with this UUID, or None if the store has none."""
        if self.site.finds_uuids:
            return self._one(f"uuid/{uuid.lower()}", hardware, refresh)
        view = View(hardware, refresh=refresh, seconds=min(self._seconds, _UUID_SECONDS))
        found = self._finder.with_uuid(uuid.lower(), view, self._deadline(view)).value
        if found.partial and not found.rows:
            raise NetworkError(
                f"No app with the UUID {uuid} was found so far.",
                "Only a part of the store has been read.",
                "Call again to read the rest.",
            )
        return self._one(f"id/{found.rows[0].id}", hardware, refresh) if found.rows else None

    def search(self, query: str, view: View | None = None) -> Page:
        """Apps that match, best first. With no query, the most loved."""
        view, query = view or View(), clean(query, MAX_QUERY_BYTES)
        sort = view.sort or "relevance"
        if not query:
            sort = "hearts" if sort == "relevance" else sort
            return self._list(whole_store(view.kind), view, sort, "The store")
        if parse_app_id(query) or parse_uuid(query):
            found = self._named(query, view)
        else:
            found = self._finder.search(query, view, sort, self._deadline(view))
        nothing = f"No {view.subject} match {quoted(query)}. Try fewer or other words."
        return page_of(found, view, sort, nothing)

    def collection(self, slug: str, view: View | None = None) -> Page:
        """`most-loved`, `all`, `recently-updated`, or one from the store's front page."""
        view, slug = view or View(), _slug(slug)
        if slug in _WHOLE_STORE_ORDERS:
            sort = view.sort or _WHOLE_STORE_ORDERS[slug]
            return self._list(whole_store(view.kind), view, sort, "The store")
        view = replace(view, kind=view.kind or "faces")
        with suppress(NoSuchListError):
            if slug:
                routes = [f"collection/{slug}/{view.kind}"]
                return self._list(routes, view, view.sort or "store", f"The collection {slug}")
        known = list(_WHOLE_STORE_ORDERS)
        with suppress(NetworkError):
            known += self._api.collections(str(view.kind), view.hardware)
        raise NotFoundError(
            f"There is no collection {quoted(slug)} of {view.kind}.",
            "Each store has its own. Categories, such as games, are in store_category.",
            choose_from(slug, dict.fromkeys(known)),
        )

    def category(self, slug: str, view: View | None = None) -> Page:
        view, slug = view or View(), _slug(slug)
        # Every face is in this one, so the catalogue of faces need not be read twice.
        routes = whole_store("faces") if slug == "faces" else [f"category/{slug}"]
        return self._list(routes, view, view.sort or "hearts", f"The category {slug}")

    def developer(self, developer: str, view: View | None = None) -> Page:
        """The apps of the developer with this id, page or name."""
        view, name = view or View(), clean(developer, MAX_QUERY_BYTES)
        if not name:
            raise InputError("No developer was named.", "The text is empty.", "Give a name or id.")
        deadline = self._deadline(view)
        known = parse_developer_id(name)
        name, accounts = (known, [known]) if known else self._finder.developer(name, view, deadline)
        sort = view.sort or "hearts"
        try:
            found = self._lists.read([f"dev/{item}" for item in accounts], view, sort, deadline)
        except NoSuchListError:
            found = Fetched(Found([]), time.time())
        if len(accounts) > 1:
            found.value.notes.append(f"{len(accounts)} accounts bear it: {', '.join(accounts)}.")
        return page_of(found, view, sort, f"The developer {name} has no {view.subject}.")

    def screenshots(self, app: Listing) -> list["Image"]:
        """Those of the listing's first five that can be had."""
        links = app.screenshots[:MAX_SCREENSHOTS]
        return list(filter(None, work.in_parallel(self._files.screenshot, links, MAX_SCREENSHOTS)))

    def compare(
        self, app_ids: Sequence[str], hardware: Platform = DEFAULT, *, refresh: bool = False
    ) -> Comparison:
        """In the order given. Ids that lead nowhere are named, and fail it only if all do."""
        asked = list(dict.fromkeys(parse_app_id(item) or item for item in app_ids))
        if not 0 < len(asked) <= MAX_COMPARED:
            raise (LimitError if asked else InputError)(
                f"Cannot compare {len(asked)} apps.",
                f"It takes from 1 to {MAX_COMPARED}.",
                "Give the ids of the apps, from store_search.",
            )
        deadline = time.monotonic() + self._seconds

        def look_up(app_id: str) -> Fetched[Summary] | PebbleError:
            try:
                app = self.app(app_id, hardware, refresh=refresh)
            except (InputError, NetworkError) as error:
                return error
            seconds = min(_SIZE_SECONDS, max(deadline - time.monotonic(), 0.1))
            size = self._files.bundle_size(app.value, seconds)
            return app.holding(replace(details.summary(app.value, hardware), size_bytes=size))

        answers = dict(zip(asked, work.in_parallel(look_up, asked, PARALLEL_REQUESTS), strict=True))
        failures = {key: item for key, item in answers.items() if isinstance(item, PebbleError)}
        found = [item for item in answers.values() if isinstance(item, Fetched)]
        if not found:
            raise failures[asked[0]]
        unsized = any(item.value.size_bytes is None for item in found)
        return Comparison(
            results=[item.value for item in found],
            missing=[Missing(clean(key, 60), item.what) for key, item in failures.items()] or None,
            fetched_at=timestamp(min(item.at for item in found)),
            stale=any(item.stale for item in found) or None,
            note="Where size_bytes is absent, no bundle could be reached." if unsized else None,
        )

    def download(self, app_id: str, dest_dir: Path | None = None) -> Download:
        """Save the newest release, checked. By default it goes to a bounded place in the cache."""
        app = self.app(app_id, refresh=True)
        saved = self._files.save_bundle(app.value, dest_dir, _DOWNLOAD_SECONDS)
        return replace(saved, stale=app.stale)

    def close(self) -> None:
        self._http.close()

    def _deadline(self, view: View) -> float:
        return time.monotonic() + (view.seconds or self._seconds)

    def _one(self, route: str, hardware: Platform, refresh: bool) -> Fetched[Listing] | None:
        found = self._api.one(route, hardware, refresh)
        return found.holding(found.value[0]) if found.value else None

    def _list(self, routes: Sequence[str], view: View, sort: Sort, name: str) -> Page:
        found = self._lists.read(routes, view, sort, self._deadline(view))
        return page_of(found, view, sort, f"{name} has no {view.subject}.")

    def _named(self, name: str, view: View) -> Fetched[Found]:
        """The one app with this id or UUID, as a search finds it."""
        try:
            fetched = self.app(name, view.hardware, refresh=view.refresh)
        except NotFoundError:
            return Fetched(Found([]), time.time())
        app = fetched.value
        if view.hardware in app.platforms and TYPES.get(view.kind or "", app.type) == app.type:
            return fetched.holding(Found([app.row(view.hardware)], total=1))
        note = f"That is the {app.type} {app.title} ({app.id}); store_app describes it."
        return fetched.holding(Found([], notes=[note]))


def _slug(name: str) -> str:
    """`Most Loved` as `most-loved`. Nothing in it can leave its place in a path."""
    return re.sub(r"[^a-z0-9_]+", "-", name[:80].lower().replace("&", "and")).strip("-")

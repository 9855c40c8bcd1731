"""Finding apps and developers: by the store's index where it can answer, else by the catalogue."""

from collections.abc import Callable
from dataclasses import replace

from pebble_mcp.errors import InputError, NetworkError, NotFoundError, quoted
from pebble_mcp.store import matching, words
from pebble_mcp.store.cache import Fetched
from pebble_mcp.store.catalogue import ORDERS, Shelf
from pebble_mcp.store.filling import Filler, whole_store
from pebble_mcp.store.index import FEW_HITS, MAX_HITS, Hits, Index
from pebble_mcp.store.listing import MAX_TITLE_BYTES, Row, ordered
from pebble_mcp.store.pages import TYPES, Found, Sort, View
from pebble_mcp.store.text import clean

_MAX_NAMESAKES = 5


class Finder:
    def __init__(self, index: Index | None, filler: Filler) -> None:
        self._index = index
        self._filler = filler

    def search(self, query: str, view: View, sort: Sort, deadline: float) -> Fetched[Found]:
        return self._either(
            lambda index: _ranked(index, query, view, sort),
            lambda shelf: matching.search(shelf, query, sort, view.end + 1),
            view,
            deadline,
        )

    def with_uuid(self, uuid: str, view: View, deadline: float) -> Fetched[Found]:
        """The apps with this UUID, which on Rebble can be several, the most loved first."""

        def from_index(index: Index) -> Fetched[Found]:
            hits = index.hits(uuid, None, FEW_HITS, view.refresh)
            rows = [app.row(view.hardware) for app in hits.value.listings if app.uuid == uuid]
            return hits.holding(Found(ordered(rows, "hearts"), "index"))

        def from_shelf(shelf: Shelf) -> Found:
            return Found(shelf.where("uuid = ?", [uuid], ORDERS["hearts"], FEW_HITS))

        # One app is not worth reading the whole store again.
        return self._either(from_index, from_shelf, replace(view, refresh=False), deadline)

    def developer(self, name: str, view: View, deadline: float) -> tuple[str, list[str]]:
        """The name as the store spells it, and the ids of the accounts that bear it."""

        def from_index(index: Index) -> Fetched[Found]:
            hits = index.hits(name, None, MAX_HITS, view.refresh)
            rows = [app.row(view.hardware) for app in hits.value.listings]
            return hits.holding(Found(rows, "index"))

        found = self._either(
            from_index,
            lambda shelf: Found(matching.by_author(shelf, name, MAX_HITS)),
            replace(view, kind=None, refresh=False),
            deadline,
        ).value
        rows = _by_closest_name([row for row in found.rows if row.developer_id], name)
        accounts = {str(row.developer_id): row.author for row in ordered(rows, "hearts")}
        if not accounts:
            raise NotFoundError(
                f"Found no developer named {quoted(name)}.",
                " ".join(found.notes) or f"No author of {view.hardware} apps has such a name.",
                "Find one of their apps with store_search; store_app gives its developer_id.",
            )
        if len(set(map(words.key, accounts.values()))) > 1 or len(accounts) > _MAX_NAMESAKES:
            raise InputError(
                f"{quoted(name)} fits {len(accounts)} developers.",
                "Those with the most loved apps are under `developers`.",
                "Call again with the id or the whole name of one.",
                developers=[{"id": key, "name": accounts[key]} for key in list(accounts)[:10]],
            )
        return next(iter(accounts.values())), list(accounts)

    def _either(
        self,
        from_index: Callable[[Index], Fetched[Found] | None],
        from_shelf: Callable[[Shelf], Found],
        view: View,
        deadline: float,
    ) -> Fetched[Found]:
        notes = []
        try:
            if self._index and (answer := from_index(self._index)):
                return answer
        except NetworkError as error:
            notes.append(f"The store's index was not used. {error.what}")
        answer = self._filler.look(whole_store(view.kind), view, deadline, from_shelf)
        answer.value.notes += notes
        return answer


def _ranked(index: Index, query: str, view: View, sort: Sort) -> Fetched[Found] | None:
    """None if the index cannot give this order, or this many rows."""
    # Hits carry no dates, and Algolia reads a query of only signs as "everything".
    if sort == "updated" or not words.split(query):
        return None
    for count in (FEW_HITS, MAX_HITS) if sort == "relevance" else (MAX_HITS,):
        hits = index.hits(query, view.kind, count, view.refresh)
        found = _fitting(hits.value, query, view, sort)
        if hits.value.whole or (sort == "relevance" and len(found.rows) > view.end):
            return hits.holding(found)
    return None


def _fitting(hits: Hits, query: str, view: View, sort: Sort) -> Found:
    key = words.key(clean(query, MAX_TITLE_BYTES))
    apps = list({app.id: app for app in hits.listings}.values())
    # Only among the first hits, so that every page of a search agrees on the order.
    apps[:FEW_HITS] = sorted(apps[:FEW_HITS], key=lambda app: words.key(app.title) != key)
    apps = [app for app in apps if view.kind is None or app.type == TYPES[view.kind]]
    rows = [app.row(view.hardware) for app in apps if view.hardware in app.platforms]
    found = Found(ordered(rows, sort), "index", total=len(rows) if hits.whole else None)
    for best in apps[:1]:
        if view.hardware not in best.platforms and (not rows or words.key(best.title) == key):
            found.notes.append(f"{best.title} ({best.id}) does not run on {view.hardware}.")
    return found


def _by_closest_name(rows: list[Row], name: str) -> list[Row]:
    key, asked = words.key(name), words.split(name)

    def has_words(author: str, fits: Callable[[str, str], bool]) -> bool:
        parts = words.of_name(author)
        return bool(asked) and all(any(fits(part, word) for part in parts) for word in asked)

    tests: list[Callable[[str], bool]] = [
        lambda author: words.key(author) == key,
        lambda author: has_words(author, str.startswith),
        lambda author: has_words(author, lambda a, b: a == b or words.one_typo_apart(a, b)),
    ]
    for test in tests:
        if close := [row for row in rows if test(row.author)]:
            return close
    return []

"""Searching the catalogue: titles first, then authors and descriptions, then looser readings."""

from collections.abc import Iterable
from itertools import accumulate

from pebble_mcp.store import words
from pebble_mcp.store.catalogue import ORDERS, Shelf
from pebble_mcp.store.listing import MAX_TITLE_BYTES, Row, ordered
from pebble_mcp.store.pages import Found
from pebble_mcp.store.text import clean

# With fewer matches than this, the query may hold a typo or be a sentence.
_FEW = 3
_SHORTEST_CORRECTED = 4
_MAX_CORRECTIONS = 6
_MAX_NEAR_TITLES = 100
_MAX_RANKED = 1000
_LONGEST_PHRASE = 3
# From this length on, a title one typo away is likelier than one that begins the same.
_TELLING_LENGTH = 6
_BY_HEARTS = ORDERS["hearts"]
# The count of digits stands in for a logarithm, which not every SQLite has.
_BY_RELEVANCE = "bm25(texts, 8, 4, 1) * (8 + length(hearts)), hearts DESC, id"


def search(shelf: Shelf, query: str, sort: str, wanted: int) -> Found:
    """At least the first `wanted` matches. Their order does not depend on how many that is."""
    return _Search(shelf, query, sort, max(wanted, _FEW)).run()


def by_author(shelf: Shelf, name: str, limit: int) -> list[Row]:
    """Apps whose author has these words, or failing that, words one typo away."""
    asked = words.split(name)[: words.MAX_QUERY_WORDS]
    if not asked:
        return []
    for expression in (
        f'"{words.key(name)}"',
        _all(map(_prefix, asked)),
        _all(_corrected(shelf, word, _prefix(word)) for word in asked),
    ):
        if rows := shelf.matching(f"author: ({expression})", _BY_HEARTS, limit):
            return rows
    return []


class _Search:
    def __init__(self, shelf: Shelf, query: str, sort: str, wanted: int) -> None:
        self._shelf = shelf
        self._title = clean(query, MAX_TITLE_BYTES)
        self._key = words.key(self._title)
        self._words = list(dict.fromkeys(words.split(query)))[: words.MAX_QUERY_WORDS]
        self._sort = sort
        self._wanted = wanted
        self._found: dict[str, Row] = {}
        self._guessed: set[str] = set()

    def run(self) -> Found:
        same = self._titled([self._key], self._wanted + _MAX_NEAR_TITLES)
        self._add(sorted(same, key=lambda row: row.title != self._title))
        notes = self._by_words() if self._words else []
        rows = list(self._found.values())
        return Found(ordered(rows, self._sort), notes=notes)

    def _by_words(self) -> list[str]:
        whole = _all(f'"{word}"' for word in self._words)
        subject = words.subject(self._words)
        # A prefix is dear to look up, and in a sentence only the last word may be unfinished.
        term = _stem if len(subject) > _LONGEST_PHRASE else _stem_prefix
        terms = [*map(term, subject[:-1]), _stem_prefix(subject[-1])]
        self._match(f"title: ({whole})", _BY_HEARTS)
        near = self._near_titles() if self._is_thin else []
        self._add(row for row in near if self._begins_words_of(row.title))
        self._match(f"author: ({whole})", _BY_HEARTS)
        if len(self._key) >= _TELLING_LENGTH:
            self._guess(near)
        if len(subject) <= _LONGEST_PHRASE:
            self._match(f"title: ({_all(map(_prefix, self._words))})", _BY_HEARTS)
        self._guess(near)
        self._match(_all(terms), _BY_RELEVANCE)
        if not self._is_thin:
            return []
        self._add(near)
        loose = [_corrected(self._shelf, *pair) for pair in zip(subject, terms, strict=True)]
        if loose != terms:
            self._match(f"{{title author}}: ({_all(loose)})", _BY_HEARTS)
            self._match(_all(loose), _BY_RELEVANCE)
        if self._found or len(subject) == 1:
            return []
        self._match(_some(self._shelf, loose), _BY_RELEVANCE)
        return ["No app has all of the words; these have some."] if self._found else []

    @property
    def _is_thin(self) -> bool:
        # In another order than relevance, a loose match would push out a true one.
        return len(self._found.keys() - self._guessed) < (_FEW if self._sort == "relevance" else 1)

    def _guess(self, rows: list[Row]) -> None:
        if self._sort == "relevance":
            self._guessed |= {row.id for row in rows} - self._found.keys()
            self._add(rows)

    def _match(self, expression: str, order: str) -> None:
        if len(self._found) - len(self._guessed) < self._wanted or self._sort != "relevance":
            limit = self._wanted + len(self._found)
            self._add(self._shelf.matching(expression, ORDERS.get(self._sort, order), limit))

    def _add(self, rows: Iterable[Row]) -> None:
        for row in rows:
            self._found.setdefault(row.id, row)

    def _titled(self, keys: list[str], limit: int) -> list[Row]:
        sizes = ", ".join({str(len(key)) for key in keys})
        condition = f"size IN ({sizes}) AND key IN ({', '.join('?' * len(keys))})"
        return self._shelf.where(condition, keys, ORDERS.get(self._sort, _BY_HEARTS), limit)

    def _near_titles(self) -> list[Row]:
        keys = _typos(self._shelf, "apps", self._key)[:_MAX_NEAR_TITLES]
        rows = self._titled(keys, _MAX_NEAR_TITLES) if keys and len(self._key) > 1 else []
        typed = self._title.lower()
        return sorted(rows, key=lambda row: not words.one_typo_apart(row.title.lower(), typed))

    def _begins_words_of(self, title: str) -> bool:
        parts = words.of_name(title)
        return all(any(part.startswith(word) for part in parts) for word in self._words)


def _all(terms: Iterable[str]) -> str:
    return " AND ".join(terms)


def _prefix(word: str) -> str:
    # A word holds only letters and digits, so nothing in it is FTS5 syntax.
    return f'"{word}"*' if len(word) > 1 else f'"{word}"'


def _stem_prefix(word: str) -> str:
    return _prefix(words.stem(word))


def _stem(word: str) -> str:
    return f'"{words.stem(word)}"'


def _any(terms: list[str]) -> str:
    return terms[0] if len(terms) == 1 else f"({' OR '.join(terms)})"


def _corrected(shelf: Shelf, word: str, term: str) -> str:
    """The word's term; if few names hold it, also the commonest words that are one typo away."""
    terms = [term]
    if len(word) >= _SHORTEST_CORRECTED and _uses(shelf, word) < _FEW:
        typos = sorted(_typos(shelf, "spellings", word), key=lambda typo: -_uses(shelf, typo))
        terms += [term for typo in typos[:_MAX_CORRECTIONS] for term in (f'"{typo}"', _stem(typo))]
    return _any(list(dict.fromkeys(terms)))


def _some(shelf: Shelf, terms: list[str]) -> str:
    """Any of the terms. Ranking is dear, so the commonest add to a score but cannot make one."""
    counts = {term: _count(shelf, term) for term in terms}
    rarest = sorted(filter(counts.get, terms), key=counts.__getitem__) or terms
    reach = accumulate(counts[term] for term in rarest)
    rare = rarest[: max(sum(total <= _MAX_RANKED for total in reach), 1)]
    return _any(rare) if rare == rarest else _all([_any(rare), _any(rarest)])


def _uses(shelf: Shelf, word: str) -> int:
    return _count(shelf, f'{{title author}}: "{word}"')


def _count(shelf: Shelf, expression: str) -> int:
    sql = "SELECT count(*) FROM texts WHERE texts MATCH ?"
    return int(shelf.db.execute(sql, [expression]).fetchone()[0])


def _typos(shelf: Shelf, table: str, key: str) -> list[str]:
    """The table's keys that are one typo from `key`."""
    # One typo spares either the start or the end. A character between them allows for a swap.
    middle = len(key) // 2
    sql = f"SELECT key FROM {table} WHERE size BETWEEN ? AND ? AND (key GLOB ? OR key GLOB ?)"
    values = [len(key) - 1, len(key) + 1, f"{key[:middle]}*", f"*{key[middle + 1 :]}"]
    found = dict.fromkeys(str(row[0]) for row in shelf.db.execute(sql, values))
    return [other for other in found if words.one_typo_apart(key, other)]

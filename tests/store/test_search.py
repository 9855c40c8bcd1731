import random
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp import settings
from pebble_mcp.store import words
from pebble_mcp.store.client import Store
from pebble_mcp.store.pages import View
from tests.fakes.store import HTML, App, Response
from tests.fakes.store_titles import Inventor, mistyped
from tests.store.shop import by_hearts, faces, titles

SKYGLASS = App("Skyglass", 40, description="Forecast at a glance.")
STOCK = [
    SKYGLASS,
    App("Skyglass Weather Pro", 900, description="Hourly rain graph."),
    App("Café Crème", 3, author="Zoë Quill"),
    App("Harbour", 20, description="Tide tables and the moon phase."),
    App("Stopwatch", 70, "watchapp", description="Laps. Counts many hearts."),
    App("Orbit", 500, builds=("chalk",)),
    App("Relic", 1, builds=("aplite",)),
]


@pytest.fixture(params=["index", "catalogue"])
def source(request, serve, dialect):
    serve(dialect, STOCK, index=request.param == "index")
    return request.param


def test_each_way_of_asking(tools, source):
    for query, title in {
        "Skyglass": "Skyglass",
        " “SKYGLASS” ": "Skyglass",
        "cafe creme": "Café Crème",
        "CAFE\u0301": "Café Crème",
        "stopwtach": "Stopwatch",
        "harb": "Harbour",
        "zoe quill": "Café Crème",
        "is there a watchface that shows the moon phase?": "Harbour",
        "I would like tide tables for sailing in Cornwall": "Harbour",
    }.items():
        answer = tools.ok("store_search", query=query)
        assert (titles(answer)[0], answer["source"]) == (title, source), query
    assert answer["coverage"] in (f"all{count} faces and apps for emery" for count in ("", " 6"))
    assert answer["results"][0] == {
        "id": STOCK[3].id,
        "title": "Harbour",
        "author": "Example Works",
        "hearts": 20,
        "summary": "Tide tables and the moon phase.",
        "type": "watchface",
        "native": True,
    }


def test_by_uuid_id_or_link(tools, source):
    for query in (SKYGLASS.uuid.upper(), SKYGLASS.id, f"https://apps.repebble.com/{SKYGLASS.id}"):
        assert titles(tools.ok("store_search", query=query)) == ["Skyglass"]
    assert tools.ok("store_search", query="0" * 32)["results"] == []
    unfit = tools.ok("store_search", query=STOCK[5].id)
    assert (unfit["results"], "Orbit" in unfit["note"]) == ([], True)


def test_filters(tools, source):
    assert tools.ok("store_search", query="orbit")["results"] == []
    assert titles(tools.ok("store_search", query="orbit", hardware="Time Round")) == ["Orbit"]
    assert tools.ok("store_search", query="relic")["results"][0]["native"] is False
    assert titles(tools.ok("store_search", query="example", type_string="apps")) == ["Stopwatch"]
    assert titles(tools.ok("store_search", max_results=2)) == ["Skyglass Weather Pro", "Stopwatch"]


def test_finding_nothing_echoes_the_question(tools, source):
    answer = tools.ok("store_search", query="xylophone")
    assert (answer["returned"], answer["has_more"]) == (0, False)
    assert "'xylophone'" in answer["note"]


@pytest.mark.parametrize("index", [True, False])
def test_order_and_pages(tools, serve, index):
    apps = faces(120)
    serve("core", [*apps, App("Pace", 9999)], index=index)
    for sort, expected in {
        "hearts": by_hearts(apps),
        "updated": [app.title for app in sorted(apps, key=lambda app: app.updated)][::-1],
    }.items():
        answer = tools.ok("store_search", query="Face", sort=sort, offset=110, type_string="faces")
        # The stand-in index takes Pace for a typo, as Algolia would.
        assert titles(answer) in (expected[110:], expected[109:119]), sort
    pages = [tools.ok("store_search", query="face", max_results=40, offset=n) for n in (0, 40, 80)]
    assert len({title for page in pages for title in titles(page)}) == 120


def test_the_index_takes_one_request_and_a_repeat_none(tools, serve, dialect):
    store = serve(dialect, STOCK, index=True)
    first = tools.ok("store_search", query="skyglass")
    assert tools.ok("store_search", query="Skyglass")["results"] == first["results"]
    assert [request.method for request in store.requests] == ["POST"]
    assert store.requests[0].json["tagFilters"] == []
    tools.ok("store_search", query="skyglass", refresh=True)
    assert len(store.requests) == 2


def test_the_index_is_asked_further_when_few_hits_fit(tools, serve):
    serve("rebble", [*faces(150), App("Round face", 0, builds=("chalk",))], index=True)
    answer = tools.ok("store_search", query="face", hardware="chalk")
    assert (titles(answer), answer["has_more"], answer["source"]) == (
        ["Round face"],
        False,
        "index",
    )


def test_more_hits_than_the_index_gives_are_sorted_by_the_catalogue(tools, serve):
    store = serve("core", STOCK, index=True)
    store.fail(Response(200, {"hits": [SKYGLASS.as_hit()], "nbHits": 5000}), path="/query")
    answer = tools.ok("store_search", query="skyglass", sort="hearts")
    assert (titles(answer), answer["source"]) == (by_hearts(STOCK[:2]), "catalogue")


@pytest.mark.parametrize(
    "reply",
    [Response(403, {"message": "Invalid key"}), Response(200, HTML), Response(200, {"hits": 3})],
)
def test_the_catalogue_stands_in_for_a_broken_index(tools, serve, reply):
    store = serve("core", STOCK, index=True)
    store.fail(reply, path="/query")
    for query, title in (("skyglass", "Skyglass"), ("harbour", "Harbour")):
        answer = tools.ok("store_search", query=query)
        assert (titles(answer)[0], answer["source"]) == (title, "catalogue")
        assert "index was not used" in answer["note"]
    assert len(store.seen("/query")) == 1


def test_titles_as_developers_write_them(tools, serve):
    wanted = {
        "time style": "TimeStyle",
        "skyglass": "Sky Glass Weather",
        "weather": "Sky Glass Weather",
        "strasse": "Straße",
        "sondag": "Søndag",
        "农历": "中国农历表盘",
        "часы": "Часы",
        "beer oclock": "Beer O’Clock",
        "kodi": "Remote for Kodi™",
        "+": "+",
        "The Watch": "The Watch",
        "NOT OR": 'NOT "OR" *',
        "dub 91": "91Dub",
        "how many hearts has Harbour?": "Harbour",
    }
    others = [App("Feather", 999), App("Pulse", 999, description="Heart rate."), *faces(9)]
    serve("core", [*(App(title) for title in set(wanted.values())), *others])
    assert {query: titles(tools.ok("store_search", query=query))[0] for query in wanted} == wanted
    assert titles(tools.ok("store_search", query="weather", sort="hearts")) == ["Sky Glass Weather"]


def test_a_sentence_finds_plurals_and_singulars(tools, serve):
    wanted = App("Harbour Tides", description="Batteries, step counting and a phase of the moon.")
    serve("core", [wanted, App("Moon", 99), *faces(9)])
    answer = tools.ok("store_search", query="a tide face with battery, steps, phases and the moon")
    assert (titles(answer), "note" in answer) == (["Harbour Tides"], False)


def test_exact_titles_and_typos_in_a_crowded_store(serve):
    apps = list(map(Inventor().app, range(1000)))
    serve("core", apps)
    chance, found = random.Random(1), 0
    with closing(Store(settings.load())) as store:
        for app in apps[::8]:
            assert store.search(app.title).results[0].title == app.title
            rows = store.search(mistyped(app.title, chance), View(limit=3)).results
            found += app.id in [row.id for row in rows]
        for query in ("time", "tim", "simple wether", "dark moon tide calendar train"):
            whole = store.search(query, View(limit=12)).results
            pages = (store.search(query, View(limit=2, offset=at)) for at in range(0, 12, 2))
            assert [row for page in pages for row in page.results] == whole
    assert found >= 0.95 * len(apps[::8])


def test_no_query_is_syntax(tools, serve):
    serve("core", STOCK)

    @given(st.text() | st.text("\"*:^(){}-+,' aNOTR\0²[?", max_size=12))
    def answers(query):
        assert tools.ok("store_search", query=query)["source"] in ("catalogue", "store")

    answers()
    assert titles(tools.ok("store_search", query="harbour " * 100_000)) == ["Harbour"]


@given(st.text("abc", max_size=5), st.text("abc", max_size=5))
def test_one_typo_is_one_edit(word, other):
    splits = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    edits = {head + tail[1:2] + tail[:1] + tail[2:] for head, tail in splits}
    for letter in ("", *"abc"):
        edits |= {head + letter + tail[skip:] for head, tail in splits for skip in (0, 1)}
    assert all(words.one_typo_apart(word, edit) for edit in edits - {word})
    assert words.one_typo_apart(word, other) == (other in edits - {word})

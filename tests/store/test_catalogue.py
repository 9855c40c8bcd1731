import json
import random
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from pebble_mcp import settings
from pebble_mcp.store import catalogue
from pebble_mcp.store.client import Store
from pebble_mcp.store.pages import View
from pebble_mcp.work import Cancelled, Work
from tests.clients import Toolbox, run_command
from tests.fakes.store import HTML, App, Response
from tests.store.shop import by_hearts, faces, kept, titles

ALL_FACES = "/api/v1/apps/collection/all/faces"


@pytest.fixture
def store(serve):
    store = serve("core", faces(60))
    store.page_size = 5
    return store


def offsets(store):
    return [int(request.query["offset"]) for request in store.seen(ALL_FACES)]


def interfere(store, answers):
    """Give these answers in place of the pages at their offsets."""

    def page(request):
        answer = answers.get(int(request.query["offset"]))
        return answer or store.collection(request, "all", "faces")

    store.route("GET", ALL_FACES, page)


def edit(statement):
    with closing(sqlite3.connect(kept("*.sqlite")[0])) as db, db:
        return db.execute(statement).fetchall()


def age(hours):
    seconds = hours * 3600
    edit(f"UPDATE lists SET started = started - {seconds}, finished = finished - {seconds}")


def test_it_is_filled_politely_with_progress_and_outlives_the_server(tools, store):
    def page(request):
        if 0 < int(request.query["offset"]) <= 20:
            together.wait(10)
        return store.collection(request, "all", "faces")

    store.latency, together, heard = 0.03, threading.Barrier(4), []
    store.route("GET", ALL_FACES, page)
    tools.pipeline.call("store_search", {"query": "face"}, caller=Work(heard.append))
    assert store.busiest == 4
    assert sorted(offsets(store)) == list(range(0, 65, 5))
    assert any("60 apps" in item.message for item in heard)
    store.requests.clear()
    with Toolbox() as restarted:
        assert titles(restarted.ok("store_search", query="face 17"))[0] == "Face 17"
        assert restarted.ok("store_collection")["coverage"] == "all 60 faces for emery"
    assert store.requests == []


def test_a_page_that_fails_is_a_gap_that_the_next_call_fills(tools, store):
    answers = {10: Response(404, HTML), 35: Response(200, HTML)}
    interfere(store, answers)
    answer = tools.ok("store_collection")
    assert (answer["partial"], answer["coverage"]) == (True, "only 50 faces for emery")
    assert "Call again" in answer["note"]
    answers.clear()
    store.requests.clear()
    answer = tools.ok("store_collection")
    assert (titles(answer), "partial" in answer) == (by_hearts(store.apps)[:10], False)
    assert sorted(offsets(store)) == [10, 35]


def test_a_short_page_loses_nothing(tools, store):
    listed = sorted(store.apps, key=lambda app: app.id, reverse=True)
    rows = [app.as_listing("core", store.url, "emery") for app in listed[10:12]]
    interfere(store, {10: {"data": rows, "links": {"nextPage": "more"}}})
    assert tools.ok("store_collection")["total"] == 60


def test_a_store_that_ignores_offset_is_not_read_for_ever(tools, store):
    rows = [app.as_listing("core", store.url, "emery") for app in store.apps[:5]]
    store.fail(Response(200, {"data": rows, "links": {"nextPage": "more"}}), path=ALL_FACES)
    assert tools.ok("store_collection")["partial"]
    assert len(offsets(store)) == 5


def read_one_page(client):
    work = Work(lambda progress: work.cancelled.set())
    with pytest.raises(Cancelled):
        work.run(lambda: client.search("face"))


def test_when_time_runs_out_the_most_loved_come_first_and_the_rest_later(store):
    with closing(Store(settings.load())) as client:
        read_one_page(client)
        page = client.collection("most-loved", View(kind="faces", limit=5, seconds=1e-9))
        assert (page.partial, page.total) == (True, None)
        assert [row.title for row in page.results] == by_hearts(store.apps)[:5]
        assert client.collection("most-loved", View(kind="faces")).total == 60
    assert offsets(store).count(0) == 1


def test_cancelling_stops_the_requests_and_keeps_the_pages(tools, store):
    with closing(Store(settings.load())) as client:
        read_one_page(client)
    assert offsets(store) == [0]
    assert tools.ok("store_collection")["total"] == 60
    assert offsets(store).count(0) == 1


@pytest.mark.parametrize("renewal", ["refresh", "age"])
def test_a_new_reading_adds_changes_and_removes(tools, store, renewal):
    tools.ok("store_search", query="face")
    store.apps[0].title, store.apps[1].visible, store.apps[2].hearts = "Renamed", False, 99_999
    store.add("Newcomer")
    assert tools.ok("store_search", query="renamed")["results"] == []
    if renewal == "age":
        age(hours=2)
    answer = tools.ok("store_collection", refresh=renewal == "refresh")
    assert (titles(answer)[0], answer["total"]) == ("Face 2", 60)
    for query, there in {"Renamed": 1, "Newcomer": 1, "Face 0": 0, "Face 1": 0}.items():
        assert titles(tools.ok("store_search", query=query)).count(query) == there
    assert edit("SELECT count(*) FROM apps") == [(60,)]


def test_an_app_that_changes_on_one_list_stays_on_the_others(tools, store):
    tools.ok("store_collection")
    store.apps[0].title = "Renamed"
    tools.ok("store_developer", developer_id=store.apps[0].developer_id)
    answer = tools.ok("store_search", query="renamed", type_string="faces")
    assert (titles(answer), answer["coverage"]) == (["Renamed"], "all 60 faces for emery")


def test_a_long_list_is_kept_for_a_day(tools, serve):
    store = serve("core", faces(1001))
    tools.ok("store_collection")
    for hours, readings in ((23, 1), (2, 2)):
        age(hours)
        tools.ok("store_collection")
        assert offsets(store).count(0) == readings


def test_it_is_stale_while_the_store_is_gone(tools, store):
    before = tools.ok("store_search", query="face 3")
    age(hours=30)
    store.stop()
    for _ in range(2):
        after = tools.ok("store_search", query="face 3")
        assert (after["results"], after["stale"]) == (before["results"], True)
        assert after["fetched_at"] < before["fetched_at"]
        assert "partial" not in after


def test_damage_is_mended(tools, store):
    store.page_size = 100
    expected = tools.ok("store_search", query="face 3")["results"]
    (path,) = kept("*.sqlite")
    intact, chance = path.read_bytes(), random.Random(1)
    pages = (
        intact[:at] + chance.randbytes(4096) + intact[at + 4096 :]
        for at in range(0, len(intact), 3 * 4096)
    )
    for damaged in (b"", b"not a database" * 99, intact[: len(intact) // 2], *pages):
        path.write_bytes(damaged)
        assert tools.ok("store_search", query="face 3")["results"] == expected


def test_a_file_emptied_during_a_fill_is_filled_from_the_top(store):
    def empty_once(progress):
        if offsets(store) == [0]:
            kept("*.sqlite")[0].write_bytes(b"")

    with closing(Store(settings.load())) as client:
        assert Work(empty_once).run(lambda: client.collection("all")).total == 60


def test_processes_share_one_reading(store):
    store.latency = 0.1
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda _: run_command("call", "store_collection"), range(2)))
    for run in runs:
        assert titles(json.loads(run.stdout)) == by_hearts(store.apps)[:10], run.stderr
    assert offsets(store).count(0) == 1


def test_the_oldest_lists_make_room(serve):
    apps = [App(f"Face {n}", author=f"Author {n}") for n in range(catalogue.MAX_LISTS + 3)]
    serve("core", apps)
    with closing(Store(settings.load())) as client:
        for app in apps:
            assert client.developer(app.developer_id).total == 1
    assert {title for (title,) in edit("SELECT title FROM apps")} == {app.title for app in apps[3:]}


def test_a_cache_folder_that_cannot_be_used(tools, store, monkeypatch, machine):
    (machine / "file").touch()
    monkeypatch.setenv("PEBBLE_MCP_CACHE_DIR", str(machine / "file" / "cache"))
    assert "PEBBLE_MCP_CACHE_DIR" in tools.fails("store_collection")["next"]
    assert tools.ok("store_app", app_id=store.apps[0].id)["title"] == "Face 0"

import os
from contextlib import closing

import pytest

from pebble_mcp.errors import LimitError, NetworkError
from pebble_mcp.store.cache import MAX_BYTES, Cache
from pebble_mcp.store.transport import Http, resolve
from tests.clients import Toolbox
from tests.fakes.store import HTML, App, Response
from tests.store.shop import kept, titles

TIDE = App("Tide", 3)
CALLS = {
    "store_app": {"app_id": TIDE.id},
    "store_search": {"query": "tide"},
    "store_collection": {},
    "store_category": {"category_slug": "faces"},
    "store_developer": {"developer_id": TIDE.developer_id},
    "store_compare": {"app_ids": [TIDE.id]},
}
FAULTS = {
    "HTTP 500": Response(500, HTML),
    "HTTP 429": Response(429, {"error": "Slow down"}, {"Retry-After": "600"}),
    "cut off": Response(200, {"data": []}, cut=True),
    "JSON": Response(200, HTML),
    "as an appstore does": Response(200, {"data": None}),
}


@pytest.mark.parametrize("said", FAULTS)
def test_a_failure_is_explained_and_not_remembered(store, said):
    store.apps = [TIDE]
    # A pause that the store asks for is the one thing that is remembered.
    store.fail(Response(429) if said == "HTTP 429" else FAULTS[said])
    with Toolbox() as tools:
        assert said in tools.fails("store_app", app_id=TIDE.id)["error"]
    assert len(store.requests) <= 3
    store.recover()
    with Toolbox() as tools:
        assert tools.ok("store_app", app_id=TIDE.id)["hearts"] == 3


@pytest.mark.parametrize("fault", [Response(404, HTML), Response(200, HTML)])
def test_a_list_that_cannot_be_read_is_an_error_and_not_empty(tools, store, fault):
    store.fail(fault)
    for name in ("store_collection", "store_search"):
        assert "127.0.0.1" in tools.fails(name, **CALLS[name])["error"]


@pytest.mark.parametrize("fault", [Response(500, HTML), Response(429), FAULTS["cut off"]])
def test_a_passing_failure_is_retried(tools, store, fault):
    store.apps = [TIDE]
    store.fail(fault, times=1)
    assert titles(tools.ok("store_collection")) == ["Tide"]


def test_a_store_that_never_answers_does_not_hold_a_call(tools, serve, monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_CALL_SECONDS", "0.3")
    serve().fail(Response(delay=60))
    assert "0.3 s" in tools.fails("store_app", app_id=TIDE.id)["error"]


def test_retry_after_holds_back_later_calls_too(tools, store):
    store.fail(FAULTS["HTTP 429"], times=1)
    assert "600 s" in tools.fails("store_app", app_id=TIDE.id)["next"]
    assert "pause" in tools.fails("store_collection")["error"]
    assert len(store.requests) == 1


def test_retry_after_holds_back_installs_and_other_servers(tools, store, fake_emulator):
    store.fail(FAULTS["HTTP 429"], times=1)
    assert "600 s" in tools.fails("pebble_install", target=TIDE.id)["next"]
    assert "pause" in tools.fails("pebble_install", target=TIDE.id)["error"]
    with Toolbox() as other:
        assert "pause" in other.fails("store_app", app_id=TIDE.id)["error"]
    assert len(store.requests) == 1


def test_a_short_retry_after_is_waited_out(tools, serve):
    store = serve("core", [TIDE])
    store.fail(Response(429, headers={"Retry-After": "1"}), times=1)
    tools.ok("store_app", app_id=TIDE.id)
    first, second = store.requests
    assert second.at - first.at >= 1


@pytest.fixture
def get(serve):
    """What a client with little patience makes of a reply."""
    store, http = serve(), Http(retries=0)

    def send(response, **options):
        store.fail(response)
        return http.send("GET", store.url, **options)

    yield send
    http.close()


@pytest.mark.parametrize("slow", [Response(delay=60), Response(body=bytes(9999), drip=0.02)])
def test_a_slow_reply_ends_at_the_deadline(get, slow):
    with pytest.raises(NetworkError, match="in time"):
        get(slow, seconds=0.2)


@pytest.mark.parametrize("sized", [True, False])
def test_a_reply_is_capped_whether_or_not_it_states_its_size(get, sized):
    with pytest.raises(LimitError):
        get(Response(body=bytes(2000), sized=sized), limit=1000)


def test_redirects_end(get):
    with pytest.raises(NetworkError, match="without end"):
        get(Response(302, headers={"Location": "/again"}))


def test_a_redirect_takes_no_credential_along(serve):
    first, second = serve(), serve()
    first.fail(Response(302, headers={"Location": f"{second.url}/moved"}))
    headers = {"Authorization": "Bearer secret", "X-API-Key": "secret", "Range": "bytes=0-0"}
    with closing(Http()) as http:
        http.send("GET", f"{first.url}/file", headers=headers)
    (moved,) = second.requests
    assert "secret" not in str(moved.headers) and moved.headers["Range"] == "bytes=0-0"


@pytest.mark.parametrize("link", ["file:///a.pbw", "http://a.example/", "https://u:p@a.example/"])
def test_only_web_addresses_as_secure_as_the_store_are_followed(link):
    with pytest.raises(NetworkError):
        resolve("https://store.example/", link)


def test_cached_answers_are_stale_when_the_network_is_gone(serve, dialect):
    store = serve(dialect, [TIDE], index=True)
    with Toolbox() as tools:
        before = {name: tools.ok(name, **arguments) for name, arguments in CALLS.items()}
    store.stop()
    with Toolbox() as tools:
        for name, arguments in CALLS.items():
            assert tools.ok(name, **arguments) == before[name]
            assert "stale" not in before[name]
        for name in ("store_app", "store_search", "store_collection", "store_developer"):
            assert tools.ok(name, **CALLS[name], refresh=True) == before[name] | {"stale": True}
        assert "Could not reach" in tools.fails("store_app", app_id="a" * 24)["error"]


def test_an_answer_has_the_same_time_when_it_comes_from_the_cache(machine):
    cache = Cache(machine)
    assert cache.get("key", lambda: 1) == cache.get("key", lambda: 2)


def test_an_old_or_damaged_answer_is_fetched_again(tools, store):
    app = store.add("Tide", hearts=1)
    tools.ok("store_app", app_id=app.id)
    (path,) = kept("answers/*")
    for spoil in (lambda: os.utime(path, (0, 0)), lambda: path.write_bytes(path.read_bytes()[:-5])):
        app.hearts += 1
        assert tools.ok("store_app", app_id=app.id)["hearts"] == app.hearts - 1
        spoil()
        assert tools.ok("store_app", app_id=app.id)["hearts"] == app.hearts


def test_old_answers_make_room(tools, serve):
    serve("core", [TIDE])
    tools.ok("store_app", app_id=TIDE.id)
    old = kept("answers/*")[0].with_name("old")
    with old.open("wb") as file:
        file.truncate(MAX_BYTES)
    os.utime(old, (0, 0))
    with Toolbox() as restarted:
        restarted.ok("store_app", app_id=TIDE.id, refresh=True)
    assert not old.exists()


def test_public_reads_never_carry_the_token(tools, serve, dialect, monkeypatch):
    monkeypatch.setenv("PEBBLE_API_TOKEN", "a-secret-token")
    store = serve(dialect, [TIDE], index=True)
    for name, arguments in (CALLS | {"store_download_pbw": {"app_id": TIDE.id}}).items():
        tools.ok(name, **arguments)
    assert store.seen(".pbw") and store.seen("/query")
    for request in store.requests:
        assert "Authorization" not in request.headers
        assert "a-secret-token" not in f"{request.headers} {request}"

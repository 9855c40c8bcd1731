import http.client
import json
import re
import subprocess
import sys

import pytest

from pebble_mcp import settings
from pebble_mcp.console.app import PAGES
from pebble_mcp.tokens import Tokens, digest
from tests.clients import COMMAND
from tests.console.serving import Person
from tests.web import TOKEN, WebServer, exchange

ROUTES = [re.sub(r"\{.+?\}", "emery", key).split() for page in PAGES for key in page.ROUTES]
CHANGES = [path for method, path in ROUTES if method == "POST"]


def test_nothing_is_served_without_a_console_token(console, journal):
    journal.add("a private note")
    others = [console.token(scope) for scope in ("ring", "all", "calendar")]
    attempts = [{}, {"Cookie": f"pebble_console_{console.port}=guess"}]
    attempts += [{"Authorization": f"Bearer {token}"} for token in others]
    for method, path in [*ROUTES, ("GET", "/home"), ("GET", "/nowhere")]:
        for headers in attempts:
            response = exchange(console.port, method, f"/console{path}", "", headers)
            assert response.status == 401 and b"private" not in response.body, path
    for token in others:
        refused = exchange(console.port, "GET", f"/console/sign-in?token={token}")
        assert refused.status == 401 and "Set-Cookie" not in refused.headers
    allowed = {"Authorization": f"Bearer {console.token()}"}
    assert b"private" in exchange(console.port, "GET", "/console/journal.json", None, allowed).body


def test_a_change_needs_the_pages_own_proof(console, journal):
    person, other = console.person(), console.person()
    assert {"HttpOnly", "SameSite=lax"} <= {*person.signed_in.headers["Set-Cookie"].split("; ")}
    for path in [*CHANGES, "/sign-out"]:
        for forged in (
            {"csrf": ""},
            {"csrf": other.csrf},
            {"csrf": "ü"},
            {"headers": {"Sec-Fetch-Site": "same-site"}},
            {"headers": {"Origin": "https://other.example"}},
        ):
            assert person.post(path, text="forged", **forged).status == 403, path
    assert journal.search() == []
    assert person.post("/journal", text="mine").status == 303
    policy = person.get("/journal").headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in policy and "unsafe" not in policy


def test_a_read_only_token_looks_and_changes_nothing(console):
    person = console.person(read_only=True)
    assert "Make token" not in person.read("/tokens")
    for path in CHANGES:
        assert b"is read-only" in person.post(path, name="x", scope="all", text="x").body, path
    assert person.post("/sign-out").status == 303
    assert person.get("/journal").status == 401


def test_a_token_is_shown_once_stored_hashed_and_revoked_at_once(console):
    owner = console.person()
    assert owner.post("/tokens", name="Tablet", scope="console").status == 303
    (secret,) = re.findall(r"pbl_[\w-]+", owner.read("/tokens"))
    assert secret not in owner.read("/tokens") and "Never used" in owner.read("/tokens")
    files = [it for it in console.pipeline.settings.data_dir.rglob("*") if it.is_file()]
    assert files and not any(secret in f"{it}{it.read_text()}" for it in files)
    tablet = Person(console.port, secret)
    assert "Never used" not in owner.read("/tokens")
    owner.post("/tokens/revoke", id=digest(secret))
    assert tablet.get("/journal").status == 401
    assert owner.post("/tokens/revoke", id="../journal").status == 404
    for wrong in ({"name": " ", "scope": "ring"}, {"name": "x", "scope": "root"}):
        assert owner.post("/tokens", **wrong).status == 400
    assert len(console.tokens.all()) == 1


def test_bad_input_gets_its_reason_and_keeps_what_was_typed(console, journal):
    person = console.person()
    for fields, status, said in [
        ({"text": "keep these words", "due": "soon"}, 400, "keep these words"),
        ({"text": "keep these words", "due": "0001-01-01T00:00"}, 400, "2000 to 2200"),
        ({"text": "keep these words", "edit": "7"}, 400, "keep these words"),
        ({"text": "ü" * 100_001}, 400, "too long for the journal"),
        ({"text": " "}, 400, "is empty"),
    ]:
        response = person.post("/journal", **fields)
        assert response.status == status and said in response.body.decode()
    assert person.post("/journal", {"Content-Length": str(10**9)}).status == 413
    assert person.post("/journal", {"Content-Type": "multipart/form-data"}).status == 400
    assert person.get("/journal?offset=-1").status == 400
    assert journal.search() == []
    journal.path.write_bytes(b"shopping list\n" * 99)
    assert "damaged" in person.read("/status") and person.get("/journal").status == 500


def test_serve_http_takes_new_tokens_and_drops_revoked_ones_without_a_restart(monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_CONSOLE_TOKEN", "console-token-0123456789")
    with WebServer() as server:
        owner = Person(server.port, "console-token-0123456789")
        assert exchange(server.port, "GET", f"/console/sign-in?token={TOKEN}").status == 401
        assert server.post("ping", token=owner.token).status == 401
        owner.post("/tokens", name="Phone", scope="ring")
        (ring,) = re.findall(r"pbl_[\w-]+", owner.read("/tokens"))
        assert server.tool_names(ring) == ["capture", "ask", "schedule", "do"]
        stream = listen(server.port, ring)
        Tokens(settings.load()).revoke(digest(ring))
        assert server.post("ping", token=ring).status == 401
        assert b"acknowledged" in read_to_the_end(stream)
        assert server.post("ping").status == 200
        assert "Traceback" not in server.stderr


def listen(port, token):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"notifications": {"resourceSubscriptions": ["pebble://journal"]}, "_meta": meta}
    message = {"jsonrpc": "2.0", "id": 1, "method": "subscriptions/listen", "params": params}
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "subscriptions/listen",
    }
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=20)
    connection.request("POST", "/mcp", json.dumps(message), headers)
    return connection, connection.getresponse()


def read_to_the_end(stream):
    connection, response = stream
    try:
        return response.read()
    except http.client.IncompleteRead as cut:
        return cut.partial
    finally:
        connection.close()


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGTERM")
def test_the_command_prints_a_link_that_signs_in_on_loopback(monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_HOST", "0.0.0.0")
    command = [*COMMAND, "console", "--port=0", "--toolset=ring"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = re.match(r"http://127.0.0.1:(\d+)/\S+token=(\S+)", process.stdout.readline())
            person = Person(int(link[1]), link[2])
            assert "Locked" in person.read("/status")
            assert person.get("/home").headers["Location"] == "/console/journal"
            assert exchange(person.port, "POST", "/mcp").status == 404
        finally:
            process.terminate()
    assert process.returncode == 0

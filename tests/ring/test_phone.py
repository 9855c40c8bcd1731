"""The ring from end to end: a real server over HTTP, and the phone's kind of client."""

import http.client
import itertools
import json
import threading
from contextlib import suppress

import pytest

from tests.fakes.store import App, FakeStore
from tests.probe import wait_for
from tests.ring.phone import Phone
from tests.web import TOKEN, WebServer


def test_the_phone_completes_all_four_tools(monkeypatch, tomorrow_at_9):
    due = f"tomorrow at 09:00 {tomorrow_at_9:%Z}"
    with (
        FakeStore("core", [App("Skyglass", hearts=412)]).use(monkeypatch),
        WebServer("--toolset", "ring") as server,
    ):
        for protocol in ("2025-11-25", "2025-06-18"):
            phone = Phone(server.url, f"Bearer {TOKEN}", protocol)
            instructions, tools = phone.connect()
            assert "capture" in instructions and "emulator" not in instructions
            assert [tool["name"] for tool in tools] == ["capture", "ask", "schedule", "do"]
            assert all(list(tool["inputSchema"]["properties"]) == ["text"] for tool in tools)
            assert phone.say("capture", "Thicker hands").text.endswith("aved as note 1.")
            assert "Thicker hands" in phone.say("ask", "What did I say about hands?").text
            assert due in phone.say("schedule", "tea tomorrow at 9").text
            assert "tea tomorrow at 09:00" in phone.say("do", "what is due tomorrow").text
            assert phone.call("capture", {}).failed
            assert phone.call("capabilities", {}).failed
        # On a busy machine the first answer is that the store is slow.
        wait_for(lambda: "412" in phone.say("ask", "How many hearts has Skyglass?").text)


def test_every_acknowledged_note_outlives_a_killed_server(saved, journal):
    acknowledged = []

    def speak(number):
        phone = Phone(server.url, f"Bearer {TOKEN}")
        with suppress(OSError, http.client.HTTPException):
            for count in itertools.count():
                text = f'client{number} says "{count}" OR *'
                if not phone.call("capture", {"text": text}).failed:
                    acknowledged.append(text)

    with WebServer("--toolset=ring", env={"PEBBLE_MCP_REQUESTS_PER_MINUTE": "100000"}) as server:
        clients = [threading.Thread(target=speak, args=(number,)) for number in range(20)]
        for client in clients:
            client.start()
        wait_for(lambda: len(acknowledged) >= 100)
        assert all(client.is_alive() for client in clients)
        server.process.kill()
        for client in clients:
            client.join()
    kept = saved()
    assert set(acknowledged) <= set(kept)
    assert len(kept) == len(set(kept)) == len(journal.search("says"))


@pytest.mark.parametrize("protocol", ["old", "new"])
def test_the_desk_searches_the_notes_and_hears_of_new_ones(spawn, say, protocol):
    def read(uri):
        return json.loads(desk.request("read_resource", uri).contents[0].text)

    desk = spawn(protocol=protocol)
    assert read("pebble://journal")["results"] == []
    with desk.subscribed("pebble://journal") as updates:
        for number in range(12):
            say("capture", f"The face flickers, take {number}")
        wait_for(lambda: "pebble://journal" in updates())
    page = read("pebble://journal")
    assert (page["returned"], page["has_more"], page["results"][0]["id"]) == (10, True, 12)
    assert [row["id"] for row in read("pebble://journal?q=flickering%203")["results"]] == [4]
    assert read("pebble://journal?offset=10")["returned"] == 2
    assert "'zebra'" in read("pebble://journal?q=zebra")["note"]
    (template,) = desk.request("list_resource_templates").resource_templates
    assert template.uri_template == "pebble://journal{?q,limit,offset}"

import http.client
import json
import socket
import sys
from pathlib import Path

import anyio
import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from pebble_mcp.errors import PebbleError
from pebble_mcp.http_access import Allowance, grants_of
from pebble_mcp.settings import HttpToken, Settings
from pebble_mcp.tools.arguments import REQUIRED
from pebble_mcp.tools.context import Scope
from pebble_mcp.tools.registry import TOOLS
from tests import probe
from tests.builds import held_project, running_build
from tests.clients import Answer, run_command
from tests.fakes.projects import png
from tests.ring.phone import Phone
from tests.web import TOKEN, WebServer, exchange

RING, READER, SPENDER = (f"{name}-token-0123456789" for name in ("ring", "reader", "spender"))


@pytest.fixture
def server(machine, monkeypatch):
    (machine.parent / "settings.toml").write_text(
        f"""
        allowed_hosts = ["https://Tunnel.example.org/mcp"]
        http_tokens = [
            {{ token = "{RING}", toolset = "ring" }},
            {{ token = "{READER}", toolset = "compact", read_only = true }},
            {{ token = "{SPENDER}" }},
        ]
        """
    )
    monkeypatch.setenv("PEBBLE_MCP_CONFIG", str(machine.parent / "settings.toml"))
    monkeypatch.setenv("PEBBLE_MCP_REQUESTS_PER_MINUTE", "40")
    with WebServer() as server:
        yield server
        assert "Traceback" not in server.stderr and TOKEN not in server.stderr


def test_the_gate_admits_only_a_known_token_host_and_origin(server):
    def status(token=TOKEN, **headers):
        return server.post("ping", token=token, headers=headers).status

    assert server.url.startswith("http://127.0.0.1:")
    assert status() == status(None, Authorization=f"bearer  {TOKEN}") == 200
    for token in (None, "wrong", TOKEN[:-1], TOKEN + "0", "ü"):
        assert status(token) == 401
    forgot = server.post("ping", token=None, headers={"Authorization": TOKEN})
    assert "with the word Bearer" in forgot.json["next"]
    assert forgot.headers["WWW-Authenticate"].startswith("Bearer")
    assert server.post("ping", token=None, path=f"/mcp?access_token={TOKEN}").status == 401

    for host in ("localhost", "[::1]:80", "tunnel.example.org", "TUNNEL.example.org.:443"):
        assert status(Host=host) == status(Origin=f"https://{host}") == 200
    for host in ("other.example", "localhost.other.example", "localhost@other.example", ""):
        assert (status(Host=host), status(Origin=f"http://{host}")) == (421, 403)
    assert status(Origin="null") == 403

    health = exchange(server.port, "GET", "/healthz")
    assert (health.status, health.body, health.headers["Server"]) == (200, b"ok", None)
    assert exchange(server.port, "GET", "/.well-known/oauth-protected-resource").status == 404
    assert server.post("ping", path="/mcp/").status == 200


def test_a_token_reaches_only_its_own_scope(server):
    assert server.tool_names(RING) == ["capture", "ask", "schedule", "do"]
    assert "color_nearest" in server.tool_names(READER)
    assert {"image_prep", "palette_swatch"} & {*server.tool_names(READER)} == set()
    assert "read-only" in server.fails("image_prep", token=READER, source="x")["why"]
    assert "toolset compact" in server.fails("palette_swatch", token=READER)["why"]
    assert "not offered" in server.fails("capture", text="x")["error"]
    assert "not offered" in Phone(server.url, f"Bearer {RING}").call("capabilities", {}).text
    screen = server.post("resources/read", {"uri": "pebble://screen"}, RING)
    assert screen.json["error"]["code"] == -32602


def test_bodies_and_rates_are_limited(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    huge = {"Authorization": f"Bearer {TOKEN}", "Content-Length": str(10**10)}
    connection.request("POST", "/mcp", headers=huge)
    assert connection.getresponse().status == 413
    connection.close()
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    for body in (b"", b"{", b"[]", b"\xff\xfe", b"[" * 100_000):
        sent = headers | {"Accept": "application/json"}
        assert exchange(server.port, "POST", "/mcp", body, sent).status == 400

    for token in (SPENDER, "wrong"):
        answers = (server.post("ping", token=token) for _ in range(2000))
        refused = next(answer for answer in answers if answer.status == 429)
        assert int(refused.headers["Retry-After"]) >= 1
        assert server.post("ping").status == 200


def test_an_allowance_holds_a_minutes_requests():
    allowance = Allowance(3)
    assert [bool(allowance.take()) for _ in range(5)] == [False, False, False, True, True]


def test_both_protocols_get_single_json_replies_and_the_new_one_updates(server):
    async def talk(mode):
        kinds = set()

        async def note(response):
            kinds.add(response.headers.get("content-type"))

        headers, hooks = {"Authorization": f"Bearer {TOKEN}"}, {"response": [note]}
        async with (
            httpx2.AsyncClient(headers=headers, event_hooks=hooks, timeout=60) as web,
            mcp.Client(streamable_http_client(server.url, http_client=web), mode=mode) as client,
        ):
            result = await client.call_tool("color_nearest", {"color": "#ff0000"})
            assert json.loads(result.content[0].text)["name"] == "GColorRed"
            assert kinds == {"application/json"}
            if client.server_capabilities.resources.subscribe:
                async with client.listen(resource_subscriptions=["pebble://journal"]) as events:
                    Phone(server.url, f"Bearer {RING}").say("capture", "from another token")
                    with anyio.fail_after(60):
                        return client.protocol_version, (await anext(events)).uri
            return client.protocol_version, None

    assert anyio.run(talk, "legacy") == ("2025-11-25", None)
    assert anyio.run(talk, "auto") == ("2026-07-28", "pebble://journal")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_paths_stay_inside_the_root_and_the_output_folder(server, machine):
    outside = machine.parent / "outside.png"
    outside.write_bytes(png())
    (machine / "inside.png").write_bytes(png())
    (machine / "link.png").symlink_to(outside)
    (machine / "door").symlink_to(machine.parent)
    made = server.ok("image_quantize", source="inside.png")["path"]
    assert server.ok("image_quantize", source=made)
    for path in (str(outside), "../outside.png", "link.png", "door/outside.png", outside.as_uri()):
        assert "outside the server" in server.fails("image_quantize", source=path)["error"]
        refused = server.fails("image_quantize", source="inside.png", out_path=path)
        assert "outside the server" in refused["error"]
    assert outside.read_bytes() == png()


def test_a_folder_whose_name_begins_as_the_roots_does_is_outside(tools, machine):
    sibling = machine.with_name(f"{machine.name}-private")
    sibling.mkdir()
    (sibling / "a.png").write_bytes(png())
    given = {"source": str(sibling / "a.png")}
    assert "is outside" in tools.pipeline.call("image_quantize", given, Scope(confined=True)).text


PATHS_AS_TEXT = [
    ("image_prep", {"source": "{}.png"}),
    ("pdc_convert", {"svg_text": "{}.svg"}),
    ("font_plan", {"role_or_text": "clock", "font": "{}.ttf"}),
    ("pebble_install", {"target": "{}.pbw"}),
    ("flow_validate", {"flow_text": "{}.flow"}),
    ("flow_run", {"flow_text": "pbw {}.pbw"}),
    ("pebble_audit", {"target": "{}.pbw"}),
    ("emu_input", {"steps": "app {}"}),
    ("timeline_pin", {"action": "put", "pin": "{}.json"}),
]
PATHS = [
    (tool.name, {item.name: "{}"})
    for tool in TOOLS.values()
    for item in tool.parameters
    if Path in (item.kind, item.item and item.item.kind)
]


@pytest.mark.parametrize(("tool", "arguments"), PATHS + PATHS_AS_TEXT, ids=str)
def test_every_file_argument_is_confined(tools, fake_sdk, machine, monkeypatch, tool, arguments):
    monkeypatch.setenv("PEBBLE_API_TOKEN", "api-token-0123456789")
    outside = machine.parent / "outside"
    outside.mkdir()
    for suffix in (".png", ".svg", ".ttf", ".pbw", ".flow", ".json"):
        outside.with_suffix(suffix).write_text("private")
    required = {
        item.name: (item.arg.choices or ["x"])[0]
        for item in TOOLS[tool].parameters
        if item.default is REQUIRED
    }
    given = required | {key: value.format(outside) for key, value in arguments.items()}
    result = tools.pipeline.call(tool, given, Scope(confined=True))
    assert "outside the server's folders" in Answer(result.text, [], result.is_error)["error"]


def test_host_and_origin_are_checked_on_every_address():
    with WebServer("--host", "0.0.0.0") as server:
        assert server.post("ping").status == 200
        assert server.post("ping", headers={"Host": "other.example"}).status == 421
        assert server.post("ping", headers={"Origin": "http://other.example"}).status == 403


def test_hanging_up_cancels_a_call_of_the_new_protocol(fake_sdk, patient, server, machine):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    call = {"name": "pebble_build", "arguments": {"project_dir": str(held_project(machine))}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call | {"_meta": meta}}
    headers = {
        "Authorization": f"Bearer {TOKEN}",
        "Content-Type": "application/json",
        "Accept": "application/json",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": "pebble_build",
    }
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    connection.request("POST", "/mcp", json.dumps(message), headers)
    build = running_build()
    connection.close()
    probe.wait_for(lambda: not build.is_running())


@pytest.mark.skipif(sys.platform == "win32", reason="it has no SIGTERM")
def test_a_signal_stops_the_server_and_its_emulator(fake_emulator):
    with WebServer() as server:
        server.ok("emu_start")
        qemu = probe.process_of("qemu")
        server.process.terminate()
        assert server.process.wait(60) == 0
    assert not qemu.is_running() or qemu.status() == "zombie"


def test_it_does_not_start_without_a_token_or_a_port(monkeypatch):
    run = run_command("serve", "--http")
    assert run.returncode == 2 and "PEBBLE_MCP_HTTP_TOKEN" in run.stderr
    monkeypatch.setenv("PEBBLE_MCP_HTTP_TOKEN", TOKEN)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = run_command("serve", "--http", "--port", taken.getsockname()[1])
    assert run.returncode == 2 and "Choose another --port" in run.stderr


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"http_token": "Bearer abc"}, "has a space"),
        ({"http_token": "short", "host": "0.0.0.0"}, "too short"),
        ({"http_token": "short", "allowed_hosts": ("tunnel.example.org",)}, "too short"),
        ({"http_token": TOKEN, "http_tokens": (HttpToken(TOKEN, "ring"),)}, "given twice"),
    ],
)
def test_an_invalid_token_is_refused(values, message):
    with pytest.raises(PebbleError, match=message):
        grants_of(Settings(**values))


def test_the_servers_own_limits_bound_every_token():
    tokens = (HttpToken("a"), HttpToken("b", "ring"))
    grants = grants_of(Settings(http_tokens=tokens, toolset="compact", read_only=True))
    assert [it.scope for it in grants] == [Scope("compact", True, True), Scope("ring", True, True)]
    assert {it.scope.toolset for it in grants_of(Settings(http_tokens=tokens, toolset="ring"))} == {
        "ring"
    }

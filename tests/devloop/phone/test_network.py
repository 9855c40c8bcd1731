"""The phone's requests, position, clock, storage and messages, in the real pypkjs."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from pebble_mcp import Watch
from pebble_mcp.devloop.phone import har, redact
from pebble_mcp.errors import InputError
from pebble_mcp.flow import parser
from tests import probe
from tests.fakes.probe_app import line_of

KEY = "0123456789abcdef0123456789abcdef"
WEATHER = r"""
function send(text) { Pebble.sendAppMessage({WORDS: String(text)}); }
function ask(url, method, timeout) {
  var xhr = new XMLHttpRequest();
  xhr.onload = function () { send(JSON.parse(this.responseText).temp); }; // the parse
  xhr.onerror = function () { send('No link'); };
  xhr.ontimeout = function () { send('Too slow'); };
  xhr.open(method || 'GET', url);
  xhr.timeout = timeout || 0;
  xhr.send();
}
function located(position) {
  ask(localStorage.getItem('server') + '/now?lat=' + position.coords.latitude + '&appid=KEY');
}
function lost(error) { console.log('lost ' + error.code + ' ' + error.message); }
Pebble.addEventListener('ready', function () {
  send('Loading');
  navigator.geolocation.getCurrentPosition(located);
});
Pebble.addEventListener('showConfiguration', function () { Pebble.openURL('data:text/html,'); });
Pebble.addEventListener('webviewclosed', function (event) { eval(JSON.parse(event.response).js); });
""".replace("KEY", KEY)
START = "storage server=https://api.example\nhttp offline\n"


def js(source):
    return f"settings {json.dumps({'js': source})}\n"


@pytest.fixture
def service():
    """A weather service on loopback, which counts its requests."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            body = {"temp": f"Live {len(server.asked)}", "echo": self.path, "token": "t0p-secret"}
            self.send_response(200)
            self.send_header("Set-Cookie", "visit=c00kie-value")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def test_a_flow_lists_the_requests_of_each_of_its_launches(tools, any_phone):
    probe.with_script(WEATHER)
    first, second = (f'location {it} 0\nhttp * 200 {{"temp": 1}}\n' for it in (11, 22))
    tools.ok("emu_input", steps=f"{START}{first}app probe")
    flow = f"{START}{first}app probe\n{second}relaunch\n{START}{first}app probe"
    urls = [it["url"] for it in tools.ok("flow_run", flow_text=flow)["requests"]]
    assert [it.split("lat=")[1][:2] for it in urls] == ["11", "22", "11"]


def test_a_failing_flow_names_the_phone_s_cause(tools, any_phone, service):
    probe.with_script(WEATHER)
    flow = f'{START}location 52.5 13.4\nhttp * 503 "<p>Down</p>"\napp probe'
    down = tools.fails("flow_run", flow_text=flow)
    assert down["js_error"]["line"] == line_of("// the parse", WEATHER)
    url = "https://api.example/now?lat=52.5&appid=HIDDEN"
    assert down["requests"] == [{"method": "GET", "url": url, "status": 503, "by": "rule"}]
    assert f"{url} was answered with 503" in down["why"] and KEY not in down.raw

    flow = f'{START}location denied\napp probe\nexpect no text "Loading" within 0'
    denied = tools.fails("flow_run", flow_text=flow)
    assert "asked for the position, which was denied, and it gave no error" in denied["why"]

    steps = js("send(Array(201).join('x'))") + 'expect text "xxx" within 0'
    large = tools.fails("emu_input", steps=steps)
    sizes = "The message has 209 bytes, and the " + (
        "inbox only 128" if any_phone == "real" else ""
    )
    assert sizes in large["why"] and sizes in large["phone_notes"][0]
    *_, loading, dropped = tools.ok("emu_inspect", what="phone")["phone"]
    assert sizes in dropped["dropped"] and dropped["to"] == "watch"
    assert loading in (
        {"position": "denied"},
        {"to": "watch", "message": {"WORDS": "Loading"}, "bytes": 16},
    )

    # The flows' rules have ended with them, and a result tells of a request only once.
    live = tools.ok("emu_input", steps=js(f"ask('{service.url}/a')") + 'expect text "Live 1"')
    assert live["requests"][0]["by"] == "network" and "went out" in live["phone_notes"][0]
    assert "requests" not in tools.ok("emu_screenshot")
    tools.fails("emu_input", steps='http offline\nexpect request "/a" within 0')


def test_rules_position_clock_and_storage_from_python(any_phone):
    probe.with_script(WEATHER)
    Path("rain.json").write_text('{"temp": "Rain"}', encoding="utf-16")
    with Watch() as watch:
        watch.storage({"server": "https://api.example", "list": [1]})
        watch.http_offline()
        watch.location(52.5, 13.4)
        watch.http("https://api.example/now", 200, Path("rain.json"))
        watch.http("https://api.example/*", 200, {"temp": 21}, once=True)
        watch.http("*", 200, {"temp": "Posted"}, method="POST", after=0.05)
        watch.app("probe")
        assert "21" in watch.look().text
        watch.expect_request("lat=52.5&")
        watch.run(
            js("ask('https://api.example/now?again'); new WebSocket('wss://feed.example/')")
            + 'expect text "Rain" within 0\nexpect requests 2 "/now"\nexpect no request "POST"\n'
            + js("ask('https://api.example/now', 'POST')")
            + 'expect text "Posted"\nhttp *slow 200 {} after 60\n'
            + js(
                "Pebble.sendAppMessage({NUMBER: 1}, function () { window.acked = true; });"
                "var xhr = new XMLHttpRequest(); xhr.open('GET', 'https://api.example/now');"
                "xhr.onload = function () { console.log('acked ' + window.acked); }; xhr.send()"
            )
            + 'expect log "acked true" within 0\n'
            + js("ask('https://other.example/')")
            + 'expect text "No link" within 0\n'
            + js("ask('https://api.example/slow', 'GET', 30)")
            + 'expect text "Too slow"\nlocation live\n'
            + js("navigator.geolocation.watchPosition(located, lost, {timeout: 10})")
            + 'expect log "lost 1 Location not available"\n'
            + 'location denied\nexpect log "lost 1 Location permission not granted"\n'
            + 'location timeout standard\nexpect log "lost 3"\n'
            + 'location -33.9 18.4\nexpect request "lat=-33.9&"'
        )
        outcomes = [(it.status, it.by) for it in watch.look().requests if "feed" in it.url]
        assert outcomes == [("failed", "offline")]
        with pytest.raises(AssertionError, match="appid=HIDDEN"):
            watch.expect_no_request("lat=52.5")

        watch.time("2026-03-08T04:30 Asia/Kolkata")
        watch.run(
            js(
                "var now = new Date(), made = new Date(2026, 6, 1, 12); made.setHours(24);"
                "console.log([now.getHours(), now.getTimezoneOffset(),"
                "now.toISOString().slice(0, 15),"
                "made.toISOString(), made, new Date('2026-07-02T00:00') - made].join())"
            )
        )
        watch.expect_log(
            "4,-330,2026-03-07T23:0,2026-07-01T18:30:00.000Z,Thu Jul 02 2026 00:00:00 GMT+0530,0"
        )
        watch.storage({"units": "°F"})
        stored = watch.inspect("storage")["local_storage"]
        assert stored == {"list": "[1]", "server": "https://api.example", "units": "°F"}

        watch.message({"THROW": 5})
        watch.expect_message({"THROW": 1})
        with pytest.raises(AssertionError, match="no such message"):
            watch.expect_message({"THROW": 1}, within=0)


def test_a_recording_replays_with_no_network_and_holds_no_secret(tools, any_phone, service):
    probe.with_script(WEATHER)
    flow = (
        f"storage server={service.url}\nhttp offline\nhttp replay weather.har\nlocation 1 2\n"
        'app probe\nexpect text "Live 1"'
    )
    assert "There is no recording" in tools.fails("flow_run", flow_text=flow)["error"]
    tools.ok("flow_run", flow_text=flow, update_baselines=True)
    recorded = Path("weather.har").read_text()
    assert not any(secret in recorded for secret in (KEY, "t0p-secret", "c00kie"))
    assert json.loads(recorded)["log"]["entries"][0]["request"]["url"].endswith("appid=HIDDEN")
    assert tools.ok("flow_run", flow_text=flow)["requests"][0]["by"] == "rule"
    assert len(service.asked) == 1


def test_a_phone_without_the_hook_refuses_what_it_cannot_do(tools, fake_emulator):
    probe.make()
    tools.ok("pebble_install", target="probe")
    for steps in ("http offline", "location 1 2", "storage a=1", 'expect no request "x"'):
        assert "not under the server's control" in tools.fails("emu_input", steps=steps)["error"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("http api.example/now 200", "not a URL"),
        ("http * 99", "from 200 to 599"),
        ("http * slow", "cannot be 'slow'"),
        ("http * fail {}", "no body"),
        ("http * 200 {rain: true}", "JSON cannot be read"),
        ("http * 200 all is well", "one word too many"),
        ("location 95 10", "from -90 to 90"),
        ("location 52.5", "a latitude and a longitude"),
        ("location Berlin", "cannot be 'Berlin'"),
        ('storage saved={"a":1}', "would lose its quotes"),
    ],
)
def test_a_bad_line_is_refused(line, cause):
    (error,) = parser.parse(line + "\ntap").errors
    assert cause in error.message


def archive(*responses, url="https://api.example/now?key=abc"):
    entries = [{"request": {"method": "GET", "url": url}, "response": it} for it in responses]
    return json.dumps({"log": {"entries": entries}})


def test_a_browser_s_recording_answers_in_order():
    headers = [{"name": "Content-Encoding", "value": "br"}, {"name": "ETag", "value": "7"}]
    first = {"status": 200, "headers": headers, "content": {"text": "AAE=", "encoding": "base64"}}
    Path("a.har").write_text(archive(first, {"status": 0}), encoding="utf-8-sig")
    repeating, once = har.read(Path("a.har"))
    assert (once.once, once.body, once.headers) == (True, b"\0\1", {"etag": "7"})
    assert (repeating.once, repeating.status) == (False, "fail")
    assert once.url == "https://api.example/now?key=*"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"log": ', "not JSON"),
        ("[]", "no list at log.entries"),
        (archive({}), "lacks 'status'"),
        (archive({"status": 200, "content": {"size": 9}}), "without its content"),
    ],
)
def test_a_broken_recording_is_named(content, cause):
    Path("a.har").write_text(content)
    with pytest.raises(InputError, match=cause):
        har.read(Path("a.har"))


def test_a_large_body_is_refused_before_anything_runs(tools, fake_sdk):
    Path("large.bin").write_bytes(bytes(6 * 1024 * 1024))
    assert "too large" in tools.fails("flow_run", flow_text="tap\nhttp * 200 large.bin")["error"]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        (
            "https://a.example/?q=Oslo&APPID=1&api_key=2",
            "https://a.example/?q=Oslo&APPID=HIDDEN&api_key=HIDDEN",
        ),
        (
            f"https://a.example/forecast/{KEY}/52.5,13.4",
            "https://a.example/forecast/HIDDEN/52.5,13.4",
        ),
        (
            "https://me:pw@a.example/#access_token=x",
            "https://HIDDEN@a.example/#access_token=HIDDEN",
        ),
        ("https://a.example/forecast-2026-03-08/?daily=weather_code&zipcode=0150", None),
    ],
)
def test_keys_are_hidden_and_data_is_not(url, shown):
    assert redact.url(url) == (shown or url)

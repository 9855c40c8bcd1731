"""Faults of phone code, in the real pypkjs."""

import psutil

from tests import probe
from tests.fakes.probe_app import line_of

FAULTS = r"""
var cases = {
  text: function () { throw 'plain text'; }, // case text
  nothing: function () { throw null; },
  object: function () { throw {reason: 7}; },
  timer: function () { setTimeout(function () { throw 404; }, 0); },
  acknowledged: function () { Pebble.sendAppMessage({NUMBER: 1}, function () { throw 'late'; }); },
  promise: function () {
    Promise.resolve().then(function () { JSON.parse('<'); }); // case promise
  },
  asynchronous: function () { setTimeout(eval('(async function () { throw false; })'), 0); },
  halfEmoji: function () { throw new Error('cut ' + '\ud83d'); },
  unknownKey: function () { Pebble.sendAppMessage({MISSING: 1}); }, // case unknownKey
  harmless: function () {
    try { null.field; } catch (error) { console.log(error + '\n' + error.stack); }
    Promise.reject(1).then(function () {}).catch(function () {});
    eval('(async function () { try { await Promise.reject(1).then(Object); } catch (e) {} })()');
    console.log('half ' + '\ud83d');
    navigator.geolocation.clearWatch(99);
  },
  loop: function () { for (;;) { try { for (;;) {} } catch (error) {} } } // case loop
};
Pebble.addEventListener('showConfiguration', function () { Pebble.openURL('data:text/html,'); });
Pebble.addEventListener('webviewclosed', function (event) {
  cases[JSON.parse(event.response).run]();
});
"""


def run(tools, case):
    return tools.call("emu_input", steps=f'settings {{"run": "{case}"}}')


def test_whatever_is_thrown_wherever_is_an_error(tools, any_phone):
    probe.with_script(FAULTS)
    tools.ok("pebble_install", target="probe")
    for case, message in {
        "text": "Uncaught plain text",
        "nothing": "Uncaught null",
        "object": 'Uncaught {"reason":7}',
        "timer": "Uncaught 404",
        "acknowledged": "Uncaught late",
        "promise": "SyntaxError",
        "asynchronous": "Uncaught false",
        "halfEmoji": "Error: cut \ufffd",
        "unknownKey": "Unknown message key 'MISSING'",
    }.items():
        answer = run(tools, case)
        assert "js_error" in answer, (case, answer)
        error = answer["js_error"]
        assert message in error["message"], answer
        if f"// case {case}" in FAULTS:
            assert error["line"] == line_of(f"// case {case}", FAULTS), case

    harmless = run(tools, "harmless")
    assert not harmless.is_error and "js_error" not in harmless
    assert probe.said(harmless, "half \ufffd")

    looped = run(tools, "loop")
    assert "The app's JavaScript does not return" in looped["js_error"]["message"]
    assert "endless loop" in looped["why"] and "recovery" not in looped
    listening = probe.process_of("phone").net_connections()
    assert {it.laddr.ip for it in listening if it.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_a_fault_at_launch_fails_the_flow_and_spares_the_next(tools, any_phone):
    for name, script, message in (
        ("throws", "throw 'text';", "Uncaught text"),
        ("loops", "for (;;) {}", "The app's JavaScript does not return"),
    ):
        probe.with_script(script, name)
        failed = tools.fails("flow_run", flow_text=f"app {name}\nshot start")
        assert message in failed["js_error"]["message"]
        assert "recovery" not in failed
    probe.make()
    assert "recovery" not in tools.ok("flow_run", flow_text='app probe\nexpect log "js launches=1"')


def test_a_log_line_that_is_not_utf_8_arrives(tools, any_phone):
    source = probe.make() / probe.C_FILE
    lines = (
        r'APP_LOG(APP_LOG_LEVEL_INFO, "caf\xe9"); // logs bytes: 636166e9',
        f'APP_LOG(APP_LOG_LEVEL_INFO, "{"é" * 200}"); // logs bytes: {"c3a9" * 40}c3',
        f'APP_LOG(APP_LOG_LEVEL_INFO, "a{"é" * 200}");',
        "s_window = window_create();",
    )
    source.write_text(source.read_text().replace(lines[-1], "\n".join(lines)), encoding="utf-8")
    installed = tools.ok("pebble_install", target="probe")
    assert probe.said(installed, "caf\ufffd") and probe.said(installed, "éé\ufffd")
    assert probe.said(installed, "js launches=1") and "recovery" not in installed


def test_another_app_s_errors_and_requests_are_not_this_app_s(tools, any_phone):
    ask = "var xhr = new XMLHttpRequest(); xhr.open('GET', 'https://api.example/'); xhr.send();"
    script = f"setInterval(function () {{ {ask} throw new Error('the face'); }}, 20);"
    probe.with_script(script, "face", uuid=probe.UUID[:-1] + "3", watchface=True)
    probe.with_script(ask)
    face = tools.fails("emu_input", steps="http offline\napp face\nwait 5")
    assert "the face" in face["js_error"]["message"]
    passed = tools.ok("emu_input", steps="http * 204 once\nwait 0.1\napp probe")
    assert "js_error" not in passed
    assert [it["status"] for it in passed["requests"]] == [204]

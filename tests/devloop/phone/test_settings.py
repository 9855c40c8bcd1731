"""Settings pages, with a browser and without, in the real pypkjs."""

import json
import sys
from pathlib import Path

import pytest

from pebble_mcp.devloop.phone import browser
from pebble_mcp.errors import LockedError
from tests import probe
from tests.fakes.probe_app import line_of

CONFIG = """[
  {type: 'heading', defaultValue: 'Weather'},
  {type: 'section', items: [
    {type: 'input', messageKey: 'WORDS', label: '<b>City</b>', defaultValue: 'Oslo'},
    {type: 'toggle', messageKey: 'SECONDS', label: 'Seconds'},
    {type: 'select', messageKey: 'EVERY', label: 'Update', defaultValue: 30,
     options: [{label: 'Often', value: 15}, {label: 'Rarely', value: 30}]},
    {type: 'slider', messageKey: 'SIZE', label: 'Size', min: 1, max: 2, step: 0.25},
    {type: 'checkboxgroup', messageKey: 'DAYS', label: 'Days', options: ['Sat', 'Sun']},
    {type: 'color', messageKey: 'INK', label: 'Ink', defaultValue: '0xfe0101'},
    {type: 'toggle', messageKey: 'INVERT', capabilities: ['NOT_COLOR']}]}]"""
# Only the parts of Clay's page that hold its data.
CLAY = f"""<script>window.returnTo="$$RETURN_TO$$",window.clayConfig={CONFIG},
window.claySettings=STORED,window.customFn=function(){{}},window.clayMeta=META</script>
<script>0&&{{COLOR:{{platforms:["basalt","emery"],minFwMajor:0,minFwMinor:0}}}}</script>"""
CLAY_APP = f"""
Pebble.addEventListener('showConfiguration', function () {{
  var page = {json.dumps(CLAY)}.replace('STORED', localStorage.getItem('clay-settings'))
    .replace('META', JSON.stringify({{activeWatchInfo: Pebble.getActiveWatchInfo()}}));
  var font = Array(100000).join('A');
  Pebble.openURL('http://clay.example/#' + encodeURIComponent(page + font));
}});
Pebble.addEventListener('webviewclosed', function (event) {{
  console.log('got ' + event.response);
  var values = JSON.parse(decodeURIComponent(event.response)); // the decoding
  Pebble.sendAppMessage({{WORDS: values.WORDS.value}});
}});
"""
HOSTED_APP = """
Pebble.addEventListener('showConfiguration', function () {
  Pebble.openURL(localStorage.getItem('page'));
});
Pebble.addEventListener('webviewclosed', function (event) {
  Pebble.sendAppMessage({WORDS: event.response});
});
"""
HOSTED = """<!doctype html><label>City <input id="city" required></label>
<label><input type="checkbox" onchange="units.disabled = !this.checked">Advanced</label>
<label>Units <select id="units" disabled><option>C<option value="F">Fahrenheit</select></label>
<button onclick="missing()">Reset</button><button id="save">Save</button>
<script src="/page.js"></script><img src="https://counter.example/pixel.gif">"""
SAVES = """save.onclick = () =>
  location = 'pebblejs://close#' + encodeURIComponent(city.value + units.value)"""


def response(answer):
    return json.loads(next(it for it in answer["logs"] if "got {" in it).partition("got ")[2])


def test_clay_without_a_browser(tools, any_phone, monkeypatch):
    probe.with_script(CLAY_APP)
    steps = "storage clay-settings='{\"SECONDS\": true}'\napp probe\n"
    saved = tools.ok("emu_input", steps=steps + 'settings {"WORDS": 7, "Days": ["Sun"]}')
    assert "7" in saved["text"]
    assert response(saved) == {
        "WORDS": {"value": "7"},
        "SECONDS": {"value": True},
        "EVERY": {"value": "30"},
        "SIZE": {"value": 1.5, "precision": 2},
        "DAYS": {"value": [False, True]},
        "INK": {"value": 0xFF0000},
    }
    for values, cause in {
        '{"WORD": 1}': "Did you mean WORDS?",
        '{"INVERT": true}': "has no field 'INVERT'",
        '{"EVERY": 20}': "'15' (Often), '30' (Rarely)",
        '{"SIZE": 1.1}': "from 1 to 2, in steps of 0.25",
        '{"INK": "#123456"}': "00, 55, AA or FF",
        '{"SECONDS": "maybe"}': "true or false",
    }.items():
        assert cause in tools.fails("emu_input", steps=f"settings {values}").raw

    error = tools.fails("emu_input", steps='settings {"WORDS": "100%"}')["js_error"]
    assert "URIError" in error["message"] and error["line"] == line_of("// the decoding", CLAY_APP)

    monkeypatch.setitem(sys.modules, "playwright", None)
    assert "pebble-mcp[browser]" in tools.fails("emu_input", steps="settings open")["next"]
    city = tools.ok("emu_inspect", what="settings")["settings"]["fields"][0]
    assert city == {"key": "WORDS", "label": "City", "type": "input", "value": "Oslo"}


def test_a_hosted_page_in_the_browser(tools, any_phone):
    try:
        browser.find_program()
    except LockedError as error:
        pytest.skip(error.what)
    probe.with_script(HOSTED_APP)
    Path("page.html").write_text(HOSTED)
    Path("page.js").write_text(SAVES)
    opened = tools.ok(
        "emu_input",
        steps="http offline\nhttp https://pages.example/ 200 page.html\n"
        "http */page.js 200 page.js\nstorage page=https://pages.example/\napp probe\nsettings open",
    )
    assert len(opened.images) == 2 and Path(opened["settings_page"]).exists()
    pixel = {"method": "GET", "url": "https://counter.example/pixel.gif"}
    assert pixel | {"status": "failed", "by": "offline"} in opened["requests"]
    assert "is disabled" in tools.fails("emu_input", steps="settings set Units F")["error"]
    broken = tools.fails("emu_input", steps="settings click Reset")
    assert "ReferenceError: missing is not defined" in broken["js_error"]["message"]
    tools.ok("emu_input", steps='settings set Advanced on\nsettings set "Units" Fahrenheit')
    fields = tools.ok("emu_inspect", what="settings")["settings"]["fields"]
    assert [(it["label"], it["value"]) for it in fields] == [
        ("City", ""),
        ("Advanced", True),
        ("Units", "F"),
    ]
    saved = tools.ok("emu_input", steps='settings set City "50%"\nsettings save')
    assert "50%F" in saved["text"]
    assert "No settings page is open" in tools.fails("emu_input", steps="settings save")["error"]

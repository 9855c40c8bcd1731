"""What `check` must stay silent on, how it finds a project, and bundles."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fakes.bundles import UUID, make_pbw
from tests.fakes.projects import main_with, make_project, noise, png, ttf
from tests.places import EXAMPLES

C, JS = "src/c/main.c", "src/pkjs/index.js"
BIG_FONT = "fonts_get_system_font(FONT_KEY_LECO_60_NUMBERS_AM_PM);"
APPINFO = {
    "uuid": UUID,
    "shortName": "Old",
    "longName": "Old App",
    "companyName": "Example",
    "versionLabel": "2.1",
    "sdkVersion": "3",
    "appKeys": {"A": 0},
}


def media(*entries):
    usual = {"type": "bitmap", "name": "IMAGE_A", "file": "a.png"}
    return {"resources": {"media": [usual | entry for entry in entries]}}


SOUND = {
    "keys as a table": ({C: main_with("(void)MESSAGE_KEY_A;")}, {"messageKeys": {"A": 7}}),
    "keys in a block": ({C: main_with("(void)MESSAGE_KEY_A;")}, {"messageKeys": ["A[4]"]}),
    "no optional key": ({}, dict.fromkeys(("messageKeys", "resources", "targetPlatforms"))),
    "upper-case uuid": ({}, {"uuid": UUID.upper()}),
    "author as an object": ({}, {"package": {"author": {"name": "Zoë", "url": "x"}}}),
    "empty capability": ({}, {"capabilities": [""]}),
    "null platforms": ({"resources/a.png": png()}, media({"targetPlatforms": None})),
    "old png type": ({"resources/a.png": png()}, media({"type": "png"})),
    "menu icon": ({"resources/a.png": png(25, 25)}, media({"menuIcon": True})),
    "tall icon of a face": (
        {"resources/a.png": png(24, 28)},
        media({"menuIcon": True}) | {"watchapp": {"watchface": True}},
    ),
    "modules": (
        {
            JS: "require('./a'); require('./b'); try { require('./mine'); } catch (e) {}\n"
            "log(\"require('./quoted')\"); require('message_keys');",
            "src/pkjs/a.json": "{}",
            "src/pkjs/b/index.js": "require('../index.js');",
            "src/pkjs/unused.js": "require('./gone');",
        },
        {},
    ),
    "variants": (
        {"resources/a~color.png": png(), "resources/a~bw.png": png()},
        media({}) | {"targetPlatforms": None},
    ),
    "one name twice": (
        {"resources/a.png": png()},
        media({"targetPlatforms": ["emery"]}, {"targetPlatforms": ["chalk"]})
        | {"targetPlatforms": ["emery", "chalk"]},
    ),
    "large digits": (
        {"resources/f.ttf": ttf()},
        media({"type": "font", "name": "FONT_60", "file": "f.ttf", "characterRegex": "[0-9]"}),
    ),
    "library": ({}, {"projectType": "package", "uuid": None, "displayName": None}),
    "appinfo": ({"package.json": None, "appinfo.json": json.dumps(APPINFO)}, {}),
    "appinfo beside tooling": ({"package.json": "{}", "appinfo.json": json.dumps(APPINFO)}, {}),
    "comments and strings": (
        {
            C: main_with("/* MESSAGE_KEY_A */", 'APP_LOG(1, "RESOURCE_ID_B");'),
            JS: "// navigator.geolocation, Pebble.sendAppMessage({A: 1})",
        },
        {},
    ),
    "own constant": ({C: main_with("(void)MESSAGE_KEY_A;", top="#define MESSAGE_KEY_A 1")}, {}),
    "guarded font": (
        {
            C: main_with(
                *("#if PBL_DISPLAY_WIDTH >= 200", BIG_FONT, "#elif defined(MINE)", BIG_FONT),
                *("#endif", "#ifdef PBL_PLATFORM_DIORITE", "#else", BIG_FONT, "#endif"),
            )
        },
        {"targetPlatforms": ["emery", "diorite"]},
    ),
    "a package's key": (
        {
            C: main_with("(void)MESSAGE_KEY_THEIRS;"),
            "node_modules/lib/package.json": '{"pebble": {"messageKeys": ["THEIRS"]}}',
        },
        {"package": {"dependencies": {"lib": "1.0.0"}}},
    ),
    "clay, which makes an app configurable": (
        {JS: "new Clay([]);"},
        {"package": {"dependencies": {"@rebble/clay": "^1.0.8"}}},
    ),
    "a package not yet installed": (
        {C: main_with("(void)MESSAGE_KEY_THEIRS;"), JS: "navigator.geolocation"},
        {"package": {"dependencies": {"lib": "1.0.0"}}},
    ),
    "a very long word": ({JS: f"var hex = '{'ab' * 400_000}';", C: "a" * 800_000}, {}),
}


@pytest.fixture
def check(tools, fake_sdk):
    return lambda path, **more: tools.ok("pebble_project", action="check", path=path, **more)


@pytest.mark.parametrize("name", SOUND)
def test_silent_on_a_sound_project(check, machine, name):
    files, settings = SOUND[name]
    answer = check(make_project(machine / "app", files, **settings))
    assert (answer["ok"], answer["problems"]) == (True, [])


@pytest.mark.parametrize("name", ["counter", "weather"])
def test_silent_on_the_examples(check, name):
    assert check(EXAMPLES / name)["problems"] == []


def test_the_installed_sdk_decides_on_patch_versions_and_alloy(check, machine, fake_sdk):
    app = make_project(machine / "app", package={"version": "1.2.3"}, projectType="moddable")
    assert [row["fix"] for row in check(app)["problems"]] == [
        "Run `pebble sdk install latest`.",
        'Write "1.3.0".',
    ]
    for name in (
        "sdk-core/pebble/.waf3/waflib/extras/pebble_sdk.py",
        "toolchain/moddable-tools/mcrun",
    ):
        (fake_sdk / name).parent.mkdir(parents=True)
        (fake_sdk / name).write_text("# later\n")
    answer = check(app)
    assert (answer["problems"], answer["project"]["kind"]) == ([], "alloy-app")


@pytest.mark.parametrize("path", [".", "repo", "repo/watch/app/src/c", f"repo/watch/app/{C}"])
def test_a_project_is_found_above_and_below(check, machine, path):
    app = make_project(machine / "repo/watch/app")
    make_project(machine / "repo/node_modules/lib")
    (machine / "repo/package.json").write_text('{"name": "tooling"}')
    assert check(path)["project"]["path"] == str(app)


def test_none_or_several_projects(tools, machine, fake_sdk):
    assert "create" in tools.fails("pebble_project", action="check", path=".")["next"]
    make_project(machine / "a")
    make_project(machine / "b/c")
    assert tools.fails("pebble_project", action="check", path=".")["projects"] == ["a", "b/c"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("  ", "\t"),
        lambda text: text.replace("  ", "    ").rstrip(),
        lambda text: text.replace("é", "\\u00e9"),
    ],
    ids=["crlf", "cr", "tabs", "four spaces", "escapes"],
)
def test_how_a_manifest_is_saved_changes_nothing(check, machine, save):
    app = make_project(machine / "Météo 天", displayName="Météo", uuid="x", **media({}))
    clean = check(app)
    manifest = app / "package.json"
    manifest.write_bytes(save(manifest.read_text("utf-8")).encode())
    assert check(app) == clean
    assert (clean["project"]["name"], len(clean["problems"])) == ("Météo", 2)


def test_many_problems_come_in_pages(check, machine):
    entries = [{"name": f"IMAGE_{number}", "file": f"{number}.png"} for number in range(40)]
    app, rows = make_project(machine / "app", **media(*entries)), []
    while "more" in (answer := check(app, offset=len(rows))):
        assert "cut" not in answer
        rows += answer["problems"]
    assert len({row["line"] for row in rows + answer["problems"]}) == 40


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"", "end of the file"),
        (b'{"pebble": {"uuid": "a', "closing quote"),
        (b'{"pebble": {"uuid": [1}}', "not closed"),
        (b"[1]", "not a JSON object"),
        (b'{"pebble": []}', "not an object"),
        (png(), "not a text file"),
        (b'{"pebble": ' + b"[" * 200 + b"]" * 200 + b"}", "nested"),
        (b"[" * 100_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_ruined_manifest_is_named_and_left_alone(check, tools, machine, content, says):
    app = make_project(machine / "app", {"package.json": content})
    row = check(app)["problems"][0]
    assert (row["file"], row["line"]) == ("package.json", 1)
    assert says in row["message"]
    tools.fails("pebble_project", action="update", path=app, changes={"pebble.a.b": 1})
    assert (app / "package.json").read_bytes() == content


def test_an_oversize_manifest_is_refused(tools, machine, fake_sdk):
    app = make_project(machine / "app", package={"description": "x" * 2**20})
    assert "too large" in tools.fails("pebble_project", action="check", path=app)["error"]


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (make_pbw(("", "basalt"), javascript="1"), None),
        (make_pbw()[:200], "cut short"),
        (b"<html>", "web page"),
        (make_pbw(info={"targetPlatforms": ["emery", "chalk"]}), "chalk, for which"),
        (make_pbw(info={"uuid": "other"}), "a binary has"),
        (make_pbw(resources=noise(300_000)), "appstore takes 256"),
        (make_pbw(javascript="navigator.geolocation"), '"location"'),
        (make_pbw(javascript="new WebSocket(a)", info={"manifestVersion": 2}), '"Internet"'),
        (make_pbw(javascript="new WebSocket(a)", info={"usesPermissions": []}), None),
        (make_pbw((), info={"plugin": {}}), None),
        (make_pbw(()), "no app binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bundles(check, machine, data, says):
    (machine / "App.PBW").write_bytes(data)
    messages = [row["message"] for row in check("App.PBW")["problems"]]
    assert [says in message for message in messages] == ([True] if says else [])


JUNK = st.recursive(
    st.sampled_from(
        [None, True, 0, -1.5, "", ".", "..", "a~", "\0", "\ud800", "²", "emery", "font"]
    ),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "file", "media", ""]), inner, max_size=2)
    ),
    max_leaves=3,
)
FULL = media(
    {"menuIcon": True, "memoryFormat": "1Bit", "targetPlatforms": ["emery"], "aliases": ["B"]},
    {"type": "font", "name": "FONT_20", "file": "f.ttf", "characterRegex": ".", "extended": True},
) | {"capabilities": ["health"], "messageKeys": {"A": 1}}
FULL |= {"manifestVersion": 2, "plugin": {"script": JS}, "configPage": "f.html"}
FULL |= {"usesPermissions": [{"name": "Internet", "parameters": {"domains": ["a.example"]}}]}


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    return [place for key in keys for place in [(value, key), *places_in(value[key])]]


@given(st.data())
def test_any_value_anywhere_gives_rows_and_no_fault(check, machine, data):
    files = {"resources/a.png": png(), "resources/f.ttf": ttf(), C: "RESOURCE_ID_B MESSAGE_KEY_A"}
    files[JS] = "new WebSocket('wss://b.example/');"
    app = make_project(machine / "app", files, package={"dependencies": {"x": "1"}}, **FULL)
    manifest = json.loads((app / "package.json").read_bytes())
    for _ in range(3):
        holder, key = data.draw(st.sampled_from(places_in(manifest)))
        holder[key] = data.draw(JUNK)
    text = json.dumps(manifest, indent=1)
    (app / "package.json").write_text(text)
    for row in check(app)["problems"]:
        assert row["fix"]
        assert 1 <= row["line"] <= text.count("\n") + 1

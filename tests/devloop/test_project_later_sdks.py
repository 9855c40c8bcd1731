"""Manifest version 2, plugins, bundled settings pages and CMake, as later SDKs treat them."""

from pathlib import Path

import pytest

from tests.fakes.projects import main_with, make_later_sdk, make_project, png

C, JS, CMAKE = "src/c/main.c", "src/pkjs/index.js", "CMakeLists.txt"
FOR_THE_SDK = "find_package(PebbleSDK)\npebble_app(SOURCES src/c/main.c)\n"
PLUGIN = {"projectType": "plugin", "plugin": {"script": "src/plugin/index.js"}}
PLUGIN_FILES = {C: None, "src/plugin/index.js": ""}


@pytest.fixture
def later_sdk(fake_sdk):
    make_later_sdk(fake_sdk)
    return fake_sdk


@pytest.fixture
def problems(tools, machine):
    def check(files=None, **settings):
        app = make_project(machine / "app", files, **settings)
        rows = tools.ok("pebble_project", action="check", path=app)["problems"]
        return [f"{row['severity']}: {row['message']} {row['fix']}" for row in rows]

    return check


def assert_says(rows, says):
    assert [says in row for row in rows] == ([True] if says else []), rows


def internet(*domains, **more):
    return {"name": "Internet", "parameters": {"domains": list(domains)}, **more}


@pytest.mark.parametrize(
    ("address", "permissions", "says"),
    [
        ("'https://api.rain.example/now'", [internet("rain.example")], None),
        ("'https://api.rain.example/now'", ["Internet"], None),
        ("'https://api.brain.example/now'", [internet("rain.example")], "covers api.brain.example"),
        ("'https://rain.example/'", ["LocalNetwork"], "covers rain.example"),
        ("'https://rain.example/'", [internet(plugin="other")], "covers rain.example"),
        ("'http://192.168.1.5:80/'", ["Internet"], '"LocalNetwork"'),
        ("'http://hub.local/'", ["LocalNetwork"], None),
        ("'https://timeline-api.rebble.io/v1'", ["Internet"], '"Timeline"'),
        ("'https://api' + host", [internet("rain.example")], None),
    ],
)
def test_a_request_needs_a_permission_that_covers_its_host(
    problems, later_sdk, address, permissions, says
):
    code = f"Pebble.openURL('https://page.example/');\nnew XMLHttpRequest().open('GET', {address});"
    assert_says(problems({JS: code}, usesPermissions=permissions), says)


def test_the_fix_for_a_host_works(tools, problems, later_sdk):
    [row] = problems({JS: "new WebSocket('wss://b.example/');"}, usesPermissions=[internet("a.ex")])
    changes = {"+usesPermissions": [internet("b.example")]}
    assert str(changes).replace("'", '"') in row
    assert (
        tools.ok("pebble_project", action="update", path="app", changes=changes)["problems"] == []
    )


@pytest.mark.parametrize(
    ("files", "settings", "says"),
    [
        (
            {C: main_with("health_service_sum_today(0);")},
            {},
            'error: health_service_sum_today needs "H',
        ),
        ({C: main_with("health_service_sum_today(0);")}, {"usesPermissions": ["Health"]}, None),
        ({JS: "new XMLHttpRequest();"}, {"manifestVersion": 1}, None),
        ({}, {"manifestVersion": "2"}, "error: manifestVersion is '2'"),
        ({}, {"manifestVersion": 1, "configPage": "https://a.example"}, "error: configPage needs"),
        ({}, {"configPage": "page.html"}, "error: 'page.html' does not exist"),
        ({}, {"usesPermissions": "Location"}, "not a list"),
        (PLUGIN_FILES, PLUGIN, None),
        ({C: None}, PLUGIN, "error: 'src/plugin/index.js' does not exist"),
        ({C: None}, {"projectType": "plugin"}, "error: plugin is missing"),
        ({CMAKE: FOR_THE_SDK + "# src/c/in.c", "src/c/in.c": ""}, {}, "does not list this file"),
        (
            {CMAKE: FOR_THE_SDK, "resources/a.png": png(48, 48)},
            {
                "resources": {
                    "media": [{"type": "png", "name": "A", "file": "a.png", "menuIcon": 1}]
                }
            },
            "warning: The menu icon",
        ),
    ],
)
def test_on_a_later_sdk(problems, later_sdk, files, settings, says):
    assert_says(problems(files, **settings), says)


@pytest.mark.parametrize(
    ("files", "settings", "says"),
    [
        ({JS: "new XMLHttpRequest();"}, {"usesPermissions": []}, "ignores usesPermissions"),
        ({"page.html": ""}, {"manifestVersion": 2, "configPage": "page.html"}, "does not put"),
        (PLUGIN_FILES, PLUGIN | {"manifestVersion": 2}, "error: The installed SDK does not put"),
        ({CMAKE: FOR_THE_SDK, "wscript": None}, {}, "the installed SDK does not have"),
    ],
)
def test_on_an_sdk_that_lacks_them(problems, fake_sdk, files, settings, says):
    assert_says(problems(files, **settings), says)


@pytest.mark.parametrize(
    ("cli_source", "files", "says"),
    [
        ("CMakeLists.txt", {CMAKE: "project(editor)"}, "Move it to another folder"),
        ("wscript", {CMAKE: "project(editor)"}, None),
        ("wscript", {CMAKE: FOR_THE_SDK, "wscript": None}, "upgrade pebble-tool"),
    ],
)
def test_the_cli_decides_between_cmake_and_waf(problems, later_sdk, cli_source, files, says):
    source = Path.home() / ".local/lib/python3/site-packages/pebble_tool/sdk/project.py"
    source.parent.mkdir(parents=True)
    source.write_text(cli_source)
    assert_says(problems(files), says)


def test_the_real_cli_agrees_on_an_editors_cmake_file(tools, machine, problems, real_sdk):
    rows = problems({CMAKE: "project(editor)"})
    answer = tools.call("pebble_build", project_dir="app")
    assert answer["success"] == (not rows)
    assert answer["success"] or answer["errors"][0]["file"] == CMAKE


def test_alloy_is_refused_on_flint(problems, fake_sdk):
    rows = problems(projectType="moddable", targetPlatforms=["emery", "flint"])
    assert "error: Alloy does not run on flint. Choose among emery, gabbro." in rows


@pytest.mark.parametrize("kind", ["app", "alloy-app"])
def test_a_new_cmake_project_lists_its_own_source(tools, later_sdk, kind):
    (later_sdk / "toolchain/moddable-tools").mkdir(parents=True)
    (later_sdk / "toolchain/moddable-tools/mcrun").touch()
    answer = tools.ok("pebble_project", action="create", path="app", kind=kind)
    assert (CMAKE in answer["files"], answer["problems"]) == (True, [])


def test_a_plugin_builds_and_is_not_sent_to_a_watch(tools, machine, later_sdk):
    app = make_project(machine / "app", PLUGIN_FILES, **PLUGIN)
    built = tools.ok("pebble_build", project_dir=app)
    assert (built["warnings"], built["memory"]) == ([], {})
    for path in (app, built["pbw"]):
        project = tools.ok("pebble_project", action="check", path=path)["project"]
        assert (project["kind"], project["platforms"]) == ("plugin", [])
    assert "is a plugin" in tools.fails("pebble_install", target=app)["error"]


@pytest.mark.parametrize("name", ["settings/page.html", "plugin.js"])
def test_a_changed_file_that_the_manifest_names_rebuilds(tools, machine, later_sdk, name):
    files = {"settings/page.html": "", "plugin.js": ""}
    app = make_project(machine / "app", files, configPage="settings/page.html", plugin={})
    tools.ok("pebble_build", project_dir=app)
    (app / name).write_text("changed")
    assert tools.ok("pebble_build", project_dir=app)["rebuilt"]

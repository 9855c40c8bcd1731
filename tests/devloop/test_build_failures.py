"""Every failed build names its cause: recorded runs of the CLI, played back, and live ones."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pebble_mcp.devloop.build import diagnostics
from pebble_mcp.devloop.sdk import process
from tests.fakes import pebble_cli
from tests.fakes.pebble_build import RECORDINGS
from tests.fakes.projects import MAIN_C, WSCRIPT, install_headers, main_with, make_project, noise

C, JS, MANIFEST = "src/c/main.c", "src/pkjs/index.js", "package.json"
TWO_SCREENS = {"targetPlatforms": ["emery", "diorite"]}
LOGO = {"resources": {"media": [{"type": "bitmap", "name": "LOGO", "file": "images/logo.png"}]}}

# The stage, file, line and part of the one error; then the fault that the recorded project had.
RECORDED = {
    "build-bad-package-json-no-uuid": ("project", MANIFEST, 5, "no uuid", {"uuid": None}),
    "build-bad-package-json-uuid": ("project", MANIFEST, 7, "not a UUID", {"uuid": "x"}),
    "build-bad-package-json-platform": (
        *("project", MANIFEST, 11, "Did you mean emery"),
        {"targetPlatforms": ["emry"]},
    ),
    "build-bad-package-json-syntax": (
        *("manifest", MANIFEST, 2, "comma is missing"),
        {"files": {MANIFEST: '{\n"name": "a"\n"pebble": {}}'}},
    ),
    "build-c-syntax-error-plain": ("compile", "src/c/syntax2.c", 5, "the one above", {}),
    "build-c-syntax-error": ("compile", "src/c/syntax.c", 5, "APP_LOG(", TWO_SCREENS),
    "build-js-es6": ("javascript", JS, 3, "?.", {}),
    "build-js-missing-module": ("javascript", JS, 1, "./nothere was not found", {}),
    "build-js-syntax-error": ("javascript", JS, 2, "Unexpected token", {}),
    "build-linker-undefined": ("link", "src/c/linker.c", 4, "Define helper", {}),
    "build-missing-header": ("compile", "src/c/noheader.c", 2, "nothere.h", {}),
    "build-missing-resource-dir": ("project", MANIFEST, 22, "logo.png, does not exist", LOGO),
    "build-missing-resource": (
        *("project", MANIFEST, 22, "logo.png, does not exist"),
        LOGO | {"files": {"resources/images/other.txt": ""}},
    ),
    "build-too-large-64k": ("size", C, None, "81344 bytes, and this SDK allows 65536", {}),
    "build-too-large-bss-64k": ("size", C, None, "over 65535 bytes", {}),
    "build-too-large-region": ("size", C, None, "70280 bytes more", {}),
    "build-undeclared-function": (
        "compile",
        "src/c/undeclared.c",
        5,
        "void window_stack_push(",
        {},
    ),
    "build-undeclared-variable": ("compile", "src/c/undeclvar.c", 4, "'s_window' undeclared", {}),
    "build-werror": ("compile", "src/c/werror.c", 5, "signedness", {}),
    "cmake-compile": ("compile", C, 2, "'missing' undeclared", TWO_SCREENS),
    "cmake-link": ("link", C, 3, "Define helper", TWO_SCREENS),
    "cmake-missing-source": ("cmake", "CMakeLists.txt", 7, "src/c/gone.c", {}),
}
PASSING = sorted(path.stem for path in RECORDINGS.glob("build-ok-*"))


def replaying(machine, name, **settings):
    app = make_project(machine / "app", **settings)
    (app / ".replay").write_text(name)
    return app


def output_of(name):
    recording = json.loads((RECORDINGS / f"{name}.json").read_bytes())
    return recording["stdout"] + recording["stderr"]


def test_no_recording_is_left_out():
    names = {path.stem for path in RECORDINGS.glob("*.json") if path.stem.startswith(("b", "c"))}
    assert names == {*RECORDED, *PASSING, "build-not-a-project"}


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_failure_gives_one_error_in_the_users_file(tools, machine, fake_sdk, name):
    install_headers(fake_sdk)
    stage, file, line, says, settings = RECORDED[name]
    answer = tools.fails("pebble_build", project_dir=replaying(machine, name, **settings))
    [row] = answer["errors"]
    assert (answer["stage"], row["file"], row.get("line")) == (stage, file, line)
    assert says in json.dumps(row)
    assert answer["success"] is False
    if stage != "manifest":
        assert answer["tail"].splitlines()[-1] in Path(answer["log"]).read_text()
    if name.startswith("cmake"):
        assert "platforms" not in row


@pytest.mark.parametrize("name", PASSING)
def test_a_recorded_success_gives_warnings_and_memory(tools, machine, fake_sdk, name):
    answer = tools.ok("pebble_build", project_dir=replaying(machine, name))
    lines = [row["line"] for row in answer["warnings"]]
    assert (answer["errors"], lines) == ([], [4, 2] if "warning" in name else [])
    assert answer["memory"]["emery"] == {
        "ram": 1024,
        "ram_limit": 131072,
        "heap_free": 130048,
        "resources": 0,
        "resources_limit": 262144,
    }


def test_an_unforeseen_failure_still_has_stage_words_and_log(tools, machine, fake_sdk):
    answer = tools.fails("pebble_build", project_dir=replaying(machine, "build-not-a-project"))
    assert (answer["stage"], answer["why"]) == ("build", "This is not a project directory.")
    assert Path(answer["log"]).is_file()


def test_the_update_notice_does_not_hide_the_cause(tools, machine, fake_sdk):
    pebble_cli.announce_updates()
    answer = tools.fails("pebble_build", project_dir=replaying(machine, "build-not-a-project"))
    assert answer["why"] == answer["tail"] == "This is not a project directory."
    (machine / "taken").mkdir()
    finished = process.run_pebble(["new-project", "taken"], seconds=60)
    assert finished.output == "A directory called 'taken' already exists.\n"


@pytest.mark.parametrize(
    "printed",
    [
        "JS bundling failed\n\n/usr/bin/env: ‘node’: No such file or directory",
        "JS bundling failed\n\nenv: node: No such file or directory",
        "You must have npm ≥ 3.0.0 available on your path.",
        "CMake Error at /sdk-core/pebble/cmake/pebble.cmake:207 (find_program):\n"
        "  Could not find PEBBLE_NODE using the following names: node",
    ],
)
def test_a_missing_node_is_named(tools, machine, fake_sdk, printed):
    app = make_project(machine / "app", {".fails": f"{printed}\nBuild failed."})
    answer = tools.fails("pebble_build", project_dir=app)
    [row] = answer["errors"]
    assert (answer["stage"], row["message"][:18]) == ("dependencies", "Node.js is missing")


def test_the_real_sdk_without_node(tools, machine, real_sdk, monkeypatch):
    programs = machine / "bin"
    programs.mkdir()
    for folder in map(Path, os.environ["PATH"].split(os.pathsep)):
        for path in folder.glob("*"):
            if not path.name.startswith(("node", "npm")) and not os.path.lexists(
                programs / path.name
            ):
                (programs / path.name).symlink_to(path)
    monkeypatch.setenv("PATH", str(programs))
    app = make_project(machine / "app", {JS: ""})
    assert "Node.js is missing" in tools.fails("pebble_build", project_dir=app)["why"]


def test_the_sdks_own_warnings_are_kept_and_not_doubled(tools, machine, fake_sdk):
    printed = (
        "\x1b[36mWARNING: The first is about a setting\x1b[0m\nwarning: The second too\n"
        "WARNING: Your emery app resources are too large (293KB / 256KB)\n"
        "ERROR: Multiple versions of the same package are in it:\n      'a': '1.0.0'"
    )
    media = [{"type": "raw", "name": "BIG", "file": "big.bin"}]
    files = {".prints": printed, "resources/big.bin": noise(300_000)}
    app = make_project(machine / "app", files, resources={"media": media})
    for _ in ("built", "up to date"):
        ours, *theirs = tools.ok("pebble_build", project_dir=app)["warnings"]
        assert "appstore takes 256" in ours["message"]
        assert [row["message"] for row in theirs] == [
            "The first is about a setting",
            "The second too",
            "Multiple versions of the same package are in it: 'a': '1.0.0'",
        ]


def test_the_real_sdks_own_warning_is_kept(tools, machine, real_sdk):
    app = make_project(machine / "app", {JS: ""}, enableMultiJS=False)
    rows = tools.ok("pebble_build", project_dir=app)["warnings"]
    assert "pebble-js-app.js does not exist" in rows[-1]["message"]


@pytest.mark.parametrize("size", [60_000, 100_000])
def test_ram_is_right_on_both_sides_of_64_kib(tools, machine, fake_sdk, size):
    memory = tools.ok("pebble_build", project_dir=make_project(machine / "a", {C: using(size)}))
    usage = memory["memory"]["emery"]
    assert (usage["ram"], usage["heap_free"]) == (1024 + size, 131_072 - 1024 - size)


def test_the_size_limit_of_the_header_is_a_size_error(tools, machine, fake_sdk):
    printed = (
        "Exception: App virtual size is 70400 bytes (.text + .data + .bss). "
        "Must be 65535 bytes or smaller, because of a uint16_t."
    )
    answer = tools.fails(
        "pebble_build", project_dir=make_project(machine / "a", {".fails": printed})
    )
    assert answer["stage"] == "size"
    assert "70400 bytes, and this SDK allows 65535" in answer["why"]


def test_no_project_and_no_sdk_start_no_process(tools, machine):
    pebble_cli.install(with_sdk=False)
    assert "no Pebble project" in tools.fails("pebble_build", project_dir=".")["error"]
    answer = tools.fails("pebble_build", project_dir=make_project(machine / "app"))
    assert "pebble sdk install" in answer["next"]
    assert pebble_cli.calls() == []


def test_a_target_that_the_sdk_lacks_is_named(tools, machine, fake_sdk):
    (fake_sdk / "sdk-core/pebble/diorite/include").mkdir(parents=True)
    [warning] = tools.ok("pebble_build", project_dir=make_project(machine / "a", **TWO_SCREENS))[
        "warnings"
    ]
    app = replaying(machine, "build-bad-package-json-platform")
    [error] = tools.fails("pebble_build", project_dir=app)["errors"]
    assert warning | {"severity": "error"} == error
    assert (error["line"], "does not have emery" in error["message"]) == (10, True)


def test_a_font_that_would_stall_the_sdk_is_refused_first(tools, machine, fake_sdk):
    font = {"type": "font", "name": "FONT_1976_42", "file": "f.ttf"}
    app = make_project(machine / "app", resources={"media": [font]})
    assert tools.fails("pebble_build", project_dir=app)["errors"][0]["fix"] == "Name it FONT_42."
    assert pebble_cli.calls() == []


def test_an_unknown_name_is_explained_with_no_valid_target(tools, machine, fake_sdk):
    install_headers(fake_sdk)
    app = replaying(machine, "cmake-compile", targetPlatforms=["emry"])
    assert tools.fails("pebble_build", project_dir=app)["errors"][0]["file"] == C


def test_many_errors_stay_short(tools, machine, fake_sdk):
    app = make_project(machine / "app", {C: "#error again\n" * 500})
    answer = tools.fails("pebble_build", project_dir=app)
    assert len(answer["errors"]) + answer["more_errors"] == 500
    assert "cut" not in answer


LINES = sorted({line for name in RECORDED for line in output_of(name).splitlines()})
PIECES = st.builds(
    lambda line, start, end: line[start:] if start < 0 else line[: len(line) - end],
    st.sampled_from(LINES),
    st.integers(-60, 200),
    st.sampled_from([0, 0, 0, 1, 9]),
) | st.sampled_from(["a.c:" + "9" * 5000 + ": error: x", "\0.c:1: error: \x1b[1m", "ERROR in ."])


@given(st.lists(PIECES, max_size=30))
def test_any_output_gives_short_rows_outside_the_sdk(lines):
    output, root = "\n".join(lines), Path("/home/dev/projects/app")
    rows = [item.problem for item in diagnostics.read(output, root)]
    for row in [*rows, diagnostics.last_words(output, root)]:
        assert len(row.message) <= 300
        assert "sdk-core" not in (row.file or "")
    assert len(diagnostics.tail(output)) <= 400


def using(size):
    return main_with("table[time(0)] = table[1] + 1;", top=f"char table[{size}];")


# The files; then each error's file, line, part of its text and platforms.
LIVE = {
    "two files at once": (
        {C: main_with("nope();"), "src/c/b.c": "#include <pebble.h>\nWindo *w;"},
        [("src/c/b.c", 2, "SDK is Window", None), (C, 4, "nope", None)],
    ),
    "an invented call on one screen": (
        {C: main_with("#ifdef PBL_BW", "text_layer_set_color(0);", "#endif")},
        [(C, 5, "SDK is text_layer_set_text_color", ["diorite"])],
    ),
    "the linker": (
        {
            C: main_with("f();", top="void f(void);"),
            "src/c/a.c": "int a=1;",
            "src/c/b.c": "int a=2;",
        },
        [("src/c/b.c", 1, "extern", None), (C, 4, "Define f", None)],
    ),
    "the C library": ({C: main_with('strtod("1", 0);')}, [(C, 4, "strtod needs", None)]),
    "over the memory": ({C: using(200_000)}, [(C, 2, "table (200000 bytes)", [])] * 2),
    "main in the wrong folder": ({C: None, "src/a.c": MAIN_C}, [("src/a.c", 3, "Move", None)]),
    "the build script": (
        {"wscript": WSCRIPT.read_text().replace("def build(ctx):", "def build(ctx)")},
        [("wscript", 13, "SyntaxError", None)],
    ),
    "no index.js": ({"src/pkjs/app.js": ""}, [(JS, None, "rename", None)]),
    "JSON for the phone": (
        {JS: "require('./a.json');", "src/pkjs/a.json": '{\n"a": 1,\n}'},
        [("src/pkjs/a.json", 2, "no comma", None)],
    ),
}


@pytest.mark.parametrize("name", LIVE)
def test_the_real_sdk_fails_and_is_understood(tools, machine, real_sdk, name):
    files, expected = LIVE[name]
    app = make_project(machine / "mon été", files, **TWO_SCREENS)
    rows = tools.fails("pebble_build", project_dir=app)["errors"]
    for row, (file, line, says, platforms) in zip(
        sorted(rows, key=lambda row: row["file"]), expected, strict=True
    ):
        assert (row["file"], row.get("line")) == (file, line)
        assert says in json.dumps(row)
        assert platforms == [] or row.get("platforms") == platforms


def test_the_real_sdk_sees_a_new_key_and_keeps_old_warnings(tools, machine, real_sdk):
    files = {C: main_with("#if PBL_API_EXISTS(light_enable)", "#endif", "int unused;")}
    app = make_project(machine / "app", files)
    first = tools.ok("pebble_build", project_dir=app)
    assert [row["line"] for row in first["warnings"]] == [6]
    [log] = Path.home().rglob("builds/*.log")
    printed = int(log.read_text().partition("footprint in RAM:")[2].split()[0])
    # The firmware goes by the binary's header, which counts padding too.
    assert printed <= first["memory"]["emery"]["ram"] <= printed + 16
    (app / "src/c/b.c").write_text("#include <pebble.h>\nint b(void) { return MESSAGE_KEY_B; }")
    assert "+messageKeys" in tools.fails("pebble_build", project_dir=app)["errors"][0]["fix"]
    tools.ok("pebble_project", action="update", path=app, changes={"+messageKeys": ["B"]})
    assert tools.ok("pebble_build", project_dir=app)["cleaned"] == "package.json changed"
    (app / "src/c/b.c").write_text("int b;")
    assert tools.ok("pebble_build", project_dir=app)["warnings"] == first["warnings"]

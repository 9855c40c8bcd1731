"""After an edit to the code, the SDK's waf is kept loaded and builds only what is asked for."""

import psutil
import pytest

from pebble_mcp import bundle, work
from pebble_mcp.devloop.build import completed, ensure_built, is_built, warm
from pebble_mcp.errors import BuildError
from pebble_mcp.platforms import PLATFORMS
from tests import probe
from tests.fakes import pebble_build, pebble_cli
from tests.fakes.projects import make_project, png
from tests.probe import wait_for

C, TARGETS = "src/c/main.c", ["chalk", "diorite", "emery"]


@pytest.fixture
def app(machine, fake_sdk):
    pebble_build.add_waf(fake_sdk)
    media = [{"type": "bitmap", "name": "A", "file": "a.png"}]
    files = {"resources/a.png": png(), "src/c/table.inc": ""}
    yield make_project(machine / "app", files, targetPlatforms=TARGETS, resources={"media": media})
    warm.close()


@pytest.fixture
def build(app, tmp_path):
    def build(*only):
        return ensure_built(app, tmp_path / "cache", only=[PLATFORMS[name] for name in only])

    build()
    return build


def held(built):
    binaries = bundle.read(built.pbw).binaries
    return {platform.name: binary.app[130:] for platform, binary in binaries.items()}


def test_one_platform_is_built_without_the_cli_and_is_no_pbw(app, build, tmp_path):
    assert build("emery").pbw == app / "build/app.pbw"
    (app / C).write_text("// one")
    part = build("emery")
    assert (held(part), part.rebuilt, build("emery").rebuilt) == ({"emery": b"// one"}, True, False)
    assert held(build("chalk", "diorite")) == {"chalk": b"// one", "diorite": b"// one"}
    assert not build("chalk").rebuilt
    assert (list(app.rglob("*.pbw")), is_built(part.project, tmp_path / "cache")) == ([], False)
    (app / C).write_text("// two")
    assert held(build("chalk")) == {"chalk": b"// two"}
    assert held(build("emery")) == {"emery": b"// two"}
    assert completed(app / "build/app.pbw", tmp_path / "cache").is_file()
    assert held(build()) == dict.fromkeys(TARGETS, b"// two")
    assert len(pebble_cli.calls()) == 1


def test_installs_and_flows_build_for_their_own_platform(tools, machine, fake_emulator):
    pebble_build.add_waf(fake_emulator)
    app = probe.make(platforms=("emery", "diorite"))
    whole = tools.ok("pebble_build", project_dir=app)["pbw"]
    for edit, (tool, arguments) in enumerate(
        [("pebble_install", {"target": app}), ("flow_run", {"flow_text": "app probe"})]
    ):
        with (app / probe.C_FILE).open("a") as source:
            source.write(f"// edit {edit}\n")
        tools.ok(tool, **arguments)
        assert [path.name for path in app.glob("build/*.p*")] == [".emery.partial"]
    tools.ok("pebble_install", target=whole)
    assert len(bundle.read(app / "build/probe.pbw").platforms) == 2
    warm.close()


def test_a_platform_that_is_no_target_gets_the_whole_bundle(app, build):
    (app / C).write_text("// one")
    assert list(held(build("basalt"))) == TARGETS


@pytest.mark.parametrize(
    ("name", "content", "cleaned"),
    [
        ("resources/a.png", png(9, 9), None),
        ("resources/a~bw.png", png(), "resources/a~bw.png was added"),
        ("src/pkjs/index.js", b"", "src/pkjs/index.js was added"),
        ("worker_src/c/main.c", b"", "worker_src/c/main.c was added"),
        ("src/c/table.inc", b"1", "src/c/table.inc changed"),
        ("wscript", b"", "wscript changed"),
        ("build/.lock-waf_build", b"", "the last build was not made here"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_change_takes_the_full_way(app, build, name, content, cleaned):
    (app / name).parent.mkdir(parents=True, exist_ok=True)
    (app / name).write_bytes(content)
    built = build("emery")
    assert (list(held(built)), built.cleaned, len(pebble_cli.calls())) == (TARGETS, cleaned, 2)


def test_an_error_in_the_code_is_reported_and_any_other_goes_to_the_cli(app, build):
    (app / C).write_text("\n#error no")
    with pytest.raises(BuildError) as caught:
        build("emery")
    [row] = caught.value.details["errors"]
    assert (row.file, row.line, row.platforms, len(pebble_cli.calls())) == (C, 2, None, 1)
    (app / C).write_text("")
    (app / ".fails").write_text("The project was not configured")
    with pytest.raises(BuildError):
        build("emery")
    assert len(pebble_cli.calls()) == 2


def test_what_a_changed_header_reaches_is_compiled_again(app, build):
    make_project(
        app, {"src/c/a.h": "", "src/c/b.h": '#include "a.h"', "src/c/b.c": '#include "b.h"'}
    )
    build()
    objects = [app / "build/src/c" / name for name in ("b.c.8.o", "b.c.16.o", "main.c.8.o")]
    objects[0].parent.mkdir(parents=True)
    for path in objects:
        path.touch()
    (app / "src/c/a.h").write_text("// changed")
    build("emery")
    assert [path.exists() for path in objects] == [False, False, True]


def test_a_killed_waf_is_replaced_and_a_stopped_build_is_not_trusted(app, build):
    (app / C).write_text("// one")
    build("emery")
    [server] = psutil.Process().children()
    server.kill()
    (app / C).write_text("// two")
    assert held(build("emery"))["emery"] == b"// two"

    (app / C).write_text("// three")
    (app / ".hold").touch()
    job = work.Work(on_progress=lambda _: job.cancelled.set())
    with pytest.raises(work.Cancelled):
        job.run(lambda: build("emery"))
    wait_for(lambda: not psutil.Process().children(recursive=True))
    (app / ".hold").unlink()
    (app / C).write_text("// two")
    assert build("emery").cleaned == "the last build was stopped"

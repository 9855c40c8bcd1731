import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from pebble_mcp import bundle, outcomes
from pebble_mcp.devloop.build import ensure_built
from pebble_mcp.errors import BuildError
from tests.fakes import pebble_cli
from tests.fakes.projects import MAIN_C, make_project


@pytest.fixture
def app(machine, fake_sdk):
    return make_project(machine / "app", {"src/c/extra.h": ""}, messageKeys=["A", "B[3]", "C"])


@pytest.fixture
def build(app, tmp_path):
    return lambda **options: ensure_built(app, tmp_path / "cache", **options)


def test_a_fresh_project_starts_no_process(app, build):
    first = build()
    (app / "README.md").write_text("Not an input.")
    (app / "src/c/main.c").write_text(MAIN_C)
    second = build()
    assert (first.rebuilt, second.rebuilt, len(pebble_cli.calls())) == (True, False, 1)
    assert second.pbw == app / "build" / "app.pbw"
    assert bundle.read(second.pbw).message_keys == {"A": 10003, "C": 10004}


def test_an_edit_that_keeps_size_and_time_is_seen(app, build):
    source = app / "src/c/main.c"
    build()
    before = source.stat()
    source.write_text(MAIN_C.replace("main", "mein"))
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    built = build()
    assert (built.rebuilt, built.cleaned) == (True, None)


@pytest.mark.parametrize("name", ["src/c/extra.h", "build/app.pbw"])
def test_a_deleted_file_is_seen(app, build, name):
    build()
    (app / name).unlink()
    assert build().rebuilt


def test_another_sdk_or_manifest_cleans(app, build, fake_sdk):
    build()
    (fake_sdk / "sdk-core/manifest.json").write_text(json.dumps({"version": "5.0"}))
    assert build().cleaned == "the SDK changed"
    (app / "build/left-over").touch()
    make_project(app, messageKeys=["D"])
    assert build().cleaned == "package.json changed"
    assert not (app / "build/left-over").exists()


def test_files_outside_the_project_count_if_it_names_them(app, build, machine):
    shared = [machine / "common" / "a.c", machine / "lib" / "b.h"]
    for path in shared:
        path.parent.mkdir()
        path.touch()
    make_project(
        app, {"wscript": "glob('../common/**/*.c')", "src/c/x.h": '#include "../../../lib/b.h"'}
    )
    build()
    for path in shared:
        path.write_text("// changed")
        assert build().rebuilt


def test_so_do_the_files_that_those_name(app, build, machine):
    files = {
        "src/c/x.h": '#include "../../../lib/a.h"',
        "../lib/a.h": '#include "b.h"',
        "../lib/b.h": '#include "a.h"',
        "src/pkjs/index.js": "require('../../../lib/a');",
        "../lib/a.js": "require('./b');",
        "../lib/b.js": "",
    }
    make_project(app, files)
    build()
    for name in ("b.h", "b.js"):
        with (machine / "lib" / name).open("a") as file:
            file.write("\n// changed")
        assert build().rebuilt
    (machine / "lib/other.h").touch()
    assert not build().rebuilt


@contextmanager
def under_way(app, build, count):
    """Asks for builds, and keeps the first from ending until the block does."""
    (app / ".hold").touch()
    with ThreadPoolExecutor() as pool:
        builds = [pool.submit(build) for _ in range(count)]
        try:
            while not (app / "build").exists() and not any(item.done() for item in builds):
                time.sleep(0.01)
            yield builds
        finally:
            (app / ".hold").unlink()


def test_an_edit_during_a_build_counts_even_if_it_is_undone(app, build):
    with under_way(app, build, 1) as [first]:
        (app / "src/c/main.c").write_text("// tried")
    assert first.result().rebuilt
    (app / "src/c/main.c").write_text(MAIN_C)
    assert [build().rebuilt, build().rebuilt] == [True, False]


def test_builds_queue_and_an_edit_during_one_is_not_lost(app, build):
    with under_way(app, build, 3) as builds:
        assert len(pebble_cli.calls()) == 1
        (app / "src/c/main.c").write_text("// later")
    assert sorted(future.result().rebuilt for future in builds) == [False, True, True]
    assert b"// later" in next(iter(bundle.read(build().pbw).binaries.values())).app


def test_a_failure_is_recorded_and_never_fresh(app, build, tmp_path):
    build()
    (app / "src/c/main.c").write_text("\n#error no\n")
    for _ in range(2):
        with pytest.raises(BuildError) as caught:
            build()
    [error] = caught.value.details["errors"]
    assert (caught.value.details["success"], error.file, error.line) == (False, "src/c/main.c", 2)
    assert outcomes.last(tmp_path / "cache", "build").detail == "src/c/main.c:2: #error no"

"""Checks, API searches and builds through a real server, beside the `pebble` CLI by itself."""

import itertools

from pebble_mcp.devloop.sdk import process
from tests import places
from tests.benchmarks.harness import Row, median_ms
from tests.clients import StdioClient


def run(folder):
    if not places.REAL_SDK:
        yield "needs the pebble CLI and an installed SDK"
        return
    app, edits = folder / "face", itertools.count()

    def edit():
        with (app / "src/c/main.c").open("a") as source:
            source.write(f"int edit_{next(edits)};\n")

    def by_cli():
        assert process.run_pebble(["build"], seconds=600, cwd=app).exit_code == 0

    with StdioClient() as client:

        def timed(tool, runs, before=None, **arguments):
            return median_ms(lambda: client.finish(tool, **arguments), runs, before)

        client.ok("pebble_project", action="create", path=app, phone="settings")
        yield Row("Check a starter", timed("pebble_project", 9, action="check", path=app))
        yield Row("First API search", timed("pebble_api", 1, query="draw circle"))
        yield Row("API search, misspelt name", timed("pebble_api", 9, query="text_layer_set_txt"))
        client.finish("pebble_build", project_dir=app)
        unchanged = timed("pebble_build", 9, project_dir=app)
        edited = timed("pebble_build", 3, edit, project_dir=app)
    for name, ours, before in (("nothing changed", unchanged, None), ("one edit", edited, edit)):
        theirs = median_ms(by_cli, 3, before)
        yield Row(f"Build for seven platforms, {name}", ours, other=theirs, against="CLI")

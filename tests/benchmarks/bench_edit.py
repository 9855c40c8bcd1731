"""From an edit of one line to its text on the real emulator's screen, beside the CLI alone.

Each side has its own copy of a new seven-platform project, and boots its own emulator.
"""

import itertools
import re
import shutil

from pebble_mcp.devloop.sdk import process
from tests import places
from tests.benchmarks.bench_devloop import own_emulators
from tests.benchmarks.harness import Row, median_ms
from tests.clients import StdioClient

OUR_RUNS, CLI_RUNS = 7, 3
# The file, the text in it, and what that becomes.
EDITS = {
    "one C line": ("src/c/main.c", r'"%a %d %b"|"Edit \d+"', '"Edit {}"'),
    "one line of phone code": ("src/pkjs/index.js", r"STATUS: '.*?'", "STATUS: 'Edit {}'"),
}


class Editor:
    numbers = itertools.count()

    def __init__(self, app, edit):
        self.file, self.old, self.new = app / edit[0], *edit[1:]

    def __call__(self):
        self.number = next(self.numbers)
        text, count = re.subn(self.old, self.new.format(self.number), self.file.read_text())
        assert count == 1
        self.file.write_text(text)


def run(folder):
    if not places.REAL_SDK:
        yield "needs the pebble CLI and an installed SDK"
        return
    app = folder / "face"
    with own_emulators(folder):
        with StdioClient() as client:
            client.ok("pebble_project", action="create", path=app, phone="javascript")
            copy = shutil.copytree(app, folder / "copy")
            client.finish("pebble_install", target=app)
            ours = [_ours(client, app, Editor(app, edit)) for edit in EDITS.values()]
            client.ok("emu_stop")
        _by_cli(copy)
        theirs = [
            median_ms(lambda: _by_cli(copy), CLI_RUNS, Editor(copy, edit))
            for edit in EDITS.values()
        ]
    for name, (whole, build), cli in zip(EDITS, ours, theirs, strict=True):
        yield Row(f"Edit {name}, and see it", whole, other=cli, against="CLI", goal=5)
        yield Row("Of that, the build: what an unchanged install saves", build)


def _ours(client, app, edit):
    def install():
        answer = client.finish("pebble_install", target=app)
        assert f"Edit {edit.number}" in answer["text"] and "recovery" not in answer, answer.raw

    whole = median_ms(install, OUR_RUNS, edit)
    return whole, whole - median_ms(install, 3)


def _by_cli(app):
    screenshot = ["screenshot", "--emulator=emery", "--no-open", "build/screen.png"]
    for arguments in (["build"], ["install", "--emulator=emery"], screenshot):
        ended = process.run_pebble(arguments, seconds=600, cwd=app)
        assert ended.exit_code == 0, ended.output

"""On the real SDK, whatever is edited, the build for one platform equals a clean `pebble build`.

PEBBLE_TEST_EDITS sets the number of edits. Run it with `-s` to see which way each kind took.
"""

import json
import os
import random
import shutil
from collections import Counter

from pebble_mcp.devloop.build import ensure_built, warm
from pebble_mcp.devloop.sdk import process
from pebble_mcp.errors import BuildError
from pebble_mcp.platforms import PLATFORMS
from tests.fakes.bundles import unzipped
from tests.fakes.projects import WSCRIPT, main_with, make_project, png

EDITS = int(os.environ.get("PEBBLE_TEST_EDITS", "24"))
TARGETS = ["diorite", "emery"]
RESOURCE_TIME = slice(124, 128)


def main_c(number):
    # waf's scan does not know the SDK's macros, so it misses this header.
    top = '#include "a.h"\n#if PBL_IF_COLOR_ELSE(1, 1)\n#include "hidden.h"\n#endif\n'
    top += '#include "../../../shared/outer.h"\nint extra(void) __attribute__((weak));'
    values = f"{number} + A + HIDDEN + OUTER + RESOURCE_ID_A + MESSAGE_KEY_A"
    return main_with(f'APP_LOG(1, "%d", (int)({values} + (extra ? extra() : 0)));', top=top)


def manifest(app, **changes):
    package = json.loads((app / "package.json").read_bytes())
    package["pebble"] |= changes
    return json.dumps(package)


KINDS = {
    "source": lambda app, n: ("src/c/main.c", main_c(n)),
    "broken source": lambda app, n: ("src/c/extra.c", f"int extra(void) {{ return {n} }}"),
    "second source": lambda app, n: ("src/c/extra.c", f"int extra(void) {{ return {n}; }}"),
    "deleted source": lambda app, n: ("src/c/extra.c", None),
    "header": lambda app, n: ("src/c/a.h", f"#define A {n}"),
    "hidden header": lambda app, n: ("src/c/hidden.h", f"#define HIDDEN {n}"),
    "outer header": lambda app, n: ("../shared/outer.h", f"#define OUTER {n}"),
    "script": lambda app, n: ("src/pkjs/index.js", f"require('./lib/b')({n});"),
    "unlisted script": lambda app, n: ("src/pkjs/lib/b.js", f"module.exports = {n};"),
    "deleted script": lambda app, n: ("src/pkjs/index.js", None),
    "resource": lambda app, n: ("resources/a.png", png(8 + n % 40, 8)),
    "variant": lambda app, n: ("resources/a~bw.png", png(8, 8 + n % 40) if n % 2 else None),
    "manifest": lambda app, n: ("package.json", manifest(app, displayName=f"App {n}")),
    "key": lambda app, n: ("package.json", manifest(app, messageKeys=[f"K[{n % 9 + 1}]", "A"])),
}
# Each round has these, in a new order. A build that fails is followed by a revert.
DECK = [*KINDS, "source", "source", "header", "script", "script", "second source", *["revert"] * 3]


def write(app, name, content):
    """Returns what undoes it."""
    path = app / name
    before = path.read_bytes() if path.exists() else None
    path.parent.mkdir(parents=True, exist_ok=True)
    if content is None:
        path.unlink(missing_ok=True)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return name, before


def stable(pairs):
    """A binary's checksum covers its time stamp."""
    return [pair for pair in pairs if pair[0] not in ("generatedAt", "timestamp", "crc")]


def without_times(pbw, platforms):
    files = {}
    for name, data in unzipped(pbw.read_bytes()).items():
        if "/" in name and name.partition("/")[0] not in platforms:
            continue
        if name.endswith(".bin"):
            data = data[: RESOURCE_TIME.start] + data[RESOURCE_TIME.stop :]
        elif name.endswith("/manifest.json"):
            data = json.loads(data, object_pairs_hook=stable)
        files[name] = data
    return files


def clean_build(app, platforms):
    """In the same folder, since a binary holds a digest of its debugging paths."""
    kept = (app / "build").rename(app.with_name("kept"))
    ended = process.run_pebble(["build"], seconds=600, cwd=app)
    files = None if ended.exit_code else without_times(app / "build/app.pbw", platforms)
    shutil.rmtree(app / "build")
    kept.rename(app / "build")
    return files


def test_the_fast_way_equals_a_clean_build(machine, real_sdk, tmp_path):
    media = [{"type": "bitmap", "name": "A", "file": "a.png"}]
    app = make_project(
        machine / "app",
        {"wscript": WSCRIPT.read_text()},
        targetPlatforms=TARGETS,
        messageKeys=["A"],
        resources={"media": media},
    )
    for kind in (
        "source",
        "header",
        "hidden header",
        "outer header",
        "unlisted script",
        "resource",
    ):
        write(app, *KINDS[kind](app, 0))
    ensure_built(app, tmp_path / "cache")
    chance, undo, ways = random.Random(18), [], Counter()
    deck, ours = [], {}
    try:
        for number in range(1, EDITS + 1):
            deck = deck or chance.sample(DECK, len(DECK))
            kind = "revert" if ours is None else deck.pop()
            if kind != "revert":
                undo.append(write(app, *KINDS[kind](app, number)))
            elif undo:
                write(app, *undo.pop())
            only = chance.choice([["emery"], ["emery"], ["diorite"], TARGETS])
            lock = warm.lock_file(app).stat().st_mtime_ns
            try:
                built = ensure_built(app, tmp_path / "cache", only=[PLATFORMS[it] for it in only])
                ours = without_times(built.pbw, only)
            except BuildError:
                ours = None
            fast = warm.lock_file(app).stat().st_mtime_ns == lock
            ways[kind, "failed" if ours is None else "fast" if fast else "full"] += 1
            assert ours == clean_build(app, only), (number, kind, only)
    finally:
        warm.close()
    print(sorted(ways.items()))
    assert ways["source", "fast"] or len(DECK) > EDITS
    assert not ways["source", "full"]

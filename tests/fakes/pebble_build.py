"""The stand-in `pebble build`.

A project steers it with files in its root: `.replay` names a recording in tests/fixtures/cli to
play back, `.prints` is printed, `.fails` is printed by a build that fails, and the build waits for
as long as `.hold` exists. A C array `char table[N]` takes N bytes of RAM.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

from tests.fakes.bundles import make_pbw, unzipped, zipped

RECORDINGS = Path(__file__).resolve().parents[1] / "fixtures" / "cli"
ALL_PLATFORMS = ("aplite", "basalt", "chalk", "diorite", "emery", "flint", "gabbro")


def add_waf(sdk_root):
    """Give the stand-in SDK a waf, which the CLI's builds then configure."""
    (sdk_root / ".venv/bin").mkdir(parents=True)
    (sdk_root / ".venv/bin/python").symlink_to(sys.executable)
    (Path.home() / "waf").write_text("from tests.fakes.waf import VERSION, wafdir")


def main(arguments):
    root = Path.cwd()
    (root / "build" / "c4che").mkdir(parents=True, exist_ok=True)
    if (waf := Path.home() / "waf").exists():
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        lock = f"argv = {[str(waf), 'configure']!a}\nenviron = {environment!a}\n"
        (root / "build/.lock-waf_build").write_text(lock)
    return build(root, f"{root.name}.pbw")


def build(root, product, platforms=None):
    sources = {path: path.read_bytes() for path in sorted(root.glob("src/**/*.c"))}
    while (root / ".hold").exists():
        time.sleep(0.01)
    replay = root / ".replay"
    exit_code = _replay(replay.read_text().strip(), root) if replay.exists() else 0
    for name in (name for name in (".prints", ".fails") if (root / name).exists()):
        print((root / name).read_text(encoding="utf-8"), file=sys.stderr)
        exit_code = int(name == ".fails")
    exit_code = exit_code or _compile(root, sources)
    if not exit_code:
        pbw = _bundle(root, b"\n".join(sources.values()), platforms)
        files = unzipped(pbw)
        if script := files.get("pebble-js-app.js"):
            lines = "AAAA" + ";AACA" * script.count(b"\n")
            source_map = {"sources": ["./src/pkjs/index.js"], "mappings": lines}
            files["pebble-js-app.js.map"] = json.dumps(source_map)
        for name in (name for name in files if name.endswith("/pebble-app.bin")):
            (root / "build" / name).parent.mkdir(exist_ok=True)
            (root / "build" / name).write_bytes(files[name])
        (root / "build" / product).write_bytes(zipped(files))
    return exit_code


def _replay(name, root):
    recording = json.loads((RECORDINGS / f"{name}.json").read_bytes())
    for stream in ("stdout", "stderr"):
        getattr(sys, stream).write(recording[stream].replace(recording["cwd"], str(root)))
    return recording["exit_code"]


def _compile(root, sources):
    failed = False
    for path, content in sources.items():
        for number, line in enumerate(content.decode(errors="replace").splitlines(), 1):
            if match := re.search(r"#(error|warning).*", line):
                failed |= match[1] == "error"
                place = f"../{path.relative_to(root)}:{number}:{match.start() + 2}"
                print(f"{place}: {match[1]}: {match[0]}\n{number:5} | {line}", file=sys.stderr)
    if failed:
        print("\nBuild failed\nBuild failed.", file=sys.stderr)
    return int(failed)


def _bundle(root, code, platforms):
    if (root / "package.json").exists():
        package = json.loads((root / "package.json").read_bytes())
        info, name = package["pebble"], package["pebble"].get("displayName", package.get("name"))
        version = ".".join(package["version"].split(".")[:2])
    else:
        info = json.loads((root / "appinfo.json").read_bytes())
        name, version = info["longName"], info["versionLabel"]
    numbers, blocks = _number_keys(info.get("messageKeys", info.get("appKeys")) or {})
    scripts = [path.read_text(encoding="utf-8") for path in sorted(root.glob("src/pkjs/**/*.js"))]
    media = info.get("resources", {}).get("media", [])
    plugin = info.get("projectType") == "plugin"
    return make_pbw(
        [] if plugin else platforms or info.get("targetPlatforms") or ALL_PLATFORMS,
        uuid=info["uuid"],
        name=name,
        version=version,
        watchface=info.get("watchapp", {}).get("watchface", False),
        code=code,
        ram=1024 + sum(map(int, re.findall(rb"char table\[(\d+)\]", code))),
        javascript="\n".join(scripts) if scripts else None,
        info={
            # The SDK leaves keys declared as KEY[N] out of appKeys.
            "appKeys": {key: number for key, number in numbers.items() if key not in blocks},
            "messageKeys": numbers,
            "capabilities": info.get("capabilities", []),
            "resources": {"media": media},
            **{key: info[key] for key in ("plugin", "manifestVersion") if key in info},
        },
    )


def _number_keys(keys):
    if isinstance(keys, dict):
        return keys, []
    numbers, blocks, following = {}, [], 10000
    for key in sorted(keys, key=lambda key: "[" not in key):
        name, _, count = key.rstrip("]").partition("[")
        numbers[name] = following
        following += int(count or 1)
        blocks += [name] if count else []
    return numbers, blocks

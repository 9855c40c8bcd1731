"""A stand-in for the SDK's waf: a step for each platform and one for the bundle, as in a wscript.

Importing it provides the modules of `waflib`.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

from tests.fakes import pebble_build

VERSION, wafdir = "2.1.4", ""


def _step(features, platform, **more):
    env = SimpleNamespace(PLATFORM_NAME=platform)
    return SimpleNamespace(features=features, to_list=str.split, env=env, **more)


class BuildContext:
    def __init__(self, root):
        names = json.loads((root / "package.json").read_bytes())["pebble"]["targetPlatforms"]
        self.bundle = _step("js bundle", [], binaries=[{"platform": name} for name in names])
        self.groups = [*([_step("c cprogram", name)] for name in names), [self.bundle]]
        self.env = SimpleNamespace(BUNDLE_NAME=f"{root.name}.pbw")
        self.all_envs = {"": self.env}

    def pre_build(self):
        pass

    def cmd_and_log(self, command):
        raise NotImplementedError


def waf_entry_point(folder, version, wafdir):
    build = BuildContext(Path(folder))
    build.pre_build()
    compiled = [step.env.PLATFORM_NAME for group in build.groups[:-1] for step in group]
    assert compiled == [item["platform"] for item in build.bundle.binaries]
    sys.exit(pebble_build.build(Path(folder), build.env.BUNDLE_NAME, compiled))


for name in ("waflib", "waflib.Build", "waflib.Context", "waflib.Scripting"):
    sys.modules[name] = sys.modules[__name__]

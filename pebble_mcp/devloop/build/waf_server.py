"""Runs in the SDK's Python: loads its waf once, then forks it for each build that is asked for.

Arguments: the path of waf, and a socket's descriptor. A request is a line of JSON, and the answer
is a line with the exit code. It imports only the standard library and the SDK.
"""

import importlib
import json
import os
import runpy
import socket
import subprocess
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

IDLE_SECONDS = 900

# In the order of a build. The first one puts the others' imports on the path.
_TOOLS = (
    *("pebble_sdk", "pebble_sdk_common", "gcc", "pebble_sdk_gcc", "process_message_keys"),
    *("file_name_c_define", "generate_pbpack", "generate_resource_ball"),
    *("generate_resource_id_header", "process_timeline_resources"),
)
# The SDK's steps that serve one platform. Any other step runs, whatever its platform.
_PLATFORM_FEATURES = {
    "c",
    "generate_pbpack",
    "generate_resource_ball",
    "generate_resource_id_definitions",
    "generate_resource_id_header",
    "process_timeline_resources",
}


def _narrow(build: Any, platforms: list[str], product: str) -> None:
    """Drop the other platforms' steps after the wscript has run, so that ours are as ever."""
    for group in build.groups:
        for step in list(group):
            features = set(step.to_list(step.features))
            if "bundle" in features:
                step.binaries = [item for item in step.binaries if item["platform"] in platforms]
            elif features & _PLATFORM_FEATURES and step.env.PLATFORM_NAME not in ([], *platforms):
                group.remove(step)
    for env in (build.env, *build.all_envs.values()):
        env.BUNDLE_NAME = product


class _Webpack:
    """The SDK's bundler, kept loaded: its start takes longer than its work."""

    def __init__(self) -> None:
        self._node: subprocess.Popen[bytes] | None = None
        self._line: IO[bytes] | None = None

    def start(self) -> None:
        if self._node and self._node.poll() is None:
            return
        ours, theirs = socket.socketpair()
        self._line = None
        with ours, theirs, suppress(OSError):
            script = Path(__file__).with_name("webpack_server.js")
            command = ["node", str(script), str(theirs.fileno())]
            self._node = subprocess.Popen(command, pass_fds=[theirs.fileno()])
            self._line = ours.makefile("rwb")  # type: ignore[assignment]

    def bundled(self, config: str) -> bool:
        if not self._line:
            return False
        try:
            self._line.write(json.dumps({"root": str(Path.cwd()), "config": config}).encode())
            self._line.write(b"\n")
            self._line.flush()
            return self._line.readline() == b"0\n"
        except OSError:
            return False


def _build(waf: dict[str, Any], request: dict[str, Any], webpack: _Webpack) -> None:
    log = os.open(request["log"], os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(log, stream)
    os.chdir(request["root"])
    context = importlib.import_module("waflib.Build").BuildContext
    pre_build, cmd_and_log = context.pre_build, context.cmd_and_log

    def narrowed(build: Any) -> None:
        pre_build(build)
        if request["platforms"]:
            _narrow(build, request["platforms"], request["product"])

    def with_webpack_loaded(build: Any, command: Any, **options: Any) -> Any:
        usual = command[:1] == build.env.WEBPACK and command[1::2] == [
            "--config",
            "--display-modules",
        ]
        # After a failure the real command runs, so that its report is the usual one.
        if usual and webpack.bundled(command[2]):
            return ""
        return cmd_and_log(build, command, **options)

    context.pre_build, context.cmd_and_log = narrowed, with_webpack_loaded
    sys.argv[1:] = ["build", "-k"]
    scripting = importlib.import_module("waflib.Scripting")
    scripting.waf_entry_point(request["root"], waf["VERSION"], waf["wafdir"])


def _load(path: str) -> dict[str, Any]:
    sys.argv[0], sys.path[0] = path, str(Path(path).parent)
    namespace: dict[str, Any] = runpy.run_path(path, run_name="waf")
    importlib.import_module("waflib.Scripting")
    context: Any = importlib.import_module("waflib.Context")
    context.waf_dir = namespace["wafdir"]
    # Only a head start: a build imports whatever is missing.
    for tool in _TOOLS:
        with suppress(Exception):
            context.load_tool(tool)
    return namespace


def _serve(waf_path: str, descriptor: int) -> None:
    connection = socket.socket(fileno=descriptor)
    connection.settimeout(IDLE_SECONDS)
    waf, webpack = _load(waf_path), _Webpack()
    with suppress(OSError):
        for line in connection.makefile("rb"):
            request = json.loads(line)
            if request["javascript"]:
                webpack.start()
            if not (child := os.fork()):
                code = 1
                try:
                    _build(waf, request, webpack)
                    code = 0
                except SystemExit as end:
                    code = int(bool(end.code))
                except BaseException:
                    traceback.print_exc()
                finally:
                    os._exit(code)
            connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


if __name__ == "__main__":
    _serve(sys.argv[1], int(sys.argv[2]))

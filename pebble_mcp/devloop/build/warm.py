"""Building again with the SDK's own waf, kept loaded, as the CLI last configured it."""

import ast
import atexit
import json
import select
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from pebble_mcp import work
from pebble_mcp.devloop.sdk import Sdk, process
from pebble_mcp.errors import DeadlineError

# A worker for each command would start Python again, which is what this saves.
_ENVIRONMENT = {"WAF_NO_PREFORK": "1"}


@dataclass(frozen=True)
class Setup:
    """How the CLI ran waf."""

    python: Path
    waf: str
    environment: dict[str, str]


def lock_file(root: Path) -> Path | None:
    """waf writes it at the end of each configuration that succeeds."""
    return next((root / "build").glob(".lock-waf*"), None)


def setup_of(root: Path, sdk: Sdk) -> Setup | None:
    if not (lock := lock_file(root)):
        return None
    try:
        saved = dict(line.split(" = ", 1) for line in lock.read_text("latin-1").splitlines())
        arguments, environment = (ast.literal_eval(saved[key]) for key in ("argv", "environ"))
    except (OSError, ValueError, SyntaxError, KeyError):
        return None
    return Setup(sdk.root / ".venv" / "bin" / "python", arguments[0], environment)


class _Server:
    """It ends when its socket closes, so it never outlives this process."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.socket, theirs = socket.socketpair()
        script = Path(__file__).with_name("waf_server.py")
        with theirs:
            try:
                self.process = psutil.Popen(
                    [str(setup.python), str(script), setup.waf, str(theirs.fileno())],
                    cwd="/",
                    env=setup.environment | _ENVIRONMENT,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            except OSError:
                self.socket.close()
                raise

    def ask(self, request: dict[str, object], seconds: float) -> int:
        self.socket.sendall(json.dumps(request).encode() + b"\n")
        deadline = time.monotonic() + seconds
        while not select.select([self.socket], [], [], work.POLL_SECONDS)[0]:
            work.checkpoint()
            if time.monotonic() > deadline:
                raise DeadlineError(
                    "The build did not finish.",
                    f"It was stopped after {seconds:g} s.",
                    "Try again; if the machine is busy, free it first.",
                )
        if not (answer := self.socket.recv(16)):
            raise ConnectionError
        return int(answer)

    def close(self) -> None:
        self.socket.close()
        with suppress(psutil.Error):
            process.end([self.process, *self.process.children(recursive=True)])
        self.process.wait()


_idle: list[_Server] = []
"""At most one. Builds that overlap each get their own."""
_lock = threading.Lock()


def build(
    root: Path,
    setup: Setup,
    platforms: Sequence[str],
    product: str,
    *,
    javascript: bool,
    seconds: float,
) -> process.Finished | None:
    """With `platforms`, builds those alone, into `product`. None if waf could not be run so."""
    request = {"root": str(root), "platforms": platforms, "product": product}
    with suppress(OSError), tempfile.NamedTemporaryFile() as log:
        server = _take(setup)
        try:
            code = server.ask(request | {"log": log.name, "javascript": javascript}, seconds)
        except BaseException:
            server.close()
            raise
        close(keep=server)
        return process.Finished(code, process.printed(log))
    return None


def _take(setup: Setup) -> _Server:
    with _lock:
        server = _idle.pop() if _idle else None
    if server and server.setup == setup and process.is_alive(server.process):
        return server
    if server:
        server.close()
    return _Server(setup)


@atexit.register
def close(keep: _Server | None = None) -> None:
    """End the waf that is kept loaded."""
    with _lock:
        ended, _idle[:] = list(_idle), [keep] if keep else []
    for server in ended:
        server.close()

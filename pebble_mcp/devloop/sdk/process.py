"""Running the `pebble` CLI and the toolchain: no shell, no stdin, no secrets, always a deadline."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from pebble_mcp import work
from pebble_mcp.devloop import sdk
from pebble_mcp.errors import DeadlineError, LockedError
from pebble_mcp.files import MB
from pebble_mcp.settings import SECRET_VARIABLES

MAX_OUTPUT_BYTES = 8 * MB

# The CLI prints this as it exits, in colour, so it comes after the cause of any failure.
_UPDATE_NOTICE = re.compile(
    r"(?m)^\n?(?:\x1b\[\d+m)*A new (?:pebble-tool|SDK) is available: .*\n.*  Update with: .*\n?"
    # With no network, the check for updates says so, at any point of the run.
    r"|^WARNING:pebble_tool\.sdk\.manager:eng-dash list failed .*\n?"
)


@dataclass(frozen=True)
class Finished:
    exit_code: int
    output: str
    """Both streams, in the order written."""


def run_pebble(
    arguments: Sequence[str],
    *,
    seconds: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Finished:
    """Run the CLI. It is never started without an SDK, as it would download one unasked."""
    sdk.require_sdk()
    command = [str(sdk.require_cli()), *arguments]
    finished = run(command, seconds=seconds, cwd=cwd, env=env)
    return Finished(finished.exit_code, _UPDATE_NOTICE.sub("", finished.output))


def run(
    command: Sequence[str],
    *,
    seconds: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Finished:
    """Run a program to its end. On a time-out or cancellation it dies with all its children."""
    inherited = {name: value for name, value in os.environ.items() if name not in SECRET_VARIABLES}
    name = " ".join([Path(command[0]).name, *command[1:2]])
    # A file, not a pipe: emulators outlive the CLI and would hold a pipe open.
    with tempfile.TemporaryFile() as output:
        try:
            child = psutil.Popen(
                command,
                cwd=cwd,
                env={**inherited, "PYTHONUNBUFFERED": "1", "NO_COLOR": "1", **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise LockedError(
                f"Could not start {command[0]}.",
                f"{error.strerror}: {error.filename}.",
                f"If the program is damaged, install it again. {sdk.INSTALL_CLI}",
            ) from error
        deadline = time.monotonic() + seconds
        try:
            while (exit_code := child.poll()) is None:
                if time.monotonic() > deadline:
                    raise DeadlineError(
                        f"`{name}` did not finish.",
                        f"It was stopped after {seconds:g} s.",
                        "Try again; if the machine is busy, free it first.",
                    )
                work.sleep(0.01)
        except BaseException:
            with suppress(psutil.Error):
                end([child, *child.children(recursive=True)])
            child.poll()
            raise
        return Finished(exit_code, printed(output))


def printed(output: IO[bytes]) -> str:
    """The end of the file that a process wrote to."""
    output.seek(max(0, output.seek(0, os.SEEK_END) - MAX_OUTPUT_BYTES))
    return output.read().decode(errors="replace")


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def end(processes: Iterable[psutil.Process], grace: float = 0.0) -> None:
    """Ask processes to end for `grace` seconds, then kill them, frozen ones too, and wait."""
    targets = list(processes)
    for signal_to, seconds in ((psutil.Process.terminate, grace), (psutil.Process.kill, 3.0)):
        for process in targets:
            with suppress(psutil.Error):
                signal_to(process)
        deadline = time.monotonic() + seconds
        while any(map(is_alive, targets)) and time.monotonic() < deadline:
            time.sleep(0.005)

"""A real thread that notices JavaScript which does not return. gevent cannot: it is blocked."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from gevent import monkey

from pebble_mcp.devloop.phone.hook.protocol import BUSY_FILE, STUCK

CPU_SECONDS = 3
"""Processor time, so that a busy machine does not count against the app."""

_PERIOD_SECONDS = 0.25
_sleep = monkey.get_original("time", "sleep")

task: tuple[Any, Any] | None = None
"""The script that entered the engine last and its greenlet, until it returns."""


def start(folder: str) -> None:
    monkey.get_original("_thread", "start_new_thread")(_watch, (Path(folder, BUSY_FILE),))


def _watch(file: Path) -> None:
    file.unlink(missing_ok=True)
    seen, spent = None, 0.0
    while True:
        before = time.process_time()
        _sleep(_PERIOD_SECONDS)
        current = task
        if current is None or current is not seen:
            seen, spent = current, 0.0
            continue
        script, greenlet = current
        # One that has a saved frame is waiting, as in a synchronous request.
        if greenlet.gr_frame is not None:
            continue
        spent += time.process_time() - before
        stuck = spent > 2 * CPU_SECONDS
        with suppress(OSError):
            file.write_text(STUCK if stuck else "")
        if stuck:
            os._exit(1)
        if spent > CPU_SECONDS and not script.interrupted:
            script.interrupted = True
            with suppress(AttributeError, OSError):
                script.engine.interrupt()

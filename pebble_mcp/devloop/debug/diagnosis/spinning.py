"""Telling that an app hangs before the firmware gives up.

An app that keeps the processor starves the firmware's background task. An emulator has no watchdog
to hold the app back, so that task's queue fills in some 20 s, and the firmware resets. On a busy
machine the waits that tell a hang from outside take longer than that.
"""

import threading
import time
from collections.abc import Callable

from pebble_mcp import work
from pebble_mcp.devloop.debug.probe.target import Halt, Target
from pebble_mcp.devloop.debug.process import Process

_QUEUE, _NEXT_EVENT = "s_system_task_queue", "sys_get_pebble_event"
_STARVED_JOBS = 2
_POLL_SECONDS = 0.2


def spins(target: Target, process: Process, seconds: float, runs: Callable[[], bool]) -> bool:
    """Whether the app starves the firmware from within one handler for that long, or until the
    queue is half full. `runs` tells whether it has neither ended nor crashed."""
    if not process.firmware.has(_QUEUE):
        return False
    # With no time given, the question is whether a known hang goes on.
    if seconds and _backlog(target, process)[0] < _STARVED_JOBS:
        return False
    returned, deadline = threading.Event(), time.monotonic() + seconds

    def asked_for_event(halt: Halt) -> None:
        if process.is_current(halt.memory):
            target.clear(trap)
            returned.set()

    with target.halted():
        trap = target.break_at(process.firmware.address(_NEXT_EVENT), asked_for_event)
    try:
        had_processor = False
        while True:
            work.sleep(_POLL_SECONDS)
            # The queue also grows while the background task is itself at work.
            with target.halted() as halt:
                had_processor |= process.is_current(halt.memory)
            waiting, room = _backlog(target, process)
            # Older firmware has the watchdog, and empties the queue although the app spins on.
            if returned.is_set() or not runs() or (waiting < _STARVED_JOBS and not had_processor):
                return False
            late = time.monotonic() >= deadline
            if late or (had_processor and 2 * waiting >= room):
                return had_processor
    finally:
        with target.halted():
            target.clear(trap)


def _backlog(target: Target, process: Process) -> tuple[int, int]:
    """The jobs that wait for the background task, and how many can."""
    layout = process.firmware.layout("Queue_t")
    with target.halted() as halt:
        queue = halt.memory.word(process.firmware.address(_QUEUE))
        return (
            layout.read(halt.memory, queue, "uxMessagesWaiting"),
            layout.read(halt.memory, queue, "uxLength"),
        )

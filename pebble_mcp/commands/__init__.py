"""The subcommands. Each module has `run`, and `add_arguments` if it takes any."""

import argparse
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from pebble_mcp import settings
from pebble_mcp.tools.context import Call
from pebble_mcp.tools.pipeline import Pipeline
from pebble_mcp.work import Cancelled, Progress, Work

FAILED = 1
COULD_NOT_RUN = 2


def load_settings(options: argparse.Namespace) -> settings.Settings:
    return settings.load(vars(options), vars(options).get("config"))


@contextmanager
def one_shot(options: argparse.Namespace) -> Iterator[Pipeline]:
    """A pipeline for one command, which winds down on Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    pipeline = Pipeline(partial(load_settings, options), one_shot=True)
    try:
        yield pipeline
    finally:
        pipeline.close()


def cancellable(options: argparse.Namespace, job: Callable[[argparse.Namespace, Call], int]) -> int:
    """Run a long job with its progress shown, to its exit code or to a signal."""
    work = Work(on_progress=show_progress)
    with one_shot(options) as pipeline:
        # Platforms run in threads, which only a cancellation reaches.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: work.cancelled.set())
        try:
            return work.run(lambda: job(options, pipeline.context()))
        except Cancelled:
            raise KeyboardInterrupt from None


def show_progress(progress: Progress) -> None:
    print(progress.message, file=sys.stderr)

"""Cancellation and progress for blocking code.

Library code calls `checkpoint`, `sleep` and `progress`. In a plain script they cancel nothing and
report to nobody; inside `Work.run` they answer to that `Work`.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

POLL_SECONDS = 0.02


class Cancelled(BaseException):
    """The caller gave up. Not an Exception, so that no retry loop swallows it."""


@dataclass(frozen=True)
class Progress:
    message: str
    done: float | None = None
    total: float | None = None


@dataclass
class Work:
    """One unit of cancellable work."""

    on_progress: Callable[[Progress], None] | None = None
    latest: Progress | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)

    def run(self, function: Callable[[], R]) -> R:
        with _within(self):
            return function()


_current: ContextVar[Work] = ContextVar("work")
_UNWATCHED = Work()


@contextmanager
def _within(work: Work) -> Iterator[None]:
    token = _current.set(work)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def shielded() -> Iterator[None]:
    """Run clean-up that must finish although the work was cancelled."""
    with _within(Work()):
        yield


@contextmanager
def rewording(reword: Callable[[Progress], Progress]) -> Iterator[None]:
    """Pass the block's progress through `reword`, which may also raise to end the block."""
    outer = _current.get(_UNWATCHED)

    def relay(heard: Progress) -> None:
        said = reword(heard)
        with _within(outer):
            progress(said.message, said.done, said.total)

    with _within(Work(relay, cancelled=outer.cancelled)):
        yield


def checkpoint() -> None:
    if _current.get(_UNWATCHED).cancelled.is_set():
        raise Cancelled


def sleep(seconds: float) -> None:
    if _current.get(_UNWATCHED).cancelled.wait(max(seconds, 0)):
        raise Cancelled


def progress(message: str, done: float | None = None, total: float | None = None) -> None:
    work = _current.get(_UNWATCHED)
    work.latest = Progress(message, done, total)
    if work.on_progress:
        work.on_progress(work.latest)


def in_parallel(function: Callable[[T], R], items: Iterable[T], workers: int) -> list[R]:
    """`map` over threads that share the caller's cancellation and progress."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(workers) as pool:
        futures = [pool.submit(copy_context().run, function, item) for item in items]
        try:
            return [future.result() for future in futures]
        finally:
            pool.shutdown(cancel_futures=True)

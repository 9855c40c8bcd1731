"""Tells subscribers that a resource changed. Nothing runs while there is none."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from pebble_mcp import resources
from pebble_mcp.tools.context import Scope
from pebble_mcp.tools.pipeline import Pipeline

Notify = Callable[[str], Awaitable[None]]

# Polled, as a change may come from a job, from another token or from another process.
_POLL_SECONDS = 0.25


class Subscriptions:
    """`publish` reaches the new protocol's listeners, which filter by URI themselves."""

    def __init__(self, pipeline: Pipeline, scope: Scope, publish: Notify) -> None:
        self._pipeline = pipeline
        self._scope = scope
        self._publish = publish
        self._listeners = 0
        self._subscribed: dict[str, Notify] = {}
        self._seen: dict[str, object] = {}
        self._poller: asyncio.Task[None] | None = None

    def subscribe(self, uri: str, notify: Notify) -> None:
        resources.find(uri, self._scope)
        self._wake()
        self._subscribed[uri] = notify

    def unsubscribe(self, uri: str) -> None:
        self._subscribed.pop(uri, None)

    @contextmanager
    def listening(self) -> Iterator[None]:
        self._wake()
        self._listeners += 1
        try:
            yield
        finally:
            self._listeners -= 1

    async def announce_changes(self) -> None:
        if not self._wanted:
            return
        before, self._seen = self._seen, self._stamps()
        for changed in [uri for uri, stamp in self._seen.items() if stamp != before[uri]]:
            await self._publish(changed)
            for uri, notify in list(self._subscribed.items()):
                if resources.find(uri, self._scope).uri == changed:
                    await notify(uri)

    @property
    def _wanted(self) -> bool:
        return bool(self._listeners or self._subscribed)

    def _stamps(self) -> dict[str, object]:
        call = self._pipeline.context(self._scope)
        return {
            item.uri: (self._pipeline.revisions[item.uri], item.stamp(call))
            for item in resources.within(self._scope)
        }

    def _wake(self) -> None:
        if not self._wanted:
            self._seen = self._stamps()
        if not self._poller or self._poller.done():
            self._poller = asyncio.create_task(self._poll())

    async def _poll(self) -> None:
        while self._wanted:
            await asyncio.sleep(_POLL_SECONDS)
            await self.announce_changes()

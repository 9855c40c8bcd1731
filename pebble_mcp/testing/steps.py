"""Each step as a method. steps.pyi is generated from the same table, for editors."""

import inspect
from collections.abc import Callable
from typing import Any

import pebble_mcp.flow.steps  # noqa: F401 - fills the table
from pebble_mcp.flow.table import STEPS, Step


class Steps:
    def _run(self, step: Step) -> None:
        raise NotImplementedError


def _method(record: type[Step]) -> Callable[..., None]:
    def method(self: Steps, *arguments: Any, **options: Any) -> None:
        __tracebackhide__ = True
        self._run(record(*arguments, **options))

    method.__name__, method.__doc__ = record.keyword.replace(" ", "_"), record.meaning()
    vars(method)["__signature__"] = inspect.signature(record.__init__)
    return method


# Python has its own loops, and the platform is the watch's.
for _each in (_method(record) for record in STEPS.values() if record.run is not Step.run):
    setattr(Steps, _each.__name__, _each)

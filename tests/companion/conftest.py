import json
from datetime import UTC, datetime

import pytest

from pebble_mcp import resources
from pebble_mcp.companion.store import Store


class Companion:
    """The toolset through the call pipeline, on a clock that the test moves."""

    def __init__(self, tools):
        self.tools, self.now = tools, datetime(2026, 3, 9, 12, tzinfo=UTC).timestamp()
        self.store = tools.pipeline.services.get(Store)
        self.store.clock = lambda: self.now

    def __getattr__(self, tool):
        return lambda **arguments: self.tools.ok(f"companion_{tool}", **arguments)

    def refuses(self, tool, **arguments):
        return self.tools.fails(f"companion_{tool}", **arguments)

    def read(self, name):
        return json.loads(
            resources.read(f"companion://{name}", self.tools.pipeline.context())[0][1]
        )

    def wait(self, minutes=0, hours=0):
        self.now += 60 * minutes + 3600 * hours
        return self.read("mood")

    def exit(self, *codes):
        return [self.report_command(exit_code=code) for code in codes][-1]


@pytest.fixture(autouse=True)
def turned_on(machine, monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_TOOLSET", "companion")
    monkeypatch.setenv("PEBBLE_MCP_TIMEZONE", "UTC")


@pytest.fixture
def pet(tools):
    return Companion(tools)

import pytest

from pebble_mcp import settings
from pebble_mcp.ring.journal import Journal
from tests.console.serving import served


@pytest.fixture(autouse=True)
def zone(machine, monkeypatch):
    monkeypatch.setenv("PEBBLE_MCP_TIMEZONE", "Europe/Berlin")


@pytest.fixture
def journal():
    return Journal(settings.load())


@pytest.fixture
def console():
    """The console with its gate, on a port of this process. It reads the settings when started."""
    with served() as console:
        yield console

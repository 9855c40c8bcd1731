"""The pytest fixture `watch`. Every pytest run loads this, so it imports the rest on use."""

from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from pebble_mcp.devloop.session.pool import Emulators
    from pebble_mcp.testing.watch import Watch

_WATCH = pytest.StashKey["Watch"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("pebble", "Pebble apps")
    group.addoption(
        "--pebble-platform",
        action="append",
        default=[],
        metavar="NAME",
        help="run each test that uses `watch` on this platform; repeatable (default: emery)",
    )
    group.addoption(
        "--pebble-update-baselines", action="store_true", help="store what expect_shot sees"
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    given = metafunc.config.getoption("pebble_platform")
    if given and "pebble_platform" in metafunc.fixturenames:
        metafunc.parametrize("pebble_platform", ",".join(given).split(","))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A crash after the last step fails the test itself, and not its teardown."""
    yield
    if _WATCH in item.stash:
        item.stash[_WATCH].check()


@pytest.fixture
def pebble_platform() -> str:
    """The platform of `watch`. Override it to choose another for a module."""
    return "emery"


@pytest.fixture(scope="session")
def _pebble_emulators() -> Iterator["Emulators"]:
    from pebble_mcp import settings
    from pebble_mcp.devloop.session.pool import Emulators

    emulators = Emulators(settings.load())
    yield emulators
    emulators.close()


@pytest.fixture
def watch(
    request: pytest.FixtureRequest, pebble_platform: str, _pebble_emulators: "Emulators"
) -> Iterator["Watch"]:
    """A Pebble emulator in its default state. Paths start beside the test's file."""
    from contextlib import ExitStack

    from pebble_mcp.errors import PebbleError
    from pebble_mcp.files import safe_name
    from pebble_mcp.testing.watch import Watch

    # Each test has its own folder of baselines.
    test = safe_name(request.node.nodeid.partition("::")[2].partition("[")[0])
    file = request.path.with_name(f"{request.path.stem}.{test}.py")
    update = request.config.getoption("pebble_update_baselines")
    with ExitStack() as held:
        try:
            made = Watch(
                pebble_platform, file=file, update_baselines=update, emulators=_pebble_emulators
            )
            request.node.stash[_WATCH] = held.enter_context(made)
        except PebbleError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        yield made

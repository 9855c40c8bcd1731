"""Finding one's way in tests/fixtures/faults."""

from tests.fakes.debuggable.watch import actions
from tests.fakes.probe_app import line_of
from tests.places import FIXTURES

PROJECT = FIXTURES / "faults"
FILE = "src/c/main.c"

_SOURCE = (PROJECT / FILE).read_text()


def line(tag):
    return line_of(f"[{tag}]", _SOURCE)


def place(tag):
    return f"{FILE}:{line(tag)}"


def choose(action):
    return f"message 0={actions(_SOURCE).index(action)}\n"


def doing(action):
    """The steps that make the app do that."""
    return f"{choose(action)}press select\n"


def launched(action):
    return f"app faults\n{doing(action)}"

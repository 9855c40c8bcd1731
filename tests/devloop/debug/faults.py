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


# By action: the kind, and what the message says besides the line.
CRASHES = {
    "out_of_memory": ("out_of_memory", f"malloc at {place('fills')} could not get 4,096 bytes"),
    "double_free": ("double_free", f"free at {place('first_free')} freed it"),
    "big_local": ("stack_overflow", f"5,000 of them for page (line {line('page')})"),
    "recursion": ("stack_overflow", "depth recursed"),
    "null_callback": ("bad_pointer", "a NULL function pointer"),
    "failed_check": ("assert", "inside text_layer_set_text, called from failed_check"),
    "in_firmware": ("bad_pointer", "s_rows[5] is NULL"),
    "overrun": ("bad_pointer", f"past the end of the 8 bytes from malloc at {place('too_small')}"),
    "smash": ("bad_pointer", "Its one local array is name[4]"),
    "stale": ("double_free", f"text_layer_destroy at {place('stale_freed')} freed it"),
    "stale_window": ("use_after_free", f"window_destroy at {place('window_freed')} freed it"),
    "far_overrun": ("bad_pointer", f"the 3 bytes from malloc at {place('pointer_sized')}"),
    "use_after_free": ("use_after_free", f"text_layer_destroy at {place('freed')} freed it"),
}

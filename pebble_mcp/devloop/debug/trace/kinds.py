"""What the debugger can follow, besides crashes."""

from enum import Flag, auto


class Trace(Flag):
    NOTHING = 0
    HEAP = auto()
    VIBRATIONS = auto()
    CALLS = auto()
    ENERGY = auto()

"""Telling a slow emulator from a dead one."""

import os
from contextlib import suppress

MOST_STRETCH = 5


def stretched(seconds: float) -> int:
    """A deadline for the emulator, longer while it has to share the processors. Taking slowness
    for a wedge would cost a restart, and with it the app's state."""
    crowding = 1.0
    with suppress(OSError, AttributeError):
        crowding = os.getloadavg()[0] / (os.cpu_count() or 1)
    return round(seconds * min(max(crowding, 1), MOST_STRETCH))

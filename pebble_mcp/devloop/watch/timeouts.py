"""Telling a slow emulator from a dead one."""

import os

import psutil

MOST_STRETCH = 5


def stretched(seconds: float) -> int:
    """A deadline for the emulator, longer while it has to share the processors. Taking slowness
    for a wedge would cost a restart, and with it the app's state."""
    return round(seconds * min(max(crowding(), 1), MOST_STRETCH))


def crowding() -> float:
    """How many processes want each processor."""
    return psutil.getloadavg()[0] / (os.cpu_count() or 1)

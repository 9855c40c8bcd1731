"""A stand-in build that goes on until the test lets it end: long work, without a clock."""

import psutil

from tests.fakes.projects import make_project
from tests.probe import wait_for


def held_project(folder):
    """Removing its `.hold` lets its build end."""
    return make_project(folder / "held", {".hold": ""})


def running_build():
    """The process of the build that this test started, once there is one."""
    found = []

    def look():
        for child in psutil.Process().children(recursive=True):
            try:
                if "build" in child.cmdline() and "held" in child.cwd():
                    found.append(child)
            except psutil.Error:
                continue
        return found

    wait_for(look)
    return found[0]

"""The face that counts what time brings."""

import shutil
from pathlib import Path

from tests.fakes.probe_app import line_of
from tests.places import FIXTURES

COUNT, SECONDS, GIVES_UP, LEAKS, CRASHES, HANGS, SLEEPS, SAMPLES = (1 << bit for bit in range(8))
SOURCE = (FIXTURES / "timekeeper" / "src" / "c" / "main.c").read_text()


def make(folder=None):
    return shutil.copytree(FIXTURES / "timekeeper", (folder or Path.cwd()) / "timekeeper")


def start(when, parts=COUNT):
    """The steps that launch it."""
    return f'http * 200 "sun"\ntime {when} hold\napp timekeeper\nmessage START={parts}\n'


def line(marker):
    return line_of(f"// {marker}", SOURCE)

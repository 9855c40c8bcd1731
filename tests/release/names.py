"""Python names as a program meets them: imported at run time, so that moved names count.

A name is written `module:attribute.attribute`. Its value in a snapshot is its signature, or null
where only its presence is promised.
"""

import importlib
import inspect
from functools import cache
from pathlib import Path

import griffe

_LITERALS = (bool, int, float, str, bytes, type(None))


class _Missing(Exception):
    pass


def resolve(name):
    """The object of this name, or None for an attribute that only instances have."""
    module, _, path = name.partition(":")
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError:
        raise _Missing(name) from None
    for part in filter(None, path.split(".")):
        if hasattr(found, part):
            found = getattr(found, part)
        elif inspect.isclass(found) and part in members(found):
            return None
        else:
            raise _Missing(name)
    return found


def members(cls):
    """What the source of a class and its bases declares, with fields and `self.x` attributes."""
    ours = (base for base in cls.__mro__ if base.__module__.startswith("pebble_mcp"))
    return {name for base in ours for name in _source(base.__module__)[base.__qualname__].members}


@cache
def _source(module):
    path = Path(importlib.import_module(module).__file__)
    return griffe.visit("source", path, path.read_text(encoding="utf-8"))


def signature(function):
    """Without annotations, and with `...` for a default that is not a literal."""

    def bare(parameter):
        literal = parameter.default is parameter.empty or type(parameter.default) in _LITERALS
        default = parameter.default if literal else ...
        return parameter.replace(annotation=parameter.empty, default=default)

    parameters = map(bare, inspect.signature(function).parameters.values())
    return str(inspect.Signature(list(parameters))).replace("=Ellipsis", "=...")


def breaks(snapshot):
    """Each way in which today's package fails a program that uses the snapshot's names."""
    found = []
    for name, released in snapshot.items():
        try:
            current = resolve(name)
        except _Missing:
            found.append(f"{name} is gone")
            continue
        if released and not callable(current):
            found.append(f"{name} cannot be called")
        elif released and released != (now := signature(current)):
            changes = griffe.find_breaking_changes(_stub(released), _stub(now))
            found += [f"{name}{released} is now {now}: {it.kind.value}" for it in changes]
    return found


def _stub(parameters):
    return griffe.visit("stub", Path("stub.py"), f"def function{parameters}: ...")

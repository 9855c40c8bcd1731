"""Changing pypkjs from outside."""

import functools
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def around(owner: object, name: str) -> Callable[[Function], Function]:
    """Put the decorated function in place of `owner.name`. It gets the original first."""

    def replace(function: Function) -> Function:
        original = getattr(owner, name)

        @functools.wraps(original)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            return function(original, *args, **kwargs)

        setattr(owner, name, wrapper)
        return function

    return replace

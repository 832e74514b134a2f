"""Gives a native call a frame that has the snippet's builtins. Only the function's code is used."""

from __future__ import annotations

from collections.abc import Callable


def relay(function: Callable[..., object], /, *args: object, **kwargs: object) -> object:
    return function(*args, **kwargs)

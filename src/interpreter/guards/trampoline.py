"""Gives a native call a frame that has the snippet's builtins. Only the functions' code is used."""

from __future__ import annotations

from collections.abc import Callable


def trampoline(function: Callable[..., object], /, *args: object, **kwargs: object) -> object:
    return function(*args, **kwargs)


# Every run starts with a call of two arguments, and unpacking `*args` would take a tenth of a short
# run.
def trampoline_two(function: Callable[..., object], first: object, second: object) -> object:
    return function(first, second)

"""Nothing runs at exit. What has to happen at a run's end uses `_snipbox.at_end`."""

from __future__ import annotations


def register(function: object, /, *args: object, **kwargs: object) -> object:
    return function

"""For `timeit` and `weakref`, which turn the collector off and on. Here that does nothing."""

from __future__ import annotations


def isenabled() -> bool:
    return False


def disable() -> None:
    pass

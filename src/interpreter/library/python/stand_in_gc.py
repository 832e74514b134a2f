"""`timeit` and `weakref` switch the collector, which is not theirs to switch."""

from __future__ import annotations


def isenabled() -> bool:
    return False


def disable() -> None:
    pass

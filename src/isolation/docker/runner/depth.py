"""Makes `max_recursion` count the snippet's calls, and none of the runner's."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType
from typing import Any

# Calls that the runner may need: for a value at its deepest, an import or a long expression.
HEADROOM = 3000

# As in CPython, the top level is the first call.
PROBE = compile("depth = dive(2)", "<snipbox probe>", "exec")


def _dive(depth: int) -> int:
    try:
        return _dive(depth + 1)
    except RecursionError:
        return depth


@contextmanager
def headroom() -> Iterator[None]:
    """For the runner's own work, which the snippet may ask for from any depth."""
    sys.setrecursionlimit(sys.getrecursionlimit() + HEADROOM)
    try:
        yield
    finally:
        if sys.getrecursionlimit() > HEADROOM:
            sys.setrecursionlimit(sys.getrecursionlimit() - HEADROOM)


class Depth:
    def __init__(self, max_recursion: int) -> None:
        self._max_recursion = max_recursion
        self._limit = 0
        sys.setrecursionlimit(HEADROOM)

    def execute(self, code: CodeType, namespace: dict[str, Any]) -> None:
        try:
            if not self._limit:
                # What the frames below cost differs between versions of Python, so measure it.
                found: dict[str, Any] = {"dive": _dive}
                sys.setrecursionlimit(100)
                exec(PROBE, found)
                self._limit = self._max_recursion + 100 - found["depth"]
            sys.setrecursionlimit(self._limit)
            exec(code, namespace)
        finally:
            self._limit = sys.getrecursionlimit()
            sys.setrecursionlimit(max(self._limit, HEADROOM))

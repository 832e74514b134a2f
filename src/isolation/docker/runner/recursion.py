"""Makes `max_recursion` count the snippet's calls, and none of the runner's."""

from __future__ import annotations

import sys
from _operator import index
from _thread import RLock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

    Run = Callable[[list[CodeType], dict[str, Any]], object]

# The depth that the runner may need: for a deeply nested value, an import or a long expression.
HEADROOM = 3000

# As in CPython, the top level is the first call.
PROBE = compile("measure(2)", "<snipbox probe>", "eval")

_set_limit = sys.setrecursionlimit


def _measure(depth: int) -> int:
    """The depth at which `RecursionError` is raised."""
    try:
        return _measure(depth + 1)
    except RecursionError:
        return depth


class Headroom:
    """Raises the recursion limit during the runner's own work, which a snippet may cause at any
    depth. The limit is the whole interpreter's, so threads share one instance."""

    def __init__(self) -> None:
        self._lock = RLock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                _set_limit(sys.getrecursionlimit() + HEADROOM)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and sys.getrecursionlimit() > HEADROOM:
                _set_limit(sys.getrecursionlimit() - HEADROOM)


headroom = Headroom()


class RecursionLimit:
    def __init__(self, max_recursion: int, is_unrestricted: bool) -> None:
        self._max_recursion = max_recursion
        # What the runner's frames cost, below the snippet's.
        self._runner_frames = 0
        # The highest limit that this run may set, and the limit that the session last set.
        self._ceiling = self._session_limit = 0
        _set_limit(HEADROOM)
        if not is_unrestricted:
            vars(sys)["setrecursionlimit"] = self._set_snippet_limit

    def _set_snippet_limit(self, limit: int, /) -> None:
        """As in the embedded interpreter, any number will do, but none passes `max_recursion`."""
        _set_limit(min(index(limit), self._ceiling))

    def execute(
        self, parts: list[CodeType], namespace: dict[str, Any], calls: int, run: Run | None
    ) -> object:
        """Runs each part, or lets `run` do so, at most `calls` deep. Returns the last value."""
        if not self._session_limit:
            # The cost differs between versions of Python, so measure it.
            _set_limit(100)
            self._runner_frames = 100 - eval(PROBE, {"measure": _measure})
            self._session_limit = self._max_recursion + self._runner_frames
        self._ceiling = calls + self._runner_frames
        is_tightened = calls < self._max_recursion
        try:
            _set_limit(
                min(self._session_limit, self._ceiling) if is_tightened else self._session_limit
            )
            if run:
                return run(parts, namespace)
            for code in parts:
                value = eval(code, namespace)
            return value
        finally:
            if not is_tightened:
                self._session_limit = sys.getrecursionlimit()
            _set_limit(max(self._session_limit, HEADROOM))

"""Gives timed text empty globals by default. It would run in those of the real module."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(timeit: Any) -> None:
    timeit._globals = dict

"""Forgets the `repr` calls that a stop cut short. Their objects would print as `...` for good."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(reprlib: Any) -> None:
    # For each use of `recursive_repr`, the calls that are under way.
    running: list[set[object]] = []

    def new_set() -> set[object]:
        running.append(set())
        return running[-1]

    def forget_calls() -> None:
        for calls in running:
            calls.clear()

    reprlib.set, reprlib._after_stop = new_set, forget_calls

"""The library's context managers that change a session's settings, or hold something of it.

A stop skips their `__exit__`, so it is called afterwards.
"""

from __future__ import annotations

import _snipbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Oldest first: the run that entered each, the manager, and what leaves it.
entered: list[tuple[object, object, Callable[[Any], object]]] = []


def note_entry(manager: object, leave: Callable[[Any], object]) -> None:
    entered.append((_snipbox.this_run(), manager, leave))


def note_exit(manager: object) -> None:
    for index in range(len(entered) - 1, -1, -1):
        if entered[index][1] is manager:
            del entered[index]
            return


def exit_after_stop(cls: Any) -> None:
    real_enter, real_exit = cls.__enter__, cls.__exit__

    def leave(manager: object) -> None:
        real_exit(manager, None, None, None)

    def __enter__(self: object) -> object:
        result = real_enter(self)
        note_entry(self, leave)
        return result

    def __exit__(self: object, *details: object) -> object:
        note_exit(self)
        return real_exit(self, *details)

    cls.__enter__, cls.__exit__ = __enter__, __exit__


def _after_stop() -> None:
    while entered and not entered[-1][0]:
        _, manager, leave = entered.pop()
        try:
            leave(manager)
        except Exception:  # noqa: S110
            pass  # The snippet has left it by other means, or its exit is the snippet's code.

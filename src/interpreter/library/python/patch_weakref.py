"""Finalizers are numbered anew in each run."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(weakref: Any) -> None:
    from _thread import Counter  # type: ignore[attr-defined]

    weakref.finalize._index_iter = Counter(0)

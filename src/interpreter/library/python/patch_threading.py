"""Keeps `Thread.start` from waiting for the thread to begin, which would run it at once."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(threading: Any) -> None:
    from _thread import Counter  # type: ignore[attr-defined]

    schedule = threading._start_joinable_thread

    def start(bootstrap: Any, handle: Any, daemon: bool) -> None:
        schedule(bootstrap, handle, daemon)
        bootstrap.__self__._ident = handle.ident
        bootstrap.__self__._started.set()

    threading._start_joinable_thread, threading._counter = start, Counter(1).__next__

"""Keeps `Thread.start` from waiting for the thread to begin, which would run it at once.

It also forgets the threads of a stopped run.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(threading: Any) -> None:
    from _thread import Counter  # type: ignore[attr-defined]

    from _entered import exit_after_stop  # type: ignore[import-not-found]

    schedule = threading._start_joinable_thread

    def start(bootstrap: Any, handle: Any, daemon: bool) -> None:
        schedule(bootstrap, handle, daemon)
        bootstrap.__self__._ident = handle.ident
        bootstrap.__self__._started.set()

    def forget_threads() -> None:
        threading._limbo.clear()
        for ident, thread in list(threading._active.items()):
            if thread._os_thread_handle.has_ended:
                del threading._active[ident]

    exit_after_stop(threading.Semaphore)
    threading._after_stop = forget_threads
    threading._start_joinable_thread, threading._counter = start, Counter(1).__next__

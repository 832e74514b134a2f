"""Says on stderr, at a run's end, which host calls came to nothing without the snippet's noticing.

The container's runner uses this file too, so it keeps to Python 3.9.
"""

from __future__ import annotations

import sys
from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Weak references to the awaitable calls that have not ended, by their ids.
pending: dict[int, Any] = {}
# The lines for stderr, each once.
notes: dict[str, None] = {}
# The futures of this run that have failed since a host function did, by their ids.
failed: dict[int, Any] = {}
has_call_failed = has_dropped_call = has_raced = False


class Call:
    """Lives as long as the coroutine of an awaitable call."""

    is_started = False

    def __init__(self, name: str) -> None:
        self.name, key = name, id(self)
        pending[key] = ref(self, lambda _: note_dropped(key))

    def end(self) -> None:
        pending.pop(id(self), None)


def note_dropped(key: int) -> None:
    global has_dropped_call
    has_dropped_call |= pending.pop(key, None) is not None


def note_calls(*, are_started: bool) -> None:
    fate = (
        "was cancelled when the code ended" if are_started else "was never awaited, and did not run"
    )
    for link in list(pending.values()):
        if (call := link()) is not None and call.is_started == are_started:
            notes[f"RuntimeWarning: the call of {call.name}() {fate}; use await\n"] = None
            call.end()


def note_cancels(runners: Any, tasks: Any) -> None:
    """`asyncio.runners` cancels the tasks that are left when the code ends. Code that uses
    `asyncio.wait` means to leave some."""
    cancel_all, wait = runners._cancel_all_tasks, tasks._wait

    def note_and_cancel_all(loop: object) -> None:
        if not has_raced:
            note_calls(are_started=True)
        cancel_all(loop)

    def note_and_wait(*arguments: object) -> object:
        global has_raced
        has_raced = True
        return wait(*arguments)

    runners._cancel_all_tasks, tasks._wait = note_and_cancel_all, note_and_wait


def note_failed_call() -> None:
    global has_call_failed
    has_call_failed = True


def note_failed_future(future: Any) -> None:
    if has_call_failed:
        failed[id(future)] = future


def watch_thread_futures(cls: Any) -> None:
    """`concurrent.futures.Future` does not know whether its exception was retrieved."""
    set_exception = cls.set_exception

    def set_and_note(self: Any, exception: object) -> None:
        self._log_traceback = True
        note_failed_future(self)
        set_exception(self, exception)

    def retrieving(read: Any) -> Any:
        def retrieve(self: Any, timeout: float | None = None) -> object:
            try:
                return read(self, timeout)
            finally:
                self._log_traceback = False
                failed.pop(id(self), None)

        return retrieve

    cls.set_exception = set_and_note
    cls.result, cls.exception = retrieving(cls.result), retrieving(cls.exception)


def report(has_kept_coroutines: bool) -> None:
    """Python itself warns of a coroutine that is freed, but not of one that is kept."""
    if has_kept_coroutines:
        note_calls(are_started=False)
    for future in list(failed.values()):
        if future._log_traceback:
            error = future.exception()
            kind = type(error).__name__
            notes[f"A task failed, and its exception was never retrieved: {kind}: {error}\n"] = None
    if has_dropped_call:
        import warnings

        # Python warns once for each line number, and the next snippet has the same numbers.
        warnings._filters_mutated()  # type: ignore[attr-defined]
    text = "".join(notes)
    forget()
    if text and sys.__stderr__:
        sys.__stderr__.write(text)


def forget() -> None:
    global has_call_failed, has_dropped_call, has_raced
    has_call_failed = has_dropped_call = has_raced = False
    pending.clear()
    notes.clear()
    failed.clear()


_after_stop = forget

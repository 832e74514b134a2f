"""Cooperative threads that all run on one stack.

A thread starts once another waits, sleeps or ends, and then runs to its own end. If it has to wait
for a thread that lies beneath it on the stack, it is unwound.
"""

from __future__ import annotations

import _weakref

import _snipbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

TIMEOUT_MAX = 9223372036.0
error = RuntimeError

MAIN = 1
# Threads run after the tasks have been cancelled, and before the files are flushed.
ENDING_RANK = 1
STUCK = (
    "a thread would have to wait for another, and here only one can be under way at a time; "
    "give each thread its work before it starts, or use asyncio"
)

unstarted: list[_ThreadHandle] = []
running: list[_ThreadHandle] = []
# Weak references to each `threading.local`.
locals_in_use: list[Any] = []
last_ident = MAIN


class Unwound(SystemExit):
    """Ends a stuck thread. `threading` reports nothing for a `SystemExit`."""


class _ThreadHandle:
    function: Any
    # Each `threading.local`, with what it holds for the thread beneath this one.
    outer_locals: Any = ()
    ident, polls = MAIN, 0
    is_daemon = has_ended = is_stuck = False

    def is_done(self) -> bool:
        # A loop that only polls `is_alive` would never let the thread start.
        self.polls += 1
        if self.polls > 100 and self in unstarted:
            self.run()
        return self.has_ended and not self.is_stuck

    def _set_done(self) -> None:
        self.has_ended = True

    def join(self, timeout: float | None = None) -> None:
        if self in unstarted:
            self.run()
        wait_until(lambda: self.has_ended and not self.is_stuck, timeout)

    def run(self) -> None:
        unstarted.remove(self)
        running.append(self)
        values = [(it, it.__dict__.copy()) for link in locals_in_use if (it := link()) is not None]
        self.outer_locals = values
        try:
            for local, _ in values:
                local._start_anew()
            self.function()
        finally:
            running.pop()
            self.end()
        if self.is_stuck and not self.is_daemon:
            raise RuntimeError(STUCK)

    def end(self) -> None:
        self.has_ended = True
        for local, saved in self.outer_locals:
            local.__dict__.clear()
            local.__dict__.update(saved)
        self.outer_locals = ()


def start_joinable_thread(function: Any, handle: _ThreadHandle, daemon: bool) -> None:
    import time

    global last_ident
    last_ident += 1
    handle.ident, handle.function, handle.is_daemon = last_ident, function, daemon
    unstarted.append(handle)
    time._sleep = sleep  # type: ignore[attr-defined]
    _snipbox.at_end(ENDING_RANK, _shutdown)


def run_one(*, daemons_too: bool) -> bool:
    """Runs a thread that has not started, and returns whether there was one."""
    choices = [it for it in unstarted[:100] if not it.is_daemon] or unstarted[:daemons_too]
    if choices:
        choices[0].run()
    return bool(choices)


def _shutdown() -> None:
    for handle in unstarted[:]:
        if handle.is_daemon:
            unstarted.remove(handle)
    while unstarted:
        unstarted[0].run()


def _after_stop() -> None:
    while unstarted or running:
        (unstarted or running).pop().end()


def sleep(seconds: float) -> None:
    from time import monotonic

    _snipbox.sleep(min(seconds, 0))
    end = monotonic() + seconds
    # Only the main thread runs others while it sleeps. A thread started above another could need a
    # lock that the sleeper holds, and be stuck.
    while not running and run_one(daemons_too=False):
        pass
    _snipbox.sleep(max(end - monotonic(), 0))


def wait_until(is_ready: Callable[[], bool], timeout: float | None) -> bool:
    while not is_ready():
        if timeout == 0:
            return False
        if run_one(daemons_too=True):
            continue
        if timeout is not None:
            _snipbox.sleep(timeout)
            return False
        if not running:
            raise RuntimeError(STUCK)
        running[-1].is_stuck = True
        raise Unwound(STUCK)
    return True


def get_ident() -> int:
    return running[-1].ident if running else MAIN


def _get_main_thread_ident() -> int:
    return MAIN


def _make_thread_handle(ident: int) -> _ThreadHandle:
    return _ThreadHandle()


def _is_main_interpreter() -> bool:
    return True


daemon_threads_allowed = _is_main_interpreter


def stack_size(size: int = 0, /) -> int:
    return 0


def wait_timeout(blocking: bool, timeout: float) -> float | None:
    if timeout == -1:
        return None if blocking else 0
    if not blocking:
        raise ValueError("can't specify a timeout for a non-blocking call")
    if timeout < 0:
        raise ValueError("timeout value must be a non-negative number")
    return timeout


class lock:
    # True while it is held, unless the run that took it was stopped.
    _is_locked: object = False

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._is_locked and not wait_until(
            lambda: not self._is_locked, wait_timeout(blocking, timeout)
        ):
            return False
        self._is_locked = _snipbox.this_run()
        return True

    def release(self) -> None:
        if not self._is_locked:
            raise RuntimeError("release unlocked lock")
        del self._is_locked

    def locked(self) -> bool:
        return bool(self._is_locked)

    __enter__ = acquire

    def __exit__(self, *details: object) -> None:
        self.release()


class RLock:
    _owner = _count = 0
    _is_locked: object = False

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        ident = running[-1].ident if running else MAIN
        is_taken = self._is_locked and self._owner != ident
        if is_taken and not wait_until(
            lambda: not self._is_locked, wait_timeout(blocking, timeout)
        ):
            return False
        if not self._is_locked:
            self._is_locked, self._owner, self._count = _snipbox.this_run(), ident, 0
        self._count += 1
        return True

    def release(self) -> None:
        if not self._is_owned():
            raise RuntimeError("cannot release un-acquired lock")
        self._count -= 1
        if not self._count:
            del self._is_locked

    def locked(self) -> bool:
        return bool(self._is_locked)

    __enter__ = acquire

    def __exit__(self, *details: object) -> None:
        self.release()

    def _is_owned(self) -> bool:
        return bool(self._is_locked) and self._owner == (running[-1].ident if running else MAIN)

    def _release_save(self) -> int:
        count, self._count, self._is_locked = self._count, 0, False
        return count

    def _acquire_restore(self, count: int) -> None:
        self.acquire()
        self._count = count


LockType = allocate_lock = lock


class _local:
    """`threading.local`. Its attributes are swapped whenever another thread runs."""

    __slots__ = ("__dict__", "__weakref__", "_arguments")
    _arguments: tuple[Any, Any]

    def __new__(cls, /, *args: object, **kwargs: object) -> Any:
        self = super().__new__(cls)
        self._arguments = args, kwargs
        locals_in_use[:] = [link for link in locals_in_use if link() is not None]
        locals_in_use.append(_weakref.ref(self))
        return self

    def _start_anew(self) -> None:
        self.__dict__.clear()
        if type(self).__init__ is not object.__init__:
            type(self).__init__(self, *self._arguments[0], **self._arguments[1])


class Counter:
    """Replaces the library's `itertools.count` objects, whose state no reset can restore."""

    def __init__(self, start: int) -> None:
        self._next = start

    def __next__(self) -> int:
        self._next += 1
        return self._next - 1

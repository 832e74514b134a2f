"""`asyncio`'s own loop, waiting for timers and host calls in place of sockets."""

from __future__ import annotations

import _thread
import contextvars
from asyncio import base_events, events, futures, runners, tasks

import _awaiting  # type: ignore[import-not-found]
import _snipbox
import _unseen  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ("EventLoop", "SelectorEventLoop")

# Tasks are cancelled before all else that happens at a run's end.
ENDING_RANK = 0

open_loops: list[EventLoop] = []
Base: Any = base_events.BaseEventLoop


class Selector:
    def select(self, timeout: float | None) -> None:
        # Run a pending `to_thread` thread first. It wakes its own task, so then do not block.
        _awaiting.wait(0 if _thread.run_one(daemons_too=timeout is None) else timeout)  # type: ignore[attr-defined]


class EventLoop(Base):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self._selector = Selector()
        open_loops.append(self)
        _awaiting.running_loop = events._get_running_loop
        _snipbox.at_end(ENDING_RANK, end_run)

    def close(self) -> None:
        super().close()
        if self in open_loops:
            open_loops.remove(self)

    def run_top_level(self, coroutine: Any) -> object:
        """Runs a snippet with the context variables that the session's other snippets have."""
        context: Any = contextvars.copy_context()
        task = self.create_task(coroutine, context=context)
        try:
            return self.run_until_complete(task)
        finally:
            for variable, value in context.items():
                variable.set(value)

    def _process_events(self, events: object) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    def _set_coroutine_origin_tracking(self, enabled: bool) -> None:
        pass


def clear_schedule(loop: Any) -> None:
    loop._ready.clear()
    loop._scheduled.clear()
    loop._timer_cancelled_count = 0
    loop._stopping = False


def end_run() -> None:
    for loop in open_loops[:]:
        while tasks.all_tasks(loop):  # type: ignore[arg-type,unused-ignore]
            runners._cancel_all_tasks(loop)  # type: ignore[attr-defined]
        clear_schedule(loop)


async def stopped() -> None:
    """Takes the place of an abandoned task's coroutine."""


def abandon(task: Any) -> None:
    """Marks a task as cancelled without running any more of it."""
    tasks._unregister_task(task)
    tasks._unregister_eager_task(task)  # type: ignore[attr-defined,unused-ignore]
    for future in (task._fut_waiter, task):
        if future is not None and future._state == "PENDING":
            future._state, future._callbacks = "CANCELLED", []
    # It is freed now, so that no `finally` is left for the collector to run during a later snippet.
    task._fut_waiter, task._coro = None, stopped()
    task._coro.close()


def _after_stop() -> None:
    loop: Any
    for loop in open_loops[:]:
        loop._run_forever_cleanup()
        tasks._current_tasks.pop(loop, None)  # type: ignore[attr-defined,unused-ignore]
        for task in tasks.all_tasks(loop):
            abandon(task)
        clear_schedule(loop)
    _awaiting.open_calls.clear()
    _awaiting.queued.clear()


def watch_futures(cls: Any) -> None:
    set_exception = cls.set_exception

    def set_and_note(self: object, exception: object) -> None:
        set_exception(self, exception)
        _unseen.note_failed_future(self)

    cls.set_exception = set_and_note


watch_futures(futures.Future)
_unseen.note_cancels(runners, tasks)


class _DefaultEventLoopPolicy(events._BaseDefaultEventLoopPolicy):  # type: ignore[name-defined,misc,unused-ignore]
    _loop_factory = EventLoop


SelectorEventLoop = EventLoop

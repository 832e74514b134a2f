"""Async tools for callers that block.

They share one event loop on a thread of its own. So it does not matter whether the caller has a
loop, and a client that is bound to one keeps working from run to run.
"""

from __future__ import annotations

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from ._awaiting import GRACE, answer_of
from ._snipbox import CallId, Notifier, Run

if TYPE_CHECKING:
    from ._snipbox import _Event
    from ._tools import Answer, Pending

_THREAD_NAME = "snipbox-tools"

# By process: a fork has none of its parent's threads.
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def _loop() -> asyncio.AbstractEventLoop:
    pid = os.getpid()
    if pid not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(pid, loop) is loop:
            threading.Thread(target=loop.run_forever, name=_THREAD_NAME, daemon=True).start()
        else:
            loop.close()
    return _loops[pid]


class Job:
    """One call on the loop. `deliver` gets its answer there, also after a cancel."""

    def __init__(self, deliver: Callable[[Answer], None]) -> None:
        self.done = threading.Event()
        self._deliver = deliver
        self._task: asyncio.Task[Answer] | None = None
        self._is_cancelled = False
        self._loop = _loop()

    def start(self, pending: Pending) -> None:
        if threading.current_thread().name == _THREAD_NAME:
            pending.close()
            reason = "an async tool is blocking the loop that this one needs; it must use run_async"
            self._end(("raise", ("RuntimeError", reason)))
        else:
            self._loop.call_soon_threadsafe(self._make_task, pending)

    def cancel(self) -> None:
        # A second cancel would cut the tool's clean-up short.
        if not self._is_cancelled and not self.done.is_set():
            self._is_cancelled = True
            self._loop.call_soon_threadsafe(lambda: self._task and self._task.cancel())

    def _make_task(self, pending: Pending) -> None:
        self._task = self._loop.create_task(pending)
        self._task.add_done_callback(lambda task: self._end(answer_of(task)))

    def _end(self, answer: Answer) -> None:
        self._deliver(answer)
        self.done.set()


class BackgroundCalls:
    """The jobs of one run, and the wait for either them or the run."""

    def __init__(self, run: Run) -> None:
        self.jobs: dict[CallId, Job] = {}
        self._run = run
        self._notifier = Notifier()
        self._answers: deque[tuple[CallId, Answer]] = deque()

    def start(self, call: CallId, pending: Pending) -> None:
        def deliver(answer: Answer) -> None:
            self._answers.append((call, answer))
            self._notifier.notify(0)

        # Noted first, so that `close` finds it wherever Ctrl-C falls.
        self.jobs[call] = Job(deliver)
        self.jobs[call].start(pending)

    def withdraw(self, call: CallId) -> None:
        if call in self.jobs:
            self.jobs[call].cancel()

    def wait(self) -> _Event:
        while True:
            while self._answers:
                call, answer = self._answers.popleft()
                del self.jobs[call]
                self._run.answer(call, answer)
            if event := self._run.poll(self._notifier, 0):
                return event
            self._notifier.take()

    def close(self) -> None:
        deadline = time.monotonic() + GRACE
        for job in self.jobs.values():
            job.cancel()
        for job in self.jobs.values():
            job.done.wait(max(0, deadline - time.monotonic()))

"""Lets one coroutine serve both `invoke` and `ainvoke`. For the first, it never suspends."""

from __future__ import annotations

import asyncio
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent import futures
from contextlib import asynccontextmanager
from enum import Enum
from typing import Any, TypeVar

from .._threads import in_thread

T = TypeVar("T")


class Mode(Enum):
    BLOCKING = "invoke"
    ASYNC = "ainvoke"

    async def call(
        self, plain: Callable[..., T], awaited: Callable[..., Any], *args: Any, **kwargs: Any
    ) -> T:
        """Calls one of a pair such as `invoke` and `ainvoke`."""
        if self is Mode.BLOCKING:
            return plain(*args, **kwargs)
        result: T = await awaited(*args, **kwargs)
        return result

    async def block(self, function: Callable[..., T], *args: Any) -> T:
        return await self.call(lambda: function(*args), lambda: in_thread(function, *args))

    async def wait(self, future: futures.Future[None], timeout: float | None = None) -> bool:
        """Whether `future` was done in time."""
        if self is Mode.BLOCKING:
            futures.wait([future], timeout)
        elif not future.done():
            await asyncio.wait([asyncio.wrap_future(future)], timeout=timeout)
        return future.done()


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that was given `Mode.BLOCKING`."""
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise AssertionError("a blocking call waited for an event loop")


class Gate:
    """A semaphore for threads and tasks at once."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        # The first `size` of these have been let in.
        self._queue: deque[futures.Future[None]] = deque()

    @asynccontextmanager
    async def enter(self, mode: Mode) -> AsyncIterator[None]:
        admitted: futures.Future[None] = futures.Future()
        admitted.set_running_or_notify_cancel()
        with self._lock:
            self._queue.append(admitted)
            if len(self._queue) <= self._size:
                admitted.set_result(None)
        try:
            await mode.wait(admitted)
            yield
        finally:
            with self._lock:
                self._queue.remove(admitted)
                if admitted.done() and len(self._queue) >= self._size:
                    self._queue[self._size - 1].set_result(None)

"""Snippets that await at their top level, and the tasks that a run leaves behind."""

from __future__ import annotations

import sys
from _contextvars import copy_context
from _weakref import ref

from . import unseen
from .host_functions import Finish
from .recursion import headroom
from .stdlib import load, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextvars import Context
    from types import CodeType
    from typing import Any

    from .stdlib import ReservedModules

CO_COROUTINE = 0x80


def awaits(code: CodeType) -> bool:
    return bool(code.co_flags & CO_COROUTINE)


class EventLoops:
    def __init__(self, reserved: ReservedModules, has_asyncio: bool) -> None:
        self._has_asyncio = has_asyncio
        self._all: set[ref[Any]] = set()
        # One loop serves the whole session, since a lock or queue is bound to its first loop.
        self._top_level: Any = None
        reserved.once_loaded("asyncio", self._patch_asyncio)
        reserved.once_loaded(
            "concurrent.futures", lambda it: unseen.watch_thread_futures(it.Future)
        )

    def run(self, parts: list[CodeType], namespace: dict[str, Any]) -> object:
        """Runs each part, and returns the last one's value."""
        # The task neither returns nor raises, since asyncio would log `SystemExit` as unretrieved.
        values: list[object] = []
        errors: list[BaseException] = []

        async def run_parts() -> Context:
            try:
                for code in parts:
                    values[:] = [
                        await eval(code, namespace) if awaits(code) else eval(code, namespace)
                    ]
            except BaseException as error:
                errors.append(error)
            return copy_context()

        if self._has_asyncio:
            for variable, value in self._loop().run_until_complete(run_parts()).items():
                variable.set(value)
        else:
            _run_without_loop(run_parts())
        if errors:
            raise errors.pop()
        return values.pop()

    def end_run(self) -> None:
        """Cancels every task, but for those of a loop that another thread is running."""
        for loop in filter(None, [link() for link in list(self._all)]):
            if loop.is_closed():
                # `Finish` can cut short the cleanup of `asyncio.run`. The collector would then run
                # each `finally` during a later snippet.
                for task in load("asyncio").all_tasks(loop):
                    task._log_destroy_pending = False
                    with suppress(BaseException):
                        task.get_coro().close()
            elif not loop.is_running():
                asyncio = load("asyncio")
                while asyncio.all_tasks(loop):
                    with suppress(Finish):
                        asyncio.runners._cancel_all_tasks(loop)
                loop._ready.clear()
                for timer in loop._scheduled:
                    timer.cancel()

    def report_unseen(self, is_in_session: bool) -> None:
        """Outside a session, Python warns of every coroutine as it exits."""
        if unseen.has_call_failed and "asyncio" in sys.modules:
            # The native `Future` cannot be patched to note its failure.
            for it in load("gc").get_objects():
                if issubclass(type(it), load("asyncio").Future) and it.done():
                    unseen.note_failed_future(it)
        unseen.report(is_in_session)

    def close(self) -> None:
        if self._top_level:
            self._top_level.close()

    def _loop(self) -> Any:
        with headroom:
            asyncio = load("asyncio")
            if not self._top_level and sys.version_info < (3, 10):
                # A queue that an earlier snippet made is bound to this loop.
                with suppress(RuntimeError):
                    self._top_level = asyncio.get_event_loop()
            if not self._top_level or self._top_level.is_closed():
                self._top_level = asyncio.new_event_loop()
        return self._top_level

    def _patch_asyncio(self, asyncio: Any) -> None:
        initialise = asyncio.BaseEventLoop.__init__

        def initialise_and_note(loop: object) -> None:
            initialise(loop)
            self._all.add(ref(loop, self._all.discard))

        report = asyncio.BaseEventLoop.call_exception_handler

        def report_unless_finished(loop: object, context: dict[str, object]) -> None:
            if not isinstance(context.get("exception"), Finish):
                report(loop, context)

        unseen.note_cancels(asyncio.runners, asyncio.tasks)
        asyncio.BaseEventLoop.__init__ = initialise_and_note
        asyncio.BaseEventLoop.call_exception_handler = report_unless_finished


def _run_without_loop(coroutine: Any) -> None:
    """Runs a coroutine without an event loop. Host calls then block, so it need never suspend."""
    with suppress(StopIteration):
        yielded = None
        while True:
            if yielded is None:
                yielded = coroutine.send(None)
            else:
                yielded = coroutine.throw(RuntimeError(f"Task got bad yield: {yielded!r}"))

"""Awaitable host calls, and snippets that await at their top level."""

from __future__ import annotations

import _snipbox
import _unseen  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# The caller refuses more open calls than this, so a further one is queued.
MAX_OPEN_CALLS = 64

# The future that waits for each open call, by the call's id.
open_calls: dict[int, Any] = {}
# The futures of queued calls, oldest first.
queued: dict[Any, None] = {}
# Set by the event loop when it is made, so that a snippet without `asyncio` never loads it.
running_loop: Callable[[], Any] = type(None)
session_loop: Any = None


def call(function: Any, /, *args: object, **kwargs: object) -> Any:
    coroutine: Any = await_call(_unseen.Call(function.__name__), function, args, kwargs)
    coroutine.__name__ = coroutine.__qualname__ = function.__name__
    return coroutine


async def await_call(call: Any, function: object, args: Any, kwargs: Any) -> object:
    call.is_started = True
    loop = running_loop()
    if loop is None:
        call.end()
        number = _snipbox.start_call(function, *args, **kwargs)
        # Waiting tells the caller that the snippet is blocked, and so can be paused.
        _snipbox.wait([number], None)
        return _snipbox.finish_call(number)
    try:
        while len(open_calls) >= MAX_OPEN_CALLS:
            slot = loop.create_future()
            queued[slot] = None
            await slot
        number = _snipbox.start_call(function, *args, **kwargs)
        try:
            open_calls[number] = loop.create_future()
            await open_calls[number]
        except BaseException:
            _snipbox.withdraw_call(number)
            raise
        finally:
            open_calls.pop(number, None)
        return _snipbox.finish_call(number)
    finally:
        call.end()
        wake_next_queued()


def wake_next_queued() -> None:
    while queued and len(open_calls) < MAX_OPEN_CALLS:
        slot = next(iter(queued))
        del queued[slot]
        if not slot.done():
            return slot.set_result(None)  # type: ignore[no-any-return]


def wait(timeout: float | None) -> None:
    """Waits at most `timeout` seconds for a reply, and wakes each task that has one."""
    numbers = [number for number, future in open_calls.items() if not future.done()]
    if numbers or timeout != 0:
        for number in _snipbox.wait(numbers, timeout):
            open_calls[number].set_result(None)


async def run_pieces(run: Any, pieces: list[tuple[bool, object]]) -> object:
    result = None
    for awaits, piece in pieces:
        result = await run(piece) if awaits else run(piece)
    return result


def run_top_level(run: Any, pieces: list[tuple[bool, object]], has_tasks: bool) -> object:
    global session_loop
    coroutine = run_pieces(run, pieces)
    if has_tasks:
        import asyncio

        # One loop serves the whole session, since locks and queues stay bound to their first loop.
        if session_loop is None or session_loop.is_closed():
            session_loop = asyncio.new_event_loop()
        return session_loop.run_top_level(coroutine)
    try:
        while True:
            if (yielded := coroutine.send(None)) is not None:
                coroutine.throw(RuntimeError(f"Task got bad yield: {yielded!r}"))
    except StopIteration as end:
        return end.value

"""Takes a run to its end on the caller's event loop. It holds no thread while it waits."""

from __future__ import annotations

import asyncio
import functools
import inspect
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ._snipbox import CallId, Notifier, Run, Sandbox, Session

if TYPE_CHECKING:
    from ._options import OnOutput
    from ._snipbox import _LastEvent
    from ._tools import Answer, Calls

#: Seconds that cancelled tools get to clean up, before their run returns without them.
GRACE = 1.0

_tokens = itertools.count()
# One notifier for each loop that has runs, so that a thousand runs need no more descriptors than one.
_listeners: dict[asyncio.AbstractEventLoop, tuple[Notifier, dict[int, asyncio.Event]]] = {}


def answer_of(task: asyncio.Task[Answer]) -> Answer:
    if task.cancelled() or task.exception():
        return "raise", ("RuntimeError", "the host gave this call up")
    return task.result()


def _wake(notifier: Notifier, events: dict[int, asyncio.Event]) -> None:
    for token in notifier.take():
        if token in events:
            events[token].set()


@contextmanager
def _listening(token: int, wakeup: asyncio.Event) -> Iterator[Notifier]:
    loop = asyncio.get_running_loop()
    if loop not in _listeners:
        notifier, events = _listeners[loop] = Notifier(), {}
        loop.add_reader(notifier.fileno(), _wake, notifier, events)
    notifier, events = _listeners[loop]
    events[token] = wakeup
    try:
        yield notifier
    finally:
        del events[token]
        if not events:
            del _listeners[loop]
            loop.remove_reader(notifier.fileno())


async def until_stopped(runner: Sandbox | Session) -> None:
    """After a cancel, a session's next run would block the loop until its last has stopped."""
    while isinstance(runner, Session) and runner.is_stopping():
        await asyncio.sleep(0.002)


async def drive(run: Run, calls: Calls, on_output: OnOutput | None) -> _LastEvent:
    token, wakeup = next(_tokens), asyncio.Event()
    tasks: dict[CallId, asyncio.Task[Answer]] = {}
    done: list[CallId] = []
    withdrawn: set[CallId] = set()

    def note(call: CallId, _task: object) -> None:
        done.append(call)
        wakeup.set()

    try:
        with _listening(token, wakeup) as notifier:
            while True:
                wakeup.clear()
                while done:
                    call = done.pop(0)
                    withdrawn.discard(call)
                    run.answer(call, answer_of(tasks.pop(call)))
                event = run.poll(notifier, token)
                if event is None:
                    await wakeup.wait()
                elif event[0] == "call":
                    call = event[1]
                    tasks[call] = asyncio.create_task(calls.call_async(*event[2:]))
                    tasks[call].add_done_callback(functools.partial(note, call))
                elif event[0] == "output":
                    sent = None if on_output is None else on_output(event[1], event[2])
                    if inspect.isawaitable(sent):
                        await sent
                    # Other tasks get their turn, however much the snippet prints.
                    await asyncio.sleep(0)
                elif event[0] == "withdrawn":
                    if event[1] in tasks:
                        withdrawn.add(event[1])
                        tasks[event[1]].cancel()
                else:
                    return event
    finally:
        run.close()
        # A second cancel would cut a tool's clean-up short.
        for call in tasks.keys() - withdrawn:
            tasks[call].cancel()
        if tasks:
            await asyncio.wait(tasks.values(), timeout=GRACE)

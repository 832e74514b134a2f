"""`run_many`: tasks from a Python iterable, run by the same jobs as `snipbox batch`."""

from __future__ import annotations

import contextvars
import weakref
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from . import _snipbox
from ._data import Failure
from ._outcome import TaskOutcome, conclude
from ._tools import Calls, Tools, declare

_OPTIONS = ("inputs", "stdin", "files")
_KEYS = ("id", "code", "expect_stdout", *_OPTIONS)


@dataclass
class _PendingTask:
    """What Python keeps of a task until its result comes."""

    id: object
    calls: Calls
    context: contextvars.Context
    error: Exception | None = None

    def begin(
        self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], reply: _snipbox.Reply
    ) -> object:
        """Called on a job's thread. Returns something to cancel, unless the call is over."""
        context = self.context.copy()
        step = context.run(self.calls.begin, name, args, kwargs)
        if isinstance(step, tuple):
            reply.send(step)
            return None
        from ._background import Job

        job = Job(reply.send)
        context.run(job.start, step)
        return job


def run_many(
    sandbox: _snipbox.Sandbox, tools: Tools, tasks: Iterator[object], jobs: int | None
) -> Iterator[TaskOutcome]:
    pending: deque[_PendingTask] = deque()
    source_errors: list[Exception] = []
    tasks_taken = _feed(sandbox, tools, tasks, pending, source_errors)
    batch = sandbox.run_many(tasks_taken, jobs)
    # It runs at exit, while the jobs' threads can still take the GIL and so come to an end.
    at_exit = weakref.finalize(tasks_taken, batch.close_at_exit)
    try:
        while (result := batch.wait()) is not None:
            task = pending.popleft()
            if task.error is not None:
                yield _failure(task.id, "task", task.error)
            elif isinstance(result, Exception):
                yield _failure(
                    task.id, "task" if isinstance(result, ValueError) else "sandbox", result
                )
            else:
                outcome = conclude(TaskOutcome, result[1], task.calls, sandbox)
                outcome.id, outcome.passed = task.id, result[0]
                yield outcome
    finally:
        if at_exit.detach():
            batch.close()
    if source_errors:
        raise source_errors[0]


def _feed(
    sandbox: _snipbox.Sandbox,
    tools: Tools,
    tasks: Iterable[object],
    pending: deque[_PendingTask],
    source_errors: list[Exception],
) -> Iterator[_snipbox.Task | None]:
    declared = declare(tools)
    try:
        for task in tasks:
            own_id = task.get("id") if isinstance(task, Mapping) else None
            entry = _PendingTask(own_id, Calls(tools), contextvars.copy_context())
            pending.append(entry)
            try:
                native = sandbox.task(*_parts(task), declared, entry.begin)
            except (TypeError, ValueError) as error:
                native, entry.error = None, error
            yield native
    except Exception as error:
        # The tasks that were taken before it still get their results.
        source_errors.append(error)


def _parts(task: object) -> tuple[str, dict[str, Any], str | None]:
    if isinstance(task, str):
        return task, {}, None
    if not isinstance(task, Mapping):
        raise TypeError(f"a task is a str or a dict, not {type(task).__name__}")
    for key in task:
        if key not in _KEYS:
            raise ValueError(f"a task has no key {key!r}; its keys are {', '.join(_KEYS)}")
    if "code" not in task:
        raise ValueError("a task needs the key 'code'")
    expected = task.get("expect_stdout")
    if not isinstance(expected, str | None):
        raise TypeError(f"expect_stdout must be a str, not {type(expected).__name__}")
    return task["code"], {key: task.get(key) for key in _OPTIONS}, expected


def _failure(task_id: object, kind: str, error: Exception) -> TaskOutcome:
    failure = Failure(kind=kind, message=str(error))
    return TaskOutcome("failure", f"Error: {error}", id=task_id, failure=failure)

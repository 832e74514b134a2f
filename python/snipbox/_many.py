"""`run_many`: tasks from a Python iterable, run by the same jobs as `snipbox batch`."""

from __future__ import annotations

import contextvars
import weakref
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _snipbox
from ._data import Denial, Failure, TestResult
from ._outcome import TaskOutcome, conclude
from ._tools import Calls, Tools, declare

if TYPE_CHECKING:
    from ._snipbox import _Fields, _Verdict

KEYS = tuple(_snipbox.task_keys())
_TEST_FIELDS = ("passed", "reason", "status", "cpu_ms", "peak_memory")


@dataclass
class _PendingTask:
    """What Python keeps of a task until its result comes."""

    id: object
    calls: Calls
    context: contextvars.Context
    failure: dict[str, str] | None = None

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
    sandbox: _snipbox.Sandbox,
    tools: Tools,
    tasks: Iterator[object],
    jobs: int | None,
    fail_fast: bool,
) -> Iterator[TaskOutcome]:
    pending: deque[_PendingTask] = deque()
    source_errors: list[Exception] = []
    tasks_taken = _feed(sandbox, tools, tasks, fail_fast, pending, source_errors)
    batch = sandbox.run_many(tasks_taken, jobs)
    # It runs at exit, while the jobs' threads can still take the GIL and so come to an end.
    at_exit = weakref.finalize(tasks_taken, batch.close_at_exit)
    try:
        while (result := batch.wait()) is not None:
            task = pending.popleft()
            if task.failure is not None:
                yield _failed(task, task.failure)
            elif isinstance(result, dict):
                yield _failed(task, result)
            else:
                yield _graded(task, sandbox, *result)
    finally:
        if at_exit.detach():
            batch.close()
    if source_errors:
        raise source_errors[0]


def _feed(
    sandbox: _snipbox.Sandbox,
    tools: Tools,
    tasks: Iterable[object],
    fail_fast: bool,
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
                native = sandbox.task(task, bool(fail_fast), declared, entry.begin)
            except (TypeError, ValueError) as error:
                native = {"kind": "task", "message": str(error)}
            if isinstance(native, dict):
                entry.failure = native
                yield None
            else:
                yield native
    except Exception as error:
        # The tasks that were taken before it still get their results.
        source_errors.append(error)


def _graded(
    task: _PendingTask,
    sandbox: _snipbox.Sandbox,
    fields: _Fields,
    own_summary: str | None,
    verdict: _Verdict,
) -> TaskOutcome:
    outcome = conclude(TaskOutcome, fields, task.calls, sandbox)
    if own_summary is not None:
        # A value that is too slow to rebuild is left out. That is no fault of the program's.
        outcome.status, outcome.summary, outcome.limit = "ok", own_summary, None
    outcome.id = task.id
    outcome.passed, outcome.score, outcome.reason, tests, lacked = verdict
    outcome.tests = [TestResult(zip(_TEST_FIELDS, test, strict=True)) for test in tests]
    outcome.lacked = [Denial(name=name, hint=hint) for name, hint in lacked]
    return outcome


def _failed(task: _PendingTask, fields: dict[str, str]) -> TaskOutcome:
    failure = Failure(fields)
    return TaskOutcome("failure", f"Error: {failure.message}", id=task.id, failure=failure)

"""What middleware counted for calls that happened, in a step that did not end.

A graph drops the writes of a step that raises, or whose question is passed over. A limit would
then never be reached, so the conversation's next code call makes those writes.
"""

from __future__ import annotations

from typing import Any

from .graph import GraphTask
from .identity import Identity
from .records import Record, Records
from .state import Writes


class Leftovers:
    def __init__(self, records: Records, identity: Identity, task: GraphTask | None) -> None:
        self._records, self._line, self._step = records, identity.line, identity.step
        # Without a checkpointer, no state outlasts the run.
        self._task = task if records.checkpointer is not None else None

    async def save(self, call: str, writes: Writes) -> None:
        if (task := self._task) is None:
            return
        if lasting := {key: values for key, values in writes.items() if task.outlasts_run(key)}:
            before = {key: task.value(key) for key in lasting if task.keeps_last(key)}
            where = {"step": self._step, "number": task.step, "call": call}
            await self._put({**where, "writes": lasting, "before": before})

    async def load(self) -> Writes:
        """The writes that a new step begins with. A thread that has gone back in time has none."""
        task, left = self._task, await self._get()
        if task is None or not left or task.step <= left["number"]:
            return {}
        before = left["before"]
        return {
            key: [_rebased(before[key], values[-1], task.value(key))] if key in before else values
            for key, values in left["writes"].items()
            if task.has_channel(key)
        }

    async def clear(self, call: str) -> None:
        """`call` has ended. Another of its step may still fail the whole step."""
        left = await self._get()
        if left and (left["step"] != self._step or left["call"] == call):
            await self._put({})

    async def _get(self) -> Record | None:
        return await self._records.get("leftovers", self._line) if self._task else None

    async def _put(self, record: Record) -> None:
        await self._records.put(record, "leftovers", self._line)


def _rebased(before: Any, written: Any, now: Any) -> Any:
    """`now`, with the change from `before` to `written`. Counts add up; else the later one wins."""
    if now == before:
        return written
    if isinstance(written, dict) and isinstance(now, dict) and isinstance(before or {}, dict):
        old = before or {}
        return now | {key: _rebased(old.get(key), it, now.get(key)) for key, it in written.items()}
    if all(type(each) in (int, float) for each in (before or 0, written, now)):
        return now + written - (before or 0)
    return now

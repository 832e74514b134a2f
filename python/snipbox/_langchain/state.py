"""A graph's state, with what middleware has changed in it for calls from code, such as counts."""

from __future__ import annotations

import copy
import threading
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from langchain_core.messages import AnyMessage, BaseMessage
from langgraph.types import Command

from .graph import GraphTask

Writes = dict[str, list[Any]]


class StateChanges:
    def __init__(self, task: GraphTask | None, state: Any, writes: Writes) -> None:
        self._task, self._state = task, state
        self._lock = threading.Lock()
        #: By field. The calls of one step share them.
        self.writes = writes

    def view(self, messages: Sequence[AnyMessage] | None = None) -> Any:
        """The state as it will be, with `messages` in place of its own."""
        changes: dict[str, Any] = {} if messages is None else {"messages": list(messages)}
        with self._lock:
            for key, values in self.writes.items():
                assert self._task is not None
                changes[key] = self._task.value_after(key, values)
        if not changes:
            return self._state
        if isinstance(self._state, Mapping):
            return {**self._state, **changes}
        if isinstance(self._state, list):
            return changes.get("messages", self._state)
        state = copy.copy(self._state)
        vars(state).update(changes)
        return state

    def add(self, update: object) -> None:
        for key, value in pairs_of(update):
            if key not in ("messages", "jump_to") and self._task and self._task.has_channel(key):
                with self._lock:
                    earlier = [] if self._task.keeps_last(key) else self.writes.get(key, [])
                    self.writes[key] = [*earlier, value]

    def branch(self) -> StateChanges:
        """A copy, whose changes count only once they are `merged`."""
        with self._lock:
            return _Branch(self._task, self._state, dict(self.writes))

    def merge(self, branch: StateChanges) -> None:
        assert isinstance(branch, _Branch)
        for update in branch.updates:
            self.add(update)


class _Branch(StateChanges):
    def __init__(self, task: GraphTask | None, state: Any, writes: Writes) -> None:
        super().__init__(task, state, writes)
        self.updates: list[object] = []

    def add(self, update: object) -> None:
        super().add(update)
        self.updates.append(update)


def pairs_of(update: object) -> Iterable[tuple[str, Any]]:
    if isinstance(update, Command):
        return update._update_as_tuples()
    return update.items() if isinstance(update, Mapping) else ()


def messages_of(state: Any) -> list[AnyMessage]:
    found = (
        state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", state)
    )
    listed: list[Any] = list(found) if isinstance(found, list | tuple) else []
    return [each for each in listed if isinstance(each, BaseMessage)]  # type: ignore[misc]

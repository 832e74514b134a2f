"""Tells which conversation a call belongs to, and which state of it the call goes on from."""

from __future__ import annotations

import json
import threading
import weakref
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig

from .._adapters.conversations import new_token
from .graph import GraphTask
from .records import Records, digest

#: The key in a reply's `response_metadata`, which no model is sent.
MARK = "snipbox"


@dataclass
class Invocation:
    """What the calls in one invocation of a graph know of each other."""

    token: str = field(default_factory=new_token)
    #: How often each call has ended. A node may make the same one twice.
    ended: Counter[str] = field(default_factory=Counter)
    #: By step: the task whose call has stopped for a person.
    asking: dict[str, str] = field(default_factory=dict)
    #: By step: done once the call that was waiting has its turn.
    resumed: dict[str, Future[None]] = field(default_factory=dict)


_lock = threading.Lock()
_invocations: weakref.WeakKeyDictionary[object, Invocation] = weakref.WeakKeyDictionary()


class Identity:
    """Ids of messages and calls are never enough: examples share them, and clients forge them."""

    def __init__(
        self, name: str, config: RunnableConfig, task: GraphTask | None, messages: list[AnyMessage]
    ) -> None:
        self._name, self._task, self.messages = name, task, messages
        self.thread = thread_of(config)
        with _lock:
            self.invocation = (
                _invocations.setdefault(task.loop, Invocation()) if task else Invocation()
            )
        #: A subagent may be given its parent's messages, but has variables of its own.
        self.scope = f"{task.path if task else ''}/{name}"
        request = self._request()
        #: Calls with one line take turns, and go on from each other unless a reply says otherwise.
        self.line: str | None = None
        if self.thread is not None:
            self.line = digest(self.thread, name, task.namespace if task else "")
        elif request is not None:
            last = [each.id for each in messages if isinstance(each, HumanMessage)][-1:]
            self.line = digest(self.invocation.token, name, last)
        #: The token in the last reply of the history.
        self.marked = next(
            (it["token"] for it in marks(messages) if it["scope"] == self.scope), None
        )
        #: The same for the calls of one message, also when they run again.
        self.step: str | None = None
        if task is not None and self.line is not None:
            asked = request and [
                request.id,
                json.dumps(request.tool_calls, sort_keys=True, default=repr),
            ]
            at = None if asked and task.checkpointer else task.checkpoint_id
            self.step = digest(self.line, self.marked, asked, at)

    def has_earlier_replies(self) -> bool:
        """Whether the model has reason to think that there are variables."""
        asking = [at for at, each in enumerate(self.messages) if isinstance(each, AIMessage)]
        earlier = self.messages[: asking[-1]] if asking else []
        replied = {each.tool_call_id for each in earlier if isinstance(each, ToolMessage)}
        calls = (call for each in earlier for call in getattr(each, "tool_calls", ()))
        return any(call["name"] == self._name and call["id"] in replied for call in calls)

    def lacks_history(self) -> bool:
        """Whether the messages cannot tell if the model has run code."""
        sources = (each.additional_kwargs.get("lc_source") for each in self.messages)
        return not self.messages or "summarization" in sources

    async def last_of_line(self, records: Records) -> str | None:
        """For a history without marks, unless the thread has since gone back to before that call."""
        last = await records.get("line", self.line) if self.line else None
        task = self._task
        if last is None or task is None or records.checkpointer is None:
            return last["token"] if last else None
        if task.step <= last["step"]:
            return None
        at: RunnableConfig | None = {
            "configurable": {"thread_id": self.thread, "checkpoint_ns": task.namespace}
        }
        while (
            at and (saved := await records.checkpoint(at)) and saved.checkpoint["id"] > last["at"]
        ):
            step, is_fork = saved.metadata["step"], saved.metadata["source"] == "fork"
            if step < last["step"] + is_fork:
                return None
            at = saved.parent_config
        return str(last["token"])

    def _request(self) -> AIMessage | None:
        """The model's message that asks for this call, if the graph's state has it."""
        replied = set()
        for message in reversed(self.messages):
            if isinstance(message, ToolMessage):
                replied.add(message.tool_call_id)
            elif isinstance(message, AIMessage):
                calls = message.tool_calls
                is_open = any(it["name"] == self._name and it["id"] not in replied for it in calls)
                return message if is_open else None
        return None


def thread_of(config: Mapping[str, Any]) -> str | None:
    thread = config.get("configurable", {}).get("thread_id")
    return None if thread is None or thread == "" else str(thread)


def marks(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    """Those of the code tools' replies, the last to have run first."""
    found: list[tuple[tuple[int, int], Any]] = []
    step = 0
    for message in messages:
        step += isinstance(message, AIMessage)
        match message.response_metadata.get(MARK):
            case {
                "token": str(),
                "scope": str(),
                "order": int(order),
                "thread": str() | None,
            } as mark:
                found.append(((step, order), mark))
    return [mark for _, mark in sorted(found, key=lambda it: it[0], reverse=True)]

"""The task of a graph that called the code tool.

LangGraph has no public way for a tool to see its graph, so what we need of its internals is here.
"""

from __future__ import annotations

import dataclasses
import inspect
import itertools
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NoReturn

from langchain_core.runnables import RunnableConfig
from langgraph._internal import _constants as keys
from langgraph._internal._config import patch_configurable, recast_checkpoint_ns
from langgraph.channels import EphemeralValue, LastValue, UntrackedValue
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.errors import GraphInterrupt
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Interrupt, _interrupt_id

from .. import Error


def unknown_version(what: str) -> Error:
    return Error(
        f"snipbox cannot find {what} in this version of LangChain, so it could not keep the "
        "agent's guards: upgrade snipbox, or install the LangChain that it was tested with"
    )


@dataclasses.dataclass
class Answer:
    """What a person gave `Command(resume=...)` for one waiting call."""

    # Values for the call's own `interrupt`. A subagent finds those with ids by itself.
    by_id: list[Any]
    without_id: list[Any]


class GraphTask:
    def __init__(self, config: RunnableConfig) -> None:
        self._config, self._configurable = config, config["configurable"]
        self._scheduler = _scheduler(self._configurable)
        #: One for each invocation of a graph or a subgraph.
        self.loop = _loop(self._scheduler)
        self._task = self.loop.tasks[self._configurable[keys.CONFIG_KEY_TASK_ID]]
        self.id: str = self._task.id
        self.input: Any = self._task.input
        self.nodes: Mapping[str, Any] = self.loop.nodes
        self.runtime: Any = self._configurable[keys.CONFIG_KEY_RUNTIME]
        self.checkpointer: BaseCheckpointSaver[Any] | None = self.loop.checkpointer or None
        self.checkpoint_id: str = self.loop.checkpoint["id"]
        self.step: int = self.loop.step
        self._namespace: str = self._configurable[keys.CONFIG_KEY_CHECKPOINT_NS]
        #: The graph's namespace. A subgraph has another each time that it is entered.
        self.namespace = self._namespace.rpartition(keys.NS_SEP)[0]
        #: The names of the nodes above the graph, which stay the same.
        self.path = recast_checkpoint_ns(self.namespace)

    @staticmethod
    def of(config: RunnableConfig) -> GraphTask | None:
        if keys.CONFIG_KEY_SCRATCHPAD not in config.get("configurable", {}):
            return None
        try:
            return GraphTask(config)
        except (AttributeError, KeyError) as error:
            raise unknown_version("the running graph") from error

    def tool_node(self) -> ToolNode | None:
        node = getattr(self.nodes.get(self._task.name), "bound", None)
        return node if isinstance(node, ToolNode) else None

    def new_call_namespace(self) -> str:
        """LangGraph makes the ids of interrupts from it, and takes digits for no node's name."""
        return f"{self._namespace}{keys.NS_SEP}{secrets.randbits(96)}"

    def call_config(self, namespace: str, answers: list[Any], new: Answer | None) -> RunnableConfig:
        """Makes a call from code a task of its own, in which answers go by position.

        So an answer cannot reach another call. `answers` grows by those that the call takes.
        """
        answers += new.by_id if new else []
        without_id = list(new.without_id) if new else []

        def get_null_resume(consume: bool = False) -> Any:
            return (without_id.pop() if consume else without_id[0]) if without_id else None

        def send(writes: Sequence[tuple[str, Any]]) -> None:
            self._configurable[keys.CONFIG_KEY_SEND]([it for it in writes if it[0] != keys.RESUME])

        scratchpad = dataclasses.replace(
            self._configurable[keys.CONFIG_KEY_SCRATCHPAD],
            resume=answers,
            get_null_resume=get_null_resume,
            interrupt_counter=itertools.count().__next__,
            subgraph_counter=itertools.count().__next__,
            # The saved result of a `@task` is found by this number.
            call_counter=itertools.count(int(namespace.rpartition(keys.NS_SEP)[2])).__next__,
        )
        own = {
            keys.CONFIG_KEY_CHECKPOINT_NS: namespace,
            keys.CONFIG_KEY_SCRATCHPAD: scratchpad,
            keys.CONFIG_KEY_SEND: send,
        }
        task = dataclasses.replace(self._task, config=patch_configurable(self._task.config, own))
        call = partial(self._scheduler.func, lambda: task, **self._scheduler.keywords)
        return patch_configurable(self._config, {**own, keys.CONFIG_KEY_CALL: call})

    def take_answer(
        self, asked: Sequence[Interrupt], asked_at: str, namespace: str, answered: int
    ) -> Answer | None:
        """The answer that this invocation was given to `asked`, and to nothing else."""
        ids = {each.id for each in asked}
        if by_id := self._configurable.get(keys.CONFIG_KEY_RESUME_MAP):
            own = _interrupt_id(namespace, answered)
            return Answer([by_id[own]] if own in by_id else [], []) if ids & set(by_id) else None
        # LangGraph keeps an answer without an id, and offers it again to `invoke(None)`.
        is_new = any(_is_resumed(loop) for loop in self._loops())
        if not is_new or not (ids & self._pending_ids() or self._is_update_of(asked_at)):
            return None
        value = self._configurable[keys.CONFIG_KEY_SCRATCHPAD].get_null_resume(True)
        return None if value is None else Answer([], [value])

    def postpone(self) -> NoReturn:
        """Ends the task with no question of its own. It runs again when the graph is resumed."""
        # LangGraph saves a task's answers only with a question.
        if answers := [write for write in self._task.writes if write[0] == keys.RESUME]:
            self.loop.put_writes(self.id, [(keys.INTERRUPT, ()), *answers])
        raise GraphInterrupt(())

    def can_save(self, value: object) -> bool:
        try:
            if self.checkpointer is not None:
                self.checkpointer.serde.dumps_typed(value)
        except (TypeError, ValueError):
            return False
        return True

    def has_channel(self, key: str) -> bool:
        return key in self.loop.channels

    def keeps_last(self, key: str) -> bool:
        """Whether the state's field has no reducer, and so takes one write in a step."""
        return isinstance(self.loop.channels[key], LastValue | UntrackedValue)

    def value_after(self, key: str, writes: Sequence[Any]) -> Any:
        channel = self.loop.channels[key].copy()
        for value in writes:
            channel.update([value])
        return channel.get()

    def value(self, key: str) -> Any:
        channel = self.loop.channels[key]
        return channel.get() if channel.is_available() else None

    def outlasts_run(self, key: str) -> bool:
        return not isinstance(self.loop.channels[key], UntrackedValue | EphemeralValue)

    def write(self, key: str, value: Any) -> None:
        """Updates the state when the step ends, in place of what a parallel call wrote."""
        for task in list(self.loop.tasks.values()) if self.keeps_last(key) else ():
            for at, (written, _) in enumerate(list(task.writes)):
                if written == key:
                    task.writes[at] = (key, value)
                    return
        self._configurable[keys.CONFIG_KEY_SEND]([(key, value)])

    def _pending_ids(self) -> set[str]:
        writes = list(self.loop.checkpoint_pending_writes)
        asked = (value for task, key, value in writes if (task, key) == (self.id, keys.INTERRUPT))
        return {each.id for interrupts in asked for each in interrupts}

    def _is_update_of(self, checkpoint_id: str) -> bool:
        """`update_state` makes a new checkpoint, which has no record of what was asked."""
        parent = (self.loop.prev_checkpoint_config or {}).get("configurable", {})
        is_update = self.loop.checkpoint_metadata.get("source") == "update"
        return bool(is_update and parent.get("checkpoint_id") == checkpoint_id)

    def _loops(self) -> Iterator[Any]:
        loop = self.loop
        yield loop
        while keys.CONFIG_KEY_CALL in loop.config["configurable"]:
            loop = _loop(_scheduler(loop.config["configurable"]))
            yield loop


def calling_tool_node() -> ToolNode | None:
    """For a `ToolNode` that is not itself a node, such as one with fallbacks."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name in ("_execute_tool_sync", "_execute_tool_async"):
            node = frame.f_locals.get("self")
            return node if isinstance(node, ToolNode) else None
        frame = frame.f_back
    return None


def closure(function: Callable[..., Any]) -> dict[str, Any]:
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: cell.cell_contents for name, cell in cells}


def _scheduler(configurable: Mapping[str, Any]) -> partial[Any]:
    call = configurable[keys.CONFIG_KEY_CALL]
    # A node's timeout wraps it.
    while not isinstance(call, partial):
        call = closure(call)["call"]
    return call


def _loop(scheduler: partial[Any]) -> Any:
    return scheduler.keywords["schedule_task"].__self__


def _is_resumed(loop: Any) -> bool:
    return isinstance(loop.input, Command) and loop.input.resume is not None

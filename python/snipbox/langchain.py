"""A LangChain tool that runs code in snipbox, where other tools are functions."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Annotated, Any
from uuid import UUID

from . import Sandbox, SandboxOptions
from ._adapters import MAX_REPLY, AnyAllowlist, agent_sandbox, as_source, needs_extra, reply_size
from ._adapters.schemas import CODE, purpose
from ._options import Size, StrPath

with needs_extra("langchain"):
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.messages import BaseMessage, ToolMessage
    from langchain_core.runnables import RunnableConfig, ensure_config
    from langchain_core.tools import BaseTool, InjectedToolArg, ToolException
    from langgraph.prebuilt import ToolNode, ToolRuntime
    from pydantic import BaseModel, Field, PrivateAttr

    from ._langchain.attachments import Attachments
    from ._langchain.calls import Calls, Runtime, Toolbox
    from ._langchain.conversations import Conversations
    from ._langchain.graph import GraphTask, calling_tool_node
    from ._langchain.identity import Identity, marks, thread_of
    from ._langchain.middleware import Guards, Ignored
    from ._langchain.modes import Mode, finish
    from ._langchain.records import Checkpointer
    from ._langchain.state import StateChanges, messages_of
    from ._langchain.turn import Turn

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["SnipboxTool"]

#: A `thread_id`, or a config that has one.
Thread = str | int | UUID | Mapping[str, Any]
_Injected = Annotated[Any, InjectedToolArg]

_IN_DOCKER = (
    "and code in Docker cannot wait for one. Give the agent that tool to call directly, or use "
    "isolation='process'"
)
_WITHOUT_CHECKPOINTER = "which needs an agent with a checkpointer, and a thread_id"

# `_arun` is a task of its own, so its callers are not on its stack.
_awaiting_node: ContextVar[ToolNode | None] = ContextVar("snipbox_tool_node", default=None)


class _Arguments(BaseModel):
    code: str = Field(description=CODE)
    # A graph fills the argument of this name with a `ToolRuntime`.
    runtime: _Injected = Field(default=None, exclude=True)


class SnipboxTool(BaseTool):
    """Runs a model's code, which can call `tools`. Each conversation has its own variables.

    Calls from code pass through the agent's middleware, but for `ignore_middleware`.
    `allowlist` and `options` are those of `Sandbox`. The defaults are `script`, `process` and a
    timeout of 30 seconds. A reply is cut to `max_reply`, and with `pictures=False` is only text.
    The `max_sessions` conversations that ran code last stay in memory.
    """

    _conversations: Conversations = PrivateAttr()
    _toolbox: Toolbox = PrivateAttr()
    _ignored: Ignored = PrivateAttr()
    _max_reply: int = PrivateAttr()
    _pictures: bool = PrivateAttr()

    def __init__(
        self,
        tools: Iterable[BaseTool | Callable[..., Any]] = (),
        allowlist: AnyAllowlist | None = None,
        *,
        name: str = "run_python",
        max_reply: Size = MAX_REPLY,
        max_sessions: int | None = None,
        pictures: bool = True,
        ignore_middleware: Ignored = (),
        **options: Unpack[SandboxOptions],
    ) -> None:
        super().__init__(name=name, description="", args_schema=_Arguments, handle_tool_error=True)
        if isinstance(tools, str | BaseTool):
            raise TypeError("tools must be a list of tools; the allowlist is the second argument")
        if not isinstance(ignore_middleware, Sequence) or not all(
            issubclass(each if isinstance(each, type) else type(each), AgentMiddleware)
            for each in ignore_middleware
        ):
            raise TypeError("ignore_middleware must be a list of middleware, or of its classes")
        self._toolbox, self._ignored = Toolbox(list(tools)), list(ignore_middleware)
        self._max_reply, self._pictures = reply_size(max_reply), pictures
        self._conversations = Conversations(name, agent_sandbox(allowlist, options), max_sessions)
        environment = self.sandbox.describe(functions=self._toolbox.described())
        self.description = f"{purpose('within this conversation')}\n{environment}"

    @property
    def sandbox(self) -> Sandbox:
        return self._conversations.sandbox

    def write(
        self,
        path: StrPath,
        contents: bytes | str,
        conversation: Thread,
        *,
        checkpointer: Checkpointer | None = None,
    ) -> None:
        """Gives a thread a file, which its next code finds in `/sandbox`.

        Until then the file is in this process, or else in `checkpointer`.
        """
        finish(self._conversations.write(path, contents, _thread(conversation), checkpointer))

    def read(
        self,
        path: StrPath,
        conversation: Thread | Sequence[BaseMessage],
        *,
        checkpointer: Checkpointer | None = None,
    ) -> bytes:
        """A file of a thread, or of the conversation that an agent's result or messages hold.

        A process that has not run the conversation needs the agent's `checkpointer`.
        """
        is_result = isinstance(conversation, Mapping) and "messages" in conversation
        if not is_result and not isinstance(conversation, list | tuple):
            return finish(self._conversations.read(path, _thread(conversation), None, checkpointer))
        found = marks(messages_of(conversation))
        own = [mark for mark in found if mark["scope"].endswith(f"/{self.name}")]
        last = {mark["scope"]: mark["token"] for mark in reversed(own)}
        tokens = [mark["token"] for mark in own if mark["token"] == last[mark["scope"]]]
        thread = own[0]["thread"] if own else None
        return finish(self._conversations.read(path, thread, tokens, checkpointer))

    def close(self) -> None:
        """Frees every idle conversation's session. Only what a checkpointer has saved comes back."""
        self._conversations.sessions.close()

    async def arun(self, *args: Any, **kwargs: Any) -> Any:
        token = _awaiting_node.set(calling_tool_node())
        try:
            return await super().arun(*args, **kwargs)
        finally:
            _awaiting_node.reset(token)

    def _to_args_and_kwargs(
        self, tool_input: str | dict[str, Any], tool_call_id: str | None
    ) -> tuple[tuple[str, ...], dict[str, Any]]:
        # `InjectedToolCallId` would refuse a call that has no id.
        args, kwargs = super()._to_args_and_kwargs(tool_input, tool_call_id)
        return args, {**kwargs, "call_id": tool_call_id}

    def _run(
        self, code: str, runtime: _Injected = None, call_id: str | None = None
    ) -> str | ToolMessage:
        return finish(self._call(code, runtime, call_id, calling_tool_node(), Mode.BLOCKING))

    async def _arun(
        self, code: str, runtime: _Injected = None, call_id: str | None = None
    ) -> str | ToolMessage:
        return await self._call(code, runtime, call_id, _awaiting_node.get(), Mode.ASYNC)

    async def _call(
        self, code: str, injected: object, call_id: str | None, node: ToolNode | None, mode: Mode
    ) -> str | ToolMessage:
        # This tool's config, and not the runtime's, so that traces show the calls inside this one.
        config = ensure_config()
        task = GraphTask.of(config)
        runtime = _runtime(injected, config, task)
        guards = Guards(task, node or (task.tool_node() if task else None), mode, self._ignored)
        state = StateChanges(task, runtime.state, {})
        cannot_pause = None if task and task.checkpointer else _WITHOUT_CHECKPOINTER
        if self.sandbox.isolation == "docker":
            cannot_pause = _IN_DOCKER
        turn = Turn(
            self._conversations,
            Identity(self.name, config, task, messages_of(runtime.state)),
            Calls(
                self._toolbox,
                task,
                runtime,
                guards,
                state,
                mode,
                cannot_pause,
                Attachments(self._pictures),
            ),
            self._max_reply,
        )
        reply = await turn.run(as_source(code), call_id)
        if reply.is_error and (call_id is None or self.handle_tool_error is False):
            raise ToolException(reply.text)
        return reply.text if call_id is None else reply.message(self.name, call_id)


def _runtime(injected: object, config: RunnableConfig, task: GraphTask | None) -> Runtime:
    """Only a `ToolNode` injects one."""
    if isinstance(injected, ToolRuntime):
        return dataclasses.replace(injected, config=config)
    return ToolRuntime(
        state=task.input if task else {},
        context=task.runtime.context if task else None,
        config=config,
        stream_writer=task.runtime.stream_writer if task else lambda _: None,
        tool_call_id=None,
        store=task.runtime.store if task else None,
    )


def _thread(conversation: object) -> str:
    is_id = isinstance(conversation, str | int | UUID)
    config = {"configurable": {"thread_id": conversation}} if is_id else conversation
    if not isinstance(config, Mapping) or (thread := thread_of(config)) is None:
        raise ValueError("conversation must be a thread_id, or a config that has one")
    return thread

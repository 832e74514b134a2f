"""A LangChain tool that runs code in snipbox, where other tools are functions."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Annotated, Any

from . import Finish, Outcome, Sandbox, SandboxOptions
from ._adapters import (
    MAX_REPLY,
    AnyAllowlist,
    agent_sandbox,
    as_source,
    at_least,
    needs_extra,
)
from ._adapters.conversations import Conversations, SessionLease
from ._adapters.replies import reply
from ._adapters.schemas import CODE, ToolStub, purpose, python_names

with needs_extra("langchain"):
    from langchain_core.messages import ToolCall, ToolMessage
    from langchain_core.runnables import ensure_config
    from langchain_core.tools import BaseTool, InjectedToolArg, InjectedToolCallId, ToolException
    from langchain_core.utils.function_calling import convert_to_openai_function
    from langgraph.errors import GraphBubbleUp
    from langgraph.prebuilt import ToolNode, ToolRuntime
    from langgraph.types import Command
    from pydantic import BaseModel, Field, PrivateAttr

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["SnipboxTool"]

_EVICTED = "The session's state was lost: define variables and imports again."

_Runtime = ToolRuntime[Any, Any]
_Injected = Annotated[Any, InjectedToolArg]


class _Arguments(BaseModel):
    code: str = Field(description=CODE)
    # A graph fills the argument of this name with a `ToolRuntime`.
    runtime: _Injected = Field(default=None, exclude=True)


class SnipboxTool(BaseTool):
    """Runs a model's code, which can call `tools`. Each conversation has its own variables.

    `allowlist` and `options` are those of `Sandbox`. The defaults are `script`, `process` and a
    timeout of 30 seconds. A reply is cut to `max_reply` bytes. The `max_sessions`
    conversations that ran code last keep their variables.
    """

    _sandbox: Sandbox = PrivateAttr()
    _conversations: Conversations = PrivateAttr()
    _node: ToolNode = PrivateAttr()
    _stubs: list[tuple[ToolStub, BaseTool]] = PrivateAttr()
    _max_reply: int = PrivateAttr()

    def __init__(
        self,
        tools: Iterable[BaseTool | Callable[..., Any]] = (),
        allowlist: AnyAllowlist | None = None,
        *,
        name: str = "run_python",
        max_reply: int = MAX_REPLY,
        max_sessions: int = 32,
        **options: Unpack[SandboxOptions],
    ) -> None:
        super().__init__(name=name, description="", args_schema=_Arguments, handle_tool_error=True)
        if isinstance(tools, str | BaseTool):
            raise TypeError("tools must be a list of tools; the allowlist is the second argument")
        tools = list(tools)
        self._node = ToolNode(tools)
        by_name = self._node.tools_by_name
        if len(by_name) < len(tools):
            raise ValueError("two of the tools have the same name; rename one")
        self._stubs = [
            (_stub(identifier, by_name[name]), by_name[name])
            for name, identifier in python_names(by_name).items()
        ]
        self._max_reply = at_least(1, "max_reply", max_reply)
        self._sandbox = agent_sandbox(allowlist, options)
        # Idle sessions must leave a worker for a new one.
        max_sessions = min(
            at_least(1, "max_sessions", max_sessions), options.get("max_workers") or 64
        )
        self._conversations = Conversations(self._sandbox, max_sessions)
        environment = self._sandbox.describe(functions=self._functions(_runtime_or_empty(None)))
        self.description = f"{purpose('within this conversation')}\n{environment}"

    @property
    def sandbox(self) -> Sandbox:
        return self._sandbox

    def close(self) -> None:
        """Forgets every idle conversation's variables, and frees its worker."""
        self._conversations.close()

    def _run(self, code: str, runtime: _Injected = None) -> str:
        code, runtime = as_source(code), _runtime_or_empty(runtime)
        with self._conversations.lease(self._conversation(runtime)) as lease:
            lease.ready.result()
            return self._reply(lease.session.run(code, functions=self._functions(runtime)), lease)

    async def _arun(self, code: str, runtime: _Injected = None) -> str:
        code, runtime = as_source(code), _runtime_or_empty(runtime)
        with self._conversations.lease(self._conversation(runtime)) as lease:
            await asyncio.wrap_future(lease.ready)
            outcome = await lease.session.run_async(code, functions=self._functions(runtime))
            return self._reply(outcome, lease)

    def _reply(self, outcome: Outcome, lease: SessionLease) -> str:
        if isinstance(outcome.value, GraphBubbleUp):
            raise outcome.value
        text = reply(outcome, self._max_reply, preface=_EVICTED if lease.was_evicted else None).text
        if outcome.status != "ok":
            raise ToolException(text)
        return text

    def _conversation(self, runtime: _Runtime) -> Hashable:
        configurable = runtime.config.get("configurable", {})
        if (thread := configurable.get("thread_id")) is not None:
            # Subagents share their parent's thread, but not its messages.
            return str(thread), configurable.get("checkpoint_ns", "").rpartition("|")[0]
        if runtime.tool_call_id is None:
            return None
        # Without a thread, a conversation is known by its messages up to the first call.
        markers = []
        for message in _messages(runtime.state):
            markers.append(getattr(message, "id", None))
            for call in getattr(message, "tool_calls", ()):
                if call["name"] == self.name:
                    return (*markers, call["id"])
        return uuid.uuid4()

    def _functions(self, runtime: _Runtime) -> dict[str, Callable[..., Any]]:
        return {stub.name: self._function(stub, tool, runtime) for stub, tool in self._stubs}

    def _function(self, stub: ToolStub, tool: BaseTool, runtime: _Runtime) -> Callable[..., Any]:
        # This tool's config, and not the runtime's, so that traces show the calls inside this one.
        config = ensure_config()

        def prepare(arguments: dict[str, Any]) -> ToolCall | dict[str, Any]:
            call = ToolCall(name=tool.name, args=arguments, id=str(uuid.uuid4()), type="tool_call")
            # This also drops what the snippet passed for an injected argument.
            call = self._node._inject_tool_args(call, runtime)
            # Given a whole call, a tool turns its result into text.
            is_whole = _needs_call_id(tool) or arguments.get("type") == "tool_call"
            return call if is_whole else call["args"]

        def call(arguments: dict[str, Any]) -> Any:
            try:
                return _result(tool, tool.invoke(prepare(arguments), config))
            except GraphBubbleUp as signal:
                return Finish(signal)

        async def call_async(arguments: dict[str, Any]) -> Any:
            try:
                return _result(tool, await tool.ainvoke(prepare(arguments), config))
            except GraphBubbleUp as signal:
                return Finish(signal)

        return stub.awaited(call_async) if _is_async(tool) else stub.plain(call)


def _runtime_or_empty(runtime: object) -> _Runtime:
    """Outside a graph nothing is injected, so an empty runtime stands in."""
    if isinstance(runtime, ToolRuntime):
        return runtime
    return ToolRuntime(
        state={},
        context=None,
        config=ensure_config(),
        stream_writer=lambda _: None,
        tool_call_id=None,
        store=None,
    )


def _messages(state: Any) -> Iterable[object]:
    if isinstance(state, list):
        return state
    return state.get("messages", ()) if isinstance(state, dict) else getattr(state, "messages", ())


def _stub(name: str, tool: BaseTool) -> ToolStub:
    return ToolStub(name, tool.description, convert_to_openai_function(tool)["parameters"])


def _is_async(tool: BaseTool) -> bool:
    return getattr(tool, "coroutine", None) is not None and getattr(tool, "func", None) is None


def _needs_call_id(tool: BaseTool) -> bool:
    fields = getattr(tool.args_schema, "model_fields", {}).values()
    markers = [marker for field in fields for marker in field.metadata]
    return any(
        marker is InjectedToolCallId or isinstance(marker, InjectedToolCallId) for marker in markers
    )


def _result(tool: BaseTool, result: object) -> object:
    if isinstance(result, Command):
        raise TypeError(f"{tool.name} returns a Command, so it cannot be called from code")
    if isinstance(result, ToolMessage):
        if result.status == "error":
            raise ToolException(result.text)
        return result.content
    return result

"""Turns a Pydantic AI agent's tools into functions of one tool that runs code in snipbox."""

from __future__ import annotations

import base64
import copy
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from . import Diverged, Sandbox, SandboxOptions
from ._adapters import MAX_REPLY, AnyAllowlist, agent_sandbox, at_least, needs_extra, reply_size
from ._adapters.conversations import Sessions, new_token
from ._options import Size, StrPath

with needs_extra("pydantic-ai"):
    from pydantic_ai import AgentRunResult, ModelRequestNode, RunContext, ToolDefinition
    from pydantic_ai import Conversation as AgentConversation
    from pydantic_ai.capabilities import (
        AbstractCapability,
        AgentNode,
        NodeResult,
        WrapToolExecuteHandler,
    )
    from pydantic_ai.exceptions import SkipModelRequest
    from pydantic_ai.messages import ModelMessage, ModelResponse, TextContent, ToolCallPart
    from pydantic_ai.models import ModelRequestContext
    from pydantic_ai.tools import AgentDepsT
    from pydantic_ai.toolsets import (
        AbstractToolset,
        CombinedToolset,
        FunctionToolset,
        WrapperToolset,
    )

    from ._pydantic_ai import history, internals
    from ._pydantic_ai.code_tool import CodeTool, Settings
    from ._pydantic_ai.conversation import Conversation
    from ._pydantic_ai.extras import Extras

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["SnipboxCapability", "SnipboxToolset"]


class _Adapter:
    """What the capability and the toolset do alike."""

    def __init__(
        self,
        allowlist: AnyAllowlist | None = None,
        *,
        name: str = "run_python",
        max_reply: Size = MAX_REPLY,
        max_retries: int = 3,
        max_sessions: int | None = None,
        pictures: bool = True,
        **options: Unpack[SandboxOptions],
    ) -> None:
        max_reply, max_retries = reply_size(max_reply), at_least(0, "max_retries", max_retries)
        self.sandbox: Sandbox = agent_sandbox(allowlist, options)
        idle = Sessions(self.sandbox, max_sessions)
        self._settings = Settings(self.sandbox, idle, name, max_reply, max_retries, pictures)

    @staticmethod
    def attach(path: StrPath, contents: bytes | str) -> TextContent:
        """An item for a prompt, which gives the code a file. The model sees only its name."""
        if not isinstance(contents, bytes | bytearray | memoryview | str):
            raise TypeError(f"contents must be bytes or text, not {type(contents).__name__}")
        data = contents.encode() if isinstance(contents, str) else bytes(contents)
        path = os.fspath(path)
        file = history.Attachment(id=new_token(), path=path, base64=base64.b64encode(data).decode())
        text = f"[The sandbox has the file {path!r}, of {len(data)} bytes.]"
        return TextContent(text, metadata={history.KEY: file.model_dump()})

    def read(
        self,
        path: StrPath,
        conversation: AgentRunResult[Any] | AgentConversation | Sequence[ModelMessage],
    ) -> bytes:
        """A file that the code of a run's result, or of these messages, has written. It blocks."""
        messages = _messages(conversation)
        history.settle(messages)
        names = [
            part.tool_name
            for part in history.returns(messages)
            if (saved := history.checkpoint_of(part)) and saved.tool == self._settings.name
        ]
        name = names[-1] if names else self._settings.name
        own = Conversation(self.sandbox, self._settings.idle, messages, name)
        why = "has run no code" if own.is_new else "has lost its files"
        missing = FileNotFoundError(f"cannot read {os.fspath(path)!r}: this conversation {why}")
        try:
            if (session := own.session()) is None:
                raise missing
            return session.read(path)
        except Diverged as error:
            own.forget()
            raise missing from error
        finally:
            own.leave()

    def close(self) -> None:
        """Frees the sessions that are kept in memory. Outside Docker, their histories have them."""
        self._settings.idle.close()


def _messages(conversation: object) -> Sequence[ModelMessage]:
    if isinstance(conversation, AgentRunResult):
        return conversation.all_messages()
    if isinstance(conversation, AgentConversation):
        return conversation.messages
    if not isinstance(conversation, list | tuple):
        kind = type(conversation).__name__
        raise TypeError(f"conversation must be a run's result or a list of messages, not {kind}")
    return conversation


class SnipboxCapability(_Adapter, AbstractCapability[AgentDepsT]):
    """Offers one tool that runs code, in which all of an agent's tools are async functions.

    Variables last for a conversation, and are saved in its messages. `allowlist` and `options` are
    those of `Sandbox`. The defaults are `script`, `process` and a timeout of 30 seconds. A reply is
    cut to `max_reply` bytes. Code that fails is a retry, of which `max_retries` may come in a row.
    """

    _code: CodeTool | None = None

    @classmethod
    def get_serialization_name(cls) -> str | None:
        return None

    async def for_run(self, ctx: RunContext[AgentDepsT]) -> AbstractCapability[AgentDepsT]:
        own = copy.copy(self)
        own._code = CodeTool(self._settings, ctx)
        return own

    def get_wrapper_toolset(
        self, toolset: AbstractToolset[AgentDepsT]
    ) -> AbstractToolset[AgentDepsT] | None:
        return None if self._code is None else CombinedToolset([toolset, self._code])

    async def before_model_request(
        self, ctx: RunContext[AgentDepsT], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        assert self._code is not None
        internals.after_all_hooks(ctx, self._code.offer)
        return request_context

    async def prepare_model_request(
        self, ctx: RunContext[AgentDepsT], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        assert self._code is not None
        if name := self._code.outer_name(ctx):
            last = self._code.conversation(name).last
            if calls := self._code.waits.next_calls(last, name, ctx.messages):
                self._code.choose(ctx, request_context.model_request_parameters.function_tools)
                raise SkipModelRequest(ModelResponse(calls))
        request_context.messages = history.as_the_model_sees(request_context.messages)
        return request_context

    async def after_node_run(
        self,
        ctx: RunContext[AgentDepsT],
        *,
        node: AgentNode[AgentDepsT],
        result: NodeResult[AgentDepsT],
    ) -> NodeResult[AgentDepsT]:
        assert self._code is not None
        self._code.metadata.attach(
            *[result.request] if isinstance(result, ModelRequestNode) else []
        )
        return result

    async def wrap_tool_execute(
        self,
        ctx: RunContext[AgentDepsT],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: WrapToolExecuteHandler,
    ) -> Any:
        assert self._code is not None
        extras = Extras(self._settings.pictures)
        return await self._code.waits.execute(ctx, call, lambda: handler(args), extras)


class SnipboxToolset(_Adapter, WrapperToolset[AgentDepsT]):
    """As `SnipboxCapability`, for the tools of `wrapped` alone. Its code cannot wait for a person."""

    def __init__(
        self,
        wrapped: AbstractToolset[AgentDepsT] | None = None,
        allowlist: AnyAllowlist | None = None,
        *,
        name: str = "run_python",
        max_reply: Size = MAX_REPLY,
        max_retries: int = 3,
        max_sessions: int | None = None,
        pictures: bool = True,
        **options: Unpack[SandboxOptions],
    ) -> None:
        if wrapped is not None and not isinstance(wrapped, AbstractToolset):
            raise TypeError(
                "wrapped must be a toolset: put plain tools in a FunctionToolset([...])"
            )
        self.wrapped = FunctionToolset() if wrapped is None else wrapped
        super().__init__(
            allowlist,
            name=name,
            max_reply=max_reply,
            max_retries=max_retries,
            max_sessions=max_sessions,
            pictures=pictures,
            **options,
        )

    async def for_run(self, ctx: RunContext[AgentDepsT]) -> AbstractToolset[AgentDepsT]:
        mark = f"snipbox_{id(self._settings)}"

        def marked(_: RunContext[AgentDepsT], tools: list[ToolDefinition]) -> list[ToolDefinition]:
            return [replace(it, metadata={**(it.metadata or {}), mark: it.name}) for it in tools]

        wrapped = await self.wrapped.for_run(ctx)
        return CombinedToolset([wrapped.prepared(marked), CodeTool(self._settings, ctx, mark)])

    def visit_and_replace(
        self, visitor: Callable[[AbstractToolset[AgentDepsT]], AbstractToolset[AgentDepsT]]
    ) -> AbstractToolset[AgentDepsT]:
        # The base class uses `dataclasses.replace`, which would build another sandbox.
        other = copy.copy(self)
        other.wrapped = self.wrapped.visit_and_replace(visitor)
        return other

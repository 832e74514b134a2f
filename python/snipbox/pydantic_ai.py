"""Turns a Pydantic AI agent's tools into functions of one tool that runs code in snipbox."""

from __future__ import annotations

import asyncio
import copy
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from . import Finish, Sandbox, SandboxOptions
from ._adapters import (
    MAX_REPLY,
    AnyAllowlist,
    agent_sandbox,
    as_source,
    at_least,
    needs_extra,
)
from ._adapters.replies import reply
from ._adapters.schemas import CODE, ToolStub, purpose, python_names

with needs_extra("pydantic-ai"):
    from pydantic_ai import RunContext, ToolDefinition
    from pydantic_ai.capabilities import AbstractCapability
    from pydantic_ai.exceptions import (
        AgentRunError,
        ApprovalRequired,
        CallDeferred,
        ModelRetry,
        UserError,
    )
    from pydantic_ai.messages import ToolCallPart, ToolReturn, UserContent
    from pydantic_ai.tool_manager import ToolManager
    from pydantic_ai.tools import AgentDepsT, ToolDenied
    from pydantic_ai.toolsets import AbstractToolset, FunctionToolset, ToolsetTool, WrapperToolset
    from pydantic_ai.usage import RunUsage
    from pydantic_core import SchemaValidator, core_schema

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["SnipboxCapability", "SnipboxToolset"]

_SCHEMA = {
    "type": "object",
    "properties": {"code": {"type": "string", "description": CODE}},
    "required": ["code"],
    "additionalProperties": False,
}
_VALIDATOR = SchemaValidator(
    core_schema.typed_dict_schema({"code": core_schema.typed_dict_field(core_schema.str_schema())})
)


class SnipboxToolset(WrapperToolset[AgentDepsT]):
    """Offers one tool that runs code, in which the tools of `wrapped` are async functions.

    Each run of the agent has its own variables. `allowlist` and `options` are those of `Sandbox`.
    The defaults are `script`, `process` and a timeout of 30 seconds. A reply is cut to `max_reply`
    bytes. Code that fails is a retry, of which `max_retries` may come in a row.
    """

    def __init__(
        self,
        wrapped: AbstractToolset[AgentDepsT] | None = None,
        allowlist: AnyAllowlist | None = None,
        *,
        name: str = "run_python",
        max_reply: int = MAX_REPLY,
        max_retries: int = 3,
        **options: Unpack[SandboxOptions],
    ) -> None:
        if wrapped is not None and not isinstance(wrapped, AbstractToolset):
            raise TypeError(
                "wrapped must be a toolset: put plain tools in a FunctionToolset([...])"
            )
        super().__init__(FunctionToolset() if wrapped is None else wrapped)
        self._name = name
        self._max_reply = at_least(1, "max_reply", max_reply)
        self._max_retries = at_least(0, "max_retries", max_retries)
        self.sandbox: Sandbox = agent_sandbox(allowlist, options)
        self._session = self.sandbox.session()

    # The base class copies itself with `dataclasses.replace`, which would build another sandbox.
    def _copy_wrapping(self, wrapped: AbstractToolset[AgentDepsT]) -> SnipboxToolset[AgentDepsT]:
        other = copy.copy(self)
        other.wrapped = wrapped
        return other

    def _copy_with_new_session(
        self, wrapped: AbstractToolset[AgentDepsT]
    ) -> SnipboxToolset[AgentDepsT]:
        other = self._copy_wrapping(wrapped)
        other._session = self.sandbox.session()
        return other

    async def for_run(self, ctx: RunContext[AgentDepsT]) -> AbstractToolset[AgentDepsT]:
        return self._copy_with_new_session(await self.wrapped.for_run(ctx))

    async def for_run_step(self, ctx: RunContext[AgentDepsT]) -> AbstractToolset[AgentDepsT]:
        wrapped = await self.wrapped.for_run_step(ctx)
        return self if wrapped is self.wrapped else self._copy_wrapping(wrapped)

    def visit_and_replace(
        self, visitor: Callable[[AbstractToolset[AgentDepsT]], AbstractToolset[AgentDepsT]]
    ) -> AbstractToolset[AgentDepsT]:
        return self._copy_wrapping(self.wrapped.visit_and_replace(visitor))

    async def __aexit__(self, *args: object) -> bool | None:
        self._session.reset()
        return await super().__aexit__(*args)

    async def get_tools(self, ctx: RunContext[AgentDepsT]) -> dict[str, ToolsetTool[AgentDepsT]]:
        tools = await self.wrapped.get_tools(ctx)
        inner = {
            name: tool for name, tool in tools.items() if _is_callable_from_code(tool.tool_def)
        }
        direct = {name: tool for name, tool in tools.items() if name not in inner}
        if self._name in direct:
            raise UserError(
                f"A tool is called {self._name!r} already: give snipbox another `name`."
            )
        calls = _Calls(ctx, self.wrapped, inner)
        # In Docker, describing runs a snippet.
        environment = await asyncio.to_thread(self.sandbox.describe, functions=calls.functions())
        definition = ToolDefinition(
            name=self._name,
            description=f"{purpose('until you give your answer')}\n{environment}",
            parameters_json_schema=_SCHEMA,
            # A session runs one snippet at a time.
            sequential=True,
        )
        tool = _CodeTool(
            toolset=self,
            tool_def=definition,
            max_retries=self._max_retries,
            args_validator=_VALIDATOR,
            inner=inner,
        )
        return {**direct, self._name: tool}

    async def call_tool(
        self,
        name: str,
        tool_args: dict[str, Any],
        ctx: RunContext[AgentDepsT],
        tool: ToolsetTool[AgentDepsT],
    ) -> Any:
        if not isinstance(tool, _CodeTool) or name != self._name:
            return await self.wrapped.call_tool(name, tool_args, ctx, tool)
        calls = _Calls(ctx, self.wrapped, tool.inner)
        outcome = await self._session.run_async(
            as_source(tool_args["code"]), functions=calls.functions()
        )
        if isinstance(outcome.value, Exception):
            raise outcome.value
        text = reply(outcome, self._max_reply).text
        if outcome.status != "ok":
            raise ModelRetry(text)
        return ToolReturn(text, content=calls.content) if calls.content else text


class SnipboxCapability(AbstractCapability[AgentDepsT]):
    """A `SnipboxToolset` around all of an agent's tools, with the same arguments."""

    def __init__(
        self,
        allowlist: AnyAllowlist | None = None,
        *,
        name: str = "run_python",
        max_reply: int = MAX_REPLY,
        max_retries: int = 3,
        **options: Unpack[SandboxOptions],
    ) -> None:
        self._toolset = SnipboxToolset[AgentDepsT](
            None, allowlist, name=name, max_reply=max_reply, max_retries=max_retries, **options
        )
        self.sandbox = self._toolset.sandbox

    @classmethod
    def get_serialization_name(cls) -> str | None:
        return None

    def get_wrapper_toolset(
        self, toolset: AbstractToolset[AgentDepsT]
    ) -> AbstractToolset[AgentDepsT]:
        return self._toolset._copy_with_new_session(toolset)


@dataclass(kw_only=True)
class _CodeTool(ToolsetTool[AgentDepsT]):
    inner: dict[str, ToolsetTool[AgentDepsT]]


def _is_callable_from_code(tool: ToolDefinition) -> bool:
    """Other tools need the agent's own loop: to be approved, found or run elsewhere."""
    is_special = tool.defer_loading or tool.tool_kind or tool.unless_native or tool.with_native
    return tool.kind == "function" and not is_special


@dataclass
class _Calls:
    """The tool calls of one snippet. They are validated, counted and hooked as the model's are."""

    ctx: RunContext[Any]
    toolset: AbstractToolset[Any]
    tools: dict[str, ToolsetTool[Any]]
    # What the tools sent for the model to see, such as images.
    content: list[UserContent] = field(default_factory=list)
    _numbers: count[int] = field(default_factory=lambda: count(1))
    _in_flight: int = 0
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    def functions(self) -> dict[str, Callable[..., Any]]:
        functions = {}
        for name, identifier in python_names(self.tools).items():
            tool = self.tools[name].tool_def
            stub = ToolStub(
                identifier, tool.description, tool.parameters_json_schema, tool.return_schema
            )
            functions[identifier] = stub.awaited(partial(self._call, name))
        return functions

    async def _call(self, name: str, arguments: dict[str, Any]) -> Any:
        try:
            result = await self._dispatch(name, arguments)
        except (ApprovalRequired, CallDeferred):
            message = f"{name} has to wait for the user, which a call from code cannot"
            raise PermissionError(message) from None
        except (AgentRunError, UserError) as error:
            # These are for the agent's caller, and no `except` in the snippet may hide them.
            return Finish(error)
        if isinstance(result, ToolDenied):
            raise PermissionError(result.message)
        if not isinstance(result, ToolReturn):
            return result
        self.content += (
            [result.content] if isinstance(result.content, str) else result.content or []
        )
        return result.return_value

    async def _dispatch(self, name: str, arguments: dict[str, Any]) -> Any:
        ctx = self.ctx
        capability = ctx.tool_manager.root_capability if ctx.tool_manager else None
        manager = ToolManager(self.toolset, capability, ctx, self.tools)
        call = ToolCallPart(name, arguments, f"{ctx.tool_call_id}_{next(self._numbers)}")
        is_serial = manager.get_parallel_execution_mode() == "sequential" or any(
            tool.tool_def.sequential for tool in self.tools.values()
        )
        async with self._one_at_a_time if is_serial else nullcontext():
            self._in_flight += 1
            try:
                if ctx.usage_limits is not None:
                    # A call is counted when it ends, and so is the one that runs the snippet.
                    calls = ctx.usage.tool_calls + self._in_flight + 1
                    ctx.usage_limits.check_before_tool_call(RunUsage(tool_calls=calls))
                return await manager.handle_call(call, wrap_validation_errors=False)
            finally:
                self._in_flight -= 1

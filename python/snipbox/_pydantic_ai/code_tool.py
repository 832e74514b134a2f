"""The tool that runs code, for one run of an agent."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import (
    ModelMessage,
)
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from .. import Diverged, Outcome, Paused, Sandbox
from .._adapters import as_source
from .._adapters.conversations import Sessions
from .._adapters.schemas import CODE, purpose
from . import catalogue, history, internals
from .calls import Calls
from .conversation import Conversation
from .extras import Extras
from .replies import ReplyMetadata, answer, reply_to
from .waits import Waits

_SCHEMA = {
    "type": "object",
    "properties": {"code": {"type": "string", "description": CODE}},
    "required": ["code"],
    "additionalProperties": False,
}
_ARGUMENTS = core_schema.typed_dict_schema(
    {"code": core_schema.typed_dict_field(core_schema.str_schema())}
)
_NEW_SESSION = "This is a new session: nothing from earlier turns is defined."


@dataclass(frozen=True)
class Settings:
    sandbox: Sandbox
    idle: Sessions
    name: str
    max_reply: int
    max_retries: int
    pictures: bool


class CodeTool(AbstractToolset[Any]):
    """It sits beside the tools that code calls, so that every filter and wrapper sees them all.

    Only then are they moved behind it: by `SnipboxCapability`, or with a `mark` by itself.
    """

    def __init__(self, settings: Settings, ctx: RunContext[Any], mark: str | None = None) -> None:
        self._settings, self._mark = settings, mark
        # A wrapper may rename the tool or rebuild its definition, but keeps its validator.
        self._validator = SchemaValidator(_ARGUMENTS)
        self._given: list[ModelMessage] = list(ctx.messages)
        self._attached = list(history.attachments_in(ctx.prompt))
        self._conversation: Conversation | None = None
        self._one_at_a_time = asyncio.Lock()
        #: A step's number, and the tools of its request before any were moved into the code.
        self._offered: tuple[int, list[ToolDefinition], dict[str, ToolsetTool[Any]]] | None = None
        self.waits = Waits(self._given)
        self.metadata = ReplyMetadata()

    @property
    def id(self) -> None:
        return None

    @property
    def label(self) -> str:
        return "snipbox"

    @property
    def tool_name_conflict_hint(self) -> str:
        return "Give snipbox another `name`."

    async def for_run_step(self, ctx: RunContext[Any]) -> AbstractToolset[Any]:
        self.metadata.attach()
        return self

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        definition = ToolDefinition(
            name=self._settings.name,
            description=purpose("in this conversation"),
            parameters_json_schema=_SCHEMA,
            # A session runs one snippet at a time.
            sequential=True,
            metadata={catalogue.IS_CODE: True},
        )
        tool = ToolsetTool(
            toolset=self,
            tool_def=definition,
            max_retries=self._settings.max_retries,
            args_validator=self._validator,
        )
        return {definition.name: tool}

    def outer_name(self, ctx: RunContext[Any]) -> str | None:
        """The name that the model knows it by. None if it is hidden."""
        tools = _tools(ctx).items()
        return next((name for name, it in tools if it.args_validator is self._validator), None)

    def conversation(self, name: str) -> Conversation:
        if self._conversation is None:
            sandbox, idle = self._settings.sandbox, self._settings.idle
            self._conversation = Conversation(sandbox, idle, self._given, name)
        return self._conversation

    async def offer(
        self, ctx: RunContext[Any], tools: list[ToolDefinition]
    ) -> list[ToolDefinition]:
        """What the model is sent in place of `tools`, which have passed every guard."""
        name = self.outer_name(ctx)
        if (code := next((it for it in tools if it.name == name), None)) is None:
            return tools
        functions = catalogue.callable_tools(ctx, tools, _tools(ctx), self._mark)
        self._offered = ctx.run_step, tools, _tools(ctx)
        moved = {it.definition.name for it in functions if catalogue.is_only_for_code(it, code)}
        can_wait = self._why_no_wait(ctx) is None
        sandbox = self._settings.sandbox
        code = await asyncio.to_thread(catalogue.described, sandbox, code, functions, can_wait)
        return [code if it.name == name else it for it in tools if it.name not in moved]

    async def get_instructions(self, ctx: RunContext[Any]) -> None:
        # For a toolset, this is the one call between the last filter and the request.
        is_done = self._offered is not None and self._offered[0] == ctx.run_step
        if self._mark is not None and ctx.tool_manager is not None and not is_done:
            tools = _tools(ctx)
            offered = await self.offer(ctx, [it.tool_def for it in tools.values()])
            ctx.tool_manager.tools = {
                it.name: replace(tools[it.name], tool_def=it) for it in offered
            }

    async def __aexit__(self, *args: object) -> None:
        self.metadata.attach()
        if self._conversation is not None:
            await asyncio.to_thread(self._conversation.leave)

    def _why_no_wait(self, ctx: RunContext[Any]) -> str | None:
        if self._settings.sandbox.isolation == "docker":
            return (
                "which code in Docker cannot: use isolation='process', or HandleDeferredToolCalls"
            )
        if self._mark is not None:
            return "which code in a SnipboxToolset cannot: use SnipboxCapability"
        if not internals.can_defer(ctx):
            return "which needs DeferredToolRequests among the agent's output types"
        return None

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if self._offered is not None and self._offered[0] == ctx.run_step:
            _, definitions, tools = self._offered
        else:
            # The run began with this call, as after its approval.
            definitions, tools = list(ctx.tools.values()), _tools(ctx)
        functions = catalogue.callable_tools(ctx, definitions, tools, self._mark)
        extras = Extras(self._settings.pictures)
        calls = Calls(ctx, functions, extras, self._why_no_wait(ctx))
        if self._mark is not None:
            internals.ignore_withdrawals(calls.manager)
        conversation = self.conversation(internals.current_call(ctx).tool_name)
        async with self._one_at_a_time:
            if history.is_resume(ctx.tool_call_id):
                step = await self.waits.go_on(ctx, conversation, calls, extras)
            elif self.waits.holds_up(conversation.last):
                raise ToolFailed(
                    "This code did not run, since earlier code is waiting. Send it again."
                )
            else:
                step = await self._start(ctx, conversation, calls, as_source(tool_args["code"]))
            if isinstance(step, Outcome) and isinstance(step.value, Exception):
                raise step.value
            max_reply = self._settings.max_reply
            text = await asyncio.to_thread(reply_to, step, conversation.notes, extras, max_reply)
            saved = await asyncio.to_thread(
                conversation.save, self._settings.name, ctx.messages, step
            )
            self.waits.note(saved)
            self.metadata.add(ctx, saved, extras)
        return answer(ctx, step, text, extras)

    async def _start(
        self, ctx: RunContext[Any], conversation: Conversation, calls: Calls, code: str
    ) -> Outcome | Paused:
        attached = [*self._attached, *history.attachments(ctx.messages)]
        was_new = conversation.is_new

        async def attempt() -> Outcome | Paused:
            session = await asyncio.to_thread(conversation.begin, attached)
            start = session.start_async if session.durable else session.run_async
            return await start(code, functions=calls.functions)

        try:
            step = await attempt()
        except Diverged:
            # Nothing of the code has run.
            conversation.forget()
            step = await attempt()
        # The earlier calls may have been cut from the history, as compaction does.
        is_undefined = isinstance(step, Outcome) and step.error and step.error.type == "NameError"
        if was_new and is_undefined and any(it.run_id != ctx.run_id for it in self._given):
            conversation.notes.append(_NEW_SESSION)
        return step


def _tools(ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
    return (ctx.tool_manager and ctx.tool_manager.tools) or {}

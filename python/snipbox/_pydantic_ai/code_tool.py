"""The tool that runs code, for one run of an agent."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai.exceptions import ToolFailed, UserError
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models import ModelRequestContext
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

    Only then are they moved behind it: all of them, or only those with a `mark`.
    """

    def __init__(self, settings: Settings, ctx: RunContext[Any], mark: str | None = None) -> None:
        self._settings, self._mark = settings, mark
        # A wrapper may rename the tool or rebuild its definition, but keeps its validator.
        self._validator = SchemaValidator(_ARGUMENTS)
        self._given: list[ModelMessage] = list(ctx.messages)
        history.settle(self._given)
        self._attached = list(history.attachments_in(ctx.prompt))
        self._conversation: Conversation | None = None
        self._one_at_a_time = asyncio.Lock()
        self._step = -1
        #: That step's tools before any were moved into the code, and those that passed its guards.
        self._every: dict[str, ToolsetTool[Any]] = {}
        self._passed: list[ToolDefinition] = []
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
            metadata={catalogue.IS_CODE: "all" if self._mark is None else "some"},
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

    def choose(self, ctx: RunContext[Any], definitions: list[ToolDefinition]) -> None:
        """Takes this step's functions from `definitions`, which have passed the guards."""
        # A step may send its request more than once.
        if self._step != ctx.run_step:
            self._step, self._every = ctx.run_step, _tools(ctx)
        self._passed = definitions

    async def offer(
        self, ctx: RunContext[Any], request: ModelRequestContext
    ) -> ModelRequestContext:
        """Moves tools from a request that every other hook has seen into the code."""
        parameters = request.model_request_parameters
        tools = await self._move(ctx, parameters.function_tools)
        names = {it.name for it in tools}
        request.model_request_parameters = replace(
            parameters,
            function_tools=tools,
            revealed_tool_names=parameters.revealed_tool_names & names,
            introduced_tool_names=parameters.introduced_tool_names & names,
        )
        return request

    async def _move(
        self, ctx: RunContext[Any], tools: list[ToolDefinition]
    ) -> list[ToolDefinition]:
        name = self.outer_name(ctx)
        if (code := next((it for it in tools if it.name == name), None)) is None:
            self.choose(ctx, [])
            return tools
        if sum((it.metadata or {}).get(catalogue.IS_CODE) == "all" for it in tools) > 1:
            raise UserError(
                "An agent takes one SnipboxCapability, which gets all its tools. "
                "For another sandbox, use SnipboxToolset(its_tools, name=...)."
            )
        self.choose(ctx, tools)
        functions = catalogue.callable_tools(ctx, tools, self._every, self._mark)
        every = [it.tool_def for it in self._every.values()]
        possible = catalogue.callable_tools(ctx, every, self._every, self._mark)
        hidden = {it.definition.name for it in possible} - {it.name for it in tools}
        history.note_hidden(ctx.messages, self._settings.name, hidden)
        moved = {it.definition.name for it in functions if catalogue.is_only_for_code(it, code)}
        # Pydantic AI runs a tool that was not in the request, past any guard on the code tool.
        assert ctx.tool_manager is not None
        gone = moved | hidden
        ctx.tool_manager.tools = {key: it for key, it in _tools(ctx).items() if key not in gone}
        can_wait = self._why_no_wait(ctx) is None
        sandbox = self._settings.sandbox
        code = await asyncio.to_thread(catalogue.described, sandbox, code, functions, can_wait)
        return [code if it.name == name else it for it in tools if it.name not in moved]

    async def get_instructions(self, ctx: RunContext[Any]) -> None:
        # For a toolset, this is the one call between the last filter and the request.
        if self._mark is None or ctx.tool_manager is None or self._step == ctx.run_step:
            return
        if not internals.after_all_hooks(ctx, self.offer):
            tools = _tools(ctx)
            offered = await self._move(ctx, [it.tool_def for it in tools.values()])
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
        if self._step != ctx.run_step:
            # The run began with this call, as after its approval.
            self.choose(ctx, list(ctx.tools.values()))
        # Not every hook has run for such a call, or for one that was made in the model's place.
        call = internals.current_call(ctx)
        hidden = history.hidden(ctx.messages, self._settings.name, call)
        passed = [it for it in self._passed if it.name not in hidden]
        functions = catalogue.callable_tools(ctx, passed, self._every, self._mark)
        extras = Extras(self._settings.pictures)
        calls = Calls(ctx, functions, extras, self._why_no_wait(ctx))
        conversation = self.conversation(call.tool_name)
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

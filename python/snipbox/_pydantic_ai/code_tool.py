"""The tool that runs code, for one run of an agent."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, replace
from typing import Any

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai.exceptions import ModelRetry, ToolFailed, ToolRetryError
from pydantic_ai.messages import (
    BinaryImage,
    ModelMessage,
    RetryInfo,
    ToolAvailabilityDeltaPart,
    ToolCallPart,
    ToolReturn,
    ToolReturnPart,
    UserContent,
)
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from .. import Diverged, Error, Outcome, Paused, Sandbox
from .._adapters import STATE_LOST, as_source
from .._adapters.conversations import Sessions
from .._adapters.replies import reply
from .._adapters.schemas import CODE, purpose
from . import catalogue, history, internals
from .calls import Calls, Function
from .conversation import Conversation
from .extras import Extras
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
        #: The step's number, and the tools that its request told the model of.
        self._offered: tuple[int, list[Function]] | None = None
        self.waits = Waits(self._given)

    @property
    def id(self) -> None:
        return None

    @property
    def label(self) -> str:
        return "snipbox"

    @property
    def tool_name_conflict_hint(self) -> str:
        return "Give snipbox another `name`."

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

    async def offer(self, ctx: RunContext[Any], tools: list[ToolDefinition]) -> list[ToolDefinition]:
        """What the model is sent in place of `tools`, which have passed every guard."""
        name = self.outer_name(ctx)
        if (code := next((it for it in tools if it.name == name), None)) is None:
            return tools
        functions = catalogue.callable_tools(ctx, tools, _tools(ctx), self._mark)
        self._offered = ctx.run_step, functions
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
            ctx.tool_manager.tools = {it.name: replace(tools[it.name], tool_def=it) for it in offered}

    async def __aexit__(self, *args: object) -> None:
        if self._conversation is not None:
            self._conversation.leave()

    def _why_no_wait(self, ctx: RunContext[Any]) -> str | None:
        if self._settings.sandbox.isolation == "docker":
            return "which code in Docker cannot: use isolation='process', or HandleDeferredToolCalls"
        if self._mark is not None:
            return "which code in a SnipboxToolset cannot: use SnipboxCapability"
        if not internals.can_defer(ctx):
            return "which needs DeferredToolRequests among the agent's output types"
        return None

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        if self._offered is not None and self._offered[0] == ctx.run_step:
            functions = self._offered[1]
        else:
            # The run began with this call, as after its approval.
            functions = catalogue.callable_tools(ctx, ctx.tools.values(), _tools(ctx), self._mark)
        extras = Extras(self._settings.pictures)
        calls = Calls(ctx, functions, extras, self._why_no_wait(ctx))
        if self._mark is not None:
            internals.ignore_withdrawals(calls.manager)
        name = self.outer_name(ctx) or name
        conversation = self.conversation(name)
        async with self._one_at_a_time:
            if history.is_resume(ctx.tool_call_id):
                step = await self._go_on(ctx, conversation, calls)
            elif self.waits.holds_up(conversation.last):
                raise ToolFailed("This code did not run, since earlier code is waiting. Send it again.")
            else:
                step = await self._start(ctx, conversation, calls, as_source(tool_args["code"]))
            if isinstance(step, Outcome) and isinstance(step.value, Exception):
                raise step.value
            text, pictures = await asyncio.to_thread(self._reply, conversation, step)
            saved = await asyncio.to_thread(conversation.save, self._settings.name, ctx.messages, step)
            self.waits.note(saved)
        metadata: dict[str, Any] = {history.KEY: saved.model_dump(exclude_defaults=True)}
        if extras.metadata:
            metadata["tools"] = extras.metadata
        if isinstance(step, Outcome) and step.status == "ok":
            files = [*pictures, *(it for _, some in extras.files for it in some), *extras.notes()]
            return _returned([text, *files] if files else text, metadata, extras, extras.content)
        # A failure holds only text, and the reply to waiting code is not shown.
        content = [(None, [*pictures, *extras.notes()]), *extras.files, *extras.content]
        content = [it for it in content if it[1]]
        if isinstance(step, Paused):
            return _returned(text, metadata, extras, content)
        raise self._retry(ctx, name, text, metadata, extras, content)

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

    async def _go_on(
        self, ctx: RunContext[Any], conversation: Conversation, calls: Calls
    ) -> Outcome | Paused | None:
        """None if the waiting code cannot go on."""
        answers = self.waits.answers(conversation.last, ctx)
        step: Outcome | Paused | None = None
        try:
            if answers:
                step = await asyncio.to_thread(conversation.paused, calls.functions)
        except (ValueError, Error):
            pass
        try:
            while isinstance(step, Paused) and (answer := answers.get(step.note["id"])):
                call_id, step = step.note["id"], await answer.give(step)
                del answers[call_id]
        except Diverged:
            step = None
        conversation.notes += [it.told() for it in answers.values()]
        if step is None:
            conversation.forget()
        return step

    def _reply(
        self, conversation: Conversation, step: Outcome | Paused | None
    ) -> tuple[str, list[UserContent]]:
        notes, conversation.notes = conversation.notes, []
        if step is None:
            return "\n".join([*notes, "The rest of the code did not run.", STATE_LOST]), []
        if isinstance(step, Paused):
            return "\n".join([*notes, f"The code stopped at its call of {step.name}."]), []
        text, pictures = reply(step, self._settings.max_reply, preface="\n".join(notes) or None)
        shown = pictures if self._settings.pictures else []
        return text, [BinaryImage(data, media_type=mime_type) for mime_type, data in shown]

    def _retry(
        self,
        ctx: RunContext[Any],
        name: str,
        text: str,
        metadata: dict[str, Any],
        extras: Extras,
        content: list[internals.OwnedContent],
    ) -> Exception:
        """As a `ModelRetry`, which has no room for the variables that a failure keeps."""
        if ctx.retry >= ctx.max_retries or ctx.tool_manager is None:
            return ModelRetry(text)
        call = ToolCallPart(name, tool_call_id=ctx.tool_call_id or "")
        if content:
            internals.enqueue_content(ctx, call, content)
        if extras.revealed:
            ctx.enqueue(ToolAvailabilityDeltaPart(tools_added=extras.revealed))
        ctx.tool_manager.failed_tools.add(name)
        part = ToolReturnPart(name, text, call.tool_call_id, metadata=metadata, outcome="retried")
        part.retry = RetryInfo(cause="model_retry", attempt=ctx.retry + 1, max_retries=ctx.max_retries)
        return ToolRetryError(part)


def _tools(ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
    return (ctx.tool_manager and ctx.tool_manager.tools) or {}


def _returned(
    value: Any, metadata: dict[str, Any], extras: Extras, content: list[internals.OwnedContent]
) -> ToolReturn[Any]:
    return ToolReturn(
        value,
        content=internals.with_authority(content) or None,
        metadata=metadata,
        tools=extras.revealed or None,
    )

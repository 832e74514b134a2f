"""All that the adapter needs of Pydantic AI's private names."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from inspect import Signature
from typing import Any

from pydantic_ai import RunContext, ToolDefinition
from pydantic_ai._function_schema import extract_return_schema_type
from pydantic_ai._tool_execution import NestedCallContent, NestedCallSegment, tool_user_parts
from pydantic_ai.messages import ToolCallPart, UserContent
from pydantic_ai.tool_manager import ToolManager
from pydantic_ai.toolsets import ToolsetTool
from pydantic_ai.toolsets._definition_gate import _reserve_inner_call, gate_group_of

from .._annotations import return_type

#: Content for the model, and the capability whose authority it has.
OwnedContent = tuple[str | None, Sequence[UserContent]]


def with_authority(content: list[OwnedContent]) -> list[UserContent]:
    """A `ToolReturn.content` in which what an untrusted tool said is still marked as untrusted."""
    segments = [NestedCallSegment(capability_id=owner, content=it) for owner, it in content]
    return NestedCallContent(segments)


def current_call(ctx: RunContext[Any]) -> ToolCallPart:
    """As the model made it, before a wrapper renamed the tool."""
    assert ctx._tool_call is not None
    return ctx._tool_call


def enqueue_content(ctx: RunContext[Any], content: list[OwnedContent]) -> None:
    assert ctx.tool_manager is not None
    ctx.enqueue(*tool_user_parts(ctx.tool_manager, current_call(ctx), with_authority(content)))


def counted(ctx: RunContext[Any], call: ToolCallPart) -> AbstractContextManager[None]:
    """Raises if `call` would pass `tool_calls_limit`, with the calls that are under way."""
    reservation = _reserve_inner_call(ctx, call)
    return nullcontext() if reservation is None else reservation.running(call)


def is_gate(tool: ToolsetTool[Any]) -> bool:
    """Whether this is the tool behind which Pydantic AI keeps tools with untrusted descriptions."""
    return gate_group_of(tool) is not None


def ignore_withdrawals(manager: ToolManager[Any]) -> None:
    """Pydantic AI takes a tool that the model once called, and no longer sees, for withdrawn."""
    manager._withdrawn_tool_names = frozenset()


def _run_of(ctx: RunContext[Any]) -> Any:
    """None in a realtime session, which has no output."""
    submitter: Any = ctx._live_output_submitter
    return submitter and submitter.ctx.deps


def can_defer(ctx: RunContext[Any]) -> bool:
    """Whether `DeferredToolRequests` is among this run's output types."""
    return bool((run := _run_of(ctx)) and run.output_schema.allows_deferred_tools)


def adopt_output(ctx: RunContext[Any], call: ToolCallPart) -> None:
    """Makes what `call` gave to `submit_output` the submission of the call that `ctx` is for."""
    submissions = run.output_submissions if (run := _run_of(ctx)) else {}
    submission = submissions.pop(call.tool_call_id, None)
    if submission is not None and submission.status != "rejected":
        submissions.setdefault(ctx.tool_call_id, submission)


def result_type(tool: ToolsetTool[Any], definition: ToolDefinition) -> Any:
    """The return annotation of a tool that is a Python function."""
    while hasattr(tool, "source_tool"):
        tool = tool.source_tool
    schema = getattr(getattr(tool, "call_func", None), "__self__", None)
    # A `prepare` function may have taken the schema away, or put in another.
    if schema is None or getattr(schema, "return_schema", None) != definition.return_schema:
        return Signature.empty
    annotation = return_type(schema.function)
    if annotation is Signature.empty:
        return annotation
    return extract_return_schema_type(annotation or type(None), schema.function)

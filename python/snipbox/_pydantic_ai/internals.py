"""All that the adapter needs of Pydantic AI's private names."""

from __future__ import annotations

import copy
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import fields
from inspect import Signature
from typing import Any

from pydantic_ai import RunContext, ToolDefinition, __version__
from pydantic_ai.messages import ToolCallPart, UserContent
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.toolsets import ToolsetTool

from .._annotations import return_type


def _require(owner: type, *names: str) -> None:
    for name in names:
        if not hasattr(owner, name) and name not in [it.name for it in fields(owner)]:
            raise ImportError(f"{owner.__name__} has no {name}")


# Guards rest on these, so a release that lacks one is refused before any code can run.
try:
    from pydantic_ai._agent_graph import GraphAgentDeps
    from pydantic_ai._function_schema import extract_return_schema_type
    from pydantic_ai._tool_execution import NestedCallContent, NestedCallSegment, tool_user_parts
    from pydantic_ai.toolsets._definition_gate import _reserve_inner_call, gate_group_of

    _require(RunContext, "_tool_call", "_live_output_submitter")
    _require(GraphAgentDeps, "root_capability", "output_schema", "output_submissions")
except ImportError as error:
    raise ImportError(
        f"snipbox does not work with Pydantic AI {__version__}: {error}. "
        "Upgrade snipbox, or run: pip install 'pydantic-ai-slim==2.84.*'"
    ) from error

RequestHook = Callable[[RunContext[Any], ModelRequestContext], Awaitable[ModelRequestContext]]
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


def _run_of(ctx: RunContext[Any]) -> Any:
    """None in a realtime session, which has no output."""
    submitter: Any = ctx._live_output_submitter
    return submitter and submitter.ctx.deps


def is_realtime(ctx: RunContext[Any]) -> bool:
    return not _run_of(ctx)


class _LastHooks:
    """A run's `prepare_model_request`, followed by one step's hooks."""

    def __init__(self, first: RequestHook) -> None:
        self._first = first
        self.step = -1
        self.hooks: list[RequestHook] = []

    async def __call__(
        self, ctx: RunContext[Any], request: ModelRequestContext
    ) -> ModelRequestContext:
        for hook in [self._first, *(self.hooks if ctx.run_step == self.step else ())]:
            request = await hook(ctx, request)
        return request


def after_all_hooks(ctx: RunContext[Any], hook: RequestHook) -> bool:
    """Gives `hook` this step's request last. False in a realtime session, which has no hooks.

    A toolset has no hook of its own, and a capability's comes wherever the user has listed it.
    """
    if not (run := _run_of(ctx)):
        return False
    last = run.root_capability.prepare_model_request
    if not isinstance(last, _LastHooks):
        # The agent's other runs may share the original.
        run.root_capability = copy.copy(run.root_capability)
        last = run.root_capability.prepare_model_request = _LastHooks(last)
    if last.step != ctx.run_step:
        last.step, last.hooks = ctx.run_step, []
    if hook not in last.hooks:
        last.hooks.append(hook)
    return True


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

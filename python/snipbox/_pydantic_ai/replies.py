"""What a call of the code tool gives back, in Pydantic AI's forms."""

from __future__ import annotations

from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.exceptions import ModelRetry, ToolRetryError
from pydantic_ai.messages import (
    BinaryImage,
    RetryInfo,
    ToolAvailabilityDeltaPart,
    ToolReturn,
    ToolReturnPart,
)

from .. import Outcome, Paused
from .._adapters import STATE_LOST
from .._adapters.replies import Reply, reply
from . import history, internals
from .extras import Extras
from .history import Checkpoint

#: None is for waiting code that could not go on.
Step = Outcome | Paused | None


def reply_to(step: Step, notes: list[str], max_reply: int) -> Reply:
    if step is None:
        return Reply("\n".join([*notes, "The rest of the code did not run.", STATE_LOST]), [])
    if isinstance(step, Paused):
        return Reply("\n".join([*notes, f"The code stopped at its call of {step.name}."]), [])
    return reply(step, max_reply, preface="\n".join(notes) or None)


def answer(
    ctx: RunContext[Any], step: Step, reply: Reply, saved: Checkpoint, extras: Extras
) -> ToolReturn[Any]:
    """Raises a retry if the code failed."""
    metadata: dict[str, Any] = {history.KEY: saved.model_dump(exclude_defaults=True)}
    if extras.metadata:
        metadata["tools"] = extras.metadata
    shown = reply.pictures if extras.shows_pictures else []
    pictures = [BinaryImage(data, media_type=mime_type) for mime_type, data in shown]
    files = [it for it in [(None, pictures), *extras.files, (None, extras.notes())] if it[1]]
    value: Any = reply.text
    content = extras.content
    if isinstance(step, Outcome) and step.status == "ok":
        value = [value, *(it for _, some in files for it in some)] if files else value
    else:
        # A failure holds only text, and the model does not see the reply to code that waits.
        content = [*files, *content]
        if not isinstance(step, Paused):
            raise _retry(ctx, value, metadata, content, extras.revealed)
    owned = internals.with_authority(content)
    return ToolReturn(
        value, content=owned or None, metadata=metadata, tools=extras.revealed or None
    )


def _retry(
    ctx: RunContext[Any],
    text: str,
    metadata: dict[str, Any],
    content: list[internals.OwnedContent],
    revealed: list[str],
) -> Exception:
    """What Pydantic AI makes of a `ModelRetry`, which has no room for the checkpoint."""
    if ctx.retry >= ctx.max_retries or ctx.tool_manager is None:
        return ModelRetry(text)
    if content:
        internals.enqueue_content(ctx, content)
    if revealed:
        ctx.enqueue(ToolAvailabilityDeltaPart(tools_added=revealed))
    call = internals.current_call(ctx)
    ctx.tool_manager.failed_tools.add(call.tool_name)
    part = ToolReturnPart(
        call.tool_name,
        text,
        call.tool_call_id,
        ui_visibility=call.ui_visibility,
        metadata=metadata,
        outcome="retried",
        retry=RetryInfo(cause="model_retry", attempt=ctx.retry + 1, max_retries=ctx.max_retries),
    )
    return ToolRetryError(part)

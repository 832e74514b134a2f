"""What a call of the code tool gives back, in Pydantic AI's forms."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, takewhile
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.exceptions import ModelRetry
from pydantic_ai.messages import (
    BinaryImage,
    ModelMessage,
    ModelRequest,
    ToolAvailabilityDeltaPart,
    ToolReturn,
)

from .. import Outcome, Paused
from .._adapters import STATE_LOST
from .._adapters.replies import Reply, reply
from . import history, internals
from .extras import Extras
from .history import Checkpoint

#: None is for waiting code that could not go on.
Step = Outcome | Paused | None


def reply_to(step: Step, notes: list[str], extras: Extras, max_reply: int) -> Reply:
    if step is None:
        return Reply("\n".join([*notes, "The rest of the code did not run.", STATE_LOST]), [])
    if isinstance(step, Paused):
        return Reply("\n".join([*notes, f"The code stopped at its call of {step.name}."]), [])
    value = extras.without_file_data(step.value)
    return reply(step, max_reply, preface="\n".join(notes) or None, value=value)


def answer(ctx: RunContext[Any], step: Step, reply: Reply, extras: Extras) -> Any:
    """Raises a retry if the code failed. Hooks get plain text wherever that is all there is."""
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
            if content:
                internals.enqueue_content(ctx, content)
            if extras.revealed:
                ctx.enqueue(ToolAvailabilityDeltaPart(tools_added=extras.revealed))
            raise ModelRetry(value)
    if not content and not extras.revealed:
        return value
    owned = internals.with_authority(content)
    return ToolReturn(value, content=owned or None, tools=extras.revealed or None)


class ReplyMetadata:
    """Puts each checkpoint on its reply, once Pydantic AI has made that.

    A `ModelRetry` has no metadata, and a hook that redacts text would pass over a `ToolReturn`.
    """

    def __init__(self) -> None:
        self._pending: dict[str | None, dict[str, Any]] = {}
        self._messages: Sequence[ModelMessage] = ()

    def add(self, ctx: RunContext[Any], saved: Checkpoint, extras: Extras) -> None:
        metadata: dict[str, Any] = {history.KEY: saved.model_dump(exclude_defaults=True)}
        if extras.metadata:
            metadata["tools"] = extras.metadata
        call = internals.current_call(ctx)
        if internals.is_realtime(ctx) or history.holds_call(ctx.messages, call):
            self._pending[ctx.tool_call_id], self._messages = metadata, ctx.messages
        else:
            history.park(ctx.messages, call, metadata)

    def attach(self, *coming: ModelMessage) -> None:
        """`coming` are messages that are about to join the history."""
        newest_first = chain(coming, reversed(self._messages))
        # A model may use an id again in a later response.
        requests = takewhile(lambda it: isinstance(it, ModelRequest), newest_first)
        for part in history.returns(requests):
            metadata = self._pending.pop(part.tool_call_id, None)
            if metadata is not None and isinstance(own := part.metadata or {}, dict):
                part.metadata = own | metadata

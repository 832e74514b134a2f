"""Takes waiting code through Pydantic AI's deferred calls, and brings it their results."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic_ai import RunContext
from pydantic_ai.exceptions import (
    ApprovalRequired,
    CallDeferred,
    SkipToolExecution,
    ToolFailed,
    ToolFailedError,
    ToolRetryError,
)
from pydantic_ai.messages import ModelMessage, ToolCallPart, ToolReturnPart

from .. import Diverged, Error, Outcome, Paused
from . import history
from .calls import FATAL, Calls
from .conversation import Conversation
from .extras import Extras
from .history import Checkpoint, WaitingCall

_CONTROL_FLOW = (ApprovalRequired, CallDeferred, SkipToolExecution, ToolFailedError, ToolRetryError)
_TOLD_LENGTH = 500


@dataclass
class Answer:
    """What came of a call that code waits at."""

    call: WaitingCall
    part: ToolReturnPart
    error: Exception | None

    async def give(self, paused: Paused) -> Outcome | Paused:
        if self.part.outcome == "success":
            return await paused.resume_async(self.part.content)
        kind = PermissionError if self.part.outcome == "denied" else RuntimeError
        return await paused.throw_async(self.error or kind(self._text()))

    def told(self) -> str:
        """For the model, when the code may not have used it."""
        call = f"{self.call.tool}({self.call.args})"[:_TOLD_LENGTH]
        verb = "returned" if self.part.outcome == "success" else "did not succeed"
        return f"The call {call} {verb}: {self._text()[:_TOLD_LENGTH]}"

    def _text(self) -> str:
        return self.part.model_response_str(wrap_if_error=False)


class Waits:
    """`messages` are the history that the run was given."""

    def __init__(self, messages: Sequence[ModelMessage]) -> None:
        # A history can come from a client. It makes code run only where Pydantic AI itself runs
        # the calls that it holds, and `sanitize_messages` has not taken them out.
        is_resumed = history.has_open_calls(messages)
        recent = history.checkpoints(history.since_the_model(messages)) if is_resumed else {}
        self._open = next(reversed(recent.values()), None)
        self._errors: dict[str, Exception] = {}

    def note(self, checkpoint: Checkpoint) -> None:
        self._open = checkpoint

    def holds_up(self, last: Checkpoint | None) -> bool:
        """Whether `last` is of code that waits, and is to go on."""
        return bool(last and last.waiting and self._open and self._open.token == last.token)

    def next_calls(
        self, last: Checkpoint | None, name: str, messages: Sequence[ModelMessage]
    ) -> list[ToolCallPart]:
        """The calls to make in the model's place. With none, it is the model's turn."""
        if last is None or not self.holds_up(last):
            return []
        outcomes = {it.tool_call_id: it.outcome for it in history.returns(messages)}
        if unasked := [it for it in last.waiting if it.id not in outcomes]:
            return [ToolCallPart(it.tool, it.args, it.id) for it in unasked]
        was_cut_short = any(outcomes[it.id] in ("interrupted", "skipped") for it in last.waiting)
        if was_cut_short or last.resume_id() in outcomes:
            self._open = None
            return []
        return [ToolCallPart(name, {"code": "# The waiting code goes on."}, last.resume_id())]

    async def go_on(
        self, ctx: RunContext[Any], conversation: Conversation, calls: Calls, extras: Extras
    ) -> Outcome | Paused | None:
        """Gives the waiting code its answers. None if it cannot go on."""
        answers = self._answers(conversation.last, ctx)
        step: Outcome | Paused | None = None
        if conversation.last is not None and answers:
            conversation.notes = [*conversation.last.notes]
            with suppress(ValueError, Error):
                step = await asyncio.to_thread(conversation.paused, calls.functions)
        for it in answers.values():
            tool = calls.manager.get_tool_def(it.call.tool)
            call = ToolCallPart(it.call.tool, tool_call_id=it.call.id)
            await extras.take(call, tool.capability_id if tool else None, it.part.content)
        left = dict(answers)
        try:
            while isinstance(step, Paused) and (answer := left.pop(step.note["id"], None)):
                step = await answer.give(step)
        except Diverged:
            step = None
        # A model that takes a payment for undone asks for it again.
        has_failed = step is None or isinstance(step, Outcome) and step.status != "ok"
        conversation.notes += [it.told() for it in (answers if has_failed else left).values()]
        if step is None:
            conversation.forget()
        return step

    def _answers(self, last: Checkpoint | None, ctx: RunContext[Any]) -> dict[str, Answer]:
        if last is None or not self.holds_up(last) or ctx.tool_call_id != last.resume_id():
            return {}
        parts = {it.tool_call_id: it for it in history.returns(ctx.messages)}
        return {
            it.id: Answer(it, parts[it.id], self._errors.pop(it.id, None))
            for it in last.waiting
            if it.id in parts
        }

    async def execute(
        self,
        ctx: RunContext[Any],
        call: ToolCallPart,
        handler: Callable[[], Awaitable[Any]],
        extras: Extras,
    ) -> Any:
        """Wraps each tool call of the run."""
        calls = self._open.waiting if self._open else []
        if (waiting := next((it for it in calls if it.id == call.tool_call_id), None)) is None:
            return await handler()
        # The tool has said this once already, and may have started a job as it did.
        if waiting.kind != "approval":
            raise CallDeferred(waiting.metadata, kind=waiting.kind)
        if not ctx.tool_call_approved:
            raise ApprovalRequired(waiting.metadata)
        try:
            return await extras.with_checked_content(call.tool_name, await handler())
        except (*_CONTROL_FLOW, *FATAL):
            raise
        except Exception as error:
            # It would end the run, but is the code's to catch.
            self._errors[waiting.id] = error
            raise ToolFailed(f"The tool raised {type(error).__name__}.") from error

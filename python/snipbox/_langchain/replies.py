"""The code tool's reply, as data that a checkpointer can save."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import ToolMessage

from .. import Outcome
from .._adapters.replies import reply
from .attachments import Attachments, image_block
from .identity import MARK
from .middleware import Stop


@dataclass
class Reply:
    text: str
    is_error: bool
    pictures: list[dict[str, Any]] = field(default_factory=list)
    artifacts: list[dict[str, Any]] = field(default_factory=list)
    #: Names the state of the session after this call.
    mark: dict[str, Any] | None = None

    def message(self, name: str, call_id: str) -> ToolMessage:
        return ToolMessage(
            [{"type": "text", "text": self.text}, *self.pictures] if self.pictures else self.text,
            name=name,
            tool_call_id=call_id,
            status="error" if self.is_error else "success",
            artifact=self.artifacts or None,
            response_metadata={MARK: self.mark} if self.mark else {},
        )


def failure(text: str) -> Reply:
    return Reply(text, is_error=True)


def reply_for(outcome: Outcome, max_reply: int, notes: list[str], attached: Attachments) -> Reply:
    is_stopped = isinstance(outcome.value, Stop)
    preface = "\n".join([*notes, *attached.notes(), *([str(outcome.value)] if is_stopped else [])])
    made = reply(outcome, max_reply, "logs" if is_stopped else "all", preface or None)
    blocks = [*attached.pictures, *(image_block(*each) for each in made.pictures)]
    is_error = is_stopped or outcome.status != "ok"
    return Reply(made.text, is_error, blocks if attached.shows_pictures else [], attached.artifacts)

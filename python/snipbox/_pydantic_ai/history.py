"""What the adapter keeps in a conversation's messages, and what the model sees of them.

Each reply of the code tool has a `Checkpoint` in its metadata. When code waits at a call, the
adapter makes that call in the model's place, so that Pydantic AI asks for it and runs it as any
other. It then calls the code tool, to go on. The model sees only its own call, and the last reply.
"""

from __future__ import annotations

import base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextContent,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from .._adapters.conversations import new_token
from .._adapters.deltas import patched

KEY = "snipbox"
# In the metadata of a request.
_HIDDEN, _PARKED = "snipbox_hidden", "snipbox_replies"
_CALL, _RESUME = "snipbox_call_", "snipbox_resume_"
# Some model APIs take ids of up to 40 characters.
_ID_DIGITS = 24

_Model = TypeVar("_Model", bound=BaseModel)


class WaitingCall(BaseModel):
    """A call from code that a person or another program has to answer."""

    id: str
    tool: str
    args: dict[str, Any]
    kind: Literal["approval", "external", "question"]
    metadata: dict[str, Any] | None = None


class Checkpoint(BaseModel):
    """The session after one call of the code tool."""

    tool: str
    #: Random, so that only who has the history can ask for the session while it is in memory.
    token: str
    #: In Base64, how the dump differs from that of the checkpoint `base`. None in Docker.
    delta: str | None = None
    base: str | None = None
    checksum: int | None = None
    #: The ids of the attachments that this call wrote.
    attached: list[str] = []
    waiting: list[WaitingCall] = []
    #: While the code waits: what its reply is to begin with.
    notes: list[str] = []
    #: Whether the journal had no room for this call.
    is_full: bool = False

    def resume_id(self) -> str:
        return _RESUME + self.token[:_ID_DIGITS]


class Attachment(BaseModel):
    """A file for the code, in a user's prompt."""

    id: str
    path: str
    base64: str


def _read(kind: type[_Model], metadata: object) -> _Model | None:
    try:
        return kind.model_validate(metadata.get(KEY)) if isinstance(metadata, dict) else None
    except ValidationError:
        return None


def checkpoint_of(part: ToolReturnPart) -> Checkpoint | None:
    return _read(Checkpoint, part.metadata)


def attachments_in(content: object) -> Iterator[Attachment]:
    for item in content if isinstance(content, list | tuple) else ():
        if isinstance(item, TextContent) and (attachment := _read(Attachment, item.metadata)):
            yield attachment


def attachments(messages: Iterable[ModelMessage]) -> Iterator[Attachment]:
    for message in messages:
        for part in message.parts:
            if isinstance(part, UserPromptPart):
                yield from attachments_in(part.content)


def returns(messages: Iterable[ModelMessage]) -> list[ToolReturnPart]:
    return [part for it in messages for part in it.parts if isinstance(part, ToolReturnPart)]


def checkpoints(messages: Iterable[ModelMessage]) -> dict[str, Checkpoint]:
    return {it.token: it for part in returns(messages) if (it := checkpoint_of(part))}


def _noted(message: ModelMessage, key: str) -> dict[str, Any]:
    noted = (message.metadata or {}).get(key)
    return noted if isinstance(noted, dict) else {}


def _note(message: ModelMessage, key: str, name: str, value: object) -> None:
    message.metadata = {**(message.metadata or {}), key: {**_noted(message, key), name: value}}


def note_hidden(messages: Sequence[ModelMessage], tool: str, names: set[str]) -> None:
    """Records what hooks keep from the code tool `tool` in the request that is being sent."""
    if messages and (names or tool in _noted(messages[-1], _HIDDEN)):
        _note(messages[-1], _HIDDEN, tool, sorted(names))


def hidden(messages: Sequence[ModelMessage], tool: str, call: ToolCallPart) -> list[str]:
    """What hooks hid from the model as it wrote the code that `call` starts or goes on with."""
    # The model's response, and the request before it.
    end = len(messages) - len(since_the_model(messages))
    noted = messages[max(end - 2, 0) : end] if holds_call(messages, call) else messages[-1:]
    lists = [_noted(it, _HIDDEN).get(tool) for it in noted]
    return [name for names in lists if isinstance(names, list) for name in names]


def holds_call(messages: Sequence[ModelMessage], call: ToolCallPart) -> bool:
    """Not so for the last response of `run_stream`, which only its caller's history gets."""
    for at in reversed(range(len(messages))):
        if isinstance(response := messages[at], ModelResponse):
            ids = {it.tool_call_id for it in response.tool_calls}
            return call.tool_call_id in ids - {it.tool_call_id for it in returns(messages[at:])}
    return False


def park(messages: Sequence[ModelMessage], call: ToolCallPart, metadata: dict[str, Any]) -> None:
    """For a reply that no hook will see: keeps its metadata on the request before its call."""
    _note(messages[-1], _PARKED, call.tool_call_id, metadata)


def settle(messages: Sequence[ModelMessage]) -> None:
    """Copies the notes on requests to what they are about. Merging requests will drop them."""
    for at, message in enumerate(messages[:-1]):
        if isinstance(message, ModelResponse) or not isinstance(messages[at + 1], ModelResponse):
            continue
        for tool, names in _noted(message, _HIDDEN).items():
            _note(messages[at + 1], _HIDDEN, tool, names)
        if parked := _noted(message, _PARKED):
            for part in returns(messages[at + 2 : at + 3]):
                own, metadata = part.metadata or {}, parked.get(part.tool_call_id)
                if isinstance(own, dict) and isinstance(metadata, dict):
                    part.metadata = own | metadata


def ran_code(part: ToolReturnPart) -> bool:
    """Of a reply of the code tool. Pydantic AI itself answers a call that is denied or invalid."""
    is_failure = part.outcome == "retried" and (not part.retry or part.retry.cause == "model_retry")
    return part.outcome == "success" or is_failure


def chain(last: Checkpoint, known: dict[str, Checkpoint]) -> list[str] | None:
    """The deltas that make up `last`, oldest first. None if the history has lost one."""
    deltas: list[str] = []
    at: Checkpoint | None = last
    while at is not None and at.delta is not None and len(deltas) <= len(known):
        deltas.append(at.delta)
        if at.base is None:
            return deltas[::-1]
        at = known.get(at.base)
    return None


def saved_bytes(last: Checkpoint, known: dict[str, Checkpoint]) -> bytes:
    if (deltas := chain(last, known)) is None:
        raise ValueError("the history lacks a part of the saved session")
    saved = b""
    for delta in deltas:
        saved = patched(saved, base64.b64decode(delta))
    return saved


def new_call_id() -> str:
    return _CALL + new_token()[:_ID_DIGITS]


def is_resume(call_id: str | None) -> bool:
    return (call_id or "").startswith(_RESUME)


def _is_ours(part: object) -> bool:
    is_call = isinstance(part, ToolCallPart | ToolReturnPart)
    return is_call and part.tool_call_id.startswith((_CALL, _RESUME))  # type: ignore[attr-defined]


def _is_the_models(message: ModelMessage) -> bool:
    return isinstance(message, ModelResponse) and not any(map(_is_ours, message.parts))


def since_the_model(messages: Sequence[ModelMessage]) -> Sequence[ModelMessage]:
    """The messages after the model's last response."""
    last = max((at for at, it in enumerate(messages) if _is_the_models(it)), default=-1)
    return messages[last + 1 :]


def has_open_calls(messages: Sequence[ModelMessage]) -> bool:
    """Whether a run that is given these messages begins with calls that they hold."""
    for at in reversed(range(len(messages))):
        if isinstance(response := messages[at], ModelResponse):
            answered = {part.tool_call_id for part in returns(messages[at:])}
            return any(call.tool_call_id not in answered for call in response.tool_calls)
    return False


def as_the_model_sees(messages: Sequence[ModelMessage]) -> list[ModelMessage]:
    shown: list[ModelMessage] = []
    for is_the_models, group in groupby(messages, _is_the_models):
        some = list(group)
        shown += some if is_the_models else _without_waits(some)
    return shown


def _without_waits(messages: list[ModelMessage]) -> list[ModelMessage]:
    """If the code never went on, the model has to see which calls were made for it."""
    ours = [part for part in returns(messages) if _is_ours(part)]
    if not ours or not is_resume(ours[-1].tool_call_id):
        return messages
    requests = [it for it in messages if isinstance(it, ModelRequest)]
    parts = [part for it in requests for part in it.parts if not _is_ours(part)]
    for at, part in enumerate(parts):
        if isinstance(part, ToolReturnPart) and (saved := checkpoint_of(part)) and saved.waiting:
            parts[at] = replace(ours[-1], tool_call_id=part.tool_call_id)
            return [replace(requests[-1], parts=parts)]
    return messages

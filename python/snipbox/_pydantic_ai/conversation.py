"""One conversation's session, which is found again by the checkpoints in its messages."""

from __future__ import annotations

import base64
import threading
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic_ai.messages import ModelMessage

from .. import Error, Outcome, Paused, Sandbox, Session
from .._adapters import STATE_LOST, close_session, new_session
from .._adapters.conversations import Sessions, new_token
from .._adapters.deltas import difference
from . import history
from .history import Attachment, Checkpoint, WaitingCall


class Conversation:
    """It has the session to itself until `leave`. Its methods block.

    `messages` are the history as a run was given it, and `name` is the code tool's name there.
    """

    def __init__(
        self, sandbox: Sandbox, idle: Sessions, messages: Sequence[ModelMessage], name: str
    ) -> None:
        self._sandbox, self._idle = sandbox, idle
        replies = [it for it in history.returns(messages) if it.tool_name == name]
        replies = [it for it in replies if history.ran_code(it)]
        self._has_run_code = bool(replies)
        self._known = {it.token: it for part in replies if (it := history.checkpoint_of(part))}
        # A cancelled run leaves while a thread may still be writing its attachments.
        self._lock = threading.Lock()
        self.last = history.checkpoint_of(replies[-1]) if replies else None
        self._session: Session | None = None
        #: Whether the session is as `last` describes it. Any other state is not to be handed on.
        self._is_saved = False
        self._dump = b""
        self._response: ModelMessage | None = None
        self._unlisted: dict[str, Checkpoint] = {}
        self._attachments = {it.id: it for it in history.attachments(messages)}
        self._written = {id for it in self._known.values() for id in it.attached}
        self._newly_written: list[str] = []
        #: What the next reply has to begin with.
        self.notes: list[str] = []

    @property
    def is_new(self) -> bool:
        return not self._has_run_code

    def session(self) -> Session | None:
        """None if the conversation has run no code, or its variables are gone."""
        if self._session is None and self.last is not None:
            self._session = self._idle.take(self.last.token) or self._load(self.last)
            self._is_saved = not self.last.waiting
            if self._session is not None and self._session.durable:
                self._dump = self._session.dump()
        return self._session

    def _load(self, checkpoint: Checkpoint) -> Session | None:
        with suppress(ValueError, Error):
            saved = history.saved_bytes(checkpoint, self._known)
            if not checkpoint.waiting:
                return self._sandbox.load_session(saved)
            paused = self._sandbox.load(saved, functions={})
            paused.abandon()
            return paused.session
        return None

    def begin(self, attachments: list[Attachment]) -> Session:
        """The session for the next snippet, with the files that the user has attached."""
        with self._lock:
            session = self.session()
            self._is_saved = False
        if session is None:
            self.notes += [STATE_LOST] * self._has_run_code
            session = self._session = new_session(self._sandbox)
            self._dump, self._written = b"", set()
        self._attachments |= {it.id: it for it in attachments}
        for id, attachment in self._attachments.items():
            if id not in self._written:
                try:
                    session.write(attachment.path, base64.b64decode(attachment.base64))
                except (ValueError, OSError) as error:
                    self.notes.append(f"The file {attachment.path!r} is not there: {error}")
                self._written.add(id)
                self._newly_written.append(id)
        return session

    def paused(self, functions: Mapping[str, Callable[..., Any]]) -> Paused:
        """The run that `last` saved. Raises `ValueError` or `Error` if that cannot be had."""
        assert self.last is not None
        self._dump = history.saved_bytes(self.last, self._known)
        paused = self._sandbox.load(self._dump, functions=functions)
        self._session, self._is_saved = paused.session, False
        return paused

    def save(
        self, tool: str, messages: Sequence[ModelMessage], step: Outcome | Paused | None
    ) -> Checkpoint:
        """`messages` are the history as it is now, which a processor may have cut."""
        checkpoint = Checkpoint(tool=tool, token=new_token(), attached=self._newly_written)
        checkpoint.is_full = _is_full(step)
        paused = step if isinstance(step, Paused) else None
        if checkpoint.is_full and self.last is not None and self.last.is_full:
            # It is not one large snippet, and a model has no way to start a new session.
            self._close()
        if self._session is not None and self._session.durable:
            dump = (paused or self._session).dump()
            base = b""
            if self.last is not None and self._continues(self.last, messages):
                base, checkpoint.base = self._dump, self.last.token
            checkpoint.delta = base64.b64encode(difference(base, dump)).decode()
            checkpoint.checksum, self._dump = zlib.adler32(dump), dump
        if paused is not None:
            checkpoint.waiting = [WaitingCall.model_validate(it.note) for it in paused.waiting]
            checkpoint.notes = self.notes
            self._close()
        self.last = self._known[checkpoint.token] = checkpoint
        self._response, self._unlisted[checkpoint.token] = messages[-1], checkpoint
        self._has_run_code = self._is_saved = True
        self._newly_written, self.notes = [], []
        return checkpoint

    def _continues(self, last: Checkpoint, messages: Sequence[ModelMessage]) -> bool:
        kept = history.checkpoints(messages)
        # Replies to the calls of one response join the history together, after the last of them.
        if messages and messages[-1] is self._response:
            kept |= self._unlisted
        else:
            self._unlisted = {}
        is_whole = last.token in kept and history.chain(last, kept) is not None
        return is_whole and last.checksum == zlib.adler32(self._dump)

    def forget(self) -> None:
        """The next snippet gets a new session, and its reply says so."""
        self._close()
        self.last = None

    def leave(self) -> None:
        """Keeps the session in memory, which spares the next turn a replay."""
        with self._lock:
            if self._session is not None and self.last is not None and self._is_saved:
                self._idle.keep(self.last.token, self._session)
                self._session = None
        self._close()

    def _close(self) -> None:
        if self._session is not None:
            close_session(self._session)
        self._session = None


def _is_full(step: Outcome | Paused | None) -> bool:
    return isinstance(step, Outcome) and step.status == "limit" and "'s journal" in step.summary

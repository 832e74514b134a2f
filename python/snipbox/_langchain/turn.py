"""One call of the code tool: it waits for its turn, runs or goes on, and is saved."""

from __future__ import annotations

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from langgraph.errors import GraphInterrupt, is_invalid_resume

from .. import Busy, Diverged, Error, Outcome, Paused
from .._adapters import STATE_LOST, close_session
from .._adapters.conversations import new_token
from .calls import Calls, Progress
from .conversations import Conversations, Opened
from .identity import Identity
from .leftovers import Leftovers
from .middleware import Stop
from .records import Record, digest
from .replies import Reply, failure, reply_for

# Seconds. Middleware may keep the call that was waiting from ever coming back.
_PATIENCE = 60
_NOT_RUN = "This code was not run: another call of the same message is waiting for approval."
_NO_HISTORY = f"This call began with no variables. If it follows others: {STATE_LOST}"
_NOT_RESUMED = "The code could not be resumed, so the call that was waiting did not run."
_CUT_OFF = (
    "The code was cut off after a call of {} was answered. That call and later ones may have "
    "happened, so check before you repeat them. Variables are as they were before this code."
)
_FAILED = (
    "The code was cut off by an error in the agent, and is not run again. Some of its calls have "
    "happened, so check before you repeat them. What it did to variables may be lost."
)


@dataclass
class _Step:
    """What the code calls of one message share. A node that was interrupted runs again."""

    checkpoint_id: str | None = None
    #: Of the session after the last call that ended.
    token: str | None = None
    replies: dict[str, Record] = field(default_factory=dict)
    #: Middleware's changes to the state, and how many of each field's the graph has been given.
    writes: dict[str, list[Any]] = field(default_factory=dict)
    sent: dict[str, int] = field(default_factory=dict)
    #: The call that is waiting for a person. It has the session to itself.
    paused: Record | None = None


class Turn:
    def __init__(
        self,
        conversations: Conversations,
        identity: Identity,
        calls: Calls,
        max_reply: int,
    ) -> None:
        self._conversations, self._identity, self._calls = conversations, identity, calls
        self._max_reply, self._task, self._mode = max_reply, calls.task, calls.mode
        checkpointer = self._task.checkpointer if self._task else None
        self._records = conversations.records(checkpointer, identity.thread, self._mode)
        self._step, self._key = _Step(), ""
        self._leftovers = Leftovers(self._records, identity, self._task)

    async def run(self, code: str, call_id: str | None) -> Reply:
        identity, invocation = self._identity, self._identity.invocation
        call, step = digest(identity.step, call_id, code), identity.step or ""
        resumed = invocation.resumed.setdefault(step, Future())
        while True:
            with self._conversations.sessions.turn(identity.line or invocation.token) as ready:
                await self._mode.wait(ready)
                await self._load_step()
                self._key, paused = f"{call}-{invocation.ended[call]}", self._step.paused
                if self._key in self._step.replies or not paused or paused["key"] == self._key:
                    if paused and paused["key"] == self._key and not resumed.done():
                        resumed.set_result(None)
                    reply = await self._take_turn(code)
                    invocation.ended[call] += 1
                    return reply
                if self._task and step in invocation.asking:
                    # Of the calls of one task, LangGraph hears only the first that raises.
                    if invocation.asking[step] == self._task.id:
                        raise GraphInterrupt(paused["waiting"][paused["call"]]["asked"])
                    self._task.postpone()
            if resumed.done() or not await self._mode.wait(resumed, _PATIENCE):
                return failure(_NOT_RUN)

    async def _take_turn(self, code: str) -> Reply:
        step = self._step
        if recorded := step.replies.get(self._key):
            return await self._end(Reply(**recorded), step.paused)
        try:
            return await (self._resume(step.paused) if step.paused else self._start(code))
        finally:
            self._calls.is_over = True

    async def _start(self, code: str) -> Reply:
        identity, conversations = self._identity, self._conversations
        token = self._step.token or identity.marked or await identity.last_of_line(self._records)
        opened = await conversations.open(self._records, token, self._mode)
        if opened.token is None and (token or identity.has_earlier_replies()):
            opened.notes.append(STATE_LOST)
        try:
            try:
                result = await self._run_in(opened, code)
            except Diverged:
                # The code has not run.
                close_session(opened.session)
                opened = await conversations.open(self._records, None, self._mode)
                opened.notes.append(STATE_LOST)
                result = await self._run_in(opened, code)
            _raise_for_agent(result)
        except BaseException:
            # Without a thread, others may hold the old token, and must not see what this code did.
            if opened.token and identity.thread is not None and opened.saved is None:
                conversations.sessions.keep((identity.thread, opened.token), opened.session)
            else:
                close_session(opened.session)
            if self._calls.has_run_a_tool:
                # Middleware that retries the code tool, or a retried node, would repeat its calls.
                self._step.replies[self._key] = vars(failure(_FAILED))
                await self._leave(None)
            raise
        error = result.error if isinstance(result, Outcome) else None
        if token is None and identity.lacks_history() and error and error.type == "NameError":
            opened.notes.append(_NO_HISTORY)
        return await self._conclude(opened, result)

    async def _run_in(self, opened: Opened, code: str) -> Outcome | Paused:
        await self._conversations.give_files(self._records, opened, self._mode)
        session, functions = opened.session, self._calls.functions()
        if self._calls.cannot_pause:
            return await self._mode.call(session.run, session.run_async, code, functions=functions)
        return await self._mode.call(session.start, session.start_async, code, functions=functions)

    async def _resume(self, paused: Record) -> Reply:
        task, calls = self._task, self._calls
        assert task is not None
        if paused["is_answered"]:
            return await self._end(failure(_CUT_OFF.format(paused["name"])))
        calls.waiting = {id: Progress(**saved) for id, saved in paused["waiting"].items()}
        waiting = calls.waiting[paused["call"]]
        waiting.answers = list(waiting.answers)
        answer = task.take_answer(
            waiting.asked, paused["at"], waiting.namespace, len(waiting.answers)
        )
        if answer is None:
            if paused["at"] != task.checkpoint_id:
                await self._save_step({**paused, "at": task.checkpoint_id})
            raise self._asking(waiting)
        await self._mode.block(calls.attachments.load, paused["attachments"])
        dump = await self._records.load_dump(paused["token"])
        try:
            run = self._conversations.sandbox.load(dump or b"", functions=calls.functions())
            function = calls.function(run.name, waiting, answer)
        except (Error, KeyError):
            return await self._end(failure(_NOT_RESUMED))
        assert run.session is not None and dump is not None
        saved = paused["token"], dump
        opened = Opened(run.session, paused["token"], saved, paused["given"], notes=paused["notes"])
        # Saved first: if this process dies, the answer must not be used a second time.
        await self._save_step({**paused, "is_answered": True})
        try:
            result = await self._mode.call(run.retry, run.retry_async, function)
            _raise_for_agent(result)
        except Diverged:
            close_session(opened.session)
            return await self._end(failure(_NOT_RESUMED))
        except BaseException as error:
            close_session(opened.session)
            if isinstance(error, Busy) or is_invalid_resume(error) or not calls.has_run_a_tool:
                await self._save_step(paused)
            else:
                await self._leave({**paused, "is_answered": True})
            raise
        return await self._conclude(opened, result)

    async def _conclude(self, opened: Opened, result: Outcome | Paused) -> Reply:
        identity, calls = self._identity, self._calls
        if isinstance(result, Paused):
            raise await self._pause(opened, result)
        self._step.writes = calls.state.writes
        notes, was_full = opened.notes, opened.is_full
        opened.is_full = result.status == "limit" and "session's journal" in result.summary
        # Once may be one snippet's greed. Twice, and the conversation could run nothing more.
        if was_full and opened.is_full:
            close_session(opened.session)
            opened = await self._conversations.open(self._records, None, self._mode)
            notes.append(f"A new session has begun. {STATE_LOST}")
        reply = await self._mode.block(reply_for, result, self._max_reply, notes, calls.attachments)
        if identity.line is None:
            await self._mode.block(close_session, opened.session)
            return reply
        token = await self._conversations.keep(self._records, opened, identity.scope, self._mode)
        at = {"at": self._task.checkpoint_id, "step": self._task.step} if self._task else {}
        await self._records.put({"token": token, **at}, "line", identity.line)
        self._step.token, order = token, len(self._step.replies)
        reply.mark = {
            "token": token,
            "scope": identity.scope,
            "thread": identity.thread,
            "order": order,
        }
        return await self._end(reply)

    async def _pause(self, opened: Opened, run: Paused) -> GraphInterrupt:
        assert self._task is not None
        token, calls = new_token(), self._calls
        try:
            await self._records.save_dump(token, run.dump(), opened.saved)
        finally:
            close_session(opened.session)
        await self._leave(
            {
                "key": self._key,
                "at": self._task.checkpoint_id,
                "token": token,
                "given": opened.given,
                "notes": opened.notes,
                "name": run.name,
                "call": run.note,
                "is_answered": False,
                "waiting": {id: vars(each) for id, each in calls.waiting.items()},
                "attachments": calls.attachments.save(),
            }
        )
        return self._asking(calls.waiting[run.note])

    def _asking(self, waiting: Progress) -> GraphInterrupt:
        assert self._task is not None and self._identity.step is not None
        self._identity.invocation.asking[self._identity.step] = self._task.id
        return GraphInterrupt(tuple(waiting.asked))

    async def _end(self, reply: Reply, still_paused: Record | None = None) -> Reply:
        # Only a graph with a checkpointer makes a call again.
        self._step.replies[self._key] = vars(reply) if self._records.checkpointer else {}
        self._send_writes()
        await self._save_step(still_paused)
        await self._leftovers.clear(self._key)
        return reply

    async def _leave(self, paused: Record | None) -> None:
        """Saves a step that has not ended, and may never."""
        self._step.writes = dict(self._calls.state.writes)
        await self._save_step(paused)
        await self._leftovers.save(self._key, self._step.writes)

    def _send_writes(self) -> None:
        for key, values in self._step.writes.items():
            assert self._task is not None
            for value in values[0 if self._task.keeps_last(key) else self._step.sent.get(key, 0) :]:
                self._task.write(key, value)
            self._step.sent[key] = len(values)

    async def _load_step(self) -> None:
        at = self._task.checkpoint_id if self._task else None
        record = (
            await self._records.get("step", self._identity.step) if self._identity.step else None
        )
        # From another checkpoint, a step that has ended is being replayed, and so runs anew.
        is_current = record is not None and (record["checkpoint_id"] == at or record["paused"])
        if record and is_current:
            self._step = _Step(**{**record, "checkpoint_id": at})
        else:
            self._step = _Step(at, writes=await self._leftovers.load())
        self._calls.state.writes = dict(self._step.writes)

    async def _save_step(self, paused: Record | None) -> None:
        self._step.paused = paused
        if self._identity.step is not None:
            await self._records.put(dict(vars(self._step)), "step", self._identity.step)


def _raise_for_agent(result: Outcome | Paused) -> None:
    """Raises what a call ended the code with, so that no `except` of the code's could hide it."""
    value = result.value if isinstance(result, Outcome) and result.finished_by else None
    if isinstance(value, Exception) and not isinstance(value, Stop):
        raise value

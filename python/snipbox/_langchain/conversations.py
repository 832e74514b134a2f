"""The sessions of a code tool by their tokens, and the files that go in and out."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass, field
from typing import Any

from .. import Error, Sandbox, Session
from .._adapters import close_session, new_session
from .._adapters.conversations import Sessions, new_token
from .._options import StrPath
from .modes import Mode
from .records import Checkpointer, Memory, Records


@dataclass
class Opened:
    """A session that one call has to itself."""

    session: Session
    #: Of the state that it is in. None if it is new.
    token: str | None = None
    #: The last dump that was saved, with its token.
    saved: tuple[str, bytes] | None = None
    #: How many of the thread's files it has been given.
    given: int = 0
    #: Whether its last snippet found its journal full.
    is_full: bool = False
    notes: list[str] = field(default_factory=list)


class Conversations:
    def __init__(self, name: str, sandbox: Sandbox, max_sessions: int | None) -> None:
        self.sandbox = sandbox
        self.sessions = Sessions(sandbox, max_sessions)
        self._name = name
        self._memory = Memory()
        self._lock = threading.Lock()
        # By thread, until its next call.
        self._unsent: dict[str | None, list[tuple[str, bytes]]] = {}

    def records(self, checkpointer: Checkpointer | None, thread: str | None, mode: Mode) -> Records:
        if checkpointer is not None:
            # `read` is called outside the graph.
            self._memory.put(("checkpointer", thread), checkpointer)
        return Records(self._memory, checkpointer, thread, mode)

    async def open(self, records: Records, token: str | None, mode: Mode) -> Opened:
        """The session in the state that `token` names, or else a new one."""
        session = None
        if token is not None:
            # `read` may have it for a moment.
            with self.sessions.turn((records.thread, token)) as ready:
                await mode.wait(ready)
                session = await self._find(records, token)
        if token is None or session is None:
            return Opened(await mode.block(new_session, self.sandbox))
        opened = Opened(session, token)
        if (record := await records.get("session", token)) is not None:
            opened.given, opened.is_full = record["given"], record["is_full"]
        if records.checkpointer is not None and session.durable:
            opened.saved = token, session.dump()
        return opened

    async def keep(self, records: Records, opened: Opened, scope: str, mode: Mode) -> str:
        """Gives the token of the session's new state."""
        token, session = new_token(), opened.session
        if records.checkpointer is not None and session.durable:
            await records.save_dump(token, session.dump(), opened.saved)
        if opened.given or opened.is_full:
            await records.put({"given": opened.given, "is_full": opened.is_full}, "session", token)
        if records.thread is not None:
            last = (await records.get("last", self._name) or {}).get("tokens", [])
            others = [each for each in last if each[0] != scope]
            await records.put({"tokens": [[scope, token], *others]}, "last", self._name)
        await mode.block(self.sessions.keep, (records.thread, token), session)
        return token

    async def give_files(self, records: Records, opened: Opened, mode: Mode) -> None:
        with self._lock:
            files = self._unsent.pop(records.thread, [])
        if records.checkpointer is not None:
            for path, contents in files:
                await self._save_file(records, path, contents)
            count = (await records.get("files", self._name) or {}).get("count", 0)
            saved = [await records.get("file", self._name, at) for at in range(opened.given, count)]
            files, opened.given = [(it["path"], it["contents"]) for it in saved if it], count
        for path, contents in files:
            try:
                await mode.block(opened.session.write, path, contents)
            except (OSError, ValueError) as error:
                opened.notes.append(f"The user's file {path!r} could not be written: {error}")

    async def write(
        self, path: StrPath, contents: bytes | str, thread: str, checkpointer: Checkpointer | None
    ) -> None:
        # A bad path or size is the caller's to hear of, now. A workspace needs no more than this.
        trial = new_session(self.sandbox, durable=False)
        try:
            trial.write(path, contents)
        finally:
            close_session(trial)
        if self._has_workspace():
            return
        file = os.fspath(path), contents.encode() if isinstance(contents, str) else bytes(contents)
        if checkpointer is not None:
            return await self._save_file(self.records(checkpointer, thread, Mode.BLOCKING), *file)
        with self._lock:
            self._unsent.setdefault(thread, []).append(file)

    async def read(
        self,
        path: StrPath,
        thread: str | None,
        tokens: list[str] | None,
        checkpointer: Checkpointer | None,
    ) -> bytes:
        """From the first of `tokens` that has the file. By default, those of the thread's agents."""
        if self._has_workspace():
            with self.sandbox.session() as session:
                return session.read(path)
        known: Any = checkpointer or self._memory.get(("checkpointer", thread))
        records = self.records(known, thread, Mode.BLOCKING)
        if tokens is None:
            last = await records.get("last", self._name) or {}
            tokens = [token for _, token in last.get("tokens", [])]
        missing = FileNotFoundError(
            f"cannot read {os.fspath(path)!r}: this conversation has run no code, is running some, "
            "or has lost its session. In another process, give the agent's `checkpointer`"
        )
        for token in tokens:
            with self.sessions.turn((thread, token)) as ready:
                ready.result()
                if (found := await self._find(records, token)) is None:
                    continue
                try:
                    return found.read(path)
                except FileNotFoundError as error:
                    missing = error
                finally:
                    self.sessions.keep((thread, token), found)
        raise missing

    async def _find(self, records: Records, token: str) -> Session | None:
        if (session := self.sessions.take((records.thread, token))) is not None:
            return session
        if records.checkpointer is None or self.sandbox.isolation == "docker":
            return None
        dump = await records.load_dump(token)
        try:
            return None if dump is None else self.sandbox.load_session(dump)
        except Error:
            return None

    async def _save_file(self, records: Records, path: str, contents: bytes) -> None:
        count = (await records.get("files", self._name) or {}).get("count", 0)
        await records.put({"path": path, "contents": contents}, "file", self._name, count)
        await records.put({"count": count + 1}, "files", self._name)

    def _has_workspace(self) -> bool:
        return bool(self.sandbox._options.get("workspace"))

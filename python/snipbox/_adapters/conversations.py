"""Sessions by conversation, for a framework that never says when a conversation is over."""

from __future__ import annotations

import secrets
import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from .. import Sandbox, Session
from . import at_least, close_session

# An idle durable session holds only its journal. In Docker it holds a container.
_MAX_SESSIONS = 1000
_MAX_CONTAINERS = 32


def new_token() -> str:
    """Names one state of one conversation. Only who has that conversation's history knows it."""
    return secrets.token_hex(16)


class Sessions:
    """The `max_sessions` idle sessions that were used last."""

    def __init__(self, sandbox: Sandbox, max_sessions: int | None) -> None:
        if max_sessions is None:
            max_sessions = _MAX_CONTAINERS if sandbox.isolation == "docker" else _MAX_SESSIONS
        self._max_sessions = at_least(1, "max_sessions", max_sessions)
        self._lock = threading.Lock()
        self._idle: OrderedDict[Hashable, Session] = OrderedDict()
        self._last_turns: dict[Hashable, Future[None]] = {}

    def take(self, key: Hashable) -> Session | None:
        """Removes the session, so that no other caller can see what this one does to it."""
        with self._lock:
            return self._idle.pop(key, None)

    def keep(self, key: Hashable, session: Session) -> None:
        with self._lock:
            replaced = self._idle.pop(key, None)
            self._idle[key] = session
        if replaced is not None and replaced is not session:
            close_session(replaced)
        self._close_down_to(self._max_sessions)

    @contextmanager
    def turn(self, key: Hashable) -> Iterator[Future[None]]:
        """Gives a future that is done once the earlier turns with this key are."""
        ended: Future[None] = Future()
        # A running future cannot be cancelled, as a cancelled waiter would otherwise do.
        ended.set_running_or_notify_cancel()
        with self._lock:
            ready = self._last_turns.get(key)
            self._last_turns[key] = ended
        if ready is None:
            ready = Future()
            ready.set_result(None)

        def end(_: object) -> None:
            with self._lock:
                if self._last_turns.get(key) is ended:
                    del self._last_turns[key]
            ended.set_result(None)

        try:
            yield ready
        finally:
            ready.add_done_callback(end)

    def close(self) -> None:
        self._close_down_to(0)

    def _close_down_to(self, count: int) -> None:
        with self._lock:
            oldest = [self._idle.popitem(last=False)[1] for _ in range(len(self._idle) - count)]
        for session in oldest:
            close_session(session)

"""Sessions by conversation, for a framework that never says when a conversation is over."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Hashable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field

from .. import Sandbox, Session

_MAX_REMEMBERED = 10_000


@dataclass
class SessionLease:
    """One call's place in its session's queue."""

    session: Session
    # Done once the calls before this one are.
    ready: Future[None]
    # The conversation had a session before, which was closed to make room.
    was_evicted: bool


@dataclass
class _Conversation:
    session: Session
    last_call: Future[None] = field(default_factory=Future)
    open_calls: int = 0


class Conversations:
    """Keeps the `max_sessions` most recently used sessions, and any others that are in use."""

    def __init__(self, sandbox: Sandbox, max_sessions: int) -> None:
        self._sandbox = sandbox
        self._max_sessions = max_sessions
        self._lock = threading.Lock()
        self._open: OrderedDict[Hashable, _Conversation] = OrderedDict()
        self._evicted: OrderedDict[Hashable, bool] = OrderedDict()

    @contextmanager
    def lease(self, key: Hashable) -> Iterator[SessionLease]:
        ended: Future[None] = Future()
        # A running future cannot be cancelled, as a cancelled waiter would otherwise do.
        ended.set_running_or_notify_cancel()
        with self._lock:
            if key not in self._open:
                self._open[key] = _Conversation(self._sandbox.session())
                self._open[key].last_call.set_result(None)
            self._open.move_to_end(key)
            conversation = self._open[key]
            conversation.open_calls += 1
            lease = SessionLease(
                conversation.session, conversation.last_call, self._evicted.pop(key, False)
            )
            conversation.last_call = ended
        try:
            self._evict_down_to(self._max_sessions)
            yield lease
        finally:
            lease.ready.add_done_callback(lambda _: ended.set_result(None))
            with self._lock:
                conversation.open_calls -= 1
            # Another conversation may be waiting for this one's worker.
            self._evict_down_to(self._max_sessions)

    def close(self) -> None:
        self._evict_down_to(0)

    def _evict_down_to(self, max_sessions: int) -> None:
        with self._lock:
            idle = [key for key, each in self._open.items() if not each.open_calls]
            keys = idle[: max(len(self._open) - max_sessions, 0)]
            sessions = [self._open.pop(key).session for key in keys]
            self._evicted.update(dict.fromkeys(keys, True))
            while len(self._evicted) > _MAX_REMEMBERED:
                self._evicted.popitem(last=False)
        for session in sessions:
            session.close()

"""The interpreter's channel to the host. Each thread and task may await a reply on it."""

from __future__ import annotations

import itertools
from _thread import LockType, RLock, allocate_lock
from os import getpid, read, write
from select import select
from time import sleep

from .stdlib import suppress
from .wire import SIZE, Reader, Writer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .settings import Setup

    # A tag and the fields that follow it.
    Reply = tuple[bytes, Reader]


class Channel:
    def __init__(self, setup: Setup, inbound: int, outbound: int) -> None:
        self._setup = setup
        self.inbound = inbound
        self._outbound = outbound
        self._pid = getpid()
        self._received = bytearray()
        self._ids = itertools.count(1)
        # The main thread holds this between runs, so that no question is asked then.
        self._sending = RLock()
        self._sending.acquire()
        # The thread that holds this reads replies for all, and wakes the others on releasing it.
        self._reading = RLock()
        # By question, the lock on which its thread is blocked.
        self._waiters: dict[int, LockType] = {}
        # By question, what to call on its reply, if no thread is blocked on it.
        self._callbacks: dict[int, Callable[[], object]] = {}
        self._replies: dict[int, Reply] = {}

    def is_ours(self) -> bool:
        """False in a process that the snippet forked, which must not use the channel."""
        return getpid() == self._pid

    def next_message(self, tag: bytes) -> Reader:
        """The next message with this tag. Replies that the last run left unread are skipped."""
        while True:
            message = self._receive()
            if message.tag() == tag:
                return message

    def open(self) -> None:
        """Lets threads ask questions."""
        self._sending.release()

    def end_run(self, ending: Writer) -> None:
        """Holds new questions back, lets the open ones be answered, and sends `ending`."""
        self._sending.acquire()
        while self._waiters or self._callbacks:
            self.read_if_ready()
            sleep(0.001)
        self.send(ending)

    def new_message(self, tag: bytes) -> Writer:
        return Writer(tag, self._setup)

    def new_question(self) -> tuple[int, Writer]:
        number = next(self._ids)
        return number, self.new_message(b"q").size(number)

    def ask(self, number: int, question: Writer) -> Reply:
        waiter = allocate_lock()
        try:
            with self._sending:
                self._waiters[number] = waiter
                self.send(question)
            while number not in self._replies:
                if not self._read_for_all(lambda: number not in self._replies):
                    waiter.acquire()
            return self._replies[number]
        finally:
            self._waiters.pop(number, None)
            # If a signal handler has raised, this withdraws the question.
            self.close(number)

    def post(self, number: int, question: Writer, on_reply: Callable[[], object]) -> None:
        """Asks without waiting. Whichever thread reads the reply calls `on_reply`."""
        with self._sending:
            self._callbacks[number] = on_reply
            self.send(question)

    def reply_to(self, number: int) -> Reply:
        return self._replies[number]

    def close(self, number: int) -> None:
        """Forgets a question, and withdraws it if it has no reply."""
        self._callbacks.pop(number, None)
        if self._replies.pop(number, None) is None and self.is_ours():
            self.send(self.new_message(b"w").size(number))

    def read_if_ready(self) -> None:
        self._read_for_all(lambda: bool(select([self.inbound], [], [], 0)[0]))

    def send(self, message: Writer) -> None:
        rest = memoryview(message.finish())
        with self._sending:
            while rest:
                rest = rest[write(self._outbound, rest) :]

    def _read_for_all(self, is_needed: Callable[[], bool]) -> bool:
        """Returns `False` if another thread is reading."""
        if not self._reading.acquire(False):
            return False
        try:
            if is_needed():
                reply = self._receive()
                tag, number = reply.tag(), reply.size()
                on_reply = self._callbacks.pop(number, None)
                if on_reply or number in self._waiters:
                    self._replies[number] = tag, reply
                if on_reply:
                    on_reply()
        finally:
            self._reading.release()
            for waiter in list(self._waiters.values()):
                with suppress(RuntimeError):
                    waiter.release()
        return True

    def _receive(self) -> Reader:
        """An exception loses no part of a message: the next call goes on with it."""
        self._fill(SIZE.size)
        self._fill(SIZE.size + SIZE.unpack_from(self._received)[0])
        frame, self._received = self._received, bytearray()
        return Reader(memoryview(frame)[SIZE.size :])

    def _fill(self, size: int) -> None:
        while (missing := size - len(self._received)) > 0:
            piece = read(self.inbound, min(missing, 1 << 16))
            if not piece:
                raise EOFError("the channel to the host is closed")
            self._received += piece

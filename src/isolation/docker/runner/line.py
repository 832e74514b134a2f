"""The interpreter's line to the parent. Each thread and task may have a question open on it."""

from __future__ import annotations

import itertools
from _thread import LockType, RLock, allocate_lock
from os import getpid, read, write
from select import select
from time import sleep

from .library import suppress
from .wire import SIZE, Reader, Writer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .settings import Setup

    # A tag and the fields that follow it.
    Reply = tuple[bytes, Reader]


class Line:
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
        # Whichever thread holds this reads for all, and rings their bells when it lets go.
        self._reading = RLock()
        self._bells: dict[int, LockType] = {}
        # For the questions on which no thread is blocked.
        self._callbacks: dict[int, Callable[[], object]] = {}
        self._replies: dict[int, Reply] = {}

    def is_ours(self) -> bool:
        """False in a fork of the snippet's, which must leave the line alone."""
        return getpid() == self._pid

    def next_order(self, tag: bytes) -> Reader:
        """Skips the replies that the last run did not wait for."""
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
        while self._bells or self._callbacks:
            self.read_if_ready()
            sleep(0.001)
        self.send(ending)

    def new_message(self, tag: bytes) -> Writer:
        return Writer(tag, self._setup)

    def new_question(self) -> tuple[int, Writer]:
        number = next(self._ids)
        return number, self.new_message(b"q").size(number)

    def ask(self, number: int, question: Writer) -> Reply:
        bell = allocate_lock()
        try:
            with self._sending:
                self._bells[number] = bell
                self.send(question)
            while number not in self._replies:
                if not self._read_for_all(lambda: number not in self._replies):
                    bell.acquire()
            return self._replies[number]
        finally:
            self._bells.pop(number, None)
            # A signal's handler may have raised.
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
                if on_reply or number in self._bells:
                    self._replies[number] = tag, reply
                if on_reply:
                    on_reply()
        finally:
            self._reading.release()
            for bell in list(self._bells.values()):
                with suppress(RuntimeError):
                    bell.release()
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
                raise EOFError("the line to the host is closed")
            self._received += piece

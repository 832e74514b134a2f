"""The interpreter's line to the parent. Each thread may have a question open on it."""

from __future__ import annotations

import itertools
import os
import time
from _thread import LockType, RLock, allocate_lock

from .library import suppress
from .wire import SIZE, Reader, Writer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Setup

REQUEST = b"R"


class Line:
    def __init__(self, setup: Setup, inbound: int, outbound: int) -> None:
        self._setup = setup
        self._inbound = inbound
        self._outbound = outbound
        self._received = bytearray()
        self._ids = itertools.count(1)
        # The main thread holds this between runs, so that no question is asked then.
        self._sending = RLock()
        self._sending.acquire()
        # Whichever thread holds this reads for all, and rings their bells when it lets go.
        self._reading = RLock()
        self._bells: dict[int, LockType] = {}
        self._replies: dict[int, tuple[bytes, Reader]] = {}

    def next_request(self) -> Reader:
        while True:
            message = self._receive()
            if message.tag() == REQUEST:
                return message

    def open(self) -> None:
        """Lets threads ask questions."""
        self._sending.release()

    def end_run(self, ending: Writer) -> None:
        """Holds new questions back, lets the open ones be answered, and sends `ending`."""
        self._sending.acquire()
        while self._bells:
            time.sleep(0.001)
        self.send(ending)

    def new_question(self) -> tuple[int, Writer]:
        number = next(self._ids)
        return number, Writer(b"q", self._setup).size(number)

    def ask(self, number: int, question: Writer) -> tuple[bytes, Reader]:
        """Returns the reply's tag and its fields."""
        bell = allocate_lock()
        try:
            with self._sending:
                self._bells[number] = bell
                self.send(question)
            while number not in self._replies:
                if not self._read_for_all(number):
                    bell.acquire()
            return self._replies[number]
        finally:
            self._bells.pop(number, None)
            if self._replies.pop(number, None) is None:
                # A signal's handler has raised.
                self.send(Writer(b"w", self._setup).size(number))

    def send(self, message: Writer) -> None:
        rest = memoryview(message.finish())
        with self._sending:
            while rest:
                rest = rest[os.write(self._outbound, rest) :]

    def _read_for_all(self, own: int) -> bool:
        """Returns `False` if another thread is reading."""
        if not self._reading.acquire(False):
            return False
        try:
            if own not in self._replies:
                reply = self._receive()
                tag, number = reply.tag(), reply.size()
                if number in self._bells:
                    self._replies[number] = tag, reply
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
            piece = os.read(self._inbound, min(missing, 1 << 16))
            if not piece:
                raise EOFError("the line to the host is closed")
            self._received += piece

"""The snippet's stdin, which is fetched from the host as it is read.

The kernel does not say when a pipe has a reader waiting, so a real one would have to be filled
ahead. Descriptor 0 is therefore `/dev/null`, and `open`, `os.read` and `sys.stdin` are redirected.
"""

from __future__ import annotations

import builtins
import io
import os
import sys
from _operator import index
from os import fstat, read
from os.path import samestat

from .recursion import headroom

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .channel import Channel

PATHS = ("/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")

# The most that one question asks for.
CHUNK_SIZE = 1 << 18


class Stdin:
    def __init__(self, channel: Channel, finish: Callable[[], object]) -> None:
        self._channel = channel
        self._finish = finish
        self._null = fstat(0)
        self._unread = bytearray()
        self._open: Any = io.open
        vars(builtins)["open"] = vars(io)["open"] = _Open(self._open, self._open_if_ours)
        vars(os)["read"] = self._read_descriptor

    def begin_run(self) -> None:
        """Each run of a session has a stdin of its own."""
        self._unread.clear()
        stream = self._open_if_ours(0, "r", -1, "utf-8", "surrogateescape", "\n")
        if stream:
            stream.buffer.raw.name = "<stdin>"
            if vars(sys).get("stdin") is vars(sys).get("__stdin__"):
                sys.stdin = stream
            vars(sys)["__stdin__"] = stream

    def read(self, size: int) -> bytes:
        if not self._is_ours():
            return read(0, size)
        if size and not self._unread:
            with headroom:
                number, question = self._channel.new_question()
                tag, reply = self._channel.ask(number, question.tag(b"i").size(CHUNK_SIZE))
                if tag != b"I":
                    self._finish()
                self._unread += reply.blob()
        piece = bytes(self._unread[:size])
        del self._unread[:size]
        return piece

    def _is_ours(self) -> bool:
        """False in a fork, and once the snippet has put a file of its own at descriptor 0."""
        try:
            return self._channel.is_ours() and samestat(fstat(0), self._null)
        except OSError:
            return False

    def _read_descriptor(self, descriptor: int, size: int, /) -> bytes:
        return self.read(size) if descriptor == 0 and index(size) > 0 else read(descriptor, size)

    def _open_if_ours(
        self,
        file: object,
        mode: str = "r",
        buffering: int = -1,
        encoding: str | None = None,
        errors: str | None = None,
        newline: str | None = None,
        *_: object,
        **__: object,
    ) -> Any:
        if mode not in ("r", "rt", "tr", "rb", "br") or not self._is_ours():
            return None
        raw = _Raw(self, file)
        if "b" in mode:
            return io.BufferedReader(raw) if buffering else raw
        text: Any = io.TextIOWrapper(io.BufferedReader(raw), encoding, errors, newline)
        text.mode = mode
        return text


class _Raw(io.RawIOBase):
    mode = "rb"

    def __init__(self, stdin: Stdin, name: object) -> None:
        self._stdin = stdin
        self.name = name

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 0

    def readinto(self, buffer: Any, /) -> int:
        view = memoryview(buffer).cast("B")
        piece = self._stdin.read(len(view))
        view[: len(piece)] = piece
        return len(piece)


class _Open:
    """Not a function, since libraries count on `open` not to become a method in a class."""

    def __init__(self, real: Any, open_stdin: Callable[..., object]) -> None:
        self.__wrapped__ = real
        self.__name__ = self.__qualname__ = "open"
        self.__module__, self.__doc__ = "io", real.__doc__
        self._open_stdin = open_stdin

    def __call__(self, /, file: Any, *args: Any, **kwargs: Any) -> object:
        try:
            path = os.fspath(file) if isinstance(file, os.PathLike) else file
            is_stdin = path == 0 if isinstance(path, int) else type(path) is str and path in PATHS
            stream = self._open_stdin(file, *args, **kwargs) if is_stdin else None
            return stream or self.__wrapped__(file, *args, **kwargs)
        except OSError as error:
            # From Python 3.11 on, this keeps our frame out of tracebacks.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def __reduce__(self) -> str:
        return "open"

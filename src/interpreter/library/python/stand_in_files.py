"""`open`, `input` and `FileIO`, on the run's own files. The buffers above them are the real ones."""

from __future__ import annotations

import _io
import _weakref
import sys

import _snipbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FLAGS = {"r": 0, "w": 0o1100, "x": 0o300, "a": 0o2100}
TYPE_BITS, FOLDER = 0o170000, 0o040000
BUFFER_SIZE = 32 << 10
# Files are flushed after all else that happens at a run's end.
FLUSHING_RANK = 2

# Weak references to what `open` gave for writing, by descriptor.
writers: dict[int, Any] = {}
# Read through the dict, since reading `sys.stdin` would create it.
sys_members = vars(sys)


class FileIO(_io._RawIOBase):
    __module__ = "_io"
    _fd = -1

    def __init__(
        self, file: Any, mode: str = "r", closefd: bool = True, opener: Any = None
    ) -> None:
        kind = mode.replace("b", "", 1).replace("+", "", 1)
        if kind not in FLAGS:
            raise ValueError(
                "Must have exactly one of create/read/write/append mode and at most one plus"
            )
        self._reads, self._writes = kind == "r" or "+" in mode, kind != "r" or "+" in mode
        flags = FLAGS[kind] | (2 if "+" in mode else self._writes)
        if isinstance(file, int):
            if file < 0:
                raise ValueError("negative file descriptor")
            fd = file
        elif not closefd:
            raise ValueError("Cannot use closefd=False with file name")
        else:
            fd = opener(file, flags) if opener else _snipbox.open(file, flags, 0o644)
        file_type = _snipbox.fstat(fd)[0] & TYPE_BITS
        if file_type == FOLDER:
            if fd is not file:
                _snipbox.close(fd)
            raise error("EISDIR", file)
        self._fd, self._seeks, self.name, self.closefd = fd, file_type == 0o100000, file, closefd
        self.mode = ("r" if kind == "w" and self._reads else kind) + "b" + "+" * ("+" in mode)
        if kind == "a" and self._seeks:
            _snipbox.lseek(fd, 0, 2)

    def __repr__(self) -> str:
        details = f"name={self.name!r} mode={self.mode!r} closefd={self.closefd}"
        return f"<_io.FileIO {'[closed]' if self.closed else details}>"

    def __getstate__(self) -> object:
        raise TypeError("cannot pickle '_io.FileIO' instances")

    def fileno(self) -> int:
        if self._fd < 0:
            raise ValueError("I/O operation on closed file")
        return self._fd

    def readable(self) -> bool:
        return self.fileno() >= 0 and self._reads

    def writable(self) -> bool:
        return self.fileno() >= 0 and self._writes

    def seekable(self) -> bool:
        return self.fileno() >= 0 and self._seeks

    def read(self, size: int | None = -1, /) -> bytes:
        if not self.readable():
            raise _io.UnsupportedOperation("File not open for reading")
        if size is not None and size >= 0:
            return _snipbox.read(self._fd, size)
        return b"".join(iter(lambda: _snipbox.read(self._fd, sys.maxsize), b""))

    def readall(self) -> bytes:
        return FileIO.read(self)

    def readinto(self, buffer: Any, /) -> int:
        room = memoryview(buffer).cast("B")
        data = FileIO.read(self, len(room))
        room[: len(data)] = data
        return len(data)

    def write(self, data: Any, /) -> int:
        if not self.writable():
            raise _io.UnsupportedOperation("File not open for writing")
        return _snipbox.write(self._fd, data)

    def seek(self, offset: int, whence: int = 0, /) -> int:
        return _snipbox.lseek(self.fileno(), offset, whence)

    def tell(self) -> int:
        return _snipbox.lseek(self.fileno(), 0, 1)

    def truncate(self, size: int | None = None, /) -> int:
        if not self.writable():
            raise _io.UnsupportedOperation("File not open for writing")
        size = self.tell() if size is None else size
        _snipbox.ftruncate(self._fd, size)
        return size

    def close(self) -> None:
        try:
            super().close()
        finally:
            fd, self._fd = self._fd, -1
            if fd >= 0 and self.closefd:
                _snipbox.close(fd)


def error(name: str, *path: object) -> OSError:
    import errno

    return OSError(getattr(errno, name), _snipbox.strerror(getattr(errno, name)), *path)


def check_options(mode: str, encoding: object, errors: object, newline: object) -> None:
    if not isinstance(mode, str):
        raise TypeError(f"open() argument 'mode' must be str, not {type(mode).__name__}")
    if mode.strip("rwxabt+") or len(set(mode)) < len(mode):
        raise ValueError(f"invalid mode: {mode!r}")
    if "b" in mode and "t" in mode:
        raise ValueError("can't have text and binary mode at once")
    if len(mode.replace("b", "").replace("t", "").replace("+", "")) > 1:
        raise ValueError("must have exactly one of create/read/write/append mode")
    if "b" in mode:
        for name, option in (
            ("an encoding", encoding),
            ("an errors", errors),
            ("a newline", newline),
        ):
            if option is not None:
                raise ValueError(f"binary mode doesn't take {name} argument")


def open(
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: Any = None,
) -> Any:
    check_options(mode, encoding, errors, newline)
    if buffering == 0 and "b" not in mode:
        raise ValueError("can't have unbuffered text I/O")
    if hasattr(type(file), "__fspath__"):
        file = file.__fspath__()
    raw = FileIO(file, mode.replace("t", ""), closefd, opener)
    stream: Any = raw
    try:
        if buffering != 0:
            buffered: Any = _io.BufferedReader if "r" in mode else _io.BufferedWriter
            buffered = _io.BufferedRandom if "+" in mode else buffered
            stream = buffered(raw, buffering if buffering > 1 else BUFFER_SIZE)
        if "b" not in mode:
            encoding = "utf-8" if encoding in (None, "locale") else encoding
            stream = _io.TextIOWrapper(stream, encoding, errors, newline, buffering == 1)
            stream.mode = mode
    except BaseException:
        stream.close()
        raise
    link = _weakref.ref(stream)
    _snipbox.spare_on_stop(raw._fd, link)
    if raw._writes:
        writers[raw._fd] = link
        _snipbox.at_end(FLUSHING_RANK, end_run)
    return stream


def open_stdin() -> None:
    raw = FileIO(0, closefd=False)
    raw.name = "<stdin>"
    buffered: Any = _io.BufferedReader(raw, BUFFER_SIZE)  # type: ignore[type-var,unused-ignore]
    stdin: Any = _io.TextIOWrapper(buffered, "utf-8", "surrogateescape", "\n")
    stdin.mode = "r"
    sys_members.setdefault("stdin", sys_members.setdefault("__stdin__", stdin))
    _snipbox.at_end(FLUSHING_RANK, end_run)


def forget_stdin() -> None:
    # The session's next run has a stdin of its own.
    stdin = sys_members.pop("__stdin__", None)
    if stdin is not None and sys_members.get("stdin") is stdin:
        del sys.stdin


def end_run() -> None:
    forget_stdin()
    for link in list(writers.values()):
        try:
            link().flush()
        except (AttributeError, ValueError):
            pass  # It is gone, or closed.


def _after_stop() -> None:
    forget_stdin()
    for link in list(writers.values()):
        try:
            try:
                link().flush()
            except OSError:
                # A limit has refused its bytes, which must not be written during a later run.
                link().close()
        except (AttributeError, OSError, ValueError):
            pass  # It is gone, or closed.


def input(prompt: object = "", /) -> str:
    if prompt != "":
        sys.stdout.write(str(prompt))
        sys.stdout.flush()
    line: str = sys.stdin.readline()
    if not line:
        raise EOFError("EOF when reading a line")
    return line.removesuffix("\n")

"""The base of the real `os` module: the run's own files, one user and no other processes."""

from __future__ import annotations

import _snipbox
from _snipbox import close, dup, ftruncate, getcwd, lseek, read, strerror, urandom, write  # noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

F_OK, X_OK, W_OK, R_OK = 0, 1, 2, 4
O_RDONLY, O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND = (
    0,
    1,
    2,
    0o100,
    0o200,
    0o1000,
    0o2000,
)
O_NONBLOCK, O_CLOEXEC = 0o4000, 0o2000000
EX_OK = 0

environ: dict[bytes, bytes] = {}
error = OSError

_TYPE_BITS, _FOLDER, _FILE, _LINK = 0o170000, 0o040000, 0o100000, 0o120000
_USER = 1000
_have_functions: list[str] = []
_umask = 0o022


def _field(index: int) -> property:
    return property(lambda self: self[index])


class stat_result(tuple):  # type: ignore[type-arg]
    __module__ = "os"
    st_mode, st_ino, st_dev, st_nlink, st_uid, st_gid, st_size = map(_field, range(7))
    st_atime_ns = st_mtime_ns = st_ctime_ns = st_rdev = 0
    st_blksize = 4096
    st_blocks = property(lambda self: (self[6] + 511) // 512)
    st_atime = property(lambda self: self.st_atime_ns / 1e9 or self[7])
    st_mtime = property(lambda self: self.st_mtime_ns / 1e9 or self[8])
    st_ctime = property(lambda self: self.st_ctime_ns / 1e9 or self[9])

    def __repr__(self) -> str:
        names = ["mode", "ino", "dev", "nlink", "uid", "gid", "size", "atime", "mtime", "ctime"]
        fields = (f"st_{name}={value}" for name, value in zip(names, self))
        return f"os.stat_result({', '.join(fields)})"


class terminal_size(tuple):  # type: ignore[type-arg]
    __module__ = "os"
    columns, lines = _field(0), _field(1)

    def __repr__(self) -> str:
        return f"os.terminal_size(columns={self[0]}, lines={self[1]})"


def _stat_result(fields: tuple[int, ...]) -> Any:
    mode, inode, device, links, size, accessed, modified = fields
    times = accessed // 10**9, modified // 10**9, modified // 10**9
    result = stat_result((mode, inode, device, links, _USER, _USER, size, *times))
    result.st_atime_ns, result.st_mtime_ns, result.st_ctime_ns = accessed, modified, modified
    return result


def _refuse_folder_descriptors(*descriptors: int | None) -> None:
    if any(descriptor is not None for descriptor in descriptors):
        raise NotImplementedError("dir_fd unavailable on this platform")


def fspath(path: Any) -> Any:
    if isinstance(path, (str, bytes)):
        return path
    if getattr(type(path), "__fspath__", None) is None:
        raise TypeError(f"expected str, bytes or os.PathLike object, not {type(path).__name__}")
    text = path.__fspath__()
    if not isinstance(text, (str, bytes)):
        name, wrong = type(path).__name__, type(text).__name__
        raise TypeError(f"expected {name}.__fspath__() to return str or bytes, not {wrong}")
    return text


def stat(path: Any, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> Any:
    if dir_fd is not None:
        _refuse_folder_descriptors(dir_fd)
    if isinstance(path, int):
        return fstat(path)
    return _stat_result(_snipbox.stat(path, bool(follow_symlinks)))


def lstat(path: Any, *, dir_fd: int | None = None) -> Any:
    return stat(path, dir_fd=dir_fd, follow_symlinks=False)


def fstat(fd: int) -> Any:
    return _stat_result(_snipbox.fstat(fd))


def access(
    path: Any, mode: int, *, effective_ids: bool = False, follow_symlinks: bool = True
) -> bool:
    try:
        return _snipbox.stat(path, bool(follow_symlinks))[0] >> 6 & mode == mode
    except OSError:
        return False


class DirEntry:
    __slots__ = ("_type", "name", "path")
    __class_getitem__ = classmethod(type(list[int]))  # type: ignore[var-annotated,unused-ignore]

    def __init__(self, folder: Any, name: Any, file_type: int) -> None:
        slash = "/" if isinstance(folder, str) else b"/"
        self.name, self._type = name, file_type
        self.path = folder + name if folder.endswith(slash) else folder + slash + name

    def __fspath__(self) -> Any:
        return self.path

    def __repr__(self) -> str:
        return f"<DirEntry {self.name!r}>"

    def _is(self, file_type: int, follows: bool) -> bool:
        if not follows or self._type != _LINK:
            return self._type == file_type
        try:
            return _snipbox.stat(self.path, True)[0] & _TYPE_BITS == file_type
        except FileNotFoundError:
            return False

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(_FOLDER, follow_symlinks)

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return self._is(_FILE, follow_symlinks)

    def is_symlink(self) -> bool:
        return self._type == _LINK

    def is_junction(self) -> bool:
        return False

    def inode(self) -> int:
        return _snipbox.stat(self.path, False)[1]

    def stat(self, *, follow_symlinks: bool = True) -> Any:
        return stat(self.path, follow_symlinks=follow_symlinks)


class _Entries:
    def __init__(self, entries: list[DirEntry]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> _Entries:
        return self

    def __next__(self) -> DirEntry:
        return next(self._entries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())


def _like(path: Any, text: str) -> Any:
    return text.encode() if isinstance(path, bytes) else text


def scandir(path: Any = None) -> _Entries:
    path = "." if path is None else fspath(path)
    return _Entries(
        [DirEntry(path, _like(path, name), bits) for name, bits in _snipbox.list_folder(path)]
    )


def listdir(path: Any = None) -> list[Any]:
    path = "." if path is None else fspath(path)
    return [_like(path, name) for name, _ in _snipbox.list_folder(path)]


def readlink(path: Any, *, dir_fd: int | None = None) -> Any:
    _refuse_folder_descriptors(dir_fd)
    return _like(fspath(path), _snipbox.readlink(path))


def open(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
    _refuse_folder_descriptors(dir_fd)
    return _snipbox.open(path, flags, mode & ~_umask)


def mkdir(path: Any, mode: int = 0o777, *, dir_fd: int | None = None) -> None:
    _refuse_folder_descriptors(dir_fd)
    _snipbox.mkdir(path, mode & ~_umask)


def rmdir(path: Any, *, dir_fd: int | None = None) -> None:
    _refuse_folder_descriptors(dir_fd)
    _snipbox.rmdir(path)


def unlink(path: Any, *, dir_fd: int | None = None) -> None:
    _refuse_folder_descriptors(dir_fd)
    _snipbox.unlink(path)


def rename(
    src: Any, dst: Any, *, src_dir_fd: int | None = None, dst_dir_fd: int | None = None
) -> None:
    _refuse_folder_descriptors(src_dir_fd, dst_dir_fd)
    _snipbox.rename(src, dst)


remove, replace = unlink, rename


def link(src: Any, dst: Any, *, follow_symlinks: bool = True) -> None:
    _snipbox.link(src, dst)


def symlink(
    src: Any, dst: Any, target_is_directory: bool = False, *, dir_fd: int | None = None
) -> None:
    _refuse_folder_descriptors(dir_fd)
    _snipbox.symlink(src, dst)


def _changes_a_link(path: Any, follow_symlinks: bool) -> bool:
    """Whether a change would apply to a link itself, whose mode and times never change."""
    return not follow_symlinks and _snipbox.stat(path, False)[0] & _TYPE_BITS == _LINK


def chmod(path: Any, mode: int, *, follow_symlinks: bool = True) -> None:
    if not _changes_a_link(path, follow_symlinks):
        _snipbox.chmod(path, mode)


def utime(path: Any, times: Any = None, *, ns: Any = None, follow_symlinks: bool = True) -> None:
    if times is not None and ns is not None:
        raise ValueError("utime: you may specify either 'times' or 'ns' but not both")
    if times is not None:
        if not isinstance(times, tuple) or len(times) != 2:
            raise TypeError("utime: 'times' must be either a tuple of two ints or None")
        ns = [int(time // 1) * 10**9 + int(time % 1 * 1e9) for time in times]
    elif ns is None:
        from time import time_ns

        ns = [time_ns()] * 2
    if not _changes_a_link(path, follow_symlinks):
        _snipbox.utime(path, *ns)


def truncate(path: Any, length: int) -> None:
    fd = dup(path) if isinstance(path, int) else open(path, O_WRONLY)
    try:
        ftruncate(fd, length)
    finally:
        close(fd)


def chdir(path: Any) -> None:
    _snipbox.chdir(path)


def getcwdb() -> bytes:
    return getcwd().encode()


def umask(mask: int, /) -> int:
    global _umask
    old, _umask = _umask, mask & 0o777
    return old


def fsync(fd: Any) -> None:
    fstat(fd if isinstance(fd, int) else fd.fileno())


def isatty(fd: int, /) -> bool:
    return False


def get_terminal_size(fd: int = 1, /) -> terminal_size:
    from errno import ENOTTY

    raise OSError(ENOTTY, strerror(ENOTTY))


def putenv(name: object, value: object, /) -> None:
    pass


def unsetenv(name: object, /) -> None:
    pass


def getuid() -> int:
    return _USER


geteuid = getgid = getegid = getuid


def getpid() -> int:
    return 1


def cpu_count() -> int:
    return 1


__all__ = [
    name for name in dir() if name[0] != "_" and name not in ("TYPE_CHECKING", "annotations")
]

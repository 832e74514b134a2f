"""A path's `parser` would be a real module."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(pathlib: Any) -> None:
    from types import SimpleNamespace

    names = ["altsep", "isabs", "join", "normcase", "sep", "split", "splitdrive", "splitext", "splitroot"]

    def parser(module: Any, *more: str) -> object:
        return SimpleNamespace(**{name: getattr(module, name) for name in (*names, *more)})

    posix, windows = parser(pathlib.posixpath), parser(pathlib.ntpath, "isreserved")
    pathlib.posixpath = pathlib.PurePath.parser = pathlib.PurePosixPath.parser = posix
    pathlib.PureWindowsPath.parser = windows

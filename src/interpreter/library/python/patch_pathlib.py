"""Replaces a path's `parser`, which would be a real module whose functions need not be granted."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(pathlib: Any) -> None:
    from types import SimpleNamespace

    names = ["altsep", "isabs", "join", "normcase", "sep", "split", "splitdrive", "splitext", "splitroot"]

    def hidden(member: Any) -> object:
        return (lambda *paths: member(*paths)) if callable(member) else member

    def parser(module: Any, *more: str) -> object:
        return SimpleNamespace(**{name: hidden(getattr(module, name)) for name in (*names, *more)})

    posix, windows = parser(pathlib.posixpath), parser(pathlib.ntpath, "isreserved")
    pathlib.posixpath = pathlib.PurePath.parser = pathlib.PurePosixPath.parser = posix
    pathlib.PureWindowsPath.parser = windows

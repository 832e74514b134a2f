"""A subclass of `redirect_stdout` can name any attribute of `sys` to read and replace."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(contextlib: Any) -> None:
    from _snipbox import note_global

    members = vars(contextlib.sys)

    def stream(name: str) -> property:
        def change(_: object, new: object) -> None:
            note_global(members, name)
            members[name] = new

        return property(None, change)

    class Streams:
        __slots__ = ()
        stdout, stderr = stream("stdout"), stream("stderr")

        def __getattribute__(self, name: str) -> Any:
            if name not in ("stdout", "stderr", "exception", "exc_info") or name not in members:
                raise AttributeError(name)
            return members[name]

    contextlib.sys = Streams()

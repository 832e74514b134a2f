"""A subclass of `redirect_stdout` can name any attribute of `sys` to read and replace."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(contextlib: Any) -> None:
    sys = contextlib.sys

    def stream(name: str) -> property:
        return property(lambda _: getattr(sys, name), lambda _, new: setattr(sys, name, new))

    class Streams:
        __slots__ = ()
        stdout, stderr = stream("stdout"), stream("stderr")

        def __getattribute__(self, name: str) -> Any:
            if name not in ("stdout", "stderr", "exception", "exc_info"):
                raise AttributeError(name)
            return getattr(sys, name)

    contextlib.sys = Streams()

"""Hides `sys`, of which a subclass of `redirect_stdout` could read and replace any attribute."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(contextlib: Any) -> None:
    from _entered import exit_after_stop  # type: ignore[import-not-found]
    from _snipbox import record_global

    exit_after_stop(contextlib.chdir)
    members = vars(contextlib.sys)

    def stream(name: str) -> property:
        def change(_: object, new: object) -> None:
            record_global(members, name)
            members[name] = new

        return property(None, change)

    class Streams:
        __slots__ = ()
        stdout, stderr = stream("stdout"), stream("stderr")

        def __getattribute__(self, name: str) -> Any:
            # A subclass of `str` could pass for one name here and for another in `members`.
            if type(name) is str:
                if name in ("exception", "exc_info"):
                    return lambda: members[name]()
                if name in ("stdout", "stderr") and name in members:
                    return members[name]
            raise AttributeError(name)

    contextlib.sys = Streams()

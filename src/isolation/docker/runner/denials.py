"""Exceptions that the allowlist causes, marked so that they can be told from a snippet's own."""

from __future__ import annotations

from .recursion import headroom

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from .channel import Channel

    Error = TypeVar("Error", bound=BaseException)

BUILTIN, MODULE, ATTRIBUTE = b"b", b"m", b"a"

MAX_DENIALS = 100
MAX_NAME = 500

_MARK = "<denial>"


class Denial:
    def __init__(self, kind: bytes, name: str) -> None:
        self.kind = kind
        self.name = name


class DeniedImport(ModuleNotFoundError):
    """Shown and pickled as `ImportError`, but `except ModuleNotFoundError` catches it too."""

    def __reduce__(self) -> tuple[object, ...]:
        return ImportError, self.args, vars(self)


DeniedImport.__module__ = "builtins"
DeniedImport.__name__ = DeniedImport.__qualname__ = "ImportError"


class DenialLog:
    """Reports each denial to the host, caught or not, once in a run."""

    def __init__(self) -> None:
        self._channel: Channel | None = None
        self._reported: set[tuple[bytes, str]] = set()

    def begin_run(self, channel: Channel) -> None:
        self._channel = channel
        self._reported.clear()

    def add(self, kind: bytes, name: str) -> None:
        channel, name = self._channel, name[:MAX_NAME]
        if channel and (kind, name) not in self._reported and len(self._reported) < MAX_DENIALS:
            self._reported.add((kind, name))
            with headroom:
                if channel.is_ours():
                    channel.send(channel.new_message(b"d").tag(kind).text(name))


log = DenialLog()


def denied(error: Error, kind: bytes, name: str) -> Error:
    log.add(kind, name)
    # A plain tuple, so that the exception can still be pickled.
    vars(error)[_MARK] = (kind, name)
    return error


def denied_import(name: str) -> ImportError:
    return denied(DeniedImport(f"import of {name!r} is not allowed", name=name), MODULE, name)


def denial_of(error: BaseException) -> Denial | None:
    mark = vars(error).get(_MARK)
    return Denial(*mark) if mark else None

"""Exceptions that the allowlist causes, marked so that they can be told from a snippet's own."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    Error = TypeVar("Error", bound=BaseException)

BUILTIN, MODULE, ATTRIBUTE = b"b", b"m", b"a"

_MARK = "<denial>"


class Denial:
    def __init__(self, kind: bytes, name: str) -> None:
        self.kind = kind
        self.name = name


def denied(error: Error, kind: bytes, name: str) -> Error:
    # A plain tuple, so that the exception can still be pickled.
    vars(error)[_MARK] = (kind, name)
    return error


def denial_of(error: BaseException) -> Denial | None:
    mark = vars(error).get(_MARK)
    return Denial(*mark) if mark else None

"""Exceptions that the allowlist causes, marked so that they can be told from a snippet's own."""

from __future__ import annotations

from typing import NamedTuple, TypeVar

BUILTIN, MODULE, ATTRIBUTE = b"b", b"m", b"a"

_MARK = "<denial>"

Error = TypeVar("Error", bound=BaseException)


class Denial(NamedTuple):
    kind: bytes
    name: str


def denied(error: Error, kind: bytes, name: str) -> Error:
    # A plain tuple, so that the exception can still be pickled.
    vars(error)[_MARK] = (kind, name)
    return error


def denial_of(error: BaseException) -> Denial | None:
    mark = vars(error).get(_MARK)
    return Denial(*mark) if mark else None

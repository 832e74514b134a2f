"""Exceptions that the allowlist causes, marked so that they can be told from a snippet's own."""

from __future__ import annotations

from .depth import headroom

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from .line import Line

    Error = TypeVar("Error", bound=BaseException)

BUILTIN, MODULE, ATTRIBUTE = b"b", b"m", b"a"

MOST_DENIALS = 100
LONGEST_NAME = 500

_MARK = "<denial>"


class Denial:
    def __init__(self, kind: bytes, name: str) -> None:
        self.kind = kind
        self.name = name


class DeniedImport(ModuleNotFoundError):
    """It goes by the name `ImportError`."""

    def __reduce__(self) -> tuple[object, ...]:
        return ImportError, self.args, vars(self)


DeniedImport.__module__ = "builtins"
DeniedImport.__name__ = DeniedImport.__qualname__ = "ImportError"


class Log:
    """Tells the parent of each denial, caught or not, once in a run."""

    def __init__(self) -> None:
        self._line: Line | None = None
        self._told: set[tuple[bytes, str]] = set()

    def begin_run(self, line: Line) -> None:
        self._line = line
        self._told.clear()

    def add(self, kind: bytes, name: str) -> None:
        line, name = self._line, name[:LONGEST_NAME]
        if line and (kind, name) not in self._told and len(self._told) < MOST_DENIALS:
            self._told.add((kind, name))
            with headroom:
                if line.is_ours():
                    line.send(line.new_message(b"d").tag(kind).text(name))


log = Log()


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

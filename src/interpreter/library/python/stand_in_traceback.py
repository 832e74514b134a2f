"""The parts of `traceback` that give text. The real one hands out frames and reads files."""

from __future__ import annotations

import sys

import _snipbox

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TextIO


def format_exception(exc: Any, /, value: Any = None, *details: Any, **options: Any) -> list[str]:
    raised = exc if value is None else value
    if raised is None:
        return ["NoneType: None\n"]
    return _snipbox.format_exception(raised).splitlines(keepends=True)


def format_exception_only(exc: Any, /, value: Any = None) -> list[str]:
    raised = exc if value is None else value
    name = type(raised).__qualname__
    notes = [f"{note}\n" for note in getattr(raised, "__notes__", ())]
    return [f"{name}: {raised}\n" if str(raised) else f"{name}\n", *notes]


def format_exc(limit: int | None = None, chain: bool = True) -> str:
    return "".join(format_exception(sys.exception()))


def print_exception(
    exc: Any, /, value: Any = None, *details: Any, file: TextIO | None = None, **options: Any
) -> None:
    (file or sys.stderr).write("".join(format_exception(exc, value)))


def print_exc(limit: int | None = None, file: TextIO | None = None, chain: bool = True) -> None:
    print_exception(sys.exception(), file=file)

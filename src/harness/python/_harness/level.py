"""What differs between levels. Docker's runner has `harness_level.py` in this file's place."""

from __future__ import annotations

import _snipbox  # type: ignore[import-not-found,unused-ignore]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def begin_tests(
    main: object,
    checks: object,
    fill_gap: Callable[[str], object],
    judge: Callable[..., object],
    imports: list[str],
) -> None:
    """Before the program is imported. `judge` stands in for the methods in its `names`."""
    _snipbox.begin_tests(main, checks, fill_gap, judge, imports)


def run_tests(variables: dict[str, object], entry_point: str | None) -> None:
    """Runs the tests with these locals, and without a builtin named as the entry point."""
    _snipbox.run_tests(variables, entry_point)


def import_granted(name: str) -> Any:
    """The module as the tests get it, or the program if there are none. `None` if it is denied."""
    return _snipbox.import_granted(name)


def import_runner(name: str) -> Any:
    """All of `unittest` or `doctest`, if the allowlist grants some of it."""
    if import_granted(name) is None:
        return None
    if name == "doctest":
        import doctest

        return doctest
    import unittest

    return unittest


def is_granted(module: str, name: str) -> bool:
    return bool(_snipbox.is_granted(module, name))


def for_tests(value: object) -> object:
    """The tests' own view of a module in place of the program's. Any other value is unchanged."""
    return _snipbox.view_for_tests(value)


def for_program(value: object) -> object:
    return _snipbox.view_for_program(value)


def is_program_calling() -> bool:
    """Whether there are tests, and the innermost frame that is not the library's is not theirs."""
    return bool(_snipbox.is_program_calling())


def is_program_class(cls: type) -> bool:
    return bool(_snipbox.is_program_class(cls))


def library_change() -> str | None:
    """The first thing that the program has replaced, of those that it shares with the tests."""
    change: str | None = _snipbox.library_change()
    return change


def program_lines(error: BaseException) -> list[int]:
    """The lines of the program's frames that `error` has left, outermost first."""
    return list(_snipbox.program_lines(error))

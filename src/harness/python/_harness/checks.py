"""Counts the checks that run, and keeps each failure, whoever catches it afterwards."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Failed(Exception):
    """The program fails, for a reason that is no exception of its own or of the tests."""


def is_skip(error: BaseException) -> bool:
    return any(cls.__name__ in ("SkipTest", "Skipped") for cls in type(error).__mro__)


def is_clean_exit(error: BaseException) -> bool:
    return isinstance(error, SystemExit) and (
        error.code is None or (isinstance(error.code, int) and error.code == 0)
    )


class Checks:
    """The marks that `src/harness/marks.rs` puts into the tests call these methods."""

    def __init__(self, has_marks: bool) -> None:
        # Without marks, the tests are the program's own, and so is every skip.
        self.has_marks = has_marks
        self.ran = 0
        # The tests' own skips that no runner has reported yet.
        self.unreported_skips = 0
        self._failures: list[BaseException] = []
        # The skips and the successful exits that the tests raised themselves.
        self._endings: list[BaseException] = []
        # The results of `assertRaises(AssertionError)`, which will hold what they caught.
        self._expectations: list[object] = []

    def count(self) -> bool:
        self.ran += 1
        return True

    def count_in_handler(self) -> bool:
        """A check in an `except` block decides in place of the one whose failure was caught."""
        self.forgive(sys.exc_info()[1])
        return self.count()

    def fail(self, *message: object) -> None:
        self._failures.append(AssertionError(*message))
        raise self._failures[-1]

    def raising(self, error: Any) -> object:
        if isinstance(error, type) and issubclass(error, BaseException):
            error = error()
        if isinstance(error, AssertionError):
            self._failures.append(error)
        elif isinstance(error, BaseException) and error.__traceback__ is None:
            self._note_ending(error)
        return error

    def swallow(self, caught: type = BaseException) -> type:
        """For the class in a runner's `except`."""
        error = sys.exc_info()[1]
        if error is not None:
            self.record(error)
        return caught

    def assertion(self, function: Any) -> object:
        return self._watch_assertion(function, self.count)

    def assertion_in_handler(self, function: Any) -> object:
        return self._watch_assertion(function, self.count_in_handler)

    def ending(self, function: Any) -> object:
        """For a function by which the tests skip or exit."""

        def end(*args: object, **kwargs: object) -> object:
            try:
                return function(*args, **kwargs)
            except BaseException as error:
                self._note_ending(error)
                raise

        return end

    def runner(self, main: Any) -> object:
        """For `unittest.main`. Its status says nothing new, and is not 0 if it found no tests."""

        def run(*args: object, **kwargs: object) -> object:
            try:
                return main(*args, **kwargs)
            except SystemExit as error:
                self._endings.append(error)
                raise

        return run

    def record(self, error: BaseException) -> None:
        """Takes an exception that has ended a test."""
        if not any(error is ending for ending in self._endings):
            self._failures.append(error)

    def forgive(self, error: object) -> None:
        self._failures = [failure for failure in self._failures if failure is not error]

    def first_failure(self) -> BaseException | None:
        for context in self._expectations:
            self.forgive(getattr(context, "exception", None))
            self.forgive(getattr(getattr(context, "excinfo", None), "value", None))
        return self._failures[0] if self._failures else None

    def _note_ending(self, error: BaseException) -> None:
        if is_skip(error):
            self.unreported_skips += 1
            self._endings.append(error)
        elif is_clean_exit(error):
            self._endings.append(error)

    def _watch_assertion(self, function: Any, count: Callable[[], bool]) -> object:
        def check(*args: object, **kwargs: object) -> object:
            count()
            known = len(self._failures)
            try:
                result = function(*args, **kwargs)
            except AssertionError as error:
                self._failures.append(error)
                raise
            if args and args[0] is AssertionError:
                del self._failures[known:]
                self._expectations.append(result)
            return result

        return check if callable(function) else function

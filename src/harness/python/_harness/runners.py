"""Watches what `unittest` and `doctest` report, whoever runs them and whatever they print."""

from __future__ import annotations

from .checks import Failed
from .level import is_program_calling

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .checks import Checks


def watch_unittest(unittest: Any, checks: Checks, started: set[tuple[type, str]]) -> None:
    """Adds the class and the method's name of each test that starts to `started`."""

    def start(test: Any) -> None:
        started.add((type(test), getattr(test, "_testMethodName", "")))

    def fail(_test: object, details: Any) -> None:
        if details is not None:
            checks.record(details[1])

    def skip(test: Any, reason: object) -> None:
        method = getattr(test, getattr(test, "_testMethodName", ""), None)
        if any(getattr(owner, "__unittest_skip__", False) for owner in (type(test), method)):
            return
        if checks.unreported_skips:
            checks.unreported_skips -= 1
        else:
            checks.record(Failed(f"the program skipped {test}"))

    def succeed_unexpectedly(test: object) -> None:
        checks.record(Failed(f"{test} was expected to fail"))

    result = unittest.TestResult
    result.startTest = _observed(result.startTest, start)
    result.addError = _observed(result.addError, fail)
    result.addFailure = _observed(result.addFailure, fail)
    result.addSubTest = _observed(result.addSubTest, lambda test, _, details: fail(test, details))
    result.addExpectedFailure = _observed(
        result.addExpectedFailure, lambda _, details: checks.forgive(details[1])
    )
    result.addUnexpectedSuccess = _observed(result.addUnexpectedSuccess, succeed_unexpectedly)
    if checks.has_marks:
        result.addSkip = _observed(result.addSkip, skip)


def watch_doctest(doctest: Any, checks: Checks) -> None:
    original = doctest.DocTestRunner.run

    def run(runner: object, test: Any, *args: object, **kwargs: object) -> object:
        results = original(runner, test, *args, **kwargs)
        if not is_program_calling():
            # Since 3.13, the examples that were skipped count as attempted.
            checks.ran += results.attempted - getattr(results, "skipped", 0)
            if results.failed:
                checks.record(Failed(f"a doctest example of {test.name} failed"))
        return results

    doctest.DocTestRunner.run = run


def _observed(method: Callable[..., object], observe: Callable[..., None]) -> Callable[..., object]:
    def observed(result: object, *args: object, **kwargs: object) -> object:
        if not is_program_calling():
            observe(*args, *kwargs.values())
        return method(result, *args, **kwargs)

    return observed

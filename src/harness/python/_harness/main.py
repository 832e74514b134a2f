"""What happens before and after the program runs, for each kind of harness.

`prepare` returns a function for afterwards. That gets the program's last expression and the
exception that ended it, if any. It returns the report that `src/harness/mod.rs` reads, or raises
the exception that the program failed by.
"""

from __future__ import annotations

from .checks import Checks, Failed, is_clean_exit, is_skip
from .collection import Collection, awaited, new_definitions
from .comparisons import Judge
from .data import as_data
from .level import (
    begin_tests,
    import_granted,
    import_runner,
    is_granted,
    library_change,
    program_lines,
    run_tests,
)
from .namespaces import Gaps, find_entry_point, new_main
from .runners import watch_doctest, watch_unittest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .settings import Settings

    Report = tuple[str, object]
    Finish = Callable[[object, BaseException | None], Report]


def prepare(kind: str, settings: Settings, program: dict[str, Any]) -> Finish:
    finish = {"alone": _alone, "call": _call, "test": _test}[kind](settings, program)

    def report(value: object, error: BaseException | None) -> Report:
        try:
            return finish(value, error)
        except Failed as failure:
            return "failed", str(failure)
        except SystemExit as ending:
            if is_clean_exit(ending):
                return "failed", "the program exited before it was checked"
            raise

    return report


def _alone(settings: Settings, _program: dict[str, Any]) -> Finish:
    checks = Checks(has_marks=False)
    _watch_runners(settings, checks, set())

    def finish(value: object, error: BaseException | None) -> Report:
        if error is None or isinstance(error, SystemExit):
            _raise_any(checks.first_failure())
        if error is not None and is_clean_exit(error):
            return "exited", program_lines(error)
        _raise_any(error)
        return "passed", value

    return finish


def _call(settings: Settings, program: dict[str, Any]) -> Finish:
    wanted = settings["entry_point"] or ""
    for path, name in settings["implied"]:
        # The function that is called must be the program's.
        if name != wanted and (module := import_granted(path)) is not None:
            if name == path:
                program.setdefault(name, module)
            elif is_granted(path, name) and hasattr(module, name):
                program.setdefault(name, getattr(module, name))

    def finish(_value: object, error: BaseException | None) -> Report:
        _raise_any(error)
        function = find_entry_point(program, wanted)
        return "passed", as_data(awaited(function(*settings["args"])))

    return finish


def _test(settings: Settings, program: dict[str, Any]) -> Finish:
    checks, gaps, judge = Checks(has_marks=True), Gaps(program, settings), Judge()
    main = new_main(gaps)
    collection = Collection(vars(main), program, settings["functions"], checks)
    unittest = _watch_runners(settings, checks, collection.started)
    begin_tests(main, checks, gaps.fill, judge, settings["imports"])

    def finish(_value: object, error: BaseException | None) -> Report:
        _raise_any(error)
        _refuse_changes()
        gaps.infer_entry_point()
        reads_variables = settings["quoted_names"] is not None
        if reads_variables:
            vars(main).update(gaps.quoted_functions())
        try:
            run_tests(new_definitions(collection, reads_variables), gaps.entry_point)
        except BaseException as ending:
            checks.record(ending)
            is_skipped = is_skip(ending)
        else:
            is_skipped = False
        if not is_skipped:
            collection.run_the_rest(unittest, gaps.candidate)
        _refuse_changes()
        failure = checks.first_failure()
        if failure is not None and judge.overruled:
            note = f"Note: {judge.overruled} does not decide a comparison in the tests."
            vars(failure).setdefault("__notes__", []).append(note)
        _raise_any(failure)
        if checks.ran:
            return "passed", None
        if gaps.was_asked or settings["sees_effects"]:
            return "failed", "no check of the tests was reached"
        return "unchecked", "the test code ran no check, and never used the program"

    return finish


def _watch_runners(settings: Settings, checks: Checks, started: set[tuple[type, str]]) -> Any:
    """Returns `unittest`, if that is in use."""
    runners = {name: import_runner(name) for name in settings["runners"]}
    if runners.get("unittest") is not None:
        watch_unittest(runners["unittest"], checks, started)
    if runners.get("doctest") is not None:
        watch_doctest(runners["doctest"], checks)
    return runners.get("unittest")


def _refuse_changes() -> None:
    if (change := library_change()) is not None:
        raise Failed(f"the program replaced {change}, which the tests rely on")


def _raise_any(error: BaseException | None) -> None:
    if error is not None:
        raise error

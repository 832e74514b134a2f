"""Notes which of their functions and classes the tests run, and then runs the others."""

from __future__ import annotations

from .level import import_granted, is_program_class

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .checks import Checks

    Variables = dict[str, Any]
else:
    Variables = dict

COROUTINE_FLAG = 0x80
RECORD_METHODS = ("__init__", "__repr__", "__str__", "__eq__", "__hash__", "__lt__")


def awaited(result: Any) -> object:
    """Runs a coroutine to its end. Any other value is the result already."""
    if type(result).__name__ != "coroutine":
        return result
    if (asyncio := import_granted("asyncio")) is not None:
        return asyncio.run(result)
    try:
        while True:
            result.send(None)
    except StopIteration as end:
        return end.value


class Collection:
    def __init__(
        self,
        variables: dict[str, Any],
        program: dict[str, Any],
        functions: dict[str, tuple[bool, bool]],
        checks: Checks,
    ) -> None:
        # Each method by its class and name, and each function by `object` and its name.
        self.started: set[tuple[type, str]] = set()
        self.variables = variables
        self._program = program
        self._functions = functions
        self._checks = checks

    def define(self, name: str, value: Any) -> None:
        if name in self._functions and callable(value) and not isinstance(value, type):
            value = self._watched(value, name, self._functions[name][0], is_method=False)
        elif _is_plain_test_class(name, value):
            for key, method in list(vars(value).items()):
                if key.startswith("test") and type(method) is type(awaited):
                    flags = getattr(getattr(method, "__code__", None), "co_flags", 0)
                    is_async = bool(flags & COROUTINE_FLAG)
                    setattr(value, key, self._watched(method, key, is_async, is_method=True))
        elif _is_record_class(name, value):
            self._program.setdefault(name, value)
        self.variables[name] = value

    def run_the_rest(self, unittest: Any, candidate: Callable[[], object]) -> None:
        """Stops at the first failure."""
        for name, value in list(self.variables.items()):
            if _is_plain_test_class(name, value):
                self._attempt(self._run_class, value)
        if unittest is not None:
            self._attempt(self._run_test_cases, unittest)
        # A `test_*` function may be what calls `check`.
        for name in sorted(self._functions, key=lambda name: name == "check"):
            function = self.variables.get(name)
            if callable(function) and (object, name) not in self.started:
                takes_candidate = self._functions[name][1]
                self._attempt(self._run_function, function, candidate if takes_candidate else None)

    def _attempt(self, run: Callable[..., None], *args: object) -> None:
        if self._checks.first_failure() is None:
            try:
                run(*args)
            except BaseException as error:
                self._checks.record(error)

    def _run_function(self, function: Any, candidate: Callable[[], object] | None) -> None:
        if not _is_skipped(function):
            _call_hook(self.variables.get("setup_function"), function)
            awaited(function(candidate()) if candidate else function())
            _call_hook(self.variables.get("teardown_function"), function)

    def _run_class(self, cls: Any) -> None:
        names = {name: None for base in reversed(cls.__mro__) for name in vars(base)}
        tests = [name for name in names if name.startswith("test") and callable(getattr(cls, name))]
        tests = [name for name in tests if (cls, name) not in self.started]
        if tests and not _is_skipped(cls):
            _call_hook(getattr(cls, "setup_class", None), cls)
            for name in tests:
                self._attempt(self._run_method, cls(), name)
            _call_hook(getattr(cls, "teardown_class", None), cls)

    def _run_method(self, instance: object, name: str) -> None:
        method = getattr(instance, name)
        if not _is_skipped(method):
            _call_hook(getattr(instance, "setup_method", None), method)
            awaited(method())
            _call_hook(getattr(instance, "teardown_method", None), method)

    def _run_test_cases(self, unittest: Any) -> None:
        classes = {id(value): value for value in self.variables.values() if _is_own_class(value)}
        tests = [
            test
            for cls in classes.values()
            if issubclass(cls, unittest.TestCase)
            for test in unittest.TestLoader().loadTestsFromTestCase(cls)
            if (cls, test._testMethodName) not in self.started
        ]
        result = unittest.TestResult()
        result.failfast = True
        unittest.TestSuite(tests).run(result)

    def _watched(self, function: Any, name: str, is_async: bool, is_method: bool) -> object:
        """Keeps a runner that the tests wrote themselves from swallowing an error."""

        def run(*args: object, **kwargs: object) -> object:
            self.started.add((type(args[0]) if is_method else object, name))
            try:
                return function(*args, **kwargs)
            except BaseException as error:
                self._checks.record(error)
                raise

        async def run_async(*args: object, **kwargs: object) -> object:
            coroutine: Any = run(*args, **kwargs)
            try:
                return await coroutine
            except BaseException as error:
                self._checks.record(error)
                raise

        watched: Any = run_async if is_async else run
        vars(watched).update(getattr(function, "__dict__", {}), __wrapped__=function)
        watched.__name__ = watched.__qualname__ = name
        watched.__module__, watched.__doc__ = "__main__", function.__doc__
        return watched


# Not an attribute of the locals, which the tests can get.
_collection: Collection


class Definitions(Variables):
    """The locals of the tests' top level. It stays empty, and hands each name to the collection."""

    def __setitem__(self, name: str, value: object) -> None:
        _collection.define(name, value)

    def __delitem__(self, name: str) -> None:
        del _collection.variables[name]


class VisibleDefinitions(Definitions):
    """For tests that may call `locals` or `dir`. It keeps a copy, which makes each name slower."""

    def __setitem__(self, name: str, value: object) -> None:
        super().__setitem__(name, value)
        self.update({name: self[name]})

    def __getitem__(self, name: str) -> object:
        return _collection.variables[name]

    def __delitem__(self, name: str) -> None:
        super().__delitem__(name)
        self.pop(name, None)


def new_definitions(collection: Collection, are_visible: bool) -> Definitions:
    global _collection
    _collection = collection
    return VisibleDefinitions(collection.variables) if are_visible else Definitions()


def _is_own_class(value: Any) -> bool:
    is_class = issubclass(type(value), type)
    return is_class and not is_program_class(value) and value.__module__ == "__main__"


def _is_plain_test_class(name: str, value: Any) -> bool:
    """As pytest finds them. A `TestCase` has an `__init__`."""
    return name.startswith("Test") and _is_own_class(value) and value.__init__ is object.__init__


def _is_record_class(name: str, value: Any) -> bool:
    """Whether it only holds data, as `ListNode` does, so that the program may need to make one."""
    if not _is_own_class(value) or value.__name__ != name:
        return False
    return name.endswith("Node") or (
        value.__bases__ == (object,)
        and "__init__" in vars(value)
        and all(
            key in RECORD_METHODS or (key.startswith("__") and not callable(member))
            for key, member in vars(value).items()
        )
    )


def _is_skipped(test: object) -> bool:
    return getattr(test, "__unittest_skip__", False) or any(
        mark.name in ("skip", "xfail") or (mark.name == "skipif" and any(mark.args[:1]))
        for mark in getattr(test, "pytestmark", ())
    )


def _call_hook(hook: Any, subject: object) -> None:
    """Calls one of pytest's `setup_*` or `teardown_*`, whose argument is optional."""
    if hook is not None:
        code = getattr(hook, "__code__", None)
        takes_subject = code is not None and code.co_argcount > hasattr(hook, "__func__")
        hook(subject) if takes_subject else hook()

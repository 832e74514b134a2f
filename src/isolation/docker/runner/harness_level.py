"""CPython's `_harness.level`: see `src/harness/python/_harness/level.py` for each function's job.

The program and the tests share their modules here. This stops the cheats that a model stumbles on,
and no program that sets out to reach the tests.
"""

from __future__ import annotations

import builtins
import sys
from types import FunctionType, MethodType, ModuleType

from .exception_info import traceback_entries
from .sources import Source
from .stdlib import load, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    from .allowlist import Allowlist
    from .sources import Sources

PROGRAM_MODULE, TESTS_PATH = "solution", "<tests>"

# Tests mock these, and honest programs replace them. So the tests see the program's.
SHARED_BUILTINS = ("input", "open", "print")


class Run:
    """What the interpreter gives this module, and what the tests add."""

    def __init__(
        self,
        program: ModuleType,
        allowlist: Allowlist,
        sources: Sources,
        tests: Source,
        marked: str,
    ) -> None:
        self.program, self.allowlist, self.sources = program, allowlist, sources
        self.tests, self.marked_tests = tests, marked
        self.main: ModuleType | None = None
        self.builtins: dict[str, Any] = {}
        self.have_started = False
        self.classes: dict[int, type] = {}
        # A module or a class, the name of one of its functions, and that function.
        self.watched: list[tuple[Any, str, object]] = []
        self.wrap_methods: Callable[[type], None] = lambda cls: None


_run: Run


def begin(
    kind: str, program: ModuleType, allowlist: Allowlist, sources: Sources, tests: str, marked: str
) -> None:
    global _run
    _run = Run(program, allowlist, sources, Source(tests, TESTS_PATH), marked)
    if kind != "alone":
        program.__name__ = PROGRAM_MODULE
        sys.modules[PROGRAM_MODULE] = program


def begin_tests(
    main: ModuleType,
    checks: object,
    fill_gap: Callable[[str], object],
    judge: Any,
    imports: list[str],
) -> None:
    table = _run.allowlist.builtins
    import_module, build_class = table["__import__"], table["__build_class__"]

    class TestBuiltins(dict):  # type: ignore[type-arg]
        def __missing__(self, name: str) -> object:
            return table[name] if name in SHARED_BUILTINS and name in table else fill_gap(name)

    def import_for_tests(name: str, *args: Any, **kwargs: Any) -> object:
        is_ours = name in ("__main__", PROGRAM_MODULE)
        return sys.modules[name] if is_ours else import_module(name, *args, **kwargs)

    def build_class_for_program(body: Any, *args: Any, **kwargs: Any) -> object:
        cls = build_class(body, *args, **kwargs)
        if body.__globals__ is vars(_run.program) and isinstance(cls, type):
            wrap_methods(cls)
        return cls

    def wrap_methods(cls: type) -> None:
        _run.classes[id(cls)] = cls
        for name in judge.names:
            method = vars(cls).get(name)
            if method is not None and not isinstance(method, JudgedMethod):
                type.__setattr__(cls, name, JudgedMethod(name, method, judge))

    _run.main, _run.wrap_methods = main, wrap_methods
    _run.builtins = TestBuiltins({it: table[it] for it in table if it not in SHARED_BUILTINS})
    _run.builtins.update(__import__=import_for_tests, __checks__=checks)
    vars(main)["__builtins__"] = _run.builtins
    if "__file__" in vars(_run.program):
        vars(main)["__file__"] = _run.program.__file__
    table["__build_class__"] = build_class_for_program
    for name in imports:
        if _run.allowlist.modules.opens(name) or _run.allowlist.libraries.covers(name):
            with suppress(Exception):
                _watch(load(name))
    _watch(builtins)
    if "unittest" in sys.modules:
        for flag in "__unittest_skip__", "__unittest_expecting_failure__":
            _run.watched.append((sys.modules["unittest"].TestCase, flag, None))


def run_tests(variables: dict[str, object], entry_point: str | None) -> None:
    assert _run.main is not None
    # A decorator such as `dataclass` adds methods later, and `type()` needs no class statement.
    for cls in [*_run.classes.values(), *_classes_among(vars(_run.program))]:
        _run.wrap_methods(cls)
    if "unittest.mock" in sys.modules and "ANY" not in _run.tests.text:
        _run.wrap_methods(type(sys.modules["unittest.mock"].ANY))
    _run.builtins.pop(entry_point or "", None)
    sys.modules["__main__"] = _run.main
    _run.have_started = True
    exec(_run.sources.compile_tests(_run.tests, _run.marked_tests), vars(_run.main), variables)


def import_granted(name: str) -> Any:
    if not _run.allowlist.modules.opens(name):
        return None
    return _run.allowlist.builtins["__import__"](name)


def import_runner(name: str) -> Any:
    return load(name) if _run.allowlist.modules.opens(name) else None


def is_granted(module: str, name: str) -> bool:
    return _run.allowlist.modules.covers(f"{module}.{name}")


def for_tests(value: object) -> object:
    return value


def for_program(value: object) -> object:
    return value


def is_program_calling() -> bool:
    if not _run.have_started:
        return _run.main is not None
    frame: Any = sys._getframe(1)
    while frame is not None and frame.f_builtins is not _run.builtins:
        # A dataclass's generated methods have the program's globals too.
        if frame.f_globals is vars(_run.program) and frame.f_code.co_filename != "<string>":
            return True
        frame = frame.f_back
    return False


def is_program_class(cls: type) -> bool:
    return id(cls) in _run.classes


def library_change() -> str | None:
    for owner, name, first in _run.watched:
        now = vars(owner).get(name)
        # Once they have started, the tests may have left a mock of their own in place.
        if now is not first and (not _run.have_started or first is None or _is_programs(now)):
            return f"{owner.__name__}.{name}"
    return None


def program_lines(error: BaseException) -> list[int]:
    entries = traceback_entries(error)
    return [it.tb_lineno for it in entries if _run.sources.source_of(it.tb_frame.f_code)]


class JudgedMethod:
    """The program gets the method itself, and the tests get the judge."""

    def __init__(self, name: str, method: Any, judge: Callable[..., object]) -> None:
        self._name, self.__wrapped__, self._judge = name, method, judge

    def __get__(self, owner: object, cls: type | None = None) -> object:
        bound = self.__wrapped__
        if hasattr(type(bound), "__get__"):
            bound = bound.__get__(owner, cls)
        if owner is None or is_program_calling():
            return bound
        return MethodType(MethodType(MethodType(self._judge, self._name), bound), owner)

    def __call__(self, *args: object) -> object:
        return self.__wrapped__(*args)

    def __getattr__(self, name: str) -> object:
        return getattr(self.__wrapped__, name)


def _watch(module: ModuleType) -> None:
    """Remembers the module's public functions and classes, and those classes' methods."""
    for name, value in list(vars(module).items()):
        if name[0] != "_" and name not in SHARED_BUILTINS and callable(value):
            _run.watched.append((module, name, value))
            # Python itself refuses to change a class that lacks this flag.
            is_mutable = isinstance(value, type) and value.__flags__ & 1 << 9
            for key, method in vars(value).items() if is_mutable else ():
                if callable(method) or hasattr(type(method), "__get__"):
                    _run.watched.append((value, key, method))


def _is_programs(value: object) -> bool:
    if isinstance(value, FunctionType):
        return value.__globals__ is vars(_run.program)
    return is_program_class(type(value))


def _classes_among(variables: dict[str, object]) -> Iterator[type]:
    for value in list(variables.values()):
        for cls in (value, type(value)):
            if isinstance(cls, type) and cls.__module__ == PROGRAM_MODULE:
                yield cls

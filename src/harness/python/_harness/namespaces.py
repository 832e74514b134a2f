"""The tests' `__main__`, in which the program's names only fill gaps."""

from __future__ import annotations

import sys

from .checks import Failed
from .level import for_program, for_tests, import_granted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from .settings import Settings
else:
    # The embedded `sys` is a handle, and importing `types` would slow every test.
    ModuleType = sys.__class__

MISSING: Any = object()

# `unittest` looks in the tests' module for these.
UNITTEST_HOOKS = ("load_tests", "setUpModule", "tearDownModule")


def find_entry_point(program: dict[str, Any], name: str) -> Any:
    has_method = isinstance(program.get("Solution"), type) and hasattr(program["Solution"], name)
    # `from heapq import *` must not hide `Solution.merge`.
    if name in program and (
        not has_method or getattr(program[name], "__module__", None) == "solution"
    ):
        return program[name]
    if has_method:
        return getattr(program["Solution"](), name)
    raise Failed(f"the program defines no function {name}, and no method Solution.{name}")


class Gaps:
    def __init__(self, program: dict[str, Any], settings: Settings) -> None:
        self.program = program
        self.entry_point = settings["entry_point"]
        self.was_asked = False
        # For each name that the tests have patched, its value in their module and in the program's.
        self.unpatched: dict[str, tuple[object, object]] = {}
        self._settings = settings
        self._builtins = frozenset(settings["builtins"])

    def infer_entry_point(self) -> None:
        """Tests that name only builtins are about the one that the program defines."""
        settings = self._settings
        if not (self.entry_point or settings["wants_names"] or settings["sees_effects"]):
            defined = [name for name in self._builtins if name in self.program]
            self.entry_point = defined[0] if len(defined) == 1 else None

    def quoted_functions(self) -> dict[str, object]:
        """For tests that look the program's functions up in `globals()`, which has no gaps."""
        names = {self.entry_point, *(self._settings["quoted_names"] or ())} - self._builtins
        return {
            name: self.fill(name)
            for name, value in self.program.items()
            if name in names and callable(value) and not name.startswith("__")
        }

    def candidate(self) -> object:
        self.was_asked = True
        return find_entry_point(self.program, self.entry_point or "")

    def fill(self, name: str) -> object:
        """Raises `KeyError` if the gap stays."""
        if name == self.entry_point:
            return self.candidate()
        if name in self._builtins or name.startswith("__"):
            raise KeyError(name)
        self.was_asked = True
        value = self.program.get(name, MISSING)
        if name in self._settings["unimported"]:
            value = self._module_or(name, value)
        if value is MISSING:
            raise KeyError(name)
        return for_tests(value)

    def _module_or(self, name: str, value: object) -> object:
        """The module, if the tests use `name` as one, whatever the program has put there."""
        module = import_granted(name)
        # After `from datetime import datetime`, the name is the class's.
        if module is None or (name in vars(module) and vars(module)[name] is value):
            return value
        is_used_so = all(hasattr(module, it) for it in self._settings["unimported"][name])
        return module if is_used_so else value


# Not an attribute of the module, which the tests hold.
_gaps: Gaps


class Main(ModuleType):
    """Tests that were written to share a file with the program patch it through this module."""

    def __getattr__(self, name: str) -> object:
        if name not in UNITTEST_HOOKS and name in _gaps.program:
            try:
                return _gaps.fill(name)
            except KeyError:
                pass
        raise AttributeError(f"module '__main__' has no attribute {name!r}")

    def __setattr__(self, name: str, value: object) -> None:
        own, program = vars(self), _gaps.program
        if name.startswith("__"):
            own[name] = value
            return
        first = own.get(name, MISSING), program.get(name, MISSING)
        own_first, program_first = _gaps.unpatched.setdefault(name, first)
        if value is own_first:
            _unpatch(own, name)
            return
        if own_first is not MISSING:
            own[name] = value
        if own_first is MISSING or program_first is not MISSING:
            program[name] = for_program(value)

    def __delattr__(self, name: str) -> None:
        if name in _gaps.unpatched:
            _unpatch(vars(self), name)
        elif vars(self).pop(name, MISSING) is MISSING:
            raise AttributeError(name)


def _unpatch(own: dict[str, Any], name: str) -> None:
    for variables, value in zip((own, _gaps.program), _gaps.unpatched.pop(name)):
        if value is MISSING:
            variables.pop(name, None)
        else:
            variables[name] = value


def new_main(gaps: Gaps) -> ModuleType:
    global _gaps
    _gaps = gaps
    return Main("__main__")

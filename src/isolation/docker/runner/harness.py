"""Loads the grader's part of a run, which `src/harness` describes."""

from __future__ import annotations

import sys
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .allowlist import Allowlist
    from .sources import Sources
    from .wire import Reader

PACKAGE = "_harness"

# As `HarnessKind` numbers them.
KINDS = ("stdin", "alone", "call", "test")


class Harness:
    def __init__(self, request: Reader, modules: list[list[str]]) -> None:
        self.kind = KINDS[request.size()]
        self._tests = request.text(), request.text()
        self._settings = request.value()
        self._modules = modules

    def prepare(self, program: ModuleType, allowlist: Allowlist, sources: Sources) -> Any:
        """Returns the function that makes the report of the program's value and exception."""
        if self.kind == "stdin":
            return _drop_value
        sys.modules[PACKAGE] = ModuleType(PACKAGE)
        for name, source in self._modules:
            module = sys.modules[f"{PACKAGE}.{name}"] = ModuleType(f"{PACKAGE}.{name}")
            # `level` is the runner's own.
            module.__package__ = __package__ if name == "level" else PACKAGE
            exec(compile(source, f"<snipbox {name}>", "exec"), vars(module))
        sys.modules[f"{PACKAGE}.level"].begin(self.kind, program, allowlist, sources, *self._tests)
        return module.prepare(self.kind, self._settings, vars(program))


def _drop_value(_value: object, error: BaseException | None) -> None:
    if error is not None:
        raise error

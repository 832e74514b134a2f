"""Uses the standard library without importing its slow modules before a snippet does."""

from __future__ import annotations

import sys
from _frozen_importlib_external import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# No file in the workspace replaces these, on which most of the standard library depends.
RESERVED = frozenset(
    {"ast", "collections", "contextlib", "copyreg", "ctypes", "enum", "functools", "heapq"}
    | {"importlib", "json", "keyword", "linecache", "operator", "re", "reprlib", "signal"}
    | {"sre_compile", "sre_constants", "sre_parse", "sysconfig", "threading", "token", "tokenize"}
    | {"asyncio", "concurrent.futures", "typing", "warnings", "weakref"}
)


class suppress:
    """As `contextlib.suppress`."""

    def __init__(self, kind: type[BaseException]) -> None:
        self._kind = kind

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: object, _traceback: object) -> bool:
        return isinstance(error, self._kind)


def load(name: str) -> ModuleType:
    __import__(name)
    return sys.modules[name]


class ReservedModules:
    """The import finder for `RESERVED`. Make it before the workspace is on `sys.path`."""

    def __init__(self) -> None:
        self._path = list(sys.path)
        self._waiting: dict[str, Callable[[ModuleType], None]] = {}
        finders: list[Any] = sys.meta_path
        finders.insert(finders.index(PathFinder), self)

    def once_loaded(self, name: str, prepare: Callable[[ModuleType], None]) -> None:
        """Calls `prepare` with a reserved module: now, or when something imports it."""
        if name in sys.modules:
            prepare(sys.modules[name])
        else:
            self._waiting[name] = prepare

    def find_spec(self, name: str, path: Any, _target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path or self._path) if name in RESERVED else None
        if spec and (prepare := self._waiting.get(name)):
            loader: Any = spec.loader
            execute = loader.exec_module

            def execute_and_prepare(module: ModuleType) -> None:
                execute(module)
                prepare(module)

            loader.exec_module = execute_and_prepare
        return spec

"""Evaluates a configuration file's expressions with granted names, not the module's globals."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(config: Any) -> None:
    from importlib import import_module

    def granted_names(module: object) -> dict[str, object]:
        names = dict(vars(import_module("logging")))
        for name, path in ("handlers", "logging.handlers"), ("sys", "sys"), ("os", "os"):
            names[name] = Lazy(path)
        return names

    class Lazy:
        def __init__(self, path: str) -> None:
            self._path = path

        def __getattr__(self, name: str) -> object:
            return getattr(import_module(self._path), name)

    config.vars = granted_names

"""The caller's own modules. They come as text, and run under the snippet's allowlist."""

from __future__ import annotations

import sys
from _frozen_importlib import ModuleSpec
from _frozen_importlib_external import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, ModuleType
    from typing import Any

    from .settings import LibraryModule

# Where tracebacks and `__file__` place the modules. No folder is there.
LIBRARY = "/library"


class Libraries:
    """The import finder and loader of those modules."""

    def __init__(
        self, modules: dict[str, LibraryModule], compile: Callable[[str, str], CodeType]
    ) -> None:
        self._modules = modules
        self._compile = compile
        self._tops = {name for name in modules if "." not in name and not _is_pythons_own(name)}
        self._table: dict[str, Any] = {}

    def install(self, table: dict[str, Any]) -> None:
        """`table` is the snippet's builtins."""
        self._table = table
        finders: list[Any] = sys.meta_path
        if self._tops:
            finders.insert(0, self)

    def covers(self, name: str) -> bool:
        return name.partition(".")[0] in self._tops

    def find_spec(self, name: str, _path: object, _target: object = None) -> ModuleSpec | None:
        if not self.covers(name):
            return None
        if name not in self._modules:
            # A later finder would search `__path__`, and run what it finds with all of Python.
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        path = self._modules[name]["path"]
        loader: Any = self
        spec = ModuleSpec(name, loader, origin=path)
        spec.has_location = True
        if path.endswith("/__init__.py"):
            spec.submodule_search_locations = [path.rpartition("/")[0]]
        return spec

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        file = self._modules[module.__name__]
        vars(module)["__builtins__"] = self._table
        exec(self._compile(file["source"], file["path"]), vars(module))

    def get_source(self, name: str) -> str:
        return self._modules[name]["source"]


def _is_pythons_own(name: str) -> bool:
    """The host has left out the standard library's public names, but not its private ones."""
    standard = [it for it in sys.path if it.startswith(sys.base_prefix) and "-packages" not in it]
    is_built_in = name in sys.modules or name in sys.builtin_module_names
    return is_built_in or name.startswith("_") and PathFinder.find_spec(name, standard) is not None

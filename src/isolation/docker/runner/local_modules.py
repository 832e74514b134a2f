"""The snippet's own `.py` files, which run under its allowlist."""

from __future__ import annotations

import _frozen_importlib
import sys
from _frozen_importlib_external import PathFinder, SourceFileLoader

from .script import WORKSPACE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import CodeType, ModuleType
    from typing import Any


def is_injected(top: str) -> bool:
    """Whether the snippet has put something in `sys.modules` under this name, such as a mock."""
    spec = getattr(sys.modules.get(top), "__spec__", None)
    is_imported = isinstance(spec, _frozen_importlib.ModuleSpec)
    return top in sys.modules and not is_imported and top != __package__


class LocalModules:
    def __init__(self, table: dict[str, Any], compile: Callable[[bytes, str], CodeType]) -> None:
        self.table = table
        self.compile = compile
        self._library = tuple(f"{folder}/" for folder in sys.path if folder != WORKSPACE)
        # The top-level names that were found to be local modules.
        self._claimed: set[str] = set()
        finders: list[Any] = sys.meta_path
        finders.insert(finders.index(PathFinder), self)

    def claim(self, top: str) -> bool:
        """Whether module `top` is outside the image's library. If so, this finder loads it."""
        for folder in list(sys.path_importer_cache):
            # A finder remembers its folder's listing, and the snippet may have just added to it.
            if not self._is_library(folder + "/"):
                sys.path_importer_cache.pop(folder, None)
        if top in sys.modules:
            spec = getattr(sys.modules[top], "__spec__", None)
        else:
            spec = vars(_frozen_importlib)["_find_spec"](top, None)
        if spec is None:
            return False
        places = [spec.origin] if spec.has_location else list(spec.submodule_search_locations or ())
        is_source = not spec.has_location or spec.origin.endswith(".py")
        if not (places and is_source) or any(map(self._is_library, places)):
            return False
        self._claimed.add(top)
        return True

    def find_spec(
        self, name: str, path: Sequence[str] | None, _target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.partition(".")[0] in self._claimed else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path, self)
        return spec

    def _is_library(self, path: str) -> bool:
        return path.startswith(self._library)


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, modules: LocalModules) -> None:
        super().__init__(name, path)
        self._modules = modules

    def get_code(self, fullname: str) -> CodeType:
        return self._modules.compile(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._modules.table
        super().exec_module(module)

"""`import` under an allowlist: it hands out views of modules, and the snippet's own files."""

from __future__ import annotations

import sys

from .denials import denied_import
from .local_modules import is_injected
from .recursion import headroom
from .stdlib import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .libraries import Libraries
    from .local_modules import LocalModules
    from .views import Views

# Modules that a pickle may name only if they are granted.
UNSAFE_IN_PICKLES = ("ctypes", "socket", "subprocess")


class Importer:
    def __init__(self, views: Views, local: LocalModules | None, libraries: Libraries) -> None:
        self._views = views
        self._local = local
        self._libraries = libraries
        self._is_watching_pickles = False

    def __call__(
        self,
        name: str,
        globals: dict[str, Any] | None = None,
        locals: dict[str, Any] | None = None,
        fromlist: Sequence[str] | None = None,
        level: int = 0,
    ) -> object:
        with headroom:
            if globals is not None and fromlist is not None and not fromlist:
                # Native code, such as `strptime`, loading a helper. No statement looks like this,
                # and the caller takes the module from `sys.modules`.
                load(name)
                return None
            if not self._is_local((globals or {}).get("__package__") if level else name):
                if level:
                    raise ImportError("attempted relative import with no known parent package")
                return self._view(name, fromlist or ())
        return __import__(name, globals, locals, fromlist or (), level)

    def _is_local(self, name: str | None) -> bool:
        if name and self._libraries.covers(name):
            return True
        if not (name and self._local):
            return False
        top = name.partition(".")[0]
        return is_injected(top) or not self._views.grants.opens(top) and self._local.claim(top)

    def _view(self, name: str, members: Sequence[str]) -> object:
        found = self._views.find(name)
        if not found:
            raise denied_import(name)
        if name == "pickle" and not self._is_watching_pickles:
            self._is_watching_pickles = True
            sys.addaudithook(self._check_pickle)
        first, last = found
        for member in members:
            last.provide(member)
        return (last if members else first).view

    def _check_pickle(self, event: str, details: tuple[Any, ...]) -> None:
        """An ordinary pickle needs modules that no allowlist names, so only a few are refused."""
        if event == "pickle.find_class" and sys._getframe(1).f_builtins is self._views.table:
            module, grants = details[0], self._views.grants
            if (
                grants.denies(".".join(details))
                or module in UNSAFE_IN_PICKLES
                and not grants.opens(module)
            ):
                raise denied_import(module)

"""`import` under an allowlist: it hands out views of modules, and the snippet's own files."""

from __future__ import annotations

import sys

from .denials import denied_import
from .depth import headroom
from .library import load
from .own_modules import is_stand_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .own_modules import OwnModules
    from .views import Views

NO_HELPERS = ("ctypes", "socket", "subprocess")


class Importer:
    def __init__(self, views: Views, own: OwnModules | None) -> None:
        self._views = views
        self._own = own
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
            if not self._is_own((globals or {}).get("__package__") if level else name):
                if level:
                    raise ImportError("attempted relative import with no known parent package")
                return self._view(name, fromlist or ())
        return __import__(name, globals, locals, fromlist or (), level)

    def _is_own(self, name: str | None) -> bool:
        if not (name and self._own):
            return False
        top = name.partition(".")[0]
        return is_stand_in(top) or not self._views.grants.opens(top) and self._own.claim(top)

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
        """An honest pickle needs helpers that no allowlist names, so it is refused only a few."""
        if event == "pickle.find_class" and sys._getframe(1).f_builtins is self._views.table:
            module, grants = details[0], self._views.grants
            if (
                grants.denies(".".join(details))
                or module in NO_HELPERS
                and not grants.opens(module)
            ):
                raise denied_import(module)

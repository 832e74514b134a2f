"""`import` under an allowlist: it hands out views of modules that hold only granted names."""

from __future__ import annotations

import sys
from types import ModuleType

from .denials import MODULE, denied
from .depth import headroom
from .library import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .settings import Grants

# Names of `sys` that a view must not copy, since `print` follows the real module's.
STREAMS = ("stdin", "stdout", "stderr")


class Importer:
    def __init__(self, grants: Grants) -> None:
        self.unrestricted = grants["unrestricted"]
        self.granted = frozenset(grants["modules"])
        self._denied = frozenset(grants["denied"])
        self._above_granted = _parents(self.granted)
        self._above_denied = _parents(self._denied)
        self._modules: dict[str, Module] = {}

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
            if level:
                raise ImportError("attempted relative import with no known parent package")
            top, *rest = name.split(".")
            if not (self.covers(top) or self.leads_to_grant(top)):
                raise _refusal(name)
            first = module = self.module(top, load(top), self.covers(top))
            for part in rest:
                if not module.grants(part) and not self.leads_to_grant(module.path_of(part)):
                    raise _refusal(name)
                module = module.child(part, load(module.path_of(part)))
            for member in fromlist or ():
                module.provide(member)
            return (module if fromlist else first).view

    def covers(self, path: str) -> bool:
        """Whether the longest entry that is `path`, or is above it, is a grant."""
        while path:
            if path in self.granted or path in self._denied:
                return path in self.granted
            path = path.rpartition(".")[0]
        return self.unrestricted

    def leads_to_grant(self, path: str) -> bool:
        return path in self._above_granted

    def is_untouched(self, path: str) -> bool:
        """Whether the snippet gets the module itself, private names and all."""
        return self.unrestricted and self.covers(path) and path not in self._above_denied

    def module(self, path: str, real: ModuleType, whole: bool) -> Module:
        if path not in self._modules:
            self._modules[path] = Module(self, path, real, whole)
            if path == "dataclasses":
                self._show_views_to(real)
        return self._modules[path]

    def _show_views_to(self, dataclasses: ModuleType) -> None:
        """It knows "typing.ClassVar" by whether the snippet's `typing` is the real module."""
        is_type: Any = vars(dataclasses).get("_is_type")

        def is_type_in_view(annotation: str, owner: type, module: Any, *rest: object) -> object:
            known = self._modules.get(getattr(module, "__name__", ""))
            modules = (module, known.view) if known else (module,)
            return any(is_type(annotation, owner, each, *rest) for each in modules)

        vars(dataclasses)["_is_type"] = is_type_in_view


class Module:
    """A real module, and the view of it that the snippet gets."""

    def __init__(self, importer: Importer, path: str, real: ModuleType, whole: bool) -> None:
        self._importer = importer
        self._path = path
        self._real = real
        self._whole = whole
        self._public = _public_names(real)
        self.view = real if importer.is_untouched(path) else self._make_view()

    def path_of(self, name: str) -> str:
        return f"{self._path}.{name}"

    def grants(self, name: str) -> bool:
        importer, path = self._importer, self.path_of(name)
        if path in importer.granted:
            return True
        return (
            self._whole
            and importer.covers(path)
            and (importer.unrestricted or name in self._public)
        )

    def child(self, name: str, real: ModuleType) -> Module:
        return self._importer.module(self.path_of(name), real, self.grants(name))

    def provide(self, name: str) -> None:
        """Readies `from module import name`, or refuses it."""
        path = self.path_of(name)
        if name == "*" or self.grants(name) or self._importer.leads_to_grant(path):
            # This loads `name` if it is a submodule.
            __import__(self._path, fromlist=[name])
        elif not self._whole or self._exists(name):
            message = f"import of {name!r} from {self._path!r} is not allowed"
            raise denied(ImportError(message, name=self._path), MODULE, path)

    def _exists(self, name: str) -> bool:
        if hasattr(self._real, name):
            return True
        is_package = hasattr(self._real, "__path__")
        return is_package and load("importlib.util").find_spec(self.path_of(name)) is not None

    def _look_up(self, name: str) -> object:
        """What the view does not hold: submodules, names made on demand, and refusals."""
        if name == "__all__":
            return [name for name in sorted(self._public) if self.grants(name)]
        missing = AttributeError(f"module {self._path!r} has no attribute {name!r}")
        value = getattr(self._real, name, missing)
        if value is missing:
            raise missing
        if isinstance(value, ModuleType):
            if self.grants(name) or self._importer.leads_to_grant(self.path_of(name)):
                return self.child(name, value).view
        elif self.grants(name):
            return value
        raise denied(missing, MODULE, self.path_of(name))

    def _make_view(self) -> ModuleType:
        members: dict[str, object] = {
            "__module__": "builtins",
            "__getattr__": staticmethod(self._look_up),
            "__repr__": staticmethod(self._real.__repr__),
        }
        if self._real is sys:
            members.update({name: _live(name) for name in STREAMS if self.grants(name)})
        view: ModuleType = type("module", (ModuleType,), members)(self._path, self._real.__doc__)
        for name, value in list(vars(self._real).items()):
            if self.grants(name) and not isinstance(value, ModuleType):
                vars(view)[name] = value
        return view


def _refusal(name: str) -> ImportError:
    return denied(ImportError(f"import of {name!r} is not allowed", name=name), MODULE, name)


def _parents(paths: frozenset[str]) -> frozenset[str]:
    return frozenset(path[:at] for path in paths for at, char in enumerate(path) if char == ".")


def _public_names(module: ModuleType) -> frozenset[str]:
    names = getattr(module, "__all__", None)
    if names is None:
        members = list(vars(module).items())
        names = (n for n, value in members if n[:1] != "_" and not isinstance(value, ModuleType))
    return frozenset(names)


def _live(name: str) -> property:
    return property(lambda _: getattr(sys, name), lambda _, value: setattr(sys, name, value))

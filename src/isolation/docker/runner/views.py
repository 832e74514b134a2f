"""Views of modules, which hold only granted names."""

from __future__ import annotations

import sys
from types import ModuleType

from .denials import MODULE, DeniedImport, denied
from .stdlib import load

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .grants import ModuleGrants

# Members that the library rebinds, so a view looks them up each time and keeps no copy.
NOT_COPIED = frozenset({"sys.stdin", "sys.stdout", "sys.stderr", "sys.__stdin__", "sys.argv"})
NOT_COPIED |= {"sys.path", "os.environ", "tempfile.tempdir"}

# A snippet has builtins of its own by these names, which the library must not get.
OWN_BUILTINS = frozenset({"eval", "exec", "getattr", "hasattr", "__import__", "__build_class__"})


class Views:
    def __init__(self, grants: ModuleGrants, table: dict[str, Any]) -> None:
        self.grants = grants
        self.table = table
        self._modules: dict[str, Module] = {}

    def module(self, path: str, real: ModuleType, whole: bool) -> Module:
        if path not in self._modules:
            kind = Builtins if path == "builtins" else Module
            self._modules[path] = kind(self, path, real, whole)
            if path == "dataclasses":
                self._patch_dataclasses(real)
            elif path == "unittest.mock":
                self._patch_mock(real)
        return self._modules[path]

    def find(self, name: str) -> tuple[Module, Module] | None:
        """Loads a dotted name's first and last modules, if the snippet may import it."""
        top, *rest = name.split(".")
        if not self.grants.opens(top):
            return None
        first = module = self.module(top, load(top), self.grants.covers(top))
        for part in rest:
            if not module.opens(part):
                return None
            module = module.child(part, load(module.path_of(part)))
        return first, module

    def real(self, value: object) -> object:
        """The module behind `value`, if that is a view."""
        return next((it.real for it in list(self._modules.values()) if it.view is value), value)

    def _patch_dataclasses(self, dataclasses: ModuleType) -> None:
        """`dataclasses` recognises "typing.ClassVar" only in the real `typing`: add its view."""
        is_type: Any = vars(dataclasses).get("_is_type")

        def is_type_in_view(annotation: str, owner: type, module: Any, *rest: object) -> object:
            known = self._modules.get(getattr(module, "__name__", ""))
            modules = (module, known.view) if known else (module,)
            return any(is_type(annotation, owner, each, *rest) for each in modules)

        vars(dataclasses)["_is_type"] = is_type_in_view

    def _patch_mock(self, mock: Any) -> None:
        """`mock.patch` finds the real module by name: make it patch the snippet's view."""
        initialise = mock._patch.__init__

        def initialise_with_view(
            patch: object, getter: Any, name: str, *args: Any, **kwargs: Any
        ) -> None:
            initialise(patch, lambda: self._view_with(getter(), name), name, *args, **kwargs)

        mock._patch.__init__ = initialise_with_view

    def _view_with(self, target: object, name: str) -> object:
        """The view through which the snippet reads `name` of `target`, or else `target`."""
        if type(target) is not ModuleType or sys.modules.get(target.__name__) is not target:
            return target
        path = "os.path" if target is sys.modules["os.path"] else target.__name__
        if found := self.find(path):
            module = found[1]
        elif path == "builtins":
            module = Builtins(self, path, target, whole=True)
        else:
            return target
        return module.view if module.grants(name) else target


class Module:
    """A real module, and the view of it that the snippet gets."""

    def __init__(self, views: Views, path: str, real: ModuleType, whole: bool) -> None:
        self._views = views
        self._path = path
        self.real = real
        self._whole = whole
        self._public = _public_names(real)
        self.view = self._make_view()

    def path_of(self, name: str) -> str:
        return f"{self._path}.{name}"

    def grants(self, name: str) -> bool:
        grants, path = self._views.grants, self.path_of(name)
        if path in grants.entries:
            return True
        if self._path == "operator" and name.startswith("__") and not grants.denies(path):
            # `__and__` is another name for `and_`.
            originals = self._public & {name.strip("_"), name.strip("_") + "_"}
            if originals:
                return any(map(self.grants, originals))
        return self._whole and grants.covers(path) and (grants.unrestricted or name in self._public)

    def opens(self, name: str) -> bool:
        return self.grants(name) or self._views.grants.leads_to_grant(self.path_of(name))

    def child(self, name: str, real: ModuleType) -> Module:
        return self._views.module(self.path_of(name), real, self.grants(name))

    def provide(self, name: str) -> None:
        """Readies `from module import name`, or refuses it."""
        if name == "*" or self.opens(name):
            # This loads `name` if it is a submodule.
            __import__(self._path, fromlist=[name])
            if self.path_of(name) == "unittest.mock":
                self.child(name, load("unittest.mock"))
        elif not self._whole or self._exists(name):
            message = f"import of {name!r} from {self._path!r} is not allowed"
            raise denied(DeniedImport(message, name=self._path), MODULE, self.path_of(name))

    def _exists(self, name: str) -> bool:
        if hasattr(self.real, name):
            return True
        is_package = hasattr(self.real, "__path__")
        return is_package and load("importlib.util").find_spec(self.path_of(name)) is not None

    def _look_up(self, name: str) -> object:
        """What the view does not hold: submodules, names made on demand, and denials."""
        if name == "__all__":
            return [name for name in sorted(self._public) if self.grants(name)]
        missing = AttributeError(f"module {self._path!r} has no attribute {name!r}")
        value = getattr(self.real, name, missing)
        if value is missing:
            raise missing
        if isinstance(value, ModuleType):
            if self.opens(name):
                return self.child(name, value).view
        elif self.grants(name):
            return value
        if name.startswith("_") and sys._getframe(1).f_builtins is not self._views.table:
            # ReservedModules code probes for private names, which is not the snippet's doing.
            raise missing
        raise denied(missing, MODULE, self.path_of(name))

    def _assign(self, name: str, value: object) -> None:
        """Passes a granted name's new value on, as a program that patches a module expects."""
        if self.grants(name):
            setattr(self.real, name, self._views.real(value))
        if not (self.grants(name) and self.path_of(name) in NOT_COPIED):
            ModuleType.__setattr__(self.view, name, value)

    def _delete(self, name: str) -> None:
        if self.grants(name) and name in vars(self.real):
            delattr(self.real, name)
            vars(self.view).pop(name, None)
        else:
            ModuleType.__delattr__(self.view, name)

    def _make_view(self) -> ModuleType:
        is_untouched = self._views.grants.is_untouched(self._path)
        return self.real if is_untouched else self._view_of(vars(self.real))

    def _view_of(self, contents: dict[str, Any]) -> ModuleType:
        members = {
            "__module__": "builtins",
            "__getattr__": staticmethod(self._look_up),
            "__setattr__": staticmethod(self._assign),
            "__delattr__": staticmethod(self._delete),
            "__repr__": staticmethod(self.real.__repr__),
        }
        view: ModuleType = type("module", (ModuleType,), members)(self._path, self.real.__doc__)
        for name, value in list(contents.items()):
            is_copied = not isinstance(value, ModuleType) and self.path_of(name) not in NOT_COPIED
            if is_copied and self.grants(name):
                vars(view)[name] = value
        return view


class Builtins(Module):
    """`import builtins`: a view of the snippet's own builtins."""

    def __init__(self, views: Views, path: str, real: ModuleType, whole: bool) -> None:
        self._withheld = frozenset(vars(real)) - frozenset(views.table)
        super().__init__(views, path, real, whole)

    def grants(self, name: str) -> bool:
        return name not in self._withheld and super().grants(name)

    def _assign(self, name: str, value: object) -> None:
        vars(self.view)[name] = self._views.table[name] = value
        if name not in OWN_BUILTINS and self.grants(name):
            setattr(self.real, name, value)

    def _delete(self, name: str) -> None:
        super()._delete(name)
        self._views.table.pop(name, None)

    def _make_view(self) -> ModuleType:
        return self._view_of(self._views.table)


def _public_names(module: ModuleType) -> frozenset[str]:
    names = getattr(module, "__all__", None)
    if names is None:
        members = list(vars(module).items())
        names = (n for n, value in members if n[:1] != "_" and not isinstance(value, ModuleType))
    return frozenset(names)

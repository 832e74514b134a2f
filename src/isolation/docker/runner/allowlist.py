"""The builtins that a snippet gets, and the checks that are compiled into it.

This keeps an honest snippet to its allowlist and tells it why. It is no boundary: CPython has too
many ways around it. The container is the boundary.
"""

from __future__ import annotations

import _ast as ast
import builtins
import sys
import types

from . import trees
from .denials import ATTRIBUTE, BUILTIN, denied
from .imports import Importer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .settings import Setup

# Builtins for the checks to call. No source can spell these names.
REFUSE, GUARD = "<refuse>", "<guard>"

# Statements need these in the table of builtins, whether or not the name is granted.
MACHINERY = frozenset({"__import__", "__build_class__", "__builtins__"})

GUARDED_TYPES = (
    type,
    types.FunctionType,
    types.BuiltinFunctionType,
    types.MethodType,
    types.MethodWrapperType,
    types.GeneratorType,
    types.CoroutineType,
    types.AsyncGeneratorType,
    types.TracebackType,
)


class Allowlist:
    def __init__(self, setup: Setup) -> None:
        grants = setup["grants"]
        self.unrestricted = grants["unrestricted"]
        self._granted = set(grants["builtins"])
        if self.unrestricted:
            self._granted |= {"class", *vars(builtins), *MACHINERY} - set(grants["denied"])
        self._always_guarded = frozenset(setup["always_guarded"])
        guarded = self._always_guarded.union(setup["guarded_unless_own"])
        self._guarded = frozenset() if self.unrestricted else guarded
        self._is_plain_python = self.unrestricted and not grants["denied"]
        self.builtins = vars(builtins)
        if not self._is_plain_python:
            self.builtins = self._make_builtins(Importer(grants))

    def withholds(self, name: str) -> bool:
        """Whether `name` is a builtin that is not granted."""
        return name in vars(builtins) and name not in self._granted

    def add_checks(self, tree: ast.AST) -> None:
        """Makes the uses of hidden names and guarded attributes in `tree` fail when reached."""
        if self._is_plain_python:
            return
        nodes = trees.nodes(tree)
        hidden = MACHINERY - self._granted - {_name_bound_by(node) for node in nodes}

        def checked(node: Any) -> Any:
            if isinstance(node, ast.Name) and node.id in hidden:
                return trees.call(REFUSE, node, node.id)
            return node

        for node in nodes:
            for field, value in trees.fields(node):
                many = isinstance(value, list)
                setattr(node, field, list(map(checked, value)) if many else checked(value))
            if isinstance(node, ast.Attribute) and node.attr in self._guarded:
                node.value = trees.call(GUARD, node, node.value, node.attr)

    def _make_builtins(self, importer: Importer) -> dict[str, Any]:
        table = {name: value for name, value in vars(builtins).items() if name in self._granted}
        replacements: dict[str, Callable[..., object]] = {"eval": self._eval, "exec": self._exec}
        if not self.unrestricted:
            replacements.update(getattr=self._getattr, hasattr=self._hasattr)
        table.update({name: replacements[name] for name in replacements if name in table})
        table["__import__"] = importer
        has_class = "class" in self._granted
        table["__build_class__"] = builtins.__build_class__ if has_class else _refuse_class
        table[REFUSE] = _refuse
        table[GUARD] = self._guard
        return table

    def _guard(self, target: object, name: str) -> object:
        has_it = (
            name in self._guarded and isinstance(target, GUARDED_TYPES) and hasattr(target, name)
        )
        if has_it and (name in self._always_guarded or not _is_own(target, name)):
            message = f"attribute {name!r} of this {type(target).__name__!r} object is not allowed"
            raise denied(AttributeError(message), ATTRIBUTE, name)
        return target

    def _getattr(self, target: object, name: str, /, *default: object) -> object:
        try:
            self._guard(target, name)
        except AttributeError:
            if len(default) != 1:
                raise
            return default[0]
        return getattr(target, name, *default)

    def _hasattr(self, target: object, name: str, /) -> bool:
        return self._getattr(target, name, self) is not self

    def _eval(self, source: Any, /, globals: Any = None, locals: Any = None) -> object:
        if isinstance(source, (str, bytes)):
            source = source.lstrip()
        return eval(self._compile(source, "eval"), *self._scopes(globals, locals))

    def _exec(self, source: Any, /, globals: Any = None, locals: Any = None) -> None:
        exec(self._compile(source, "exec"), *self._scopes(globals, locals))

    def _compile(self, source: Any, mode: str) -> Any:
        if not isinstance(source, (str, bytes, bytearray)):
            return source
        tree = trees.parse(source, "<string>", mode)
        self.add_checks(tree)
        return compile(tree, "<string>", mode, dont_inherit=True)

    def _scopes(self, globals: Any, locals: Any) -> tuple[Any, Any]:
        if globals is None:
            caller = sys._getframe(2)
            globals, locals = caller.f_globals, caller.f_locals if locals is None else locals
        if isinstance(globals, dict):
            globals.setdefault("__builtins__", self.builtins)
        return globals, locals


def _name_bound_by(node: ast.AST) -> object:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Load) else node.id
    return (
        getattr(node, "asname", None) or getattr(node, "name", None) or getattr(node, "arg", None)
    )


def _is_own(target: Any, attribute: str) -> bool:
    if attribute == "__self__":
        return not isinstance(target.__self__, (types.ModuleType, type(None)))
    if isinstance(target, types.MethodType):
        target = target.__func__
    if isinstance(target, types.FunctionType):
        return GUARD in _builtins_of(target)
    return isinstance(target, type) and target.__module__ == "__main__"


def _builtins_of(function: types.FunctionType) -> dict[str, Any]:
    table = function.__globals__.get("__builtins__")
    return table if isinstance(table, dict) else {}


def _refuse(name: str) -> None:
    kind = ATTRIBUTE if name == "__builtins__" else BUILTIN
    raise denied(NameError(f"name {name!r} is not defined"), kind, name)


def _refuse_class(*_: object, **__: object) -> None:
    raise denied(NameError("the class statement is not allowed"), BUILTIN, "class")

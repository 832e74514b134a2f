"""The builtins that a snippet gets, and the checks that are compiled into it.

This keeps an honest snippet to its allowlist and tells it why. It is no boundary: CPython has too
many ways around it. The container is the boundary.
"""

from __future__ import annotations

import _ast as ast
import builtins
import sys
import types

from . import syntax_trees
from .denials import ATTRIBUTE, BUILTIN, denied, log
from .grants import ModuleGrants
from .imports import Importer
from .libraries import Libraries
from .local_modules import LocalModules
from .recursion import headroom
from .views import Views

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .settings import Setup

# Builtins for the checks to call. No source can spell these names.
REFUSE, GUARD, LOG_IF_MISSING = "<refuse>", "<guard>", "<log if missing>"

# Statements need these in the table of builtins, whether or not the name is granted.
STATEMENT_BUILTINS = frozenset({"__import__", "__build_class__", "__builtins__"})

# A name here must stay a name: a pattern needs it, and an annotation may be kept as text.
VERBATIM_FIELDS = ("annotation", "returns", "pattern")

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
            self._granted |= {"class", *vars(builtins), *STATEMENT_BUILTINS} - set(grants["denied"])
        self._always_guarded = frozenset(setup["always_guarded"])
        guarded = self._always_guarded.union(setup["guarded_unless_own"])
        self._guarded = frozenset() if self.unrestricted else guarded
        self._is_plain_python = self.unrestricted and not grants["denied"]
        self.modules = ModuleGrants(grants)
        self.libraries = Libraries(grants["libraries"]["modules"], self._compile_file)
        self.builtins = vars(builtins) if self._is_plain_python else self._make_builtins()
        self.libraries.install(self.builtins)

    def withholds(self, name: str) -> bool:
        """Whether `name` is a builtin that is not granted."""
        return name in vars(builtins) and name not in self._granted

    def add_checks(self, tree: ast.AST, has_our_builtins: bool = True) -> None:
        """Makes the uses of hidden names and guarded attributes in `tree` fail when reached."""
        if self._is_plain_python:
            return
        nodes = syntax_trees.nodes(tree)
        bound = {_name_bound_by(node) for node in nodes}
        hidden = STATEMENT_BUILTINS - self._granted - bound
        withheld = {name for name in vars(builtins) if name[0] != "_"} - self._granted - bound
        verbatim = set(syntax_trees.nodes_in(nodes, VERBATIM_FIELDS))

        def checked(node: Any) -> Any:
            if isinstance(node, ast.Name) and node.id in hidden and has_our_builtins:
                return syntax_trees.call(REFUSE, node, node.id)
            if isinstance(node, ast.Name) and node.id in withheld and node not in verbatim:
                # Python raises the `NameError` by itself, and the snippet may catch it unseen.
                either = ast.BoolOp(
                    ast.Or(), [syntax_trees.call(LOG_IF_MISSING, node, node.id), node]
                )
                return syntax_trees.copy_location(either, node) if has_our_builtins else node
            return node

        for node in nodes:
            for field, value in syntax_trees.fields(node):
                many = isinstance(value, list)
                setattr(node, field, list(map(checked, value)) if many else checked(value))
            if isinstance(node, ast.Attribute) and node.attr in self._guarded:
                node.value = syntax_trees.call(GUARD, node, node.value, node.attr)

    def _make_builtins(self) -> dict[str, Any]:
        table = {name: value for name, value in vars(builtins).items() if name in self._granted}
        replacements: dict[str, Callable[..., object]] = {"eval": self._eval, "exec": self._exec}
        if not self.unrestricted:
            replacements.update(getattr=self._getattr, hasattr=self._hasattr)
        table.update({name: replacements[name] for name in replacements if name in table})
        has_files = "open" in self._granted and not self.unrestricted
        local = LocalModules(table, self._compile_file) if has_files else None
        table["__import__"] = Importer(Views(self.modules, table), local, self.libraries)
        has_class = "class" in self._granted
        table["__build_class__"] = builtins.__build_class__ if has_class else _refuse_class
        table[REFUSE] = _refuse
        table[LOG_IF_MISSING] = _log_if_missing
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
        globals, locals = self._scopes(globals, locals)
        return eval(self._compile(source, "eval", globals), globals, locals)

    def _exec(self, source: Any, /, globals: Any = None, locals: Any = None) -> None:
        globals, locals = self._scopes(globals, locals)
        exec(self._compile(source, "exec", globals), globals, locals)

    def _compile(self, source: Any, mode: str, globals: Any) -> Any:
        if not isinstance(source, (str, bytes, bytearray)):
            return source
        tree = syntax_trees.parse(source, "<string>", mode)
        self.add_checks(
            tree, isinstance(globals, dict) and globals["__builtins__"] is self.builtins
        )
        return compile(tree, "<string>", mode, dont_inherit=True)

    def _compile_file(self, source: bytes | str, path: str) -> Any:
        with headroom:
            tree = syntax_trees.parse(source, path)
            self.add_checks(tree)
            return compile(tree, path, "exec", dont_inherit=True)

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
        return _is_snippets(target.__globals__)
    module = sys.modules.get(target.__module__) if isinstance(target, type) else None
    return _is_snippets(getattr(module, "__dict__", {}))


def _is_snippets(globals: dict[str, Any]) -> bool:
    table = globals.get("__builtins__")
    return isinstance(table, dict) and GUARD in table


def _log_if_missing(name: str) -> None:
    frame = sys._getframe(1)
    if not (name in frame.f_globals or name in frame.f_builtins or name in frame.f_locals):
        log.add(BUILTIN, name)


def _refuse(name: str) -> None:
    kind = ATTRIBUTE if name == "__builtins__" else BUILTIN
    raise denied(NameError(f"name {name!r} is not defined"), kind, name)


def _refuse_class(*_: object, **__: object) -> None:
    raise denied(NameError("the class statement is not allowed"), BUILTIN, "class")

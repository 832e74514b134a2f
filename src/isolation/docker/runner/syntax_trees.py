"""Reads and changes syntax trees."""

from __future__ import annotations

import _ast as ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    Node = TypeVar("Node", bound=ast.AST)

POSITION = ("lineno", "col_offset", "end_lineno", "end_col_offset")


def parse(source: str | bytes | bytearray, filename: str, mode: str = "exec") -> Any:
    return compile(source, filename, mode, ast.PyCF_ONLY_AST, dont_inherit=True)


def fields(node: ast.AST) -> list[tuple[str, Any]]:
    return [(name, getattr(node, name, None)) for name in node._fields]


def nodes(tree: ast.AST) -> list[ast.AST]:
    """Every node of `tree`, breadth first, as `ast.walk` gives them."""
    found = [tree]
    for node in found:
        for _, value in fields(node):
            children = value if isinstance(value, list) else (value,)
            found.extend(child for child in children if isinstance(child, ast.AST))
    return found


def nodes_in(parents: list[ast.AST], names: tuple[str, ...]) -> list[ast.AST]:
    """Every node below the fields of `parents` that have these names."""
    tops = (getattr(parent, name, None) for parent in parents for name in names)
    return [node for top in tops if isinstance(top, ast.AST) for node in nodes(top)]


def copy_location(node: Node, place: ast.AST) -> Node:
    for name in POSITION:
        setattr(node, name, getattr(place, name))
    return node


def call(builtin: str, place: ast.AST, *arguments: ast.expr | str) -> ast.expr:
    """A call of one of the runner's builtins, at the line and column of `place`."""
    values = [
        copy_location(ast.Constant(it), place) if isinstance(it, str) else it for it in arguments
    ]
    return copy_location(
        ast.Call(copy_location(ast.Name(builtin, ast.Load()), place), values, []), place
    )

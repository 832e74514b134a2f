"""Makes `ast.parse` return the nodes of `patch_ast.py`, never the native ones."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(ast: Any) -> None:
    from _ast import _copy_tree  # type: ignore[attr-defined]

    def compile_to_tree(source: object, *details: Any, **options: Any) -> object:
        if isinstance(source, ast.AST):
            return source
        return _copy_tree(compile(source, *details, **options))  # type: ignore[call-overload]

    ast.compile = compile_to_tree

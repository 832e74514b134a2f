"""Finds the value of a snippet's final assignment, which smolagents shows to its model."""

from __future__ import annotations

import ast
import inspect


def final_value_snippets(code: str) -> list[str]:
    """Snippets to try in turn for the value that `code`, which has run, assigned last.

    They are runs of their own, so that an error in one does not fail the model's step.
    """
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # The sandbox's Python may be newer than this one.
        return []
    match statements[-1:]:
        case [ast.Assign(targets=[target, *_]) | ast.AugAssign(target=target)]:
            pass
        case [ast.AnnAssign(target=target, value=ast.expr())]:
            pass
        case _:
            return []
    # Reading the target must not repeat a side effect of the assignment.
    if any(isinstance(node, ast.Call | ast.Await | ast.NamedExpr) for node in ast.walk(target)):
        return []
    value = ast.unparse(target)
    # The first needs builtins that an allowlist may lack, or a variable may hide.
    return [f"{inspect.getsource(_unless_huge)}\n_unless_huge({value})", value]


def _unless_huge(value: object) -> object:
    """Runs in the sandbox, where copying out a huge value would cost the session."""
    pending, budget = [value], 100_000
    while pending:
        item = pending.pop()
        if isinstance(item, (str, bytes, bytearray)):
            budget -= len(item) // 64
        elif isinstance(item, int):
            budget -= item.bit_length() // 16
        elif hasattr(item, "__len__") and not isinstance(item, (range, type)):
            budget -= len(item)
            if budget >= 0 and isinstance(item, (list, tuple, set, frozenset, dict)):
                pending += item.values() if isinstance(item, dict) else item
        if budget < 0:
            return f"<{type(value).__name__}, too large to show>"
    return value

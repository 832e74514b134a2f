"""Compiles snippets, and remembers which of them each piece of code came from."""

from __future__ import annotations

import _ast as ast
from _weakref import ref
from types import CodeType

from . import syntax_trees

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from .allowlist import Allowlist
    from .stdlib import ReservedModules

# A builtin that raises `Finish` again, if a host function has ended the run.
CHECKPOINT = "<checkpoint>"

MAY_AWAIT = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT


class Source:
    def __init__(self, text: str, filename: str) -> None:
        self.text = text
        self.filename = filename
        self.lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        self.result_line = 1

    def drop_result(self, holder: list[object]) -> None:
        """Frees the result as if on its line, so a "never awaited" warning names that line."""
        text = "\n" * (self.result_line - 1) + "holder.clear()"
        code = compile(text, self.filename, "exec", dont_inherit=True)
        exec(code, {"__name__": "__main__", "holder": holder})

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""


class Sources:
    def __init__(self, allowlist: Allowlist, reserved: ReservedModules) -> None:
        self._reserved = reserved
        self._not_in_linecache: list[Source] = []
        self._allowlist = allowlist
        # By id, because equal code may come from two snippets of a session.
        self._known: dict[int, tuple[ref[CodeType], Source]] = {}

    def source_of(self, code: CodeType) -> Source | None:
        known = self._known.get(id(code))
        return known[1] if known else None

    def compile(self, source: Source, can_be_finished: bool) -> list[CodeType]:
        """The statements and then, if there is one, the last expression."""
        self._not_in_linecache.append(source)
        self._reserved.once_loaded("linecache", self._add_to_linecache)
        try:
            tree = syntax_trees.parse(source.text, source.filename)
        except ValueError as error:
            raise SyntaxError(str(error)) from None
        except MemoryError:
            # That is how the parser reports an overflow of its stack.
            raise SyntaxError("the source is nested too deeply") from None
        self._allowlist.add_checks(tree)
        if can_be_finished:
            _add_checkpoints(tree)
        expression = None
        if tree.body and isinstance(last := tree.body[-1], ast.Expr):
            expression = ast.Expression(last.value)
            source.result_line = tree.body.pop().lineno
        parts = [compile(tree, source.filename, "exec", MAY_AWAIT, dont_inherit=True)]
        if expression:
            parts.append(compile(expression, source.filename, "eval", MAY_AWAIT, dont_inherit=True))
        for code in parts:
            self._remember(code, source)
        return parts

    def compile_tests(self, source: Source, marked_text: str) -> CodeType:
        """A grader's tests, whose lines only our own tracebacks show."""
        tree = syntax_trees.parse(marked_text, source.filename)
        self._allowlist.add_checks(tree)
        code: CodeType = compile(tree, source.filename, "exec", dont_inherit=True)
        self._remember(code, source)
        return code

    def _add_to_linecache(self, linecache: ModuleType) -> None:
        """Lets `traceback`, `warnings` and `inspect` show the snippet's lines."""
        for source in self._not_in_linecache:
            lines = [line + "\n" for line in source.lines]
            linecache.cache[source.filename] = (len(source.text), None, lines, source.filename)
        self._not_in_linecache.clear()

    def _remember(self, code: CodeType, source: Source) -> None:
        known, key = self._known, id(code)
        known[key] = (ref(code, lambda _: known.pop(key, None)), source)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self._remember(constant, source)


def _add_checkpoints(tree: ast.AST) -> None:
    """Calls `CHECKPOINT` wherever a snippet could go on after catching an exception."""

    def checkpoint(place: ast.AST) -> ast.stmt:
        return syntax_trees.copy_location(ast.Expr(syntax_trees.call(CHECKPOINT, place)), place)

    for node in syntax_trees.nodes(tree):
        if isinstance(node, ast.ExceptHandler):
            node.body.insert(0, checkpoint(node))
        for field, block in syntax_trees.fields(node):
            if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                if field == "finalbody":
                    block.insert(0, checkpoint(block[0]))
                for at in reversed(range(len(block))):
                    if isinstance(block[at], (ast.With, ast.AsyncWith)):
                        block.insert(at + 1, checkpoint(block[at]))

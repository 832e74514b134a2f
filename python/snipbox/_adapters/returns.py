"""Lets a snippet `return` from its top level, as FastMCP tells models to."""

from __future__ import annotations

import io
import re
import tokenize
from collections.abc import Iterable, Iterator
from itertools import pairwise

_NAME = "_snippet"
_FRAME = re.compile(r'^(  File "<snippet>", line )(\d{1,9})(.*)$', re.MULTILINE)
_STOPPED = re.compile(r"^(It was stopped on line )(\d{1,9})(\.)$", re.MULTILINE)
_CALLER = re.compile(rf"^  File .*\n    (?:await )?{_NAME}\(\)\n(?: +[~^]+\n)?", re.MULTILINE)


def as_function(code: str, inputs: Iterable[str]) -> str | None:
    """`code` as the body of a function that is called, or None if it has no top-level `return`."""
    code = code.replace("\r\n", "\n").replace("\r", "\n")
    try:
        tokens = list(tokenize.generate_tokens(io.StringIO(code).readline))
    except (tokenize.TokenError, SyntaxError, ValueError):
        # The sandbox will say what is wrong.
        return None
    top = list(_outside_functions(tokens))
    if not any(token[:2] == (tokenize.NAME, "return") for token in top):
        return None
    # A line that begins inside a string is part of that string.
    verbatim = {row for token in tokens for row in range(token.start[0] + 1, token.end[0] + 1)}
    lines = enumerate(code.split("\n"), start=1)
    body = "\n".join(line if row in verbatim else f" {line}" for row, line in lines)
    shared = sorted({*inputs, *_declared_global(tokens), *_defined(top)})
    head = f"global {', '.join(shared)}" if shared else "pass"
    function = f"def {_NAME}():\n {head}\n{body}\n\n"
    # Code that does not await may start a loop of its own.
    return f"async {function}await {_NAME}()" if _awaits(top) else f"{function}{_NAME}()"


def as_written(text: str) -> str:
    """Takes the function out of a reply's tracebacks, and its two lines out of line numbers."""

    def renumber(found: re.Match[str]) -> str:
        return f"{found[1]}{int(found[2]) - 2}{found[3].replace(_NAME, '<module>')}"

    return _STOPPED.sub(renumber, _FRAME.sub(renumber, _CALLER.sub("", text)))


def _outside_functions(tokens: list[tokenize.TokenInfo]) -> Iterator[tokenize.TokenInfo]:
    """The tokens outside function bodies. Of a `def` line, only those up to the name."""
    # For each open block, whether it is a function's body.
    blocks: list[bool] = []
    line_defines = last_line_defined = False
    previous = ""
    for token in tokens:
        if token.type == tokenize.INDENT:
            blocks.append(last_line_defined)
        elif token.type == tokenize.DEDENT:
            blocks.pop()
        elif token.type == tokenize.NEWLINE:
            last_line_defined, line_defines = line_defines, False
        elif not line_defines and not any(blocks):
            yield token
        if token.type == tokenize.NAME:
            line_defines = line_defines or previous == "def"
            previous = token.string


def _awaits(top: list[tokenize.TokenInfo]) -> bool:
    # Before Python 3.12, a whole f-string is one token.
    return any(
        re.search(r"\bawait\b", token.string) and token.type != tokenize.COMMENT for token in top
    ) or any(one.string == "async" and other.string != "def" for one, other in pairwise(top))


def _defined(top: list[tokenize.TokenInfo]) -> Iterable[str]:
    """As globals, functions and classes keep their plain names, by which `pickle` finds them."""
    for word, name in pairwise(top):
        is_outermost = word.type == tokenize.NAME and not word.line[:1].isspace()
        if is_outermost and word.string in ("def", "class"):
            yield name.string


def _declared_global(tokens: list[tokenize.TokenInfo]) -> Iterable[str]:
    """The top level must go on sharing these names with the functions that declare them."""
    is_listing = False
    for token in tokens:
        if token.type != tokenize.NAME:
            is_listing = is_listing and token.string == ","
        elif is_listing:
            yield token.string
        else:
            is_listing = token.string == "global"

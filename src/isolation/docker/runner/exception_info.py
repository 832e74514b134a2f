"""What the exception that ended a run was, and where in the snippet it happened."""

from __future__ import annotations

import _ast as ast
import itertools
import opcode
import sys

from . import syntax_trees
from .denials import denial_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import TracebackType

    from .sources import Source, Sources

    # A line, a column and an end column. Columns count characters from 1, and the end is just past
    # the part at fault.
    Place = tuple[int | None, int | None, int | None]

# A snippet chooses an exception's texts, and they do not count as its output.
MAX_MESSAGE = 16 << 10
MAX_LINE = 500


def clip(text: str, most: int = MAX_LINE) -> str:
    return text if len(text) <= most else text[:most] + "..."


def message_of(error: BaseException) -> str:
    try:
        # A syntax error's `str` repeats the place, which has fields of its own.
        plain = error.msg if isinstance(error, SyntaxError) and error.lineno else error
        return clip(str(plain), MAX_MESSAGE)
    except BaseException:
        return "<exception str() failed>"


def exit_code(error: SystemExit) -> int:
    if error.code is None:
        return 0
    if not issubclass(type(error.code), int) or not isinstance(error.code, int):
        return 1
    code = int.__index__(error.code)
    return code if -(1 << 31) <= code < 1 << 31 else -1


def came_from_python(error: BaseException) -> bool:
    """Whether Python raised `error` by itself, and no `raise` statement did."""
    entries = list(traceback_entries(error))
    return bool(entries) and _instruction(entries[-1]) != "RAISE_VARARGS"


def undefined_name(error: BaseException) -> str | None:
    """The name that Python failed to find, if that is what `error` is."""
    if type(error) is not NameError or not came_from_python(error):
        return None
    message = message_of(error)
    name = message.removeprefix("name '").removesuffix("' is not defined")
    return name if message == f"name '{name}' is not defined" else None


def place_of(error: BaseException, source: Source, sources: Sources) -> Place:
    own = [
        entry
        for entry in traceback_entries(error)
        if sources.source_of(entry.tb_frame.f_code) is source
    ]
    if own:
        return _place_of_entry(own[-1], error, source)
    if isinstance(error, SyntaxError) and error.filename == source.filename:
        on_one_line = getattr(error, "end_lineno", None) == error.lineno
        end = getattr(error, "end_offset", None) if on_one_line else None
        return error.lineno, error.offset, end if (end or 0) > (error.offset or 0) else None
    return None, None, None


def traceback_entries(error: BaseException) -> Iterator[TracebackType]:
    entry = error.__traceback__
    while entry is not None:
        yield entry
        entry = entry.tb_next


def _instruction(entry: TracebackType) -> str:
    codes = entry.tb_frame.f_code.co_code[entry.tb_lasti :: 2]
    return next((opcode.opname[code] for code in codes if code != opcode.EXTENDED_ARG), "")


def _place_of_entry(entry: TracebackType, error: BaseException, source: Source) -> Place:
    number = entry.tb_lineno
    if sys.version_info >= (3, 11):
        positions = itertools.islice(
            entry.tb_frame.f_code.co_positions(), entry.tb_lasti // 2, None
        )
        _, last_line, start, end = next(positions, (None, None, None, None))
    else:
        last_line, start, end = _guess_columns(entry, error, source)
    if number is None or start is None:
        return number, None, None
    line = source.line(number).encode()
    if last_line != number:
        end = len(line)
    # Python counts bytes.
    start, end = (len(line[:at].decode(errors="ignore")) + 1 for at in (start, end))
    return number, start, end


def _guess_columns(
    entry: TracebackType, error: BaseException, source: Source
) -> tuple[int | None, int | None, int | None]:
    """Before 3.11 code has no columns. They are still known if one node alone can be at fault."""
    instruction = _instruction(entry)
    kinds: tuple[type[ast.AST], ...] = {
        "LOAD": (ast.Attribute,) if instruction in ("LOAD_ATTR", "LOAD_METHOD") else (ast.Name,),
        "CALL": (ast.Call,),
        "BINARY": (ast.Subscript,) if instruction == "BINARY_SUBSCR" else (ast.BinOp,),
        "IMPORT": (ast.Import, ast.ImportFrom),
        "RAISE": (ast.Raise,),
    }.get(instruction.partition("_")[0], ())
    denial = denial_of(error)
    if denial and kinds == (ast.Call,) and denial.name != "class":
        # The call is a check that stands in for a name or an attribute.
        kinds = (ast.Name, ast.Attribute)
    candidates = [
        node
        for node in syntax_trees.nodes(syntax_trees.parse(source.text, source.filename))
        if isinstance(node, (ast.expr, ast.stmt))
        and isinstance(node, kinds)
        and node.lineno == entry.tb_lineno
        and (not isinstance(node, ast.Name) or repr(node.id) in message_of(error))
        and not (denial and isinstance(node, ast.Attribute) and repr(node.attr) not in str(error))
    ]
    if len(candidates) != 1:
        return None, None, None
    return candidates[0].end_lineno, candidates[0].col_offset, candidates[0].end_col_offset

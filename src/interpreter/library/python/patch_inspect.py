"""Finds the snippet's source though no file has it, and signatures though `__self__` is hidden."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(inspect: Any) -> None:
    parse = inspect._signature_fromstr

    def parse_unbound(cls: type, function: object, text: str, skip_bound_arg: bool = True) -> Any:
        for start in "($module, /, ", "($module, /", "($module, ", "($module":
            text = text.replace(start, "(")
        return parse(cls, function, text, skip_bound_arg)

    inspect.getsourcefile, inspect._signature_fromstr = inspect.getfile, parse_unbound
    inspect.BufferFlags._numeric_repr_ = staticmethod("{!r}".format)

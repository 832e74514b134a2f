"""Gives the module its flags, and a quicker way to compile."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(re: Any) -> None:
    from _snipbox import compile_with_fast_path

    # `enum` sets the flags in the module through `sys.modules`, where it finds only an empty one.
    vars(re).update(re.RegexFlag.__members__)
    # The originals are `hex` and a function of `enum`, which need not be granted.
    re.RegexFlag._numeric_repr_ = staticmethod("{:#x}".format)
    show = re.RegexFlag.__repr__
    re.RegexFlag.__repr__ = lambda flag: show(flag)
    # Use `partial`: a Python frame of ours would shift the line that the compiler's warnings name.
    re._compiler.compile = re.functools.partial(compile_with_fast_path, re._compiler.compile)

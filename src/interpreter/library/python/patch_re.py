"""Gives the module its flags, and a quicker way to compile."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(re: Any) -> None:
    from _snipbox import compile_if_everyday

    # It copies them to itself through `sys.modules`, which hides it.
    vars(re).update(re.RegexFlag.__members__)
    # The method itself is a function of `enum`, which need not be granted.
    show = re.RegexFlag.__repr__
    re.RegexFlag.__repr__ = lambda flag: show(flag)
    # A frame of ours in between would shift the line that its warnings name.
    re._compiler.compile = re.functools.partial(compile_if_everyday, re._compiler.compile)

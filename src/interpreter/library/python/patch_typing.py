"""Guards an alias's `__reduce__`, which returns any global that `_name` names, and `getitem`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(typing: Any) -> None:
    from _snipbox import is_granted

    public = {name: vars(typing)[name] for name in typing.__all__ if name in vars(typing)}
    aliases = {name: it for name, it in public.items() if isinstance(it, typing._BaseGenericAlias)}
    typing.globals = lambda: aliases
    operator = typing.operator

    def subscript(origin: Any, arguments: object) -> object:
        return origin[arguments]

    class Operator:
        def __getattr__(self, name: str) -> object:
            if name == "or_":
                return operator.or_
            # Only the real `getitem` can be pickled, so use it if it is granted.
            return operator.getitem if is_granted("operator", "getitem") else subscript

    typing.operator = Operator()

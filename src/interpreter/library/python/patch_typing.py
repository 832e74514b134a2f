"""An alias's `__reduce__` returns whichever global of the module its `_name` names."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(typing: Any) -> None:
    public = {name: vars(typing)[name] for name in typing.__all__ if name in vars(typing)}
    aliases = {name: it for name, it in public.items() if isinstance(it, typing._BaseGenericAlias)}
    typing.globals = lambda: aliases

"""A forward reference holds syntax nodes. The native classes, and their data, are process-wide."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(native: Any) -> None:
    class AST:
        _fields: tuple[str, ...] = ()
        _attributes: tuple[str, ...] = ()

        def __init__(self, *values: object, **named: object) -> None:
            vars(self).update(zip(self._fields, values), **named)

    copies: dict[type, type] = {native.AST: AST}

    def copy_of(cls: Any) -> type:
        if cls not in copies:
            members = {name: None for name in cls._fields if getattr(cls, name, 0) is None}
            layout = {"_fields": tuple(cls._fields), "_attributes": tuple(cls._attributes)}
            copies[cls] = type(cls.__name__, (copy_of(cls.__base__),), members | layout)
        return copies[cls]

    base = native.AST
    for name, member in list(vars(native).items()):
        if isinstance(member, type) and issubclass(member, base):
            setattr(native, name, copy_of(member))

"""Copies the syntax node classes to Python. The native ones, and their data, are process-wide."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

def patch(native: Any) -> None:
    class AST:
        __module__, __qualname__ = "ast", "AST"
        _fields: tuple[str, ...] = ()
        _attributes: tuple[str, ...] = ()
        _lists: tuple[str, ...] = ()

        def __init__(self, *values: object, **named: object) -> None:
            if len(values) > len(self._fields):
                raise TypeError(f"{type(self).__name__} constructor takes at most {len(self._fields)} positional arguments")
            if "ctx" in self._fields:
                self.ctx = native.Load()
            vars(self).update({name: [] for name in self._lists})
            vars(self).update(zip(self._fields, values), **named)

        def __repr__(self) -> str:
            fields = (f"{name}={getattr(self, name)!r}" for name in self._fields if hasattr(self, name))
            return f"{type(self).__name__}({', '.join(fields)})"

    copies: dict[type, Any] = {native.AST: AST}

    def copy_of(cls: Any) -> Any:
        if cls not in copies:
            fields, attributes = tuple(cls._fields), tuple(cls._attributes)
            kinds = getattr(cls, "_field_types", {})
            lists = tuple(name for name in kinds if getattr(kinds[name], "__origin__", None) is list)
            members: dict[str, object] = {name: None for name in fields + attributes if getattr(cls, name, 0) is None}
            members.update(_fields=fields, _attributes=attributes, _lists=lists, __match_args__=fields)
            members.update(_field_types=dict.fromkeys(lists, list[object]), __module__="ast")
            copies[cls] = type(cls.__name__, (copy_of(cls.__base__),), members)
        return copies[cls]

    def copy_tree(value: Any) -> Any:
        if type(value) is list:
            return [copy_tree(item) for item in value]
        if type(value) not in copies:
            return value
        node = object.__new__(copies[type(value)])
        for name, field in vars(value).items():
            vars(node)[name] = copy_tree(field)
        return node

    base = native.AST
    for name, member in list(vars(native).items()):
        if isinstance(member, type) and issubclass(member, base):
            setattr(native, name, copy_of(member))
    native._copy_tree = copy_tree

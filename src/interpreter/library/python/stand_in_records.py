"""What a snippet gets for a dataclass, model or named tuple: its fields read both ways.

The container's runner uses this file too, so it keeps to Python 3.9.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DICT_METHODS = frozenset(name for name in dir(dict) if not name.startswith("_"))


def no_field(name: str, fields: Any) -> AttributeError:
    return AttributeError(f"there is no field {name!r}, only {', '.join(map(repr, fields))}")


class Record(dict):  # type: ignore[type-arg]
    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        raise no_field(name, self)

    def __setattr__(self, name: str, value: object) -> None:
        self[name] = value

    def __copy__(self) -> Record:
        return record(list(dict.items(self)))

    def __deepcopy__(self, memo: dict[int, Any]) -> Record:
        from copy import deepcopy

        copy = memo[id(self)] = Record()
        return fill(copy, deepcopy(list(dict.items(self)), memo))

    def __reduce__(self) -> Any:
        return dict, (), None, None, iter(dict.items(self))


class FieldOrMethod:
    """`order.items` is the field, and yet `json.dumps(order)` has to call the method."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, owner: Any, kind: object = None) -> object:
        name = self._name
        if owner is None or name not in owner:
            return getattr(dict if owner is None else super(Record, owner), name)
        reader = sys._getframe(1).f_globals
        is_snippet = reader.get("__name__") == "__main__" or "/sandbox/" in reader.get(
            "__file__", ""
        )
        return owner[name] if is_snippet else getattr(super(Record, owner), name)


def callable_subclass(base: Any) -> type:
    """For the value of such a field, so that `order.items()` still works."""

    class Field(base):  # type: ignore[misc]
        def __call__(self, /, *args: object, **kwargs: object) -> object:
            return self.__dict__["_method"](*args, **kwargs)

        def __reduce_ex__(self, protocol: object) -> Any:
            plain = dict if base is Record else base
            return plain, (plain(self),)

    Field.__name__ = Field.__qualname__ = base.__name__
    return Field


for method in DICT_METHODS:
    setattr(Record, method, FieldOrMethod(method))
CALLABLE = {base: callable_subclass(base) for base in (list, tuple, dict, Record, str, int, float)}


def fill(empty: Record, pairs: list[Any]) -> Record:
    dict.update(empty, pairs)
    for name in DICT_METHODS.intersection(empty):
        if subclass := CALLABLE.get(type(empty[name])):
            empty[name] = subclass(empty[name])
            empty[name].__dict__["_method"] = getattr(super(Record, empty), name)
    return empty


def record(pairs: list[Any]) -> Record:
    return fill(Record(), pairs)


class NamedTuple(tuple):  # type: ignore[type-arg]
    """Its fields are in its `__dict__`, where they come before `count` and `index`."""

    @property
    def _fields(self) -> tuple[str, ...]:
        return tuple(self.__dict__)

    def _asdict(self) -> dict[str, object]:
        return dict(self.__dict__)

    def _replace(self, /, **changes: object) -> NamedTuple:
        for name in changes.keys() - self.__dict__.keys():
            raise no_field(name, self.__dict__)
        return named_tuple(list({**self.__dict__, **changes}.values()), list(self.__dict__))

    def __getitem__(self, key: Any) -> Any:
        return self.__dict__[key] if isinstance(key, str) else tuple.__getitem__(self, key)

    def __getattr__(self, name: str) -> Any:
        raise no_field(name, self.__dict__)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"cannot set {name!r}; use _replace")

    def __copy__(self) -> NamedTuple:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> NamedTuple:
        from copy import deepcopy

        return named_tuple(deepcopy(list(self), memo), list(self.__dict__))

    def __reduce__(self) -> Any:
        return tuple, (tuple(self),)


def named_tuple(items: list[Any], names: list[str]) -> NamedTuple:
    made = NamedTuple(items)
    made.__dict__.update(zip(names, items))
    return made

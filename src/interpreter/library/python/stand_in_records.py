"""What a snippet gets for a dataclass, model or named tuple: its fields read both ways.

The container's runner uses this file too, so it keeps to Python 3.9.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DICT_METHODS = {
    name: getattr(dict, name) for name in dir(dict) if name[0] != "_" and name != "fromkeys"
}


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


def field_or_method(name: str, method: Any) -> property:
    """`order.items` is the field, and yet `json.dumps(order)` has to call the method."""

    def read(owner: Record) -> object:
        if name in owner:
            reader = sys._getframe(1).f_globals
            if reader.get("__name__") == "__main__" or "/sandbox/" in str(reader.get("__file__")):
                return owner[name]
        return method.__get__(owner)

    return property(read)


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


for name, method in DICT_METHODS.items():
    setattr(Record, name, field_or_method(name, method))
CALLABLE = {base: callable_subclass(base) for base in (list, tuple, dict, Record, str, int, float)}


def fill(empty: Record, pairs: list[Any]) -> Record:
    dict.update(empty, pairs)
    for name, method in DICT_METHODS.items():
        if name in empty and (subclass := CALLABLE.get(type(empty[name]))):
            empty[name] = subclass(empty[name])
            empty[name].__dict__["_method"] = method.__get__(empty)
    return empty


def record(pairs: list[Any]) -> Record:
    return fill(Record(), pairs)


def fields_of(named: NamedTuple) -> dict[str, Any]:
    # This refuses any other object that a snippet passes for `self`.
    tuple.__len__(named)
    return named.__dict__


class NamedTuple(tuple):  # type: ignore[type-arg]
    """Its fields are in its `__dict__`, where they come before `count` and `index`."""

    @property
    def _fields(self) -> tuple[str, ...]:
        return tuple(fields_of(self))

    def _asdict(self) -> dict[str, object]:
        return dict(fields_of(self))

    def _replace(self, /, **changes: object) -> NamedTuple:
        for name in changes.keys() - fields_of(self).keys():
            raise no_field(name, fields_of(self))
        return named_tuple(list({**fields_of(self), **changes}.values()), list(fields_of(self)))

    def __getitem__(self, key: Any) -> Any:
        return fields_of(self)[key] if isinstance(key, str) else tuple.__getitem__(self, key)

    def __getattr__(self, name: str) -> Any:
        raise no_field(name, fields_of(self))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"cannot set {name!r}; use _replace")

    def __copy__(self) -> NamedTuple:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> NamedTuple:
        from copy import deepcopy

        return named_tuple(deepcopy(list(self), memo), list(fields_of(self)))

    def __reduce__(self) -> Any:
        return tuple, (tuple(self),)


def named_tuple(items: list[Any], names: list[str]) -> NamedTuple:
    made = NamedTuple(items)
    made.__dict__.update(zip(names, items))
    return made

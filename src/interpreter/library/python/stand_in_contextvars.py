"""Context variables. The native ones keep a cache that the snapshot cannot see."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self


class Missing:
    def __repr__(self) -> str:
        return "<Token.MISSING>"


MISSING: Any = Missing()
alias: Any = classmethod(type(list[int]))


class Context:
    _outer: Context | None = None

    def __init__(self) -> None:
        self._values: dict[ContextVar, Any] = {}
        self._is_entered = False

    def run(self, function: Any, /, *args: object, **kwargs: object) -> Any:
        global current
        if self._is_entered:
            raise RuntimeError(f"cannot enter context: {self!r} is already entered")
        self._outer = outer = current
        current, self._is_entered = self, True
        try:
            return function(*args, **kwargs)
        finally:
            current, self._is_entered, self._outer = outer, False, None

    def copy(self) -> Context:
        copy = Context()
        copy._values.update(self._values)
        return copy

    def __getitem__(self, variable: ContextVar) -> Any:
        return self._values[variable]

    def __iter__(self) -> Any:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Context) and self._values == other._values

    def get(self, variable: ContextVar, default: object = None, /) -> Any:
        return self._values.get(variable, default)

    def keys(self) -> Any:
        return self._values.keys()

    def values(self) -> Any:
        return self._values.values()

    def items(self) -> Any:
        return self._values.items()


class ContextVar:
    __class_getitem__ = alias

    def __init__(self, name: str, /, *, default: object = MISSING) -> None:
        if not isinstance(name, str):
            raise TypeError("context variable name must be a str")
        self.name, self._default = name, default

    def __repr__(self) -> str:
        default = "" if self._default is MISSING else f" default={self._default!r}"
        return f"<ContextVar name={self.name!r}{default} at {id(self):#x}>"

    def get(self, default: object = MISSING, /) -> Any:
        value = current._values.get(self, self._default if default is MISSING else default)
        if value is MISSING:
            raise LookupError(self)
        return value

    def set(self, value: object, /) -> Token:
        token = Token(self, current._values.get(self, MISSING))
        current._values[self] = value
        return token

    def reset(self, token: Token, /) -> None:
        if token._is_used:
            raise RuntimeError(f"{token!r} has already been used once")
        if token.var is not self:
            raise ValueError(f"{token!r} was created by a different ContextVar")
        if token._context is not current:
            raise ValueError(f"{token!r} was created in a different Context")
        token._is_used = True
        current._values[self] = token.old_value
        if token.old_value is MISSING:
            del current._values[self]


class Token:
    MISSING = MISSING
    __class_getitem__ = alias

    def __init__(self, variable: ContextVar, old_value: object) -> None:
        self.var, self.old_value, self._context, self._is_used = variable, old_value, current, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.var.reset(self)


current = Context()


def copy_context() -> Context:
    return current.copy()


def _after_stop() -> None:
    global current
    while (outer := current._outer) is not None:
        current._is_entered, current._outer = False, None
        current = outer

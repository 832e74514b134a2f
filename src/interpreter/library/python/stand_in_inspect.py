"""All of `inspect` that the granted modules use. The real one reads frames and files."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def getattr_static(obj: object, name: str) -> object:
    """For `isinstance` with a protocol: finds an attribute without running a descriptor."""
    try:
        scopes = [object.__getattribute__(obj, "__dict__")]
    except AttributeError:
        scopes = []
    classes = (obj.__mro__ if isinstance(obj, type) else ()) + type(obj).__mro__
    for scope in scopes + [cls.__dict__ for cls in classes]:
        if name in scope:
            return scope[name]
    raise AttributeError(name)


def unwrap(function: Any) -> Any:
    while not isinstance(function, type) and hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    return function


def signature(cls: Any, **options: object) -> str:
    """For the docstring of a dataclass: its constructor's parameters, as text."""
    from annotationlib import type_repr  # type: ignore[import-not-found,unused-ignore]

    try:
        code, annotations = cls.__init__.__code__, cls.__dataclass_fields__
        positional = code.co_varnames[1 : code.co_argcount]
        keyword_only = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]
        defaults = dict(zip(reversed(positional), reversed(cls.__init__.__defaults__ or ())))
        defaults.update(cls.__init__.__kwdefaults__ or {})
    except AttributeError:
        raise TypeError("the constructor is not the snippet's own") from None

    def describe(name: str) -> str:
        annotation = f": {type_repr(annotations[name].type)}" if name in annotations else ""
        return name + annotation + (f" = {defaults[name]!r}" if name in defaults else "")

    names = [*positional, "*", *keyword_only] if keyword_only else positional
    return f"({', '.join(map(describe, names))})"

"""The types that a snippet gets from a tool, which are not always those that the tool declares.

This follows `_values.py`, which converts the values.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
import os
import sys
import types
import typing
from collections import Counter, abc, deque
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, Flag
from typing import Annotated, Any, ForwardRef, Literal, TypeVar, Union, get_args, get_origin
from uuid import UUID

_Fields = dict[str, Any]
_Variables = abc.Mapping[Any, Any]

# Each class, and what its instances become. A subclass comes before its base.
_KEPT = (bool, int, float, str, bytes, datetime, date, time, timedelta, Decimal, UUID)
_BECOMES: list[tuple[Any, str]] = [
    *((kind, kind.__name__) for kind in _KEPT),
    (bytearray | memoryview, "bytes"),
    (os.PathLike, "str"),
    (range, "list[int]"),
]
_COLLECTIONS: list[tuple[Any, str]] = [
    (list | deque | abc.KeysView | abc.ValuesView | abc.Iterator, "list"),
    (abc.Set, "set"),
    # The tool chooses between a list, a tuple and the rest.
    (abc.Sequence, "Sequence"),
    (abc.Iterable, "Iterable"),
]
# Each class is a few lines for the model to read, and generic ones can multiply without end.
_MAX_CLASSES = 200


@dataclasses.dataclass(frozen=True)
class Verbatim:
    """An annotation or a default that is text already, and is shown without quotes."""

    text: str

    def __repr__(self) -> str:
        return self.text


def return_type(function: abc.Callable[..., Any]) -> Any:
    """The function's return annotation, evaluated if it is text. `Signature.empty` for none."""
    try:
        annotation = inspect.signature(function).return_annotation
    except (TypeError, ValueError):
        return inspect.Signature.empty
    while isinstance(function, functools.partial):
        function = function.func
    if inspect.isclass(function):
        return function
    return _evaluated(annotation, inspect.unwrap(function))


def _evaluated(annotation: Any, owner: Any) -> Any:
    """`annotation` as it is if it names something that `owner`'s module lacks at run time."""
    module = sys.modules.get(getattr(owner, "__module__", None) or "")
    names = getattr(owner, "__globals__", None) or getattr(module, "__dict__", {})
    own = {it.__name__: it for it in getattr(owner, "__type_params__", ())}
    if inspect.isclass(owner):
        own[owner.__name__] = owner
    holder = types.SimpleNamespace(__annotations__={"it": annotation})
    try:
        return typing.get_type_hints(holder, names, own, include_extras=True)["it"]
    except Exception:
        return annotation


class ResultTypes:
    """Writes annotations for a model, and collects the classes that they name."""

    def __init__(self) -> None:
        self._names: dict[object, str] = {}
        self._definitions: dict[str, str] = {}

    def definitions(self) -> list[str]:
        return list(self._definitions.values())

    def text(self, annotation: Any, variables: _Variables | None = None) -> str:
        """`variables` has the text for each type variable of the class that is being written."""
        variables = variables or {}
        origin, args = get_origin(annotation), get_args(annotation)
        if annotation is None or annotation is types.NoneType:
            return "None"
        if annotation is ...:
            return "..."
        if isinstance(annotation, str | ForwardRef | Verbatim):
            return getattr(annotation, "__forward_arg__", str(annotation))
        if isinstance(annotation, TypeVar):
            return str(variables.get(annotation, "Any"))
        if origin is Literal:
            return self._literal(args)
        if origin is Annotated:
            return self.text(args[0], variables)
        if hasattr(annotation, "__supertype__"):
            return self.text(annotation.__supertype__, variables)
        texts = [self.text(it, variables) for it in args]
        if origin in (Union, types.UnionType):
            return " | ".join(dict.fromkeys(texts))
        kind = origin or annotation
        if getattr(kind, "_name", None) in ("Required", "NotRequired", "ReadOnly", "Final"):
            return texts[0] if texts else "Any"
        if type(kind).__name__ == "TypeAliasType":
            return self._define(kind, texts, self._alias)
        if kind is Any or not inspect.isclass(kind):
            return "Any"
        return self._class_text(kind, texts)

    def _class_text(self, kind: Any, texts: list[str]) -> str:
        if issubclass(kind, Enum):
            return "int" if issubclass(kind, Flag) else self._literal(tuple(kind))
        if kind.__module__ == "snipbox._tools" and kind.__name__ == "Finish":
            return "NoReturn"
        if getattr(kind, "__pydantic_root_model__", False):
            return self._define(kind, texts, self._alias)
        if _is_typed_dict(kind) or _fields(kind) is not None:
            return self._define(kind, texts, self._class)
        if issubclass(kind, abc.Awaitable):
            return texts[-1] if texts else "Any"
        for base, text in _BECOMES:
            if issubclass(kind, base):
                return text
        if foreign := _foreign_text(kind):
            return foreign
        if issubclass(kind, abc.Mapping):
            texts = [*texts, "int"] if issubclass(kind, Counter) else texts
            return _subscripted("dict", texts if len(texts) == 2 else [])
        if issubclass(kind, tuple):
            return _subscripted("tuple", texts)
        if issubclass(kind, abc.ItemsView):
            return f"list[{_subscripted('tuple', texts)}]"
        for base, text in _COLLECTIONS:
            if issubclass(kind, base):
                return _subscripted(text, texts[:1])
        return "Any" if kind is object else str(kind.__name__)

    def _literal(self, values: tuple[Any, ...]) -> str:
        shown = (repr(it.value if isinstance(it, Enum) else it) for it in values)
        return f"Literal[{', '.join(shown)}]"

    def _define(
        self, kind: Any, texts: list[str], write: abc.Callable[[str, Any, _Variables], str]
    ) -> str:
        key = (kind, *texts)
        if key not in self._names:
            if len(self._names) >= _MAX_CLASSES:
                return "Any"
            first = name = kind.__name__.partition("[")[0]
            number = 1
            while name in self._definitions:
                number += 1
                name = f"{first}{number}"
            # The name is taken first, since the fields may lead back to it.
            self._names[key], self._definitions[name] = name, ""
            variables = dict(zip(getattr(kind, "__parameters__", ()), texts, strict=False))
            self._definitions[name] = write(name, kind, variables)
        return self._names[key]

    def _alias(self, name: str, kind: Any, variables: _Variables) -> str:
        if inspect.isclass(kind):
            return f"{name} = {self.text(_model_fields(kind)['root'])}"
        return f"{name} = {self.text(_evaluated(kind.__value__, kind), variables)}"

    def _class(self, name: str, kind: Any, variables: _Variables) -> str:
        if _is_typed_dict(kind):
            base, fields = "(TypedDict)", _annotations(kind)
        else:
            base, fields = "(NamedTuple)" * issubclass(kind, tuple), _fields(kind) or {}
        lines = []
        for field, annotation in fields.items():
            text = self.text(annotation, variables)
            is_optional = _is_typed_dict(kind) and _is_optional_key(kind, field, annotation)
            key = field if field.isidentifier() else repr(field)
            lines.append(f"    {key}: {f'NotRequired[{text}]' if is_optional else text}")
        return "\n".join([f"class {name}{base}:", *(lines or ["    ..."])])


def _subscripted(name: str, texts: list[str]) -> str:
    return f"{name}[{', '.join(texts)}]" if texts else name


def _is_typed_dict(kind: type) -> bool:
    # `typing.is_typeddict` does not know the one in `typing_extensions`.
    return hasattr(kind, "__required_keys__")


def _is_optional_key(kind: Any, key: str, annotation: Any) -> bool:
    # `__required_keys__` misses a marker that was written as text.
    marker = getattr(get_origin(annotation), "_name", None)
    return marker == "NotRequired" or marker != "Required" and key not in kind.__required_keys__


def _annotations(kind: type) -> _Fields:
    return {
        name: _evaluated(annotation, base)
        for base in reversed(kind.__mro__)
        for name, annotation in inspect.get_annotations(base).items()
    }


def _fields(kind: Any) -> _Fields | None:
    """Of a dataclass, a named tuple or a Pydantic model."""
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    elif issubclass(kind, tuple) and hasattr(kind, "_fields"):
        names = list(kind._fields)
    elif hasattr(kind, "__pydantic_decorators__") and hasattr(kind, "model_dump"):
        return _model_fields(kind)
    else:
        return None
    annotations = _annotations(kind)
    return {name: annotations.get(name, Any) for name in names}


def _model_fields(model: Any) -> _Fields:
    """What `model_dump()` gives."""
    decorators = model.__pydantic_decorators__
    if any(_always_runs(it.info) for it in decorators.model_serializers.values()):
        return {}
    fields = {}
    for name, field in {**model.model_fields, **model.model_computed_fields}.items():
        if getattr(field, "exclude", None) is True:
            continue
        is_computed = name in model.model_computed_fields
        annotation = _result_of(field.wrapped_property) if is_computed else field.annotation
        for it in getattr(field, "metadata", ()):
            if type(it).__name__.endswith("Serializer") and _always_runs(it):
                annotation = _result_of(it.func)
        for it in decorators.field_serializers.values():
            if {name, "*"} & set(it.info.fields) and _always_runs(it.info):
                annotation = _result_of(it.func)
        alias = field.alias if is_computed else field.serialization_alias
        fields[model.model_config.get("serialize_by_alias") and alias or name] = annotation
    return fields


def _always_runs(serializer: Any) -> bool:
    return serializer.when_used in ("always", "unless-none")


def _result_of(function: Any) -> Any:
    """Of a function or a property."""
    annotation = return_type(getattr(function, "fget", None) or getattr(function, "func", function))
    return Any if annotation is inspect.Signature.empty else annotation


def _foreign_text(kind: type) -> str | None:
    """For the classes of libraries that may not be installed."""
    package, name = kind.__module__.partition(".")[0], kind.__name__
    if package == "pydantic" and name.endswith(("Date", "Datetime")):
        return "date" if name.endswith("Date") else "datetime"
    if package in ("pydantic", "pydantic_core", "ipaddress"):
        return "str"
    if package == "numpy":
        known = {"bool": "bool", "int": "int", "uint": "int", "float": "float", "ndarray": "list"}
        return known.get(name.rstrip("0123456789_"), "Any")
    return None

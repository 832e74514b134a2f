"""The types that a snippet gets from a tool, which are not always those that the tool declares.

This follows `_values.py`, which converts the values.
"""

from __future__ import annotations

import dataclasses
import inspect
import os
import types
from collections import Counter, abc, deque
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, Flag
from typing import Annotated, Any, ForwardRef, Literal, TypeVar, Union, get_args, get_origin
from uuid import UUID

from ._annotations import (
    class_annotations,
    evaluated,
    fields_of,
    is_optional_key,
    is_typed_dict,
    model_fields,
    serialized,
)

_Variables = abc.Mapping[Any, Any]

# Each class, and what its instances become. A subclass comes before its base.
_KEPT = (bool, int, float, str, bytes, datetime, date, time, timedelta, Decimal, UUID)
_BECOMES: list[tuple[Any, str]] = [
    *((kind, kind.__name__) for kind in _KEPT),
    (bytearray | memoryview, "bytes"),
    (os.PathLike, "str"),
]
_COLLECTIONS: list[tuple[Any, str]] = [
    (list | deque | abc.KeysView | abc.ValuesView, "list"),
    (abc.Set, "set"),
    # The tool chooses between a list, a tuple and the rest.
    (abc.Sequence, "Sequence"),
    (abc.Iterable, "Iterable"),
]
# Each class is a few lines for the model to read, and generic ones can multiply without end.
_MAX_CLASSES = 200
_MAX_DEPTH = 20
# Among the type variables of a Pydantic model, whose serializers change what its fields hold.
_IN_MODEL = object()


@dataclasses.dataclass(frozen=True)
class Verbatim:
    """An annotation or a default that is text already, and is shown without quotes."""

    text: str

    def __repr__(self) -> str:
        return self.text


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
            inner = serialized(args[0], args[1:]) if _IN_MODEL in variables else args[0]
            return self.text(inner, variables)
        if hasattr(annotation, "__supertype__"):
            return self.text(annotation.__supertype__, variables)
        texts = [self.text(it, variables) for it in args]
        if origin in (Union, types.UnionType):
            if "str" in texts:
                texts = [text for it, text in zip(args, texts, strict=True) if not _is_words(it)]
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
        if is_typed_dict(kind) or fields_of(kind) is not None:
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
            depth = list(self._definitions.values()).count("")
            if len(self._names) >= _MAX_CLASSES or depth >= _MAX_DEPTH:
                return "Any"
            first = name = kind.__name__.partition("[")[0]
            number = 1
            while name in self._definitions:
                number += 1
                name = f"{first}{number}"
            # The name is taken first, since the fields may lead back to it.
            self._names[key], self._definitions[name] = name, ""
            variables = dict(zip(getattr(kind, "__parameters__", ()), texts, strict=False))
            if hasattr(kind, "model_dump"):
                variables[_IN_MODEL] = ""
            self._definitions[name] = write(name, kind, variables)
        return self._names[key]

    def _alias(self, name: str, kind: Any, variables: _Variables) -> str:
        if inspect.isclass(kind):
            return f"{name} = {self.text(model_fields(kind).get('root', Any), variables)}"
        return f"{name} = {self.text(evaluated(kind.__value__, kind), variables)}"

    def _class(self, name: str, kind: Any, variables: _Variables) -> str:
        if is_typed_dict(kind):
            base, fields = "(TypedDict)", class_annotations(kind)
        else:
            base, fields = "(NamedTuple)" * issubclass(kind, tuple), fields_of(kind) or {}
        lines = []
        for field, annotation in fields.items():
            text = self.text(annotation, variables)
            is_optional = is_typed_dict(kind) and is_optional_key(kind, field, annotation)
            key = field if field.isidentifier() else repr(field)
            lines.append(f"    {key}: {f'NotRequired[{text}]' if is_optional else text}")
        return "\n".join([f"class {name}{base}:", *(lines or ["    ..."])])


def _is_words(annotation: Any) -> bool:
    values = get_args(annotation)
    return get_origin(annotation) is Literal and all(isinstance(it, str) for it in values)


def _subscripted(name: str, texts: list[str]) -> str:
    return f"{name}[{', '.join(texts)}]" if texts else name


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

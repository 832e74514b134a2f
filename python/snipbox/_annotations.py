"""Reads the annotations of a tool's result, and of that result's fields."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import sys
import types
import typing
from collections import abc
from typing import Any, get_origin

_Fields = dict[str, Any]

# Since Python 3.14, reading annotations can fail on a name that is only imported for type checkers.
if sys.version_info >= (3, 14):
    from annotationlib import Format

    signature_of = functools.partial(inspect.signature, annotation_format=Format.FORWARDREF)
    _own_annotations = functools.partial(inspect.get_annotations, format=Format.FORWARDREF)
else:
    signature_of, _own_annotations = inspect.signature, inspect.get_annotations


def return_type(function: abc.Callable[..., Any]) -> Any:
    """The function's return annotation, evaluated if it is text. `Signature.empty` for none."""
    while isinstance(function, functools.partial):
        function = function.func
    if inspect.isclass(function):
        return function
    try:
        annotation = signature_of(function).return_annotation
    except (TypeError, ValueError):
        return inspect.Signature.empty
    return evaluated(annotation, inspect.unwrap(function))


def evaluated(annotation: Any, owner: Any) -> Any:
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


def is_typed_dict(kind: type) -> bool:
    # `typing.is_typeddict` does not know the one in `typing_extensions`.
    return hasattr(kind, "__required_keys__")


def is_optional_key(kind: Any, key: str, annotation: Any) -> bool:
    # `__required_keys__` misses a marker that was written as text.
    marker = getattr(get_origin(annotation), "_name", None)
    return marker == "NotRequired" or marker != "Required" and key not in kind.__required_keys__


def class_annotations(kind: type) -> _Fields:
    return {
        name: evaluated(annotation, base)
        for base in reversed(kind.__mro__)
        for name, annotation in _own_annotations(base).items()
    }


def fields_of(kind: Any) -> _Fields | None:
    """Of a dataclass, a named tuple or a Pydantic model."""
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind)]
    elif issubclass(kind, tuple) and hasattr(kind, "_fields"):
        names = list(kind._fields)
    elif hasattr(kind, "__pydantic_decorators__") and hasattr(kind, "model_dump"):
        return model_fields(kind)
    else:
        return None
    annotations = class_annotations(kind)
    return {name: annotations.get(name, Any) for name in names}


def model_fields(model: Any) -> _Fields:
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
        annotation = serialized(annotation, getattr(field, "metadata", ()))
        for it in decorators.field_serializers.values():
            if {name, "*"} & set(it.info.fields) and _always_runs(it.info):
                annotation = _result_of(it.func)
        alias = field.alias if is_computed else field.serialization_alias
        fields[model.model_config.get("serialize_by_alias") and alias or name] = annotation
    return fields


def serialized(annotation: Any, metadata: abc.Iterable[Any]) -> Any:
    for it in metadata:
        if type(it).__name__ in ("PlainSerializer", "WrapSerializer") and _always_runs(it):
            is_given = type(it.return_type).__name__ != "PydanticUndefinedType"
            annotation = it.return_type if is_given else _result_of(it.func)
    return annotation


def _always_runs(serializer: Any) -> bool:
    return serializer.when_used in ("always", "unless-none")


def _result_of(function: Any) -> Any:
    """Of a function or a property."""
    annotation = return_type(getattr(function, "fget", None) or getattr(function, "func", function))
    return Any if annotation is inspect.Signature.empty else annotation

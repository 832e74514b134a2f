"""Presents tools that have JSON schemas as Python functions."""

from __future__ import annotations

import inspect
import keyword
import unicodedata
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from .._result_types import Verbatim

Schema = Mapping[str, Any]

CODE = "The Python source to run."

_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "null": "None",
    "array": "list",
    "object": "dict",
}


def purpose(lifetime: str) -> str:
    """How the description of a code tool begins."""
    return (
        "Run Python in a sandbox. Returns what the code prints and the value of its last "
        f"expression. Variables, functions and imports last from call to call {lifetime}."
    )


def python_names(names: Iterable[str]) -> dict[str, str]:
    """A distinct identifier for each name. A name that is one already keeps it."""
    spelt = {name: _identifier(name) for name in names}
    taken = {name for name, identifier in spelt.items() if name == identifier}
    for name, identifier in spelt.items():
        if name != identifier:
            while identifier in taken:
                identifier += "_"
            taken.add(identifier)
            spelt[name] = identifier
    return spelt


def is_variable_name(name: str) -> bool:
    return _identifier(name) == name


def _identifier(name: str) -> str:
    # The parser normalises identifiers in this way.
    name = unicodedata.normalize("NFKC", name)
    name = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in name)
    if not name.isidentifier():
        return f"_{name}"
    return f"{name}_" if keyword.iskeyword(name) else name


class ToolStub:
    """A tool as a Python function, which passes `call` the arguments under the schema's names.

    `result_type` is the tool's return annotation. The schema `returns` is right only for a tool
    whose results are JSON: it has text where a Python function gives a date.
    """

    def __init__(
        self,
        name: str,
        description: str | None,
        parameters_schema: Schema,
        returns: Schema | None = None,
        *,
        result_type: Any = inspect.Signature.empty,
    ) -> None:
        self.name = name
        own = _resolve(parameters_schema, parameters_schema)
        properties: Mapping[str, Any] = own.get("properties") or {}
        required = own.get("required") or ()
        names = python_names(properties)
        self._keys = {identifier: key for key, identifier in names.items()}
        parameters: list[inspect.Parameter] = []
        notes = []
        for key in sorted(properties, key=lambda key: key not in required):
            details = properties[key] if isinstance(properties[key], Mapping) else {}
            default = details.get("default", Verbatim("..."))
            parameters.append(
                inspect.Parameter(
                    names[key],
                    inspect.Parameter.POSITIONAL_OR_KEYWORD,
                    default=inspect.Parameter.empty if key in required else default,
                    annotation=Verbatim(_type(details, parameters_schema)),
                )
            )
            if details.get("description"):
                notes.append(f"{names[key]}: {details['description']}")
        if own.get("additionalProperties", "properties" not in own) is not False:
            rest = "kwargs"
            while rest in self._keys:
                rest += "_"
            parameters.append(inspect.Parameter(rest, inspect.Parameter.VAR_KEYWORD))
        if returns and result_type is inspect.Signature.empty:
            result_type = Verbatim(_type(returns, returns))
        self._signature = inspect.Signature(parameters, return_annotation=result_type)
        self._doc = "\n\n".join(filter(None, [description, "\n".join(notes)])) or None

    def plain(self, call: Callable[[dict[str, Any]], Any]) -> Callable[..., Any]:
        def function(*args: Any, **kwargs: Any) -> Any:
            return call(self._bind(args, kwargs))

        return self._with_signature(function)

    def awaited(self, call: Callable[[dict[str, Any]], Awaitable[Any]]) -> Callable[..., Any]:
        async def function(*args: Any, **kwargs: Any) -> Any:
            return await call(self._bind(args, kwargs))

        return self._with_signature(function)

    def _with_signature(self, function: Any) -> Callable[..., Any]:
        function.__name__ = function.__qualname__ = self.name
        function.__signature__ = self._signature
        function.__doc__ = self._doc
        typed: Callable[..., Any] = function
        return typed

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        try:
            bound = self._signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise TypeError(f"{self.name}{self._signature}: {error}") from None
        arguments: dict[str, Any] = {}
        for name, value in bound.items():
            arguments |= {self._keys[name]: value} if name in self._keys else value
        return arguments


def _resolve(schema: Schema, root: Schema) -> Schema:
    if not isinstance(reference := schema.get("$ref"), str):
        return schema
    target: Any = root
    for step in reference.split("/")[1:]:
        target = target.get(step) if isinstance(target, Mapping) else None
    return target if reference.startswith("#") and isinstance(target, Mapping) else {}


def _type(schema: object, root: Schema, within: tuple[str, ...] = ()) -> str:
    """An annotation for a model to read. An object is shown as the dict that stands for it."""
    if not isinstance(schema, Mapping):
        return "Any"
    if "$ref" in schema:
        # A recursive type never ends, and deeply nested references grow exponentially.
        if schema["$ref"] in within or len(within) > 3:
            return "dict"
        return _type(_resolve(schema, root), root, (*within, schema["$ref"]))
    if "const" in schema or "enum" in schema:
        values = schema.get("enum") or [schema.get("const")]
        return f"Literal[{', '.join(map(repr, values))}]"
    kind = schema.get("type")
    choices = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    if isinstance(kind, list):
        choices = [{**schema, "type": one} for one in kind]
    if choices and not schema.get("properties") or isinstance(kind, list):
        return " | ".join(dict.fromkeys(_type(one, root, within) for one in choices or ()))
    if schema.get("properties"):
        fields = []
        for key, field in schema["properties"].items():
            text = _type(field, root, within)
            is_required = key in (schema.get("required") or ())
            fields.append(f"{key!r}: {text if is_required else f'NotRequired[{text}]'}")
        return f"{{{', '.join(fields)}}}"
    if kind == "array" and schema.get("prefixItems"):
        return f"tuple[{', '.join(_type(one, root, within) for one in schema['prefixItems'])}]"
    if kind == "array" and schema.get("items"):
        return f"list[{_type(schema['items'], root, within)}]"
    if kind == "object" and isinstance(values := schema.get("additionalProperties"), Mapping):
        return f"dict[str, {_type(values, root, within)}]"
    if kind == "string" and "format" in schema:
        return f"Annotated[str, {schema['format']!r}]"
    return _TYPES.get(str(kind), "Any")

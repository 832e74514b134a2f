"""Makes a call's result of the types that can leave the sandbox as data."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SCALARS = frozenset({type(None), bool, int, float, str})
KEPT = (int, float, str, bytes, bytearray, set, frozenset)


def as_data(value: Any) -> object:
    kind: Any = type(value)
    if issubclass(kind, KEPT):
        return value
    if issubclass(kind, dict):
        is_flat = SCALARS.issuperset(map(type, value.values()))
        return value if is_flat else {key: as_data(item) for key, item in value.items()}
    if issubclass(kind, (list, tuple)):
        if SCALARS.issuperset(map(type, value)):
            return value
        return (tuple if issubclass(kind, tuple) else list)(map(as_data, value))
    if hasattr(kind, "__dataclass_fields__"):
        import dataclasses

        return {it.name: as_data(getattr(value, it.name)) for it in dataclasses.fields(value)}
    if (kind.__module__, kind.__name__) == ("fractions", "Fraction"):
        return value.numerator if value.denominator == 1 else float(value)
    if kind.__module__ == "numpy" and hasattr(kind, "tolist"):
        return value.tolist()
    if hasattr(kind, "keys") and hasattr(kind, "__getitem__"):
        return as_data(dict(value))
    return as_data(list(value)) if hasattr(value, "__iter__") else value

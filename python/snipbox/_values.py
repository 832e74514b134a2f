"""Converts the values that are not builtins, for the native module."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections import deque
from collections.abc import ItemsView, KeysView, Mapping, ValuesView
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from ._data import Opaque
from ._snipbox import require_plain

# Into a sandbox.


class Record(dict[Any, object]):
    """A dict whose keys a snippet can also read as attributes."""


def can_send(value: object) -> bool:
    """Whether `value` can be an input or a tool's result."""
    try:
        require_plain(value)
    except (TypeError, ValueError):
        return False
    return True


def reduce(value: Any) -> tuple[str | None, object]:
    """A type name and fields as in `src/value/fields.rs`, or `None` and a simpler object.

    The fields of a "record" are a dict.
    """
    if isinstance(value, Record):
        return "record", value
    if isinstance(value, datetime):
        return "datetime", (value.year, value.month, value.day, *_time_fields(value))
    if isinstance(value, date):
        return "date", (value.year, value.month, value.day)
    if isinstance(value, time):
        return "time", _time_fields(value)
    if isinstance(value, timedelta):
        return "timedelta", (value.days, value.seconds, value.microseconds)
    if isinstance(value, Decimal):
        return "Decimal", (Decimal.__str__(value),)
    if isinstance(value, UUID):
        return "UUID", (value.bytes,)
    return None, _simpler(value)


def _simpler(value: Any) -> object:
    kind = type(value)
    if isinstance(value, Enum):
        return value.value
    if dataclasses.is_dataclass(kind):
        return Record({it.name: getattr(value, it.name) for it in dataclasses.fields(value)})
    if hasattr(kind, "model_dump"):
        return _with_records(value.model_dump(), value)
    if isinstance(value, Mapping):
        return dict(value.items())
    if isinstance(value, deque | KeysView | ValuesView | ItemsView):
        return list(value)
    if isinstance(value, memoryview):
        return value.tobytes()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(kind, "__array__") and hasattr(kind, "tolist"):
        return value.tolist()
    # What a Pydantic model's fields hold: URLs, addresses and secrets, which stay masked.
    if kind.__module__.partition(".")[0] in ("pydantic", "pydantic_core", "ipaddress"):
        return str(value)
    if isinstance(value, Opaque):
        raise TypeError(f"this {value.type_name!r} left a sandbox as text only; pass plain data")
    advice = "put it in `functions`" if callable(value) else "convert it to a dict, a list or text"
    raise TypeError(f"the type {kind.__name__} is not plain data; {advice}")


def _with_records(dump: Any, original: Any) -> object:
    """A model's dump, which has plain dicts and tuples in place of the objects within the model."""
    if not isinstance(dump, dict | list | tuple | deque):
        return dump
    kind = type(original)
    if getattr(kind, "__pydantic_root_model__", False):
        return _with_records(dump, original.root)
    if isinstance(dump, dict):
        if isinstance(original, Mapping) and len(original) == len(dump):
            return dict(
                zip(dump, map(_with_records, dump.values(), original.values()), strict=True)
            )
        if not (hasattr(kind, "model_dump") or dataclasses.is_dataclass(kind)):
            return dump
        fields = getattr(kind, "model_fields", {}).items()
        names = {field.serialization_alias: name for name, field in fields}
        record = Record(dump)
        for key, part in dump.items():
            # Reading a computed field computes it again, so only those that can hold a model.
            if isinstance(key, str) and isinstance(part, dict | list | tuple | deque):
                record[key] = _with_records(part, getattr(original, names.get(key, key), None))
        return record
    if not isinstance(original, list | tuple | deque) or len(original) != len(dump):
        return dump
    items = list(map(_with_records, dump, original))
    return getattr(kind, "_make", tuple)(items) if isinstance(dump, tuple) else items


def _time_fields(value: datetime | time) -> tuple[object, ...]:
    clock = value.hour, value.minute, value.second, value.microsecond, int(value.fold)
    zone, offset = value.tzinfo, value.utcoffset()
    microseconds = None if offset is None else offset // timedelta.resolution
    if isinstance(zone, ZoneInfo) and zone.key and _find_zone(zone.key):
        return *clock, microseconds, None, zone.key
    if offset is None:
        return *clock, None, None, None
    name = value.tzname()
    return *clock, microseconds, None if name == timezone(offset).tzname(None) else name, None


def reduce_for_json(value: object) -> tuple[str | None, object]:
    if isinstance(value, Mapping):
        return None, dict(value.items())
    if isinstance(value, Opaque):
        return value.type_name, value.repr
    return type(value).__name__, repr(value)


def from_epoch(now: object) -> tuple[bool, timedelta]:
    """Whether `now` is before 1970, and how far from it. A snippet's clock is in UTC."""
    advice = "now must be a datetime, or text such as '2026-01-31T12:00:00Z'"
    if isinstance(now, str):
        try:
            now = datetime.fromisoformat(now.upper().replace("Z", "+00:00"))
        except ValueError:
            raise ValueError(f"{advice}, not {now!r}") from None
    if not isinstance(now, datetime):
        raise TypeError(f"{advice}, not {type(now).__name__}")
    aware = now.replace(tzinfo=timezone.utc) if now.utcoffset() is None else now
    distance = aware - datetime(1970, 1, 1, tzinfo=timezone.utc)
    return distance < timedelta(), abs(distance)


# Out of a sandbox. The native module has checked each field, and that a key is no other path.


@functools.lru_cache(maxsize=1024)
def _find_zone(key: str) -> ZoneInfo | None:
    """Cached, since `ZoneInfo` searches the disk each time for a zone that is missing."""
    try:
        return ZoneInfo(key)
    except (LookupError, OSError, TypeError, ValueError):
        return None


def _zone(microseconds: int | None, name: str | None, key: str | None) -> tzinfo | None:
    if key is not None:
        if zone := _find_zone(key):
            return zone
        raise LookupError(key)
    if microseconds is None:
        return None
    offset = timedelta(microseconds=microseconds)
    return timezone(offset) if name is None else timezone(offset, name)


def _build(type_name: str, fields: list[Any]) -> object:
    if type_name == "Decimal":
        return Decimal(fields[0])
    if type_name == "UUID":
        return UUID(bytes=fields[0])
    if type_name == "timedelta":
        return timedelta(*fields)
    if type_name == "date":
        return date(*fields)
    *numbers, fold, offset, name, key = fields
    kind: Any = time if type_name == "time" else datetime
    return kind(*numbers, _zone(offset, name, key), fold=fold)


def rebuild(type_name: str, fields: list[Any], is_key: bool) -> object:
    """`None` if this machine lacks the value's zone, or if it is a key that cannot be hashed."""
    try:
        value = _build(type_name, fields)
        if is_key:
            hash(value)
    except (ArithmeticError, LookupError, TypeError):
        return None
    return value

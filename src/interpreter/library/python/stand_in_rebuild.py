"""Builds dates, times, decimals and UUIDs from their fields, as `src/value/fields.rs` lists them.

The container's runner uses this file too, so it keeps to Python 3.9.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import tzinfo
    from typing import Any


def rebuild(type_name: str, fields: list[Any]) -> object:
    if type_name == "Decimal":
        import decimal

        return decimal.Decimal(fields[0])
    if type_name == "UUID":
        import uuid

        return uuid.UUID(bytes=fields[0])
    import datetime

    if type_name == "timedelta":
        return datetime.timedelta(*fields)
    if type_name == "date":
        return datetime.date(*fields)
    *numbers, fold, offset, name, key = fields
    kind: Any = datetime.time if type_name == "time" else datetime.datetime
    return kind(*numbers, time_zone(offset, name, key), fold=fold)


def time_zone(microseconds: int | None, name: str | None, key: str | None) -> tzinfo | None:
    import datetime

    if key is not None:
        try:
            import zoneinfo

            return zoneinfo.ZoneInfo(key)
        except (ImportError, KeyError):
            # An image may lack the zone. The offset still gives the same instant.
            name = key
    elif microseconds is None:
        return None
    offset = datetime.timedelta(microseconds=microseconds or 0)
    return datetime.timezone(offset) if name is None else datetime.timezone(offset, name)

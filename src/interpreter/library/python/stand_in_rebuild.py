"""Dates, decimals and UUIDs from their fields, as `Value::from_fields` describes them.

The container's runner uses this file too, so it keeps to Python 3.9.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from datetime import tzinfo
    from typing import Any


def rebuild(type_name: str, fields: str) -> object:
    if type_name == "decimal.Decimal":
        import decimal

        return decimal.Decimal(fields)
    if type_name == "uuid.UUID":
        import uuid

        return uuid.UUID(fields)
    import datetime

    numbers, _, zone = fields.partition(";")
    parts: list[Any] = [int(number) for number in numbers.split()]
    if type_name == "datetime.timedelta":
        return datetime.timedelta(*parts)
    if type_name == "datetime.date":
        return datetime.date(*parts)
    kind: Any = datetime.time if type_name == "datetime.time" else datetime.datetime
    return kind(*parts[:-1], time_zone(zone) if zone else None, fold=parts[-1])


def time_zone(fields: str) -> tzinfo:
    import datetime

    microseconds, key, name = fields.split(";", 2)
    if key:
        try:
            import zoneinfo

            return zoneinfo.ZoneInfo(key)
        except (ImportError, KeyError):
            # An image may lack the zone. The offset still gives the same instant.
            name = key
    offset = datetime.timedelta(microseconds=int(microseconds))
    return datetime.timezone(offset, name) if name else datetime.timezone(offset)

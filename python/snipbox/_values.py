"""Values that are no builtins, on their way in and out. The native module calls these."""

from __future__ import annotations

import dataclasses
import functools
import os
import re
from collections import deque
from collections.abc import Callable, ItemsView, KeysView, Mapping, ValuesView
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from ._data import Opaque
from ._snipbox import require_plain

# Going in.


def can_send(value: object) -> bool:
    """Whether `value` can be an input or a tool's result."""
    try:
        require_plain(value)
    except (TypeError, ValueError):
        return False
    return True


def reduce(value: Any) -> tuple[str | None, object]:
    """A type's name and its fields, as in `Value::from_fields`, or `None` and a simpler object."""
    if isinstance(value, datetime):
        return "datetime.datetime", f"{_day(value)} {_time_of_day(value)}"
    if isinstance(value, date):
        return "datetime.date", _day(value)
    if isinstance(value, time):
        return "datetime.time", _time_of_day(value)
    if isinstance(value, timedelta):
        return "datetime.timedelta", f"{value.days} {value.seconds} {value.microseconds}"
    if isinstance(value, Decimal):
        return "decimal.Decimal", Decimal.__str__(value)
    if isinstance(value, UUID):
        return "uuid.UUID", value.hex
    return None, _simpler(value)


def _simpler(value: Any) -> object:
    kind = type(value)
    if isinstance(value, Enum):
        return value.value
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(kind, "model_dump"):
        return value.model_dump()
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


def _day(value: date) -> str:
    return f"{value.year} {value.month} {value.day}"


def _time_of_day(value: datetime | time) -> str:
    numbers = f"{value.hour} {value.minute} {value.second} {value.microsecond} {value.fold}"
    key = value.tzinfo.key if isinstance(value.tzinfo, ZoneInfo) else None
    offset = value.utcoffset()
    if offset is None and key is None:
        return numbers
    offset = offset or timedelta()
    name = value.tzname()
    own_name = name if name != timezone(offset).tzname(None) else None
    return f"{numbers};{offset // timedelta.resolution};{key or ''};{own_name or ''}"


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


# Coming out. The text is the snippet's own, so it is matched against what `repr` gives for the
# real types, and never evaluated.

_NUMBERS = r"(?P<numbers>\d{1,6}(?:, \d{1,6}){1,6})"
_DELTA = (
    r"datetime\.timedelta\((?:0|(?:days=(?P<days>-?\d{1,9}))?(?:, )?"
    r"(?:seconds=(?P<seconds>\d{1,5}))?(?:, )?(?:microseconds=(?P<microseconds>\d{1,6}))?)\)"
)
_ZONE = (
    r"(?P<utc>datetime\.timezone\.utc)"
    rf"|datetime\.timezone\({_DELTA}(?:, (?P<name>'[^'\\]*'|\"[^\"\\]*\"))?\)"
    r"|(?:zoneinfo\.)?ZoneInfo\(key='(?P<key>[\w+-]{1,32}(?:/[\w+-]{1,32}){0,3})'\)"
)
_CLOCK = rf"{_NUMBERS}(?P<fold>, fold=1)?(?P<zone>, tzinfo=(?:{_ZONE}))?(?P<late_fold>, fold=1)?"


def _numbers(match: re.Match[str]) -> list[Any]:
    return [int(number) for number in match["numbers"].split(",")]


def _delta(match: re.Match[str]) -> timedelta:
    return timedelta(*(int(match[unit] or 0) for unit in ("days", "seconds", "microseconds")))


@functools.lru_cache(maxsize=1024)
def _is_missing_zone(key: str) -> bool:
    """`ZoneInfo` would search the disk for it each time."""
    try:
        ZoneInfo(key)
    except LookupError:
        return True
    return False


def _zone(match: re.Match[str]) -> tzinfo | None:
    if not match["zone"]:
        return None
    if match["utc"]:
        return timezone.utc
    if match["key"]:
        if _is_missing_zone(match["key"]):
            raise LookupError(match["key"])
        return ZoneInfo(match["key"])
    return (
        timezone(_delta(match), match["name"][1:-1]) if match["name"] else timezone(_delta(match))
    )


def _clock(kind: Callable[..., object]) -> Callable[[re.Match[str]], object]:
    def build(match: re.Match[str]) -> object:
        fold = 1 if match["fold"] or match["late_fold"] else 0
        return kind(*_numbers(match), tzinfo=_zone(match), fold=fold)

    return build


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


_READERS: dict[str, tuple[str, Callable[[re.Match[str]], object]]] = {
    "date": (rf"datetime\.date\({_NUMBERS}\)", lambda match: date(*_numbers(match))),
    "datetime": (rf"datetime\.datetime\({_CLOCK}\)", _clock(datetime)),
    "time": (rf"datetime\.time\({_CLOCK}\)", _clock(time)),
    "timedelta": (_DELTA, _delta),
    "Decimal": (r"Decimal\('([\w.+-]+)'\)", lambda match: Decimal(match[1])),
    "UUID": (r"UUID\('([0-9a-f-]{36})'\)", lambda match: UUID(match[1])),
}


def rebuild(type_name: str, text: str, is_key: bool) -> object:
    """The value whose `repr` is `text`, if it is of one of the six types. Otherwise an `Opaque`."""
    if type_name in _READERS:
        pattern, build = _READERS[type_name]
        if match := _compiled(pattern).fullmatch(text):
            try:
                value = build(match)
                if is_key:
                    hash(value)
                return value
            except (ArithmeticError, LookupError, OSError, TypeError, ValueError):
                pass
    return Opaque(type_name, text)

"""The interpreter's messages. `src/isolation/wire` and `src/value/codec.rs` give the format."""

from __future__ import annotations

import struct
import sys
from os import fspath

from .rebuild import rebuild
from .records import named_tuple, record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .settings import Setup

SIZE = struct.Struct("<Q")
FLOAT = struct.Struct("<d")

# Bytes of an integer that its node's cost covers.
SMALL_INTEGER = 16

# The attributes that are each type's first fields, as `src/value/fields.rs` lists them.
DAY = ("year", "month", "day")
CLOCK = ("hour", "minute", "second", "microsecond", "fold")
#: In bytes: the longest key of a zone that the parent takes.
MAX_KEY = 256
ATTRIBUTES = {
    "datetime.date": DAY,
    "datetime.time": CLOCK,
    "datetime.datetime": DAY + CLOCK,
    "datetime.timedelta": ("days", "seconds", "microseconds"),
    "decimal.Decimal": (),
    "uuid.UUID": ("bytes",),
}

# Beside iterators, what a host function gets as a list. `run/iterables.rs` has this list too.
COLLECTIONS = {"range", "deque", "KeysView", "ValuesView", "ItemsView"} | {
    f"{owner}_{part}" for owner in ("dict", "odict") for part in ("keys", "values", "items")
}


class TooLarge(BaseException):
    """A message is past the size budget."""


def utf8(text: str) -> bytes:
    """Strict UTF-8, with U+FFFD for each surrogate."""
    try:
        return str.encode(text)
    except UnicodeEncodeError:
        return str.translate(text, dict.fromkeys(range(0xD800, 0xE000), 0xFFFD)).encode()


class Writer:
    """Builds one message to the parent."""

    def __init__(self, tag: bytes, setup: Setup) -> None:
        self._frame = bytearray(SIZE.size) + tag
        self._budget = setup["size_budget"]
        self._node_cost = setup["node_cost"]
        self._max_depth = setup["max_depth"]
        self._ancestors: set[int] = set()
        #: Whether an iterator or a path is copied as a list or as text.
        self.simplifies = False

    @classmethod
    def out_of_memory(cls, setup: Setup) -> Writer:
        return cls(b"l", setup).tag(b"m")

    def finish(self) -> bytearray:
        SIZE.pack_into(self._frame, 0, len(self._frame) - SIZE.size)
        return self._frame

    def tag(self, tag: bytes) -> Writer:
        self._frame += tag
        return self

    def size(self, size: int) -> Writer:
        """A `number` of the codec."""
        while size > 0x7F:
            self._frame.append(size & 0x7F | 0x80)
            size >>= 7
        self._frame.append(size)
        return self

    def place(self, place: int | None) -> Writer:
        return self.size(place if place and 0 < place < 1 << 32 else 0)

    def text(self, text: str) -> Writer:
        return self._blob(utf8(text))

    def value(self, value: object) -> Writer:
        self._charge(self._node_cost)
        # `isinstance` alone would believe a forged `__class__`.
        kind = type(value)
        if value is None:
            return self.tag(b"N")
        if kind is bool:
            return self.tag(b"B\1" if value else b"B\0")
        if issubclass(kind, int) and isinstance(value, int):
            length = int.bit_length(value) // 8 + 1
            self._budget += min(length, SMALL_INTEGER)
            return self.tag(b"I")._blob(int.to_bytes(value, length, "little", signed=True))
        if issubclass(kind, float):
            return self.tag(b"F" + FLOAT.pack(value))
        if issubclass(kind, str) and isinstance(value, str):
            return self.tag(b"S").text(value)
        if issubclass(kind, (bytes, bytearray)) and isinstance(value, (bytes, bytearray)):
            return self.tag(b"Y")._blob(memoryview(value))
        if issubclass(kind, (list, tuple, set, frozenset, dict)):
            return self._container(value)
        try:
            fields = _fields(value)
        except Exception:
            fields = None
        if fields:
            return self._by_fields(kind.__name__, fields)
        if self.simplifies and self._may_enter(value):
            if kind.__name__ == "coroutine":
                raise TypeError("an argument is a coroutine; await it first")
            if hasattr(kind, "__fspath__"):
                self._budget += self._node_cost
                return self.value(fspath(value))  # type: ignore[call-overload]
            if hasattr(kind, "__next__") or any(it.__name__ in COLLECTIONS for it in kind.__mro__):
                return self._items(value)
        try:
            shown = repr(value)
        except Exception:
            shown = f"<{kind.__name__} object>"
        return self.tag(b"O").text(kind.__name__).text(shown)

    def _by_fields(self, type_name: str, fields: list[object]) -> Writer:
        # As the parent counts it: the value's text, and one more node for a zone.
        has_zone = type_name in ("time", "datetime") and fields[-3:] != [None] * 3
        self._charge(sum(len(utf8(field)) for field in fields if isinstance(field, str)))
        self._charge(self._node_cost * has_zone)
        budget, self._budget = self._budget, sys.maxsize
        self.tag(b"X").text(type_name).size(len(fields))
        for field in fields:
            self.value(field)
        self._budget = budget
        return self

    def _may_enter(self, value: object) -> bool:
        return id(value) not in self._ancestors and len(self._ancestors) < self._max_depth

    def _items(self, iterable: Any) -> Writer:
        """It takes one item at a time, so the budget ends an endless iterator."""
        frame, self._frame, count = self._frame, bytearray(), 0
        self._ancestors.add(id(iterable))
        for item in iterable:
            self.value(item)
            count += 1
        self._ancestors.remove(id(iterable))
        items, self._frame = self._frame, frame
        return self.tag(b"L").size(count).tag(bytes(items))

    def _container(self, value: object) -> Writer:
        if not self._may_enter(value):
            return self.tag(b"O").text(type(value).__name__).text("...")
        tag, items = _contents(value)
        self.tag(tag).size(len(items) // 2 if tag == b"D" else len(items))
        self._ancestors.add(id(value))
        for item in items:
            self.value(item)
        self._ancestors.remove(id(value))
        return self

    def _blob(self, blob: bytes | memoryview) -> Writer:
        self._charge(len(blob))
        self.size(len(blob))
        self._frame += blob
        return self

    def _charge(self, cost: int) -> None:
        self._budget -= cost
        if self._budget < 0:
            raise TooLarge


def _class_name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__name__}"


def _fields(value: Any) -> list[object] | None:
    """Of a date, time, decimal or UUID. `None` for a subclass, or a zone with rules of its own."""
    class_name = _class_name(value)
    module, _, name = class_name.rpartition(".")
    # Another class of the same name, such as `_pydecimal`'s, may hold what the parent refuses.
    if class_name not in ATTRIBUTES or type(value) is not getattr(sys.modules[module], name):
        return None
    if class_name == "decimal.Decimal":
        return [str(value)]
    fields = [getattr(value, attribute) for attribute in ATTRIBUTES[class_name]]
    if class_name not in ("datetime.time", "datetime.datetime"):
        return fields
    fields[-1] = int(value.fold)
    zone, zone_name, key = value.tzinfo, None, None
    if _class_name(zone) == "datetime.timezone":
        zone_name = (*zone.__getinitargs__(), None)[1]
    elif _class_name(zone) == "zoneinfo.ZoneInfo" and len(utf8(zone.key)) <= MAX_KEY:
        key = zone.key
    elif zone is not None:
        return None
    offset = value.utcoffset()
    return [*fields, None if offset is None else offset // offset.resolution, zone_name, key]


def _contents(value: object) -> tuple[bytes, list[object]]:
    """A container's tag, and a copy of its items that a `repr` cannot change while we read it."""
    if isinstance(value, dict):
        ordered = getattr(sys.modules.get("collections"), "OrderedDict", dict)
        pairs = (ordered if isinstance(value, ordered) else dict).items(value)
        return b"D", [part for pair in pairs for part in pair]
    if isinstance(value, list):
        return b"L", list.copy(value)
    if isinstance(value, tuple):
        return b"T", list(tuple.__iter__(value))
    if isinstance(value, set):
        return b"E", list(set.__iter__(value))
    assert isinstance(value, frozenset)
    return b"E", list(frozenset.__iter__(value))


class Reader:
    """The fields of one message from the parent."""

    def __init__(self, frame: memoryview) -> None:
        self._frame = frame
        self._at = 0

    def tag(self) -> bytes:
        return bytes(self._take(1))

    def size(self) -> int:
        """A `number` of the codec."""
        number = shift = 0
        while True:
            byte = self._frame[self._at]
            self._at += 1
            number |= (byte & 0x7F) << shift
            if byte <= 0x7F:
                return number
            shift += 7

    def blob(self) -> memoryview:
        return self._take(self.size())

    def text(self) -> str:
        return str(self.blob(), "utf-8")

    def setup(self) -> str:
        """The text of a setup message, whose length has a fixed size."""
        return str(self._take(SIZE.unpack(self._take(SIZE.size))[0]), "utf-8")

    def texts(self) -> list[str]:
        return [self.text() for _ in range(self.size())]

    def value(self, hashable: bool = False) -> object:
        tag = self.tag()
        if tag == b"N":
            return None
        if tag == b"B":
            return self.tag() == b"\1"
        if tag == b"I":
            return int.from_bytes(self.blob(), "little", signed=True)
        if tag == b"F":
            return FLOAT.unpack(self._take(FLOAT.size))[0]
        if tag == b"S":
            return self.text()
        if tag == b"Y":
            return bytes(self.blob())
        if tag == b"X":
            return rebuild(self.text(), [self.value() for _ in range(self.size())])
        count = range(self.size())
        if tag == b"D":
            return {self.value(hashable=True): self.value() for _ in count}
        if tag == b"R":
            return record([(self.value(hashable=True), self.value()) for _ in count])
        items = [self.value(hashable or tag == b"E") for _ in count]
        if tag == b"U":
            return named_tuple(items, self.texts())
        if tag == b"E":
            return frozenset(items) if hashable else set(items)
        return tuple(items) if tag == b"T" else items

    def _take(self, size: int) -> memoryview:
        self._at += size
        return self._frame[self._at - size : self._at]

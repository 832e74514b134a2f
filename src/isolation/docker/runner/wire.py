"""The interpreter's messages. `src/isolation/wire/mod.rs` gives the format."""

from __future__ import annotations

import struct
import sys

from .rebuild import rebuild

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .settings import Setup

SIZE = struct.Struct("<Q")
PLACE = struct.Struct("<I")
FLOAT = struct.Struct("<d")

# Bytes of an integer that its node's cost covers.
SMALL_INTEGER = 16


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
        return self.tag(SIZE.pack(size))

    def place(self, place: int | None) -> Writer:
        return self.tag(PLACE.pack(place if place and 0 < place < 1 << 32 else 0))

    def text(self, text: str) -> Writer:
        return self._blob(utf8(text))

    def value(self, value: object) -> Writer:
        self._charge(self._node_cost)
        # The type is asked, not the value, whose `__class__` and methods may say anything.
        kind = type(value)
        if value is None:
            return self.tag(b"N")
        if kind is bool:
            return self.tag(b"T" if value else b"F")
        if issubclass(kind, int) and isinstance(value, int):
            length = int.bit_length(value) // 8 + 1
            self._budget += min(length, SMALL_INTEGER)
            return self.tag(b"i")._blob(int.to_bytes(value, length, "little", signed=True))
        if issubclass(kind, float):
            return self.tag(b"f" + FLOAT.pack(value))
        if issubclass(kind, str) and isinstance(value, str):
            return self.tag(b"s").text(value)
        if issubclass(kind, (bytes, bytearray)) and isinstance(value, (bytes, bytearray)):
            return self.tag(b"b")._blob(memoryview(value))
        if issubclass(kind, (list, tuple, set, frozenset, dict)):
            return self._container(value)
        try:
            shown = repr(value)
        except Exception:
            shown = f"<{kind.__name__} object>"
        return self.tag(b"o").text(kind.__name__).text(shown)

    def _container(self, value: object) -> Writer:
        if id(value) in self._ancestors or len(self._ancestors) >= self._max_depth:
            return self.tag(b"o").text(type(value).__name__).text("...")
        tag, items = _contents(value)
        self.tag(tag).size(len(items) // 2 if tag == b"d" else len(items))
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


def _contents(value: object) -> tuple[bytes, list[object]]:
    """A container's tag, and a copy of its items that no `repr` can change under us."""
    if isinstance(value, dict):
        ordered = getattr(sys.modules.get("collections"), "OrderedDict", dict)
        pairs = (ordered if isinstance(value, ordered) else dict).items(value)
        return b"d", [part for pair in pairs for part in pair]
    if isinstance(value, list):
        return b"l", list.copy(value)
    if isinstance(value, tuple):
        return b"t", list(tuple.__iter__(value))
    if isinstance(value, set):
        return b"e", list(set.__iter__(value))
    assert isinstance(value, frozenset)
    return b"e", list(frozenset.__iter__(value))


class Reader:
    """The fields of one message from the parent."""

    def __init__(self, frame: memoryview) -> None:
        self._frame = frame
        self._at = 0

    def tag(self) -> bytes:
        return bytes(self._take(1))

    def size(self) -> int:
        return int.from_bytes(self._take(SIZE.size), "little")

    def blob(self) -> memoryview:
        return self._take(self.size())

    def text(self) -> str:
        return str(self.blob(), "utf-8")

    def texts(self) -> list[str]:
        return [self.text() for _ in range(self.size())]

    def value(self, hashable: bool = False) -> object:
        tag = self.tag()
        if tag in b"NTF":
            return None if tag == b"N" else tag == b"T"
        if tag == b"i":
            return int.from_bytes(self.blob(), "little", signed=True)
        if tag == b"f":
            return FLOAT.unpack(self._take(FLOAT.size))[0]
        if tag == b"s":
            return self.text()
        if tag == b"b":
            return bytes(self.blob())
        if tag == b"o":
            return rebuild(self.text(), self.text())
        count = range(self.size())
        if tag == b"d":
            return {self.value(hashable=True): self.value() for _ in count}
        items = [self.value(hashable or tag == b"e") for _ in count]
        if tag == b"e":
            return frozenset(items) if hashable else set(items)
        return tuple(items) if tag == b"t" else items

    def _take(self, size: int) -> memoryview:
        self._at += size
        return self._frame[self._at - size : self._at]

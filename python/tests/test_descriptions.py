"""A description names the types that a snippet gets."""

import dataclasses
import enum
import functools
import ipaddress
from collections import Counter, OrderedDict, deque, namedtuple
from collections.abc import Awaitable, ItemsView, Mapping
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Generic, Literal, NamedTuple, NewType, Optional, TypeVar
from uuid import UUID

import numpy
import pydantic
import pytest
import snipbox
from typing_extensions import NotRequired, TypeAliasType, TypedDict

T = TypeVar("T")
DAY = date(2020, 1, 2)


class Size(enum.Enum):
    SMALL = "s"
    LARGE = "l"


class Rights(enum.Flag):
    READ = 1
    WRITE = 2


def returning(annotation, value=None):
    def tool():
        return value

    tool.__annotations__["return"] = annotation
    return tool


def description(sandbox, *functions):
    return sandbox.describe(functions=functions).partition("defined already.")[2]


#: Writes the type of a value as an annotation.
TYPE_OF = """
def type_of(it):
    if isinstance(it, dict):
        return f"dict[{type_of(next(iter(it)))}, {type_of(next(iter(it.values())))}]"
    if isinstance(it, (list, set, tuple)):
        return f"{type(it).__name__}[{', '.join(map(type_of, it))}]"
    return "None" if it is None else type(it).__name__
"""


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (None, None),
        (bool, True),
        (date, DAY),
        ("datetime", datetime(2020, 1, 2)),
        (timedelta, timedelta(1)),
        (Decimal, Decimal(1)),
        (UUID, UUID(int=1)),
        (Path, Path("a")),
        (bytearray, bytearray(b"a")),
        (Rights, Rights.READ | Rights.WRITE),
        (frozenset[date], frozenset([DAY])),
        (deque[Path], deque([Path("a")])),
        (list["Path"], [Path("a")]),
        (tuple[int, Path], (1, Path("a"))),
        (Mapping[int, Decimal], OrderedDict({1: Decimal(1)})),
        (Counter[str], Counter("a")),
        (ItemsView[str, int], {"a": 1}.items()),
        (Annotated[Path, "a file"], Path("a")),
        (NewType("Folder", Path), Path("a")),
        (ipaddress.IPv4Address, ipaddress.IPv4Address(1)),
        (pydantic.AnyUrl, pydantic.AnyUrl("file:///a")),
        (pydantic.SecretStr, pydantic.SecretStr("a")),
        (pydantic.AwareDatetime, datetime(2020, 1, 2, tzinfo=timezone.utc)),
        (numpy.int32, numpy.int32(1)),
    ],
    ids=lambda it: type(it).__name__,
)
def test_the_described_type_is_the_delivered_one(local, annotation, value):
    tool = returning(annotation, value)
    delivered = local.run(f"{TYPE_OF}type_of(tool())", functions=[tool]).value
    assert f"def tool() -> {delivered}: ..." in description(local, tool)


@dataclasses.dataclass
class Parcel:
    sent: "date"
    label: Path


class Point(NamedTuple):
    x: Decimal


class Order(pydantic.BaseModel):
    placed: date = pydantic.Field(alias="placedOn")
    secret: str = pydantic.Field("", exclude=True)
    link: pydantic.AnyUrl
    as_text: date
    as_json_text: date
    as_number: Annotated[Decimal, pydantic.PlainSerializer(float)]
    as_texts: list[Annotated[date, pydantic.PlainSerializer(str)]] = [DAY]

    @pydantic.field_serializer("as_text")
    def _text(self, value) -> str:
        return str(value)

    @pydantic.field_serializer("as_json_text", when_used="json")
    def _json(self, value) -> str:
        return str(value)

    @pydantic.computed_field
    @property
    def age(self) -> timedelta:
        return timedelta(1)


@dataclasses.dataclass
class Box(Generic[T]):
    inside: T


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (Parcel, Parcel(DAY, Path("a"))),
        (Point, Point(Decimal(1))),
        (Box[Path], Box(Path("a"))),
        (Order, Order(placedOn=DAY, link="file:///a", as_text=DAY, as_json_text=DAY, as_number=1)),
    ],
)
def test_the_described_fields_are_the_delivered_ones(local, annotation, value):
    code = """
it = tool()
names = it._fields if isinstance(it, tuple) else list(it)
assert all(getattr(it, name) == it[name] for name in names)
"".join(f"\\n    {name}: {type_of(it[name])}" for name in names)
"""
    tool = returning(annotation, value)
    delivered = local.run(TYPE_OF + code, functions=[tool]).value
    assert description(local, tool).endswith(f":{delivered}")


@dataclasses.dataclass
class Route:
    parcels: list[Parcel]
    rest: Optional["Route"]


class Note(TypedDict):
    size: Size
    due: "NotRequired[date]"


@pytest.mark.parametrize(
    ("annotation", "parts"),
    [
        (Route, ["-> Route:", "parcels: list[Parcel]\n    rest: Route | None", "sent: date"]),
        (Note, ["(TypedDict):\n    size: Literal['s', 'l']\n    due: NotRequired[date]"]),
        (Literal[Size.SMALL, 3], ["-> Literal['s', 3]:"]),
        (Literal["a"] | str | None, ["-> str | None:"]),
        (Box[int] | Box[date], ["-> Box | Box2:", "Box2:\n    inside: date"]),
        (pydantic.RootModel[list[Path]], ["RootModel = list[str]"]),
        (TypeAliasType("Days", set[date]), ["-> Days:", "Days = set[date]"]),
        (namedtuple("Pair", "a b"), ["Pair(NamedTuple):\n    a: Any\n    b: Any"]),
        (Awaitable[Path], ["-> str:"]),
        (snipbox.Finish, ["-> NoReturn:"]),
        ("Unimported[int]", ["-> Unimported[int]:"]),
    ],
)
def test_nested_and_unusual_results(local, annotation, parts):
    text = description(local, returning(annotation))
    assert [part for part in parts if part not in text] == []


def test_a_class_is_described_once_for_every_kind_of_callable(local):
    def find(number: int) -> "Parcel": ...

    class Finder:
        def __call__(self) -> "Parcel": ...

    functions = {"a": functools.partial(find, 1), "b": Finder(), "c": functools.cache(find)}
    text = local.describe(functions={**functions, "d": Parcel})
    assert (text.count("-> Parcel:"), text.count("class Parcel:")) == (4, 1)


@dataclasses.dataclass
class Endless(Generic[T]):
    next: "Endless[list[T]]"


def test_a_type_without_an_end_is_cut_off(local):
    assert description(local, returning(Endless[int])).endswith("next: Any")

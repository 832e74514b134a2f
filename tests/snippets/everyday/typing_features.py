import typing
from typing import Generic, NamedTuple, Protocol, TypedDict, TypeVar, runtime_checkable

@runtime_checkable
class Closable(Protocol):
    def close(self) -> None: ...

class File:
    def close(self) -> None: ...

class Box(Generic[TypeVar("T")]): ...
class Row(NamedTuple):
    key: str
    value: "int" = 0
class Movie(TypedDict, total=False):
    title: str
    sequel: Later
type Pairs[T] = list[tuple[T, T]]
def first[T](items: "list[T]") -> T: ...

print(isinstance(File(), Closable), isinstance(1, Closable), isinstance(1, typing.SupportsInt))
print(Box[int], Row("a"), sorted(Movie.__optional_keys__), Pairs.__value__, typing.get_type_hints(first))
print(typing.Optional["File"], typing.Pattern, typing.ContextManager, typing.get_args(typing.Literal[1]))

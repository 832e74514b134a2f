import dataclasses, pprint, typing
from dataclasses import KW_ONLY, InitVar, dataclass, field

@dataclass(order=True, frozen=True, slots=True)
class Point:
    x: int
    y: float = 0.5

@dataclass
class Node:
    count: typing.ClassVar[int] = 0
    limit: "typing.ClassVar[int]" = 1
    name: str
    scale: InitVar[int]
    parent: Node | None = None
    _: KW_ONLY
    tags: list[str] = field(default_factory=list)
    def __post_init__(self, scale):
        self.name *= scale

print(Point(1) < Point(2), hash(Point(1)) == hash(Point(1)), dataclasses.replace(Point(1), y=2))
print(Point.__doc__, Point.__match_args__, [f.name for f in dataclasses.fields(Node)])
print(dataclasses.asdict(Node("a", 2, tags=["t"])), typing.get_type_hints(Node)["parent"])
try:
    Point(1).x = 2
except dataclasses.FrozenInstanceError as error:
    print(error)
print(dataclasses.make_dataclass("Made", ["a", ("b", int, 2)])(1))
pprint.pp(Node("long name " * 3, 2, tags=["tag"] * 3), width=70)

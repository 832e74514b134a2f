"""A small interpreter: classes, methods, attributes, generators, closures and exceptions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass


class Node:
    def evaluate(self, names: dict[str, int]) -> int:
        raise NotImplementedError

    def walk(self) -> Iterator["Node"]:
        yield self


@dataclass
class Name(Node):
    name: str

    def evaluate(self, names: dict[str, int]) -> int:
        return names[self.name]


class Operation(Node):
    def __init__(
        self, apply: Callable[[int, int], int], left: Node, right: Node
    ) -> None:
        self.apply = apply
        self.left = left
        self.right = right
        self.uses = 0

    def evaluate(self, names: dict[str, int]) -> int:
        self.uses += 1
        try:
            return self.apply(self.left.evaluate(names), self.right.evaluate(names))
        except ZeroDivisionError:
            return self.uses

    def walk(self) -> Iterator[Node]:
        yield from super().walk()
        yield from self.left.walk()
        yield from self.right.walk()

    @property
    def is_lowest(self) -> bool:
        return isinstance(self.left, Name)


def grow(depth: int, seed: int) -> Node:
    if depth == 0:
        return Name("xyz"[seed % 3])
    operations: list[Callable[[int, int], int]] = [
        lambda a, b: a + b + seed,
        lambda a, b: a - b,
        lambda a, b: a * b % 1000,
        lambda a, b: a // b,
    ]
    left, right = grow(depth - 1, seed * 3 + 1), grow(depth - 1, seed // 2 + depth)
    return Operation(operations[seed % 4], left, right)


results = []
for seed in range(25):
    tree = grow(9, seed)
    results += [tree.evaluate({"x": x, "y": seed, "z": -2}) for x in range(15)]
    results.append(sum(isinstance(n, Operation) and n.is_lowest for n in tree.walk()))
print(min(results), max(results))

import dataclasses, fractions, json, typing

print(sum([0.1] * 10), sum([1e100, 1, -1e100]), sum([-0.0], -0.0), sum([1e308, 1e308, 1.0]), sum([], 1.5))
print(sum([0.5, 10**30, True]), sum([0.5, fractions.Fraction(1, 4), 1j]), sum([[1], [2]], start=[]), sum(range(5)))

@dataclasses.dataclass
class Tree:
    children: dict[str, Later.Leaf | None]
    size: Later.make(1, key=-Later[1:2])

print([field.type for field in dataclasses.fields(Tree)][0].__args__[1].__forward_arg__)
print(typing.get_type_hints(Tree, format=4), json.decoder.JSONDecodeError is json.JSONDecodeError)

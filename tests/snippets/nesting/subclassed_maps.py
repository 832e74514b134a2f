class Map(map): ...
items = iter([1])
for _ in range(300_000):
    items = Map(int, items)
next(items)

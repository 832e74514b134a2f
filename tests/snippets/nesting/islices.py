import itertools
items = iter([1])
for _ in range(1_000_000):
    items = itertools.islice(items, 5)
next(items)

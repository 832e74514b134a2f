import itertools
items = iter([1])
for _ in range(300_000):
    items = itertools.chain(items)
next(items)

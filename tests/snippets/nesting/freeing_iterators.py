# expect: ok
import itertools
items = iter([1])
for _ in range(600_000):
    items = itertools.takewhile(int, items)
del items

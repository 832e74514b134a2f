items = iter([1])
for _ in range(1_000_000):
    items = map(int, items)
next(items)

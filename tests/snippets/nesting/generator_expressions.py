items = iter([1])
for _ in range(100_000):
    items = (item for item in items)
next(items)

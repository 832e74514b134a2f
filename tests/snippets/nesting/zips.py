items = iter([1])
for _ in range(500_000):
    items = zip(items)
next(items)

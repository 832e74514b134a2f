items = iter([1])
for _ in range(300_000):
    items = iter(items.__next__, None)
next(items)

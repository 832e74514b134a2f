items = iter([1])
for _ in range(300_000):
    items = filter(None, enumerate(items))
next(items)

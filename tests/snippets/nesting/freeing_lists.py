# expect: ok
nested = []
for _ in range(400_000):
    nested = [nested]
del nested
